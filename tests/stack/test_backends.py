"""A backend that the deployed stack keeps in step. The tests play the peer and the planner."""

import base64

from conversations import take
from deployment import SECRETS
from waiting import until


def announce(stack, outside, task_id, **fields):
    before = outside.tasks.get(task_id, {"status": "NEW", "updateCount": 0})
    task = outside.tasks[task_id] = before | fields | {"updateCount": before["updateCount"] + 1}
    body = {"orgId": "ORG", "systemId": "PEER", "taskId": task_id, "updateCount": task["updateCount"]}
    assert stack.as_peer("POST", "/equitri/field/indication", body).status == 202
    outside.wait_for("PUT", f"/peer/ORG/tasks/{task_id}", updateCount=task["updateCount"])


def wait_for_record(stack, task_id, state):
    def record():
        return stack.as_backend("GET", f"/v1/tasks/field/ORG/{task_id}/records").json["items"][0]

    return until(f"the record of {task_id} to be {state}", lambda: (it := record())["state"] == state and it)


def joined(stack, outside, task_id, **fields):
    announce(stack, outside, task_id, **fields)
    wait_for_record(stack, task_id, "in_step")
    [ticket] = outside.tickets.of(task_id)
    return ticket


def test_a_task_becomes_one_ticket_and_status_and_date_flow_both_ways(stack, outside):
    outside.tickets.instead_of_answer["POST"] = lambda: None
    ticket = joined(stack, outside, "flowing", planned="2031-03-04T14:00:00Z")
    assert (ticket["day"], outside.tickets.instead_of_answer) == ("2031-03-04", {})

    # Only the poll can find this.
    outside.tickets.save(ticket, day="2031-03-06")
    outside.wait_for("POST", "/peer/indication", taskId="flowing", updateCount=2)
    assert take(stack, outside, "field", "flowing")["planned"] == "2031-03-06T14:00:00Z"

    announce(stack, outside, "flowing", status="PLANNED", planned="2031-03-09T09:00:00Z")
    until("the peer's edits", lambda: (ticket["state"], ticket["day"]) == ("PLANNED", "2031-03-09"))
    assert {backend["poll"] for backend in stack.as_backend("GET", "/v1/backends").json["items"]} == {"ok"}


def test_a_refusal_is_put_right_and_a_cancellation_that_is_ignored_is_reported(stack, outside):
    ticket = joined(stack, outside, "refused")
    # The poll does not list this edit, so only the webhook can tell of it.
    ticket["state"] = "ON_HOLD"
    hook = f"/v1/sources/tickets?token={SECRETS['equitri/erp-webhook']}"
    assert stack.call("", "POST", hook, {"id": ticket["id"]}).json["due"] == 1
    outside.wait_for("POST", "/peer/indication", taskId="refused", updateCount=2)
    path = "/equitri/field/ORG/tasks/refused"
    assert stack.as_peer("GET", path).json["status"] == "ON_HOLD"
    assert stack.as_peer("PUT", path, {"updateCount": 2, "reason": "a hold needs a reason"}).status == 204
    until("the status to be put right", lambda: ticket["state"] == "NEW")

    announce(stack, outside, "refused", status="CANCELLED")
    [difference] = wait_for_record(stack, "refused", "out_of_step")["differences"]
    assert difference["cause"] == "the backend did not take CANCELLED"
    until("the list", lambda: stack.as_backend("GET", "/v1/backends/tickets/differences").json["items"])
    choice = stack.as_backend("POST", "/v1/tasks/field/ORG/refused/records/tickets/resolve", {"keep": "record"})
    assert choice.status == 200, choice.body
    wait_for_record(stack, "refused", "closed")


def test_an_outage_and_a_kill_lose_nothing(stack, outside):
    tickets, killed = outside.tickets, []
    ticket = joined(stack, outside, "outage")
    tickets.is_down = True
    tickets.save(ticket, state="PLANNED")
    announce(stack, outside, "outage", planned="2031-03-04T14:00:00Z")
    outside.wait_for(
        "GET", f"/tickets/{ticket['id']}", nth=len(outside.received("GET", f"/tickets/{ticket['id']}")) + 1
    )

    deliver = stack.resource("Deliver")
    tickets.instead_of_answer["PUT"] = lambda: killed.append(stack.emulator.kill_function(deliver))
    tickets.is_down = False
    outside.wait_for("POST", "/peer/indication", taskId="outage", updateCount=3)
    assert take(stack, outside, "field", "outage")["status"] == "PLANNED"
    assert until("the kill", lambda: killed) != [0]
    wait_for_record(stack, "outage", "in_step")
    assert (ticket["day"], len(outside.received("PUT", f"/tickets/{ticket['id']}"))) == ("2031-03-04", 1)


def test_a_photo_goes_each_way_once_through_the_bucket(stack, outside):
    ours, theirs = (base64.b64encode(content).decode() for content in [b"a meter", b"a cable"])
    ticket = joined(stack, outside, "photos", attachments=[{"id": "p1", "name": "meter.jpg", "content": ours}])
    until("the peer's photo", lambda: ticket["files"])

    outside.tickets.attach(ticket, "cable.jpg", theirs)
    outside.wait_for("POST", "/peer/indication", taskId="photos", updateCount=2)
    assert [file["content"] for file in take(stack, outside, "field", "photos")["attachments"]] == [ours, theirs]
    assert wait_for_record(stack, "photos", "in_step")["files"] == 2
    assert [file["content"] for file in ticket["files"]] == [ours, theirs]


def test_a_planner_starts_a_task_and_a_person_asks_for_an_older_one(stack, outside):
    def is_looking():
        return any(backend["newTasksSince"] for backend in stack.as_backend("GET", "/v1/backends").json["items"])

    until("the poll to look for new tasks", is_looking)
    new, old = (outside.tickets.make(is_fault=fits, state="NEW") for fits in [True, False])
    outside.tickets.save(old, is_fault=True, created="2020-01-01T00:00:00Z")
    asked = stack.as_backend("POST", f"/v1/backends/tickets/records/{old['id']}/take")
    assert asked.status == 202, asked.body

    for ticket in [new, old]:
        task_id = f"tickets-{ticket['id']}"
        outside.wait_for("POST", "/peer/indication", taskId=task_id, updateCount=1)
        assert take(stack, outside, "field", task_id)["status"] == "NEW"
        wait_for_record(stack, task_id, "in_step")
        assert outside.tickets.of(task_id) == [ticket]
