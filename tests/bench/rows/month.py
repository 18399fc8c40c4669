"""A month's bill for a small contractor: the counted calls of each kind of work, times how often it is done."""

from collections import defaultdict

from rig.bill import PRICES, Bill, bill
from rig.meter import Meter
from rig.report import judged, table
from rig.seed import let_time_pass
from rig.stack import ROOT, WORKERS, Stack, deploy

from rows.cost import MINUTE_MS, with_backend

OPEN_TASKS, CHANGES_A_DAY, DAYS = 3000, 300, 30
MINUTES = DAYS * 24 * 60
DAY_MS = 24 * 60 * MINUTE_MS
# In USD a month, in us-east-1.
METRIC, ALARM, DASHBOARD, SECRET = 0.30, 0.10, 3.00, 0.40
# In USD for a million.
SECRET_READS, SCHEDULE_RUNS, EMPTY_RECEIVES = 5.00, 1.00, 0.40
# Assumed: the two tokens of the link, the backend's key and one API key, each read again by two warm functions.
SECRETS, MINUTES_A_SECRET_IS_KEPT, READERS_OF_A_SECRET = 4, 5, 2
# Lambda keeps five long polls of 20 s open on each queue.
RECEIVES_A_MINUTE = 5 * 3
# Assumed: a task with a month of its versions, history and events.
KB_OF_A_TASK = 50
SERVICES = {
    "Write units": "DynamoDB",
    "Read units": "DynamoDB",
    "KB stored and backed up for a month": "DynamoDB",
    "SQS requests, in a fair queue": "SQS",
    "Gateway requests": "API Gateway and traffic",
    "KB sent out": "API Gateway and traffic",
    "Lambda requests": "Lambda",
    "KB of logs": "CloudWatch: logs",
}


async def measure(quick: bool) -> None:
    tasks, meter = 5 if quick else 50, Meter()
    async with deploy(parts=["backend"]) as stack:
        inbound, outbound = await with_backend(stack, meter, tasks)
        minute = await after(stack, meter, MINUTE_MS)
        # The schedule sees work twice in the two minutes before it is due.
        early = await after(stack, meter, DAY_MS - 5 * MINUTE_MS // 2)
        due = await after(stack, meter, 2 * MINUTE_MS)
        assert early.outside_calls + due.outside_calls >= 2 * tasks, "each task is fetched, and each record read"
    daily = OPEN_TASKS * DAYS / tasks
    changes = CHANGES_A_DAY * DAYS / 2
    work = [(inbound, changes), (outbound, changes), (early, daily), (due, daily), (minute, MINUTES - 2 * daily)]

    usd: defaultdict[str, float] = defaultdict(float)
    for done, times in work:
        usd["Lambda"] += done.compute_usd() * times / 1e6
        for name, amount in done.amounts.items():
            usd[SERVICES[name]] += amount * PRICES[name] * times / 1e6
    monitoring = (ROOT / "infra/monitoring.yaml").read_text()
    series = set().union(*(done.series for done, _ in work))
    alarms, dashboards = (monitoring.count(f"Type: AWS::CloudWatch::{kind}\n") for kind in ["Alarm", "Dashboard"])
    secret_reads = READERS_OF_A_SECRET * MINUTES / MINUTES_A_SECRET_IS_KEPT
    usd["DynamoDB"] += OPEN_TASKS * KB_OF_A_TASK * PRICES["KB stored and backed up for a month"] / 1e6
    usd["SQS"] += len(WORKERS) * RECEIVES_A_MINUTE * MINUTES * EMPTY_RECEIVES / 1e6
    usd[f"CloudWatch: {len(series)} metrics"] = len(series) * METRIC
    usd[f"CloudWatch: {alarms} alarms"] = alarms * ALARM
    usd[f"CloudWatch: {dashboards} dashboard"] = dashboards * DASHBOARD
    usd[f"Secrets Manager: {SECRETS} secrets"] = SECRETS * (SECRET + secret_reads * SECRET_READS / 1e6)
    usd["EventBridge"] = MINUTES * SCHEDULE_RUNS / 1e6
    rows = [[name, f"{amount:.2f}"] for name, amount in sorted(usd.items())]
    title = f"A month with {OPEN_TASKS:,} open tasks, {CHANGES_A_DAY} changes a day and a poll each minute"
    table(title, ["Service", "USD"], [*rows, ["All (goal 15)", judged(sum(usd.values()), 15)]])
    rows = [[name, *(f"{done.amounts[name]:.1f}" for done in [minute, early, due])] for name in PRICES]
    table(f"An idle minute, and two in which {tasks} tasks have their daily look", ["", "Idle", "Early", "Due"], rows)


async def after(stack: Stack, meter: Meter, milliseconds: int) -> Bill:
    """A run of the schedule after so much time, with all the work that it finds."""
    meter.note(await let_time_pass(stack, milliseconds))
    return await bill(stack, meter, stack.run_schedule(), 1)
