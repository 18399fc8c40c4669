"""The endpoints that the functions call, each with TLS: DynamoDB, SQS and Secrets Manager."""

import asyncio
import hashlib
import json
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from aiohttp import ClientSession, web

TABLE = "equitri"
TOKEN = "bench-token"
JSON = "application/x-amz-json-1.0"
# The table checks no signature, but wants the header to have the shape of one.
SIGNED = {
    "Authorization": "AWS4-HMAC-SHA256 Credential=test/20260101/local/dynamodb/aws4_request, "
    "SignedHeaders=host, Signature=0",
    "X-Amz-Date": "20260101T000000Z",
}


@dataclass
class Call:
    action: str
    request: bytes
    status: int
    answer: bytes


class Aws:
    """Passes DynamoDB's calls on to a table, plays the other two, and writes every call down."""

    def __init__(self, session: ClientSession, table_url: str, enqueue: Callable[[str, str, int], None]) -> None:
        self.calls: list[Call] = []
        self._session, self._table_url, self._enqueue = session, table_url, enqueue

    async def handle(self, request: web.BaseRequest) -> web.Response:
        service, action = request.headers["X-Amz-Target"].split(".")
        body = await request.content.read()
        if service.startswith("DynamoDB"):
            # A function that is stopped must not take the connection to the table down with it.
            status, answer = await asyncio.shield(self._to_table(action, body))
        else:
            status, answer = 200, json.dumps(self._play(action, json.loads(body))).encode()
        self.calls.append(Call(action, body, status, answer))
        return web.Response(status=status, body=answer, content_type=JSON)

    async def table(self, action: str, request: dict[str, Any]) -> Any:
        """A call of the benchmark's own, which is not written down."""
        status, answer = await self._to_table(action, json.dumps(request).encode())
        assert status == 200, answer
        return json.loads(answer)

    async def _to_table(self, action: str, body: bytes) -> tuple[int, bytes]:
        headers = SIGNED | {"X-Amz-Target": f"DynamoDB_20120810.{action}", "Content-Type": JSON}
        async with self._session.post(self._table_url, data=body, headers=headers) as answer:
            return answer.status, await answer.read()

    def _play(self, action: str, request: Any) -> object:
        match action:
            case "GetSecretValue":
                return {"SecretString": TOKEN}
            case "SendMessage":
                # Only the baselines send these, and no worker could read them.
                return receipt(request)
            case "SendMessageBatch":
                for entry in request["Entries"]:
                    self._enqueue(request["QueueUrl"].split("/")[-1], entry["MessageBody"], entry["DelaySeconds"])
                return {"Successful": [receipt(it) | {"Id": it["Id"]} for it in request["Entries"]], "Failed": []}
        raise NotImplementedError(action)


def receipt(message: dict[str, str]) -> dict[str, str]:
    digest = hashlib.md5(message["MessageBody"].encode(), usedforsecurity=False).hexdigest()
    return {"MessageId": str(uuid.uuid4()), "MD5OfMessageBody": digest}
