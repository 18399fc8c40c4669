"""The ERP of examples/erp, joined to the deployed stack by its configuration alone."""

import json
import urllib.error
import urllib.request

from conversations import take
from waiting import until

PATH = "/equitri/contractor/ORG/tasks/erp"


def planner(erp, change=None):
    try:
        with urllib.request.urlopen(f"{erp}/planner/WO-1", change and json.dumps(change).encode()) as answer:
            return json.load(answer)
    except urllib.error.HTTPError:
        return {}


def announce(stack, outside, task):
    outside.tasks["erp"] = task
    body = {"orgId": "ORG", "systemId": "PEER", "taskId": "erp", "updateCount": task["updateCount"]}
    assert stack.as_peer("POST", "/equitri/contractor/indication", body).status == 202


def hand_over(stack, outside, nth):
    """Passes the ERP's nth webhook on, and returns the state in which the message ends."""
    hook = outside.wait_for("POST", "/webhook", nth)
    answer = stack.call("", "POST", "/v1/sources/erp", hook.json, {"X-Erp-Signature": hook.headers["x-erp-signature"]})
    assert answer.status == 202, answer.body
    path = f"/v1/sources/erp/messages/{answer.json['id']}"
    return until(path, lambda: (state := stack.as_backend("GET", path).json["state"]) != "pending" and state)


def test_an_erp_is_joined_in_both_directions(stack, outside, erp):
    announce(stack, outside, {"status": "NEW", "comments": [{"id": "c1", "text": "Mind the dog"}], "updateCount": 1})
    assert hand_over(stack, outside, 1) == "ignored"

    planner(erp, {"state": "Scheduled", "start": "04-03-2026 09:00", "notes": [{"remark": "Called ahead"}]})
    assert hand_over(stack, outside, 2) == "applied"
    outside.wait_for("POST", "/peer/indication", taskId="erp", updateCount=2)
    task = take(stack, outside, "contractor", "erp")
    assert (task["status"], task["planned"]) == ("PLANNED", "2026-03-04T09:00:00+01:00")
    assert [comment["text"] for comment in task["comments"]] == ["Mind the dog", "Called ahead"]
    status = "/v1/tasks/contractor/ORG/erp/status"
    until("the read-back", lambda: stack.as_backend("GET", status).json["state"] == "in_sync")

    announce(stack, outside, task | {"planned": "2026-03-05T12:00:00Z", "updateCount": 3})
    assert hand_over(stack, outside, 3) == "ignored"
    assert planner(erp)["start"] == "05-03-2026 13:00"

    planner(erp, {"state": "Waiting"})
    assert hand_over(stack, outside, 4) == "applied"
    outside.wait_for("POST", "/peer/indication", taskId="erp", updateCount=4)
    assert stack.as_peer("GET", PATH).json["status"] == "ON_HOLD"
    assert stack.as_peer("PUT", PATH, {"updateCount": 4, "reason": "a hold needs a reason"}).status == 204
    assert hand_over(stack, outside, 5) == "ignored"
    assert (planner(erp)["state"], planner(erp)["revision"]) == ("Scheduled", 5)
    assert [task["taskId"] for task in stack.as_backend("GET", "/v1/tasks?reference=WO-1").json["items"]] == ["erp"]
