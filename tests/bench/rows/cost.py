"""The calls of a conversation, and what a million would cost."""

from collections.abc import Awaitable, Callable

from rig.bill import PRICES, Bill, bill
from rig.conversations import expect, expect_confirmed, fetch, inbound, indication, outbound, sync, take_offer, write
from rig.documents import KB, comment, task_of
from rig.meter import Meter
from rig.report import judged, ms, table
from rig.seed import let_time_pass
from rig.stack import WORKERS, Stack, deploy

DOCUMENT = task_of(5 * KB)
MINUTE_MS = 60_000


async def measure(quick: bool) -> None:
    async with deploy() as stack:
        await calls_before_an_answer(stack)
    count = 5 if quick else 50
    async with deploy() as stack:
        bills = await with_webhook(stack, Meter(), count)
    async with deploy(parts=["backend"]) as stack:
        change, edit = await with_backend(stack, Meter(), count)
    report(bills | {"A change, to a backend": (change, 20), "A planner's edit": (edit, 30)}, count)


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


def names(count: int) -> list[str]:
    return [f"WO-2026-{n:06}" for n in range(count)]


async def each(stack: Stack, meter: Meter, count: int, conversation: Callable[[str], Awaitable[object]]) -> Bill:
    async def in_turn() -> None:
        for task in names(count):
            await conversation(task)
            await stack.drain()

    return await bill(stack, meter, in_turn(), count)


async def version(stack: Stack, meter: Meter, tasks: int, count: int) -> Bill:
    note = f"version {count}"
    return await each(
        stack, meter, tasks, lambda task: inbound(stack, task, count, DOCUMENT | {"DHid": task, "note": note})
    )


async def with_webhook(stack: Stack, meter: Meter, count: int) -> dict[str, tuple[Bill, int]]:
    """Each bill with its goal."""
    operations = []

    async def patch(task: str) -> None:
        operations.append(await outbound(stack, task, {"status": "PLANNED", "comments": [comment(1000)]}))

    bills = {
        "Inbound, new task": (await version(stack, meter, count, 1), 20),
        "Inbound, first change": (await version(stack, meter, count, 2), 20),
        "Inbound, later change": (await version(stack, meter, count, 3), 20),
        "Outbound": (await each(stack, meter, count, patch), 30),
    }
    for operation in operations:
        await expect_confirmed(stack, operation)
    return bills


async def with_backend(stack: Stack, meter: Meter, count: int) -> tuple[Bill, Bill]:
    """A later change by the master, and a planner's edit. One poll finds all the edits."""

    async def poll_and_offer() -> None:
        await stack.invoke("retry", {})
        for task in names(count):
            await take_offer(stack, task)
        await stack.drain()

    await bill(stack, meter, stack.run_schedule(), 1)
    *_, change = [await version(stack, meter, count, number) for number in [1, 2, 3]]
    meter.note(await let_time_pass(stack, MINUTE_MS))
    for task in names(count):
        stack.outside.erp.edit(task, "PLANNED")
    return change, await bill(stack, meter, poll_and_offer(), count)


def report(bills: dict[str, tuple[Bill, int]], count: int) -> None:
    rows = [[name, *(f"{it.amounts[name]:.1f}" for it, _ in bills.values())] for name in PRICES]
    rows.append(["USD a million (goal 20; outbound 30)", *(judged(it.usd(), goal) for it, goal in bills.values())])
    rows.append(["AWS calls", *(f"{it.calls:.1f}" for it, _ in bills.values())])
    rows.append(["Processor", *(ms(it.processor_seconds) for it, _ in bills.values())])
    rows.append(["Compute beside that, USD a million", *(f"{it.compute_usd():.2f}" for it, _ in bills.values())])
    table(f"A conversation about a 5 KB task, mean of {count}", ["", *bills], rows)

    records = sorted({name for it, _ in bills.values() for name in it.units_by_record})
    rows = [[name, *(f"{it.units_by_record.get(name, 0):.1f}" for it, _ in bills.values())] for name in records]
    table("Its write units", ["", *bills], rows)
