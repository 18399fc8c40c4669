"""Whether a message or a page gets dearer as the table fills, or as a task gets older."""

import json
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from statistics import mean, median

from rig.conversations import expect, expect_confirmed, fetch, inbound, outbound, read
from rig.documents import KB, task_of
from rig.report import judged, ms, table
from rig.seed import copy_task
from rig.stack import Stack, deploy

DOCUMENT = task_of(5 * KB)
HEADER = ["", "Time", "Time, ratio (goal 1.2)", "Processor, ratio", "Calls", "Calls, ratio (goal 1.2)", "Items queried"]


@dataclass
class Sample:
    seconds: float
    processor_seconds: float
    calls: int
    items_queried: int


Samples = dict[str, list[Sample]]


async def measure(quick: bool) -> None:
    await stored_tasks(few=200 if quick else 10_000, rounds=5 if quick else 100)
    await versions(tasks=1 if quick else 3)


async def stored_tasks(few: int, rounds: int) -> None:
    async with deploy() as small, deploy() as large:
        sides: list[tuple[Stack, int, Samples]] = [
            (small, few, defaultdict(list)),
            (large, few * 10, defaultdict(list)),
        ]
        for stack, size, _ in sides:
            await inbound(stack, "seed", 1, DOCUMENT)
            await stack.settle()
            await copy_task(stack, "gridsz", "seed", size)
            assert await read(stack, f"/v1/tasks/gridsz/ORG/seed-{size - 1}") == DOCUMENT
        for n in range(rounds):
            for stack, size, samples in sides:
                for name, step in steps_in_table(stack, f"seed-{n * size // rounds}").items():
                    samples[name].append(await sample(stack, step))
    compare(f"{few * 10:,} stored tasks against {few:,}, median of {rounds}", sides[0][2], sides[1][2])


def steps_in_table(stack: Stack, task: str) -> dict[str, Callable[[], Awaitable[object]]]:
    async def write() -> None:
        operation = await outbound(stack, task, {"status": "PLANNED"})
        await stack.settle()
        await expect_confirmed(stack, operation)

    return {
        "Inbound conversation": lambda: inbound(stack, task, 2, DOCUMENT | {"note": "second"}),
        "Outbound conversation": write,
        "Page of 100 tasks": lambda: page(stack, "/v1/tasks?link=gridsz", 100),
        "Page of those needing attention": lambda: page(stack, "/v1/tasks?attention=true", 0),
        "Run of the schedule": lambda: stack.invoke("retry", {}),
    }


async def versions(tasks: int) -> None:
    async with deploy() as stack:
        sides: list[tuple[int, Samples]] = [(40, defaultdict(list)), (400, defaultdict(list))]
        for version, _ in sides:
            for n in range(tasks):
                for count in range(1, version - 10):
                    await inbound(stack, f"v{version}-{n}", count, DOCUMENT | {"note": str(count)})
                    await stack.settle()
        for offset in range(-10, 11):
            for n in range(tasks):
                for version, samples in sides:
                    for name, step in steps_in_task(stack, f"v{version}-{n}", version + offset).items():
                        samples[name].append(await sample(stack, step))
    compare(f"Version 400 against 40, median of {21 * tasks} around each", sides[0][1], sides[1][1])


def steps_in_task(stack: Stack, task: str, count: int) -> dict[str, Callable[[], Awaitable[object]]]:
    async def serve() -> None:
        expect(200, await stack.invoke("fetch", fetch(task)))

    return {
        "Inbound conversation": lambda: inbound(stack, task, count, DOCUMENT | {"note": str(count)}),
        "FETCH": serve,
        "Page of 20 in its history": lambda: page(stack, f"/v1/tasks/gridsz/ORG/{task}/history?limit=20", 20),
    }


async def page(stack: Stack, target: str, length: int) -> None:
    assert len((await read(stack, target))["items"]) == length


async def sample(stack: Stack, step: Callable[[], Awaitable[object]]) -> Sample:
    stack.aws.calls.clear()
    stack.invocations.clear()
    began = time.perf_counter()
    await step()
    await stack.settle()
    seconds = time.perf_counter() - began
    assert all(call.action != "Scan" for call in stack.aws.calls)
    queried = sum(json.loads(call.answer)["ScannedCount"] for call in stack.aws.calls if call.action == "Query")
    return Sample(seconds, sum(it.processor_seconds for _, it in stack.invocations), len(stack.aws.calls), queried)


def compare(title: str, small: Samples, large: Samples) -> None:
    def row(name: str) -> list[str]:
        sides = [small[name], large[name]]
        seconds = [median(it.seconds for it in side) for side in sides]
        processor = [median(it.processor_seconds for it in side) for side in sides]
        calls = [mean(it.calls for it in side) for side in sides]
        items = [mean(it.items_queried for it in side) for side in sides]
        time = [ms(seconds[1]), judged(seconds[1] / seconds[0], 1.2), f"{processor[1] / processor[0]:.2f}"]
        return [
            name,
            *time,
            f"{calls[1]:.1f}",
            judged(calls[1] / calls[0], 1.2),
            f"{items[1]:.0f} against {items[0]:.0f}",
        ]

    table(title, HEADER, map(row, small))
