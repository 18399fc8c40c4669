"""A merge of many comments, where both sides have added some at once."""

from collections import defaultdict
from statistics import median

from rig.conversations import inbound, read, write
from rig.documents import comment, task
from rig.report import judged, ms, table
from rig.stack import Stack, deploy

FEW, MANY = 1_000, 10_000
ROLES = {"Follower": "gridsz", "Master": "hub"}


async def measure(quick: bool) -> None:
    rounds = 1 if quick else 9
    samples: dict[tuple[str, int], list[float]] = defaultdict(list)
    async with deploy() as stack:
        # Our own version is never announced, so the peer's crosses it.
        stack.hold("notify")
        for n in range(rounds):
            for role, link in ROLES.items():
                for size in [FEW, MANY]:
                    samples[role, size].append(await cross(stack, link, f"{link}-{size}-{n}", size))
    rows = []
    for role in ROLES:
        few, many = median(samples[role, FEW]), median(samples[role, MANY])
        rows.append([role, ms(few), ms(many), judged(many / few, 12)])
    header = ["", f"{FEW:,} comments", f"{MANY:,} comments", "Ratio (goal 12)"]
    table(f"Processor time of the merge function for a crossing, median of {rounds}", header, rows)


async def cross(stack: Stack, link: str, name: str, size: int) -> float:
    """Each side adds a tenth of the comments, dated all through the others."""
    common = task(size * 8 // 10)
    ours, theirs = ([comment(minute) for minute in range(first, size * 8 // 10, 8)] for first in [0, 4])
    await inbound(stack, name, 1, common, link)
    await stack.settle()
    await write(stack, name, {"comments": ours}, link=link)
    await stack.settle()
    stack.invocations.clear()
    await inbound(stack, name, 2, common | {"comments": common["comments"] + theirs}, link)
    await stack.settle()
    seconds = sum(invocation.processor_seconds for function, invocation in stack.invocations if function == "merge")
    assert len((await read(stack, f"/v1/tasks/{link}/ORG/{name}"))["comments"]) == size
    return seconds
