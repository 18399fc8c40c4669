"""Ways to bring a task into a state that needs a person."""

from collections.abc import Sequence
from typing import Any

from dev import Dev
from outside import Outside

REASON = "SLOT_TAKEN"
CLARIFICATION = "The street cabinet is closed for works on 14 March."


def refused_write(dev: Dev, outside: Outside, task_id: str, patch: Any = None) -> str:
    """Returns the write."""
    if task_id not in outside.tasks:
        outside.announce(task_id)
    outside.refusals[task_id] = {"reason": REASON, "clarification": CLARIFICATION}
    operation = dev.write(task_id, patch or {"status": "PLANNED", "plannedDate": "2027-03-14"})
    dev.wait_for_operation(operation, "rejected")
    del outside.refusals[task_id]
    return operation


def halted(dev: Dev, outside: Outside, task_id: str, after: Sequence[str] = ()) -> str:
    """Returns the write that waits. `after` is the attention that the task has already."""
    outside.announce(task_id, updateCount=499)
    operation = dev.write(task_id, {"status": "PLANNED"})
    dev.wait_for_attention(task_id, *after, "loop_limit")
    return operation


def unknown_order(dev: Dev, outside: Outside, task_id: str) -> Any:
    outside.failures["orders", task_id] = 500, {"error": "deadlock detected"}
    outside.announce(task_id)
    dev.wait_for_attention(task_id, "delivery_failed")
    return dev.wait_for_delivery(task_id, "work-orders", "unknown")


def rejected_notice(dev: Dev, outside: Outside, task_id: str) -> Any:
    outside.failures["planning", task_id] = 401, {"error": "the token has expired"}
    outside.announce(task_id)
    outside.announce(task_id, status="ON_HOLD")
    dev.wait_for_attention(task_id, "delivery_failed")
    return dev.wait_for_delivery(task_id, "planning", "rejected")
