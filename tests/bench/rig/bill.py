"""What AWS would bill for a stretch of a stack's work."""

import json
from collections.abc import Awaitable
from dataclasses import dataclass

from rig.documents import KB
from rig.meter import Meter
from rig.stack import WORKERS, Stack

# USD for a million, in us-east-1.
PRICES = {
    "Write units": 0.625,
    "Read units": 0.125,
    "SQS requests, in a fair queue": 0.40 + 0.10,
    "Gateway requests": 1.00,
    "Lambda requests": 0.20,
    "KB of logs": 0.50,
    "KB sent out": 0.09,
    "KB stored and backed up for a month": 0.25 + 0.20,
}
# What Lambda logs for each invocation, and the gateway for each request.
PLATFORM_LOG_KB, GATEWAY_LOG_KB = 0.3, 0.2

# Compute is billed by the time that passes, so a wait has to be assumed for each call.
AWS_WAIT_S, OUTSIDE_WAIT_S = 0.008, 0.1
MEMORY_GB, MEMORY_GB_OF_A_CORE, GB_SECOND_PRICE = 0.5, 1.769, 13.33


@dataclass
class Bill:
    """For one of something, such as a conversation."""

    amounts: dict[str, float]
    calls: float
    outside_calls: float
    processor_seconds: float
    units_by_record: dict[str, float]
    series: set[tuple[str, ...]]
    """Each metric that was published, with the values of its dimensions."""

    def usd(self) -> float:
        """For a million, as is the next."""
        return sum(amount * PRICES[name] for name, amount in self.amounts.items())

    def compute_usd(self) -> float:
        working = self.processor_seconds * MEMORY_GB_OF_A_CORE / MEMORY_GB
        return (working + self.calls * AWS_WAIT_S + self.outside_calls * OUTSIDE_WAIT_S) * MEMORY_GB * GB_SECOND_PRICE


async def bill(stack: Stack, meter: Meter, work: Awaitable[object], count: int) -> Bill:
    """The mean over the `count` things that the work does. All of a stack's work must pass the same meter."""
    meter.reset()
    stack.aws.calls.clear()
    stack.invocations.clear()
    stack.log.write_bytes(b"")
    stack.outside.requests = stack.outside.bytes_received = 0
    await work
    for call in stack.aws.calls:
        meter.add(call)
    answers = [invocation.result for name, invocation in stack.invocations if name not in [*WORKERS, "retry"]]
    platform_logs = len(stack.invocations) * PLATFORM_LOG_KB + len(answers) * GATEWAY_LOG_KB
    sent = stack.outside.bytes_received + sum(len(answer.get("body") or "") for answer in answers)
    amounts = {
        "Write units": meter.write_units,
        "Read units": meter.read_units,
        "SQS requests, in a fair queue": meter.queue_requests,
        "Gateway requests": len(answers),
        "Lambda requests": len(stack.invocations),
        "KB of logs": stack.log.stat().st_size / KB + platform_logs,
        "KB sent out": sent / KB,
        "KB stored and backed up for a month": meter.stored_bytes / KB,
    }
    return Bill(
        {name: amount / count for name, amount in amounts.items()},
        len(stack.aws.calls) / count,
        stack.outside.requests / count,
        sum(invocation.processor_seconds for _, invocation in stack.invocations) / count,
        {name: units / count for name, units in meter.units_by_record.items()},
        series_in(stack.log.read_text()),
    )


def series_in(log: str) -> set[tuple[str, ...]]:
    return {
        (metric["Name"], *(line[name] for name in dimensions))
        for line in (json.loads(line) for line in log.splitlines() if '"_aws"' in line)
        for definition in line["_aws"]["CloudWatchMetrics"]
        for metric in definition["Metrics"]
        for dimensions in definition["Dimensions"]
    }
