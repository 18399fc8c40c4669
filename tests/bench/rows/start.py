"""Cold starts and warm INDICATIONs, beside the baselines. The contenders take turns, so that load hits all alike."""

import shutil
import sys
from collections import defaultdict
from contextlib import AsyncExitStack
from statistics import median

from rig.conversations import expect, fetch, inbound, indication, sync, write
from rig.documents import KB, task_of
from rig.instance import Instance, Invocation
from rig.report import judged, mb, ms, table
from rig.stack import BENCH, PROGRAMS, ROOT, Stack, deploy

BASELINES = {
    "Node": [shutil.which("node") or "node", str(ROOT / "target/bench/bundle.cjs")],
    "Python": [sys.executable, "-m", "awslambdaric", "handler.handle"],
    "floor": [str(PROGRAMS / "bench-floor")],
}
WITH_SECRET = "indication, token in Secrets Manager"
# Only a first version is stored without a read.
LATER = "indication, a later version"
TURN = 20


async def measure(quick: bool) -> None:
    async with deploy() as stack:
        await cold(stack, rounds=3 if quick else 40)
        await warm(stack, warm_up=TURN if quick else 1000, turns=5 if quick else 50)


def start(stack: Stack, name: str) -> Instance:
    command = BASELINES.get(name, [str(PROGRAMS / name.split(",")[0])])
    return stack.instance(command, PYTHONPATH=str(BENCH / "baselines"))


async def cold(stack: Stack, rounds: int) -> None:
    # FETCH and SYNC each need an offer that is under way.
    document = task_of(5 * KB)
    for n in range(rounds + 1):
        await inbound(stack, f"offered-{n}", 1, document)
        await write(stack, f"offered-{n}", {"status": "PLANNED"})
    await stack.settle()
    stack.hold("merge", "notify", "deliver")

    samples: dict[str, list[Invocation]] = defaultdict(list)
    for n in range(rounds + 1):
        events = {name: (indication(f"{name}-{n}", 1), 202) for name in [*BASELINES, "indication"]}
        events[LATER] = (indication(f"later-{n}", 2), 202)
        events |= {"fetch": (fetch(f"offered-{n}"), 200), "sync": (sync(f"offered-{n}", 2), 204)}
        events[WITH_SECRET] = (indication(f"secret-{n}", 1, link="stalled"), 202)
        for name, (event, status) in events.items():
            async with start(stack, name).running() as instance:
                samples[name].append(expect(status, await instance.invoke(event)))

    # The first round brings the programs into the page cache.
    time = {name: median(it.seconds for it in runs[1:]) for name, runs in samples.items()}
    processor = {name: median(it.processor_seconds for it in runs[1:]) for name, runs in samples.items()}
    rows = [
        [name, ms(time[name]), ms(processor[name]), *ratios(time, name, 0.1, 1.3 if name == WITH_SECRET else 1.1)]
        for name in samples
    ]
    header = ["", "Time", "Processor", "To the faster of Node and Python (goal 0.1)", "To the floor (goal 1.1, 1.3)"]
    table(f"Process start to first answer, median of {rounds}", header, rows)


async def warm(stack: Stack, warm_up: int, turns: int) -> None:
    async with AsyncExitStack() as exits:
        names = [*BASELINES, "indication", LATER]
        instances = {name: await exits.enter_async_context(start(stack, name).running()) for name in names}
        samples: dict[str, list[float]] = defaultdict(list)
        for first in range(0, warm_up + turns * TURN, TURN):
            for name, instance in instances.items():
                for n in range(first, first + TURN):
                    event = indication(f"warm-{names.index(name)}-{n}", 2 if name == LATER else 1)
                    invocation = expect(202, await instance.invoke(event))
                    samples[name].append(invocation.processor_seconds)
        peaks = {name: instance.peak_bytes() for name, instance in instances.items()}

    # The mean, since collecting garbage is billed too.
    time = {name: sum(runs[warm_up:]) / len(runs[warm_up:]) for name, runs in samples.items()}
    rows = [[name, ms(time[name]), mb(peaks[name]), *ratios(time, name, 0.4, 1.5)] for name in names]
    header = ["", "Processor", "Peak memory", "To the faster of Node and Python (goal 0.4)", "To the floor (goal 1.5)"]
    table(f"A warm INDICATION, mean of {turns * TURN} after {warm_up}", header, rows)


def ratios(time: dict[str, float], name: str, goal: float, goal_to_floor: float) -> list[str]:
    if name in BASELINES:
        return ["", ""]
    return [
        judged(time[name] / min(time["Node"], time["Python"]), goal),
        judged(time[name] / time["floor"], goal_to_floor),
    ]
