"""The peers and the backend. A conversation says what they show, and waits for what they hear."""

import asyncio
import hashlib
import json
from collections import defaultdict
from typing import Any

from aiohttp import web

from rig.erp import Erp


class Outside:
    def __init__(self) -> None:
        self.url = ""
        self.files: dict[str, bytes] = {}
        """What the peers serve at /files/NAME."""
        self.shown: dict[str, bytes] = {}
        """The answer to a FETCH, by task id."""
        self.hanging: set[str] = set()
        """The links whose peers take a call and never answer it."""
        self.calls: dict[str, int] = defaultdict(int)
        """How often each link's peer was called."""
        self.requests, self.bytes_received = 0, 0
        """Of the peers and the backend together."""
        self._heard: dict[tuple[str, str], asyncio.Queue[Any]] = defaultdict(asyncio.Queue)
        self.erp = Erp(lambda task: self._heard["webhook", task].put_nowait(None))
        """A save of a record is heard as a webhook."""

    async def hear(self, kind: str, task: str) -> Any:
        """The body of the next `indication`, `sync` or `webhook` about a task, or the hash of its next `photo`."""
        return await asyncio.wait_for(self._heard[kind, task].get(), 120)

    async def handle(self, request: web.BaseRequest) -> web.Response:
        body = await request.content.read()
        self.requests += 1
        self.bytes_received += len(body)
        if request.path == "/webhook":
            data = json.loads(body)["data"]
            self._heard["webhook", data["taskId"]].put_nowait(data["updateCount"])
            return web.Response(status=204)
        if request.path.startswith("/erp/"):
            return web.json_response(self.erp.answer(request, body))
        if request.path.startswith("/files/"):
            return web.Response(body=self.files[request.path.removeprefix("/files/")])
        if request.path.startswith("/photos/"):
            self._heard["photo", request.path.removeprefix("/photos/")].put_nowait(hashlib.sha256(body).hexdigest())
            return web.Response(status=204)
        _, _, link, *path = request.path.split("/")
        self.calls[link] += 1
        if link in self.hanging:
            await asyncio.Event().wait()
        if request.method == "GET":
            shown = self.shown.get(path[-1])
            return web.Response(status=200 if shown else 404, body=shown, content_type="application/json")
        message = json.loads(body)
        self._heard["indication" if request.method == "POST" else "sync", message["taskId"]].put_nowait(message)
        return web.Response(status=204)
