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


def hand_over(stack, outside):
    """Passes the ERP's latest webhook on."""
    hook = outside.wait_for("POST", "/webhook")
    answer = stack.call("", "POST", "/v1/sources/erp", hook.json, {"X-Erp-Signature": hook.headers["x-erp-signature"]})
    assert (answer.status, answer.json["due"]) == (202, 1), answer.body


def remarks(erp):
    return [note["remark"] for note in planner(erp).get("notes", [])]


def wait_until_settled(stack):
    def state(part):
        return stack.as_backend("GET", f"/v1/tasks/contractor/ORG/erp/{part}").json

    until("the record", lambda: state("records")["items"][0]["state"] == "in_step")
    until("the read-back", lambda: state("status")["state"] == "in_sync")


def test_an_erp_is_joined_in_both_directions(stack, outside, erp):
    announce(stack, outside, {"status": "NEW", "comments": [{"id": "c1", "text": "Mind the dog"}], "updateCount": 1})
    until("the peer's comment", lambda: remarks(erp))
    wait_until_settled(stack)

    notes = [{"remark": "Called ahead"}, {"remark": "A slow payer", "internal": True}]
    planner(erp, {"state": "Scheduled", "start": "04-03-2026 09:00", "notes": notes})
    hand_over(stack, outside)
    # Each of the planner's changes is a write of its own, and the status comes last.
    task = outside.tasks["erp"]
    while task["status"] != "PLANNED":
        outside.wait_for("POST", "/peer/indication", taskId="erp", updateCount=task["updateCount"] + 1)
        task = take(stack, outside, "contractor", "erp")
    assert task["planned"] == "2026-03-04T09:00:00+01:00"
    assert [comment["text"] for comment in task["comments"]] == ["Mind the dog", "Called ahead"]
    wait_until_settled(stack)

    count = task["updateCount"]
    announce(stack, outside, task | {"planned": "2026-03-05T12:00:00Z", "updateCount": count + 1})
    until("the peer's time", lambda: planner(erp)["start"] == "05-03-2026 13:00")
    wait_until_settled(stack)

    planner(erp, {"state": "Waiting"})
    hand_over(stack, outside)
    outside.wait_for("POST", "/peer/indication", taskId="erp", updateCount=count + 2)
    assert stack.as_peer("GET", PATH).json["status"] == "ON_HOLD"
    assert stack.as_peer("PUT", PATH, {"updateCount": count + 2, "reason": "a hold needs a reason"}).status == 204
    until("the note", lambda: "a hold needs a reason" in remarks(erp)[-1])
    assert (planner(erp)["state"], len(remarks(erp))) == ("Scheduled", 4)
    assert [task["taskId"] for task in stack.as_backend("GET", "/v1/tasks?reference=WO-1").json["items"]] == ["erp"]
