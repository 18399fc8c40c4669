"""A deployment on loopback: the release programs, wired as infra/template.yaml wires them."""

import asyncio
import json
import os
import shutil
import tempfile
import uuid
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from subprocess import PIPE
from typing import Any

from aiohttp import ClientSession

from rig.aws import TABLE, TOKEN, Aws
from rig.bucket import BUCKET, Bucket
from rig.instance import Instance, Invocation
from rig.outside import Outside
from rig.server import Authority, serve

BENCH = Path(__file__).resolve().parent.parent
ROOT = BENCH.parent.parent
PROGRAMS = ROOT / "target" / os.environ.get("BENCH_PROFILE", "shipped")
WORKERS = ["merge", "notify", "deliver"]
# As in the template's event source mappings.
BATCH_SIZE = 10
MAXIMUM_CONCURRENCY = 50

GATEWAY_EVENT = json.loads((ROOT / "events/indication.json").read_text())
QUEUE_RECORD = json.loads((ROOT / "events/merge.json").read_text())["Records"][0]


class Stack:
    """Its queues are first in, first out: they do not have the fairness between links that SQS adds."""

    aws: Aws
    environment: dict[str, str]

    def __init__(self, directory: Path, exits: AsyncExitStack, workers: asyncio.TaskGroup, cap: int | None) -> None:
        self.log = directory / "log"
        self.outside = Outside()
        self.bucket = Bucket()
        self.instances: dict[str, list[Instance]] = defaultdict(list)
        self.invocations: list[tuple[str, Invocation]] = []
        self._exits, self._workers, self._memory_cap = exits, workers, cap
        self._free: dict[str, list[Instance]] = defaultdict(list)
        self._queues: dict[str, deque[str]] = {name: deque() for name in WORKERS}
        self._polling: dict[str, set[asyncio.Task[None]]] = {name: set() for name in WORKERS}
        self._delayed: dict[object, tuple[asyncio.TimerHandle, str, str]] = {}
        self._held: set[str] = set()

    def instance(self, command: list[str], **environment: str) -> Instance:
        return Instance(command, self.environment | environment, self.log, self._memory_cap)

    async def invoke(self, name: str, event: object) -> Invocation:
        """On a warm instance of the function, or on a new one if all are busy."""
        if self._free[name]:
            instance = self._free[name].pop()
        else:
            instance = await self._exits.enter_async_context(self.instance([str(PROGRAMS / name)]).running())
            self.instances[name].append(instance)
        invocation = await instance.invoke(event)
        self._free[name].append(instance)
        self.invocations.append((name, invocation))
        return invocation

    def enqueue(self, queue: str, message: str, delay_s: int = 0) -> None:
        if delay_s:
            ticket = object()
            timer = asyncio.get_running_loop().call_later(delay_s, self._release, ticket)
            self._delayed[ticket] = (timer, queue, message)
        else:
            self._queues[queue].append(message)
            asyncio.get_running_loop().call_soon(self._add_poller, queue)

    def hold(self, *queues: str) -> None:
        """From now on, these queues keep their messages."""
        self._held.update(queues)

    async def hand_over_batch(self, queue: str) -> None:
        """Waits until a held queue has a full batch, and gives it to one worker."""
        async with asyncio.timeout(60):
            while len(self._queues[queue]) < BATCH_SIZE:
                await asyncio.sleep(0.01)
        await self._poll(queue, self._receive(queue))

    async def settle(self) -> None:
        """Waits until no worker has anything to do now."""
        await asyncio.sleep(0)
        while running := set().union(*self._polling.values()):
            await asyncio.wait(running)

    async def drain(self) -> None:
        """Settles, and also hands over the delayed messages, ahead of their time."""
        await self.settle()
        for ticket in list(self._delayed):
            self._release(ticket)
        await self.settle()

    async def run_schedule(self) -> None:
        """With all the work that it finds."""
        await self.invoke("retry", {})
        await self.drain()

    def stop(self) -> None:
        self.hold(*WORKERS)
        for poller in set().union(*self._polling.values()):
            poller.cancel()

    def _release(self, ticket: object) -> None:
        timer, queue, message = self._delayed.pop(ticket)
        timer.cancel()
        self.enqueue(queue, message)

    def _add_poller(self, name: str) -> None:
        if name not in self._held and self._queues[name] and len(self._polling[name]) < MAXIMUM_CONCURRENCY:
            poller = self._workers.create_task(self._poll(name, self._receive(name)))
            self._polling[name].add(poller)
            poller.add_done_callback(self._polling[name].discard)

    def _receive(self, name: str) -> list[str]:
        queue = self._queues[name]
        return [queue.popleft() for _ in range(min(BATCH_SIZE, len(queue)))]

    async def _poll(self, name: str, batch: list[str]) -> None:
        while batch:
            records = [QUEUE_RECORD | {"messageId": str(uuid.uuid4()), "body": body} for body in batch]
            invocation = await self.invoke(name, {"Records": records})
            assert not invocation.result["batchItemFailures"], self.log.read_text()[-2000:]
            batch = [] if name in self._held else self._receive(name)


