"""The peer's and the backend's side of a conversation. Every answer is checked, so a failure is never timed."""

import json
from typing import Any

from rig.documents import Document, text
from rig.instance import Invocation
from rig.stack import Stack, request


def indication(task: str, count: int, link: str = "gridsz") -> dict[str, Any]:
    body = text({"orgId": "ORG", "systemId": "GRIDSZ", "taskId": task, "updateCount": count})
    return request("POST", f"/equitri/{link}/indication", body)


def fetch(task: str, link: str = "gridsz") -> dict[str, Any]:
    return request("GET", f"/equitri/{link}/ORG/tasks/{task}")


def sync(task: str, count: int, link: str = "gridsz") -> dict[str, Any]:
    return request("PUT", f"/equitri/{link}/ORG/tasks/{task}", text({"updateCount": count}))


def expect(status: int, invocation: Invocation) -> Invocation:
    assert invocation.result["statusCode"] == status, str(invocation.result)[:2000]
    return invocation


async def read(stack: Stack, target: str) -> Any:
    return json.loads(expect(200, await stack.invoke("api", request("GET", target))).result["body"])


async def write(stack: Stack, task: str, body: Document, *, create: bool = False, link: str = "gridsz") -> str:
    """The backend creates or patches a task. Gives the operation's id."""
    method, headers = ("PUT", {"if-none-match": "*"}) if create else ("PATCH", {"if-match": "*"})
    event = request(method, f"/v1/tasks/{link}/ORG/{task}", text(body), headers)
    return str(json.loads(expect(202, await stack.invoke("api", event)).result["body"])["id"])


async def inbound(stack: Stack, task: str, count: int, document: Document, link: str = "gridsz") -> None:
    """The peer has a new version. It ends when the peer has our SYNC and the backend its webhook."""
    stack.outside.shown[task] = text(document | {"updateCount": count}).encode()
    expect(202, await stack.invoke("indication", indication(task, count, link)))
    reply = await stack.outside.hear("sync", task)
    assert reply["updateCount"] == count and "reason" not in reply, reply
    await stack.outside.hear("webhook", task)


async def outbound(stack: Stack, task: str, body: Document, *, create: bool = False) -> str:
    """The backend writes, and the peer takes it. It ends with the answer to the peer's SYNC."""
    operation = await write(stack, task, body, create=create)
    await take_offer(stack, task)
    return operation


async def take_offer(stack: Stack, task: str) -> None:
    count = (await stack.outside.hear("indication", task))["updateCount"]
    stack.outside.shown[task] = expect(200, await stack.invoke("fetch", fetch(task))).result["body"].encode()
    expect(204, await stack.invoke("sync", sync(task, count)))


async def expect_confirmed(stack: Stack, operation: str) -> None:
    ended = await read(stack, f"/v1/operations/{operation}?wait=20")
    assert ended["state"] == "confirmed" and ended["verified"], ended
