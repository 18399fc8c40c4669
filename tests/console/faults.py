"""Causes each kind of loss on the task WO-1, which must exist."""

import base64
from typing import Any

import troubles
from dev import ORG, Dev
from outside import Outside

TASK = "WO-1"
LINK = 'timeout = "25s"'
SOURCE = f"""
[maps.status]
PLANNED = "Scheduled"

[templates]
from-erp = '{{"status": {{{{ body.state | to_peer("status") }}}}}}'

[sources.erp]
verify = {{ token = "plain:hook" }}
task = {{ link = "LINK", org_id = "'{ORG}'", task_id = "body.task" }}
template = "from-erp"

[api.keys]
"""
SECOND_ORDER = """
[targets.second]
events = ["task.updated"]
url = "OUTSIDE/orders"
key = "{taskId}"
on_unknown = "manual"

[api.keys]
"""
BACKEND = """
[backends.erp]
url = "OUTSIDE/erp"
links = ["network"]
fields = { "/crew" = "/crew" }
records = { create = "POST /orders", read = "GET /orders/{reference}", update = "PUT /orders/{reference}" }

[api.keys]
"""


def indicate(dev: Dev, outside: Outside, **changes: Any) -> None:
    outside.tasks[TASK] |= {"updateCount": outside.tasks[TASK]["updateCount"] + 1} | changes
    dev.call("POST", "/equitri/network/indication", outside.indication(TASK), key="from-peer")


def refused(dev: Dev, outside: Outside) -> None:
    troubles.refused_write(dev, outside, TASK)


def overruled(dev: Dev, outside: Outside) -> None:
    outside.respellings = {"crew": "theirs"}
    dev.write(TASK, {"crew": "ours"})


def loop_limit(dev: Dev, outside: Outside) -> None:
    troubles.halted(dev, outside, TASK, after=["delivery_failed"])


def mismatch(dev: Dev, outside: Outside) -> None:
    dev.write(TASK, {"crew": "north"}, X_Gridsz_Test="TRUE")


def unanswered(dev: Dev, outside: Outside) -> None:
    outside.ignored.add(TASK)
    dev.write(TASK, {"crew": "north"})


def fetch_failing(dev: Dev, outside: Outside) -> None:
    outside.peer_status = 503
    indicate(dev, outside)


def invalid_task(dev: Dev, outside: Outside) -> None:
    indicate(dev, outside, DHid="another")


def unverified(dev: Dev, outside: Outside) -> None:
    dev.restart_with(LINK, f'{LINK}\nread_back_patience = "1s"')
    outside.hidden.add(TASK)
    dev.write(TASK, {"crew": "north"})


def peer_behind(dev: Dev, outside: Outside) -> None:
    indicate(dev, outside, updateCount=1)


def unknown_order(dev: Dev, outside: Outside) -> None:
    dev.restart_with("[api.keys]\n", SECOND_ORDER.replace("OUTSIDE", outside.url))
    outside.failures["orders", TASK] = 500, None
    outside.announce(TASK, crew="north")


def file_failed(dev: Dev, outside: Outside) -> None:
    dev.restart_with(LINK, f'{LINK}\nfiles = {{ mode = "inline", max_file = "1KB" }}')
    outside.announce(
        TASK, attachments=[{"id": "1", "name": "a.pdf", "content": base64.b64encode(b"x" * 1001).decode()}]
    )


def source_failed(dev: Dev, outside: Outside) -> None:
    dev.restart_with("[api.keys]\n", SOURCE.replace("LINK", "network"))
    dev.call("POST", "/v1/sources/erp", {"task": TASK, "state": "Parked"}, key="hook")


def out_of_step(dev: Dev, outside: Outside) -> None:
    usual = outside.answer
    outside.answer = lambda method, path, body: (
        (200, {"id": 7, "crew": "south"}) if path[0] == "erp" else usual(method, path, body)
    )
    dev.restart_with("[api.keys]\n", BACKEND.replace("OUTSIDE", outside.url))
    dev.call("POST", "/v1/targets/erp/adopt", f"link,orgId,taskId,reference\nnetwork,{ORG},{TASK},7\n")