def request(method: str, target: str, body: str = "", headers: dict[str, str] | None = None) -> dict[str, Any]:
    """The gateway's event for a request with the right token."""
    path, _, query = target.partition("?")
    ours = {"authorization": f"Bearer {TOKEN}", "content-length": str(len(body)), "x-correlation-id": str(uuid.uuid4())}
    context = GATEWAY_EVENT["requestContext"]
    return {
        **GATEWAY_EVENT,
        "rawPath": path,
        "rawQueryString": query,
        "headers": GATEWAY_EVENT["headers"] | ours | (headers or {}),
        "requestContext": context | {"http": context["http"] | {"method": method, "path": path}},
        "body": body,
    }


@asynccontextmanager
async def deploy(
    memory_cap: int | None = None, settings: str = "", parts: Sequence[str] = ("links", "webhook")
) -> AsyncIterator[Stack]:
    """A stack with an empty table. `memory_cap` limits each function's address space, in bytes. The files that `parts`
    names are added to the configuration, and then `settings`."""
    async with AsyncExitStack() as exits:
        directory = Path(exits.enter_context(tempfile.TemporaryDirectory()))
        table_url, session = await exits.enter_async_context(table()), await exits.enter_async_context(ClientSession())
        workers = asyncio.TaskGroup()
        stack = Stack(directory, exits, workers, memory_cap)
        stack.aws = Aws(session, table_url, stack.enqueue)

        authority = Authority(directory)
        endpoints = {
            f"AWS_ENDPOINT_URL{service}": await exits.enter_async_context(serve(stack.aws.handle, authority.server))
            for service in ["", "_DYNAMODB", "_SQS"]
        }
        # The client for files has its roots built in, so it could not trust this run's.
        endpoints["AWS_ENDPOINT_URL_S3"] = await exits.enter_async_context(serve(stack.bucket.handle))
        outside = stack.outside.url = await exits.enter_async_context(serve(stack.outside.handle))
        config = directory / "equitri.toml"
        files = [(BENCH / f"{name}.toml").read_text() for name in ["equitri", *parts]]
        config.write_text("".join([*files, settings]).replace("OUTSIDE", outside))
        shutil.copy(BENCH / "schema.json", directory)
        queues = {f"EQUITRI_{name.upper()}_QUEUE": f"{endpoints['AWS_ENDPOINT_URL_SQS']}/0/{name}" for name in WORKERS}
        stack.environment = environment(config) | endpoints | queues | authority.environment
        async with workers:
            try:
                yield stack
            finally:
                stack.stop()


def environment(config: Path) -> dict[str, str]:
    """The functions inherit nothing, so no setting of this machine can lead them to an account."""
    return {
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_SESSION_TOKEN": "test",
        "AWS_REGION": "eu-west-1",
        "AWS_DEFAULT_REGION": "eu-west-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": "/dev/null",
        "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
        "AWS_LAMBDA_FUNCTION_NAME": "bench",
        "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "256",
        "AWS_LAMBDA_FUNCTION_VERSION": "$LATEST",
        "EQUITRI_BUCKET": BUCKET,
        "EQUITRI_CONFIG": str(config),
        "EQUITRI_STACK": "bench",
        "EQUITRI_TABLE": TABLE,
        "TOKEN": TOKEN,
    }


@asynccontextmanager
async def table() -> AsyncIterator[str]:
    process = await asyncio.create_subprocess_exec(PROGRAMS / "bench-table", stdin=PIPE, stdout=PIPE, env={})
    try:
        assert process.stdout
        yield (await process.stdout.readline()).decode().strip()
    finally:
        process.kill()
        await process.wait()
