"""The calls of a conversation, and what a million would cost."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from rig.conversations import expect, expect_confirmed, fetch, inbound, indication, outbound, sync, write
from rig.documents import KB, comment, task_of
from rig.meter import Meter
from rig.report import judged, ms, table
from rig.stack import WORKERS, Stack, deploy

# USD for a million, in us-east-1.
PRICES = {
    "Write units": 0.625,
    "Read units": 0.125,
    "SQS requests": 0.40,
    "Gateway requests": 1.00,
    "Lambda requests": 0.20,
    "KB of logs": 0.50,
}


@dataclass
class Bill:
    """For one conversation."""

    amounts: dict[str, float]
    calls: float
    processor_seconds: float
    index_writes: dict[str, float]

    def usd(self) -> float:
        return sum(amount * PRICES[name] for name, amount in self.amounts.items())


async def measure(quick: bool) -> None:
    async with deploy() as stack:
        await calls_before_an_answer(stack)
    async with deploy() as stack:
        await conversations(stack, count=5 if quick else 50)


async def calls_before_an_answer(stack: Stack) -> None:
    await inbound(stack, "counted", 1, task_of(5 * KB))
    await write(stack, "counted", {"status": "PLANNED"})
    await stack.settle()
    stack.hold(*WORKERS)
    rows = []
    messages = [("fetch", fetch("counted"), 200), ("sync", sync("counted", 2), 204)]
    for name, event, status in [("indication", indication("new", 1), 202), *messages]:
        stack.aws.calls.clear()
        expect(status, await stack.invoke(name, event))
        actions = [call.action for call in stack.aws.calls]
        rows.append([name.upper(), judged(len(actions), 3, str(len(actions))), ", ".join(actions)])
    table("AWS calls before the answer", ["", "Calls (goal 3)", "Which"], rows)


async def conversations(stack: Stack, count: int) -> None:
    meter, document, operations = Meter(), task_of(5 * KB), []

    async def bill(conversation: Callable[[str], Awaitable[object]]) -> Bill:
        meter.reset()
        stack.aws.calls.clear()
        stack.invocations.clear()
        stack.log.write_bytes(b"")
        for n in range(count):
            await conversation(f"WO-2026-{n:06}")
            await stack.drain()
        for call in stack.aws.calls:
            meter.add(call)
        amounts = {
            "Write units": meter.write_units,
            "Read units": meter.read_units,
            "SQS requests": meter.queue_requests,
            "Gateway requests": sum(name not in WORKERS for name, _ in stack.invocations),
            "Lambda requests": len(stack.invocations),
            "KB of logs": stack.log.stat().st_size / KB,
        }
        processor = sum(invocation.processor_seconds for _, invocation in stack.invocations)
        each = {name: amount / count for name, amount in amounts.items()}
        busy = {name: writes / count for name, writes in meter.index_writes.items() if writes >= count / 2}
        return Bill(each, len(stack.aws.calls) / count, processor / count, busy)

    async def patch(task: str) -> None:
        operations.append(await outbound(stack, task, {"status": "PLANNED", "comments": [comment(1000)]}))

    bills = {
        "Inbound, new task": (await bill(lambda task: inbound(stack, task, 1, document)), 30),
        "Inbound, change": (await bill(lambda task: inbound(stack, task, 2, document | {"note": "second"})), 30),
        "Outbound": (await bill(patch), 45),
    }
    for operation in operations:
        await expect_confirmed(stack, operation)

    rows = [[name, *(f"{bill.amounts[name]:.1f}" for bill, _ in bills.values())] for name in PRICES]
    rows.append(["USD a million (goal 30, 30, 45)", *(judged(it.usd(), goal) for it, goal in bills.values())])
    rows.append(["AWS calls", *(f"{bill.calls:.1f}" for bill, _ in bills.values())])
    rows.append(["Processor", *(ms(bill.processor_seconds) for bill, _ in bills.values())])
    table(f"A conversation about a 5 KB task, mean of {count}", ["", *bills], rows)

    partitions = sorted({name for bill, _ in bills.values() for name in bill.index_writes})
    rows = [[name, *(f"{bill.index_writes.get(name, 0):.1f}" for bill, _ in bills.values())] for name in partitions]
    table("Its writes to index partitions that tasks share", ["", *bills], rows)
