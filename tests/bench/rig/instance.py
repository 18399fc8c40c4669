"""One process of a function, behind a Lambda runtime API of its own."""

import asyncio
import json
import re
import resource
import time
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aiohttp import web

from rig.server import serve

TIMEOUT_S = 120


class FunctionError(Exception):
    pass


@dataclass
class Invocation:
    result: Any
    seconds: float
    """From the event, or from the start of the process if it was cold, to the answer."""
    processor_seconds: float
    """Of all its threads, user and system, until it asked for the next event."""


class Instance:
    def __init__(self, command: list[str], environment: dict[str, str], log: Path, memory_cap: int | None) -> None:
        self._command, self._environment, self._log, self._memory_cap = command, environment, log, memory_cap
        self._process: asyncio.subprocess.Process | None = None
        self._exit: asyncio.Task[int] | None = None
        self._events: asyncio.Queue[bytes] = asyncio.Queue()
        self._answer: tuple[float, str, bytes] | None = None
        self._idle = asyncio.Event()

    @asynccontextmanager
    async def running(self) -> AsyncIterator["Instance"]:
        """The process itself starts with the first event."""
        async with serve(self._runtime_api) as url:
            self._environment = self._environment | {"AWS_LAMBDA_RUNTIME_API": url.removeprefix("http://")}
            try:
                yield self
            finally:
                if self._process and self._exit and self._process.returncode is None:
                    self._process.kill()
                    await self._exit

    async def invoke(self, event: object) -> Invocation:
        self._answer = None
        self._idle.clear()
        self._events.put_nowait(json.dumps(event).encode())
        used, began = self._processor_seconds(), time.perf_counter()
        self._exit = self._exit or await self._start()
        idle = asyncio.create_task(self._idle.wait())
        await asyncio.wait([idle, self._exit], timeout=TIMEOUT_S, return_when=asyncio.FIRST_COMPLETED)
        idle.cancel()
        if self._answer is None or not self._idle.is_set():
            raise FunctionError(f"{self._command[0]} died or hangs:\n{self._log.read_text()[-2000:]}")
        answered, path, body = self._answer
        if not path.endswith("/response"):
            raise FunctionError(f"{self._command[0]} failed: {body[:2000]!r}")
        return Invocation(json.loads(body), answered - began, self._processor_seconds() - used)

    def peak_bytes(self) -> int:
        """The most that was ever resident, the program's own pages included."""
        assert self._process
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+) kB", status)[0]) * 1024

    async def _start(self) -> asyncio.Task[int]:
        with self._log.open("ab") as log:
            self._process = await asyncio.create_subprocess_exec(
                *self._command, env=self._environment, stdout=log, stderr=log
            )
        if self._memory_cap:
            resource.prlimit(self._process.pid, resource.RLIMIT_AS, (self._memory_cap, self._memory_cap))
        return asyncio.create_task(self._process.wait())

    def _processor_seconds(self) -> float:
        # The id that clock_getcpuclockid gives on Linux. Python does not wrap that call.
        return time.clock_gettime(~self._process.pid << 3 | 2) if self._process else 0

    async def _runtime_api(self, request: web.BaseRequest) -> web.Response:
        if request.method == "POST":
            body = await request.content.read()
            self._answer = (time.perf_counter(), request.path, body)
            return web.Response(status=202, text="{}")
        if self._answer:
            self._idle.set()
        event = await self._events.get()
        headers = {
            "Lambda-Runtime-Aws-Request-Id": str(uuid.uuid4()),
            "Lambda-Runtime-Deadline-Ms": str(int((time.time() + TIMEOUT_S) * 1000)),
            "Lambda-Runtime-Invoked-Function-Arn": "arn:aws:lambda:eu-west-1:123456789012:function:bench",
        }
        return web.Response(body=event, headers=headers, content_type="application/json")
