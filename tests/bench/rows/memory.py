"""Each function's peak memory, over a task's life."""

import asyncio
from collections.abc import Callable

from rig.conversations import expect_confirmed, inbound, outbound, read, write
from rig.documents import KB, MIB, Document, comment, task, task_of, text
from rig.report import judged, mb, table
from rig.stack import BATCH_SIZE, Stack, deploy

FUNCTIONS = ["indication", "fetch", "sync", "api", "merge", "notify", "deliver", "retry"]
# Room for what the conversations add.
LARGEST = 2 * MIB - 2 * KB
MOST_VALUES = 200_000 - 100


def filled_with(value: object, values: int) -> Document:
    """As many of a small value as a task may have, and text up to the largest size."""
    document = task(1) | {"data": [value] * (MOST_VALUES // values), "text": ""}
    return document | {"text": "x" * (LARGEST - len(text(document)))}


def nested(wrap: Callable[[object], object], levels: int) -> object:
    return wrap(nested(wrap, levels - 1)) if levels else 0


async def measure(quick: bool) -> None:
    large = task_of(LARGEST)
    objects = filled_with(nested(lambda it: {"a": it}, 49), 50)
    cases = [
        ("5 KB (goal 32 MB)", task_of(5 * KB), 32, life),
        (f"2 MiB: {len(large['comments']):,} comments (goal 128 MB)", large, 128, life),
        ("2 MiB: the most numbers", filled_with(0, 1), 128, life),
        ("2 MiB: the most nested arrays", filled_with(nested(lambda it: [it], 49), 50), 128, life),
        ("2 MiB: the most nested objects", objects, 128, life),
        ("The same, and each side rewrites them", objects, 128, rewritten),
        ("2 MiB of comments, ten tasks in one batch", large, None, batch),
    ]
    rows = []
    for name, document, goal, scenario in cases[:2] if quick else cases:
        async with deploy() as stack:
            await scenario(stack, document)
            peaks = [max((it.peak_bytes() for it in stack.instances[name]), default=0) for name in FUNCTIONS]
        rows.append([name, *(judged(peak, goal * 1e6 if goal else peak, mb(peak)) if peak else "" for peak in peaks)])
    table("Peak memory", ["Task", *FUNCTIONS], rows)


async def life(stack: Stack, document: Document) -> None:
    """Made by each side, changed by each side, crossed, and read."""
    await expect_confirmed(stack, await outbound(stack, "ours", document, create=True))
    await inbound(stack, "theirs", 1, document)
    await inbound(stack, "theirs", 2, document | {"note": "second"})
    await expect_confirmed(stack, await outbound(stack, "theirs", {"status": "PLANNED"}))
    await stack.invoke("retry", {})
    await stack.settle()

    stack.hold("notify")
    await write(stack, "ours", {"comments": [comment(0)]})
    await write(stack, "ours", {"status": "PLANNED"})
    await inbound(stack, "ours", 2, document | {"note": "crossed"})
    await stack.settle()
    merged = await read(stack, "/v1/tasks/gridsz/ORG/ours")
    assert (merged["status"], merged["note"]) == ("PLANNED", "crossed")
    assert (await read(stack, "/v1/events"))["items"]


async def rewritten(stack: Stack, document: Document) -> None:
    """The large array itself is changed by each side, and then by both, so that the write loses with all of it."""

    def change(number: int) -> Document:
        return {"data": [*document["data"], number]}

    await inbound(stack, "theirs", 1, document)
    await inbound(stack, "theirs", 2, document | change(1))
    await expect_confirmed(stack, await outbound(stack, "theirs", change(2)))
    await stack.settle()

    stack.hold("notify")
    operation = await write(stack, "theirs", change(3))
    await inbound(stack, "theirs", 4, document | change(4))
    await stack.settle()
    assert (await read(stack, f"/v1/operations/{operation}"))["state"] == "overruled"


async def batch(stack: Stack, document: Document) -> None:
    """Ten changes that each worker gets in one invocation."""
    tasks = [f"batch-{n}" for n in range(BATCH_SIZE)]
    for name in tasks:
        await inbound(stack, name, 1, document)
    await stack.settle()
    stack.hold("merge", "deliver")
    conversations = asyncio.gather(*(inbound(stack, name, 2, document | {"note": "second"}) for name in tasks))
    # The merges, and then the events with their webhooks.
    for queue in ["merge", "deliver"]:
        await stack.hand_over_batch(queue)
    await conversations
