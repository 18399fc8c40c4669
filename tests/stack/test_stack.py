"""The deployed stack, seen from the peer and from the backend. Each test has tasks of its own."""

import json
import random
from urllib.parse import parse_qs

from conversations import STREET, TASK, announce, outcome, receive, take, verified, write
from deployment import ROOT, SECRETS, STACK
from outside import ACCESS_TOKEN
from waiting import until


def test_a_task_from_the_peer_reaches_the_backend_with_oauth_from_secrets_manager(stack, outside):
    sync = receive(stack, outside, "inbound")

    assert stack.as_backend("GET", "/v1/tasks/gridsz/ORG/inbound").json == TASK
    assert sync.headers["authorization"] == f"Bearer {ACCESS_TOKEN}"
    form = parse_qs(outside.wait_for("POST", "/token").body.decode())
    assert form["client_secret"] == [SECRETS["equitri/client-secret"]]


def test_a_write_reaches_the_peer_and_ends_in_a_signed_callback(stack, outside):
    receive(stack, outside, "outbound")
    etag = stack.as_backend("GET", "/v1/tasks/gridsz/ORG/outbound").headers["ETag"]
    headers = {"If-Match": etag, "Callback-Url": f"{outside.url}/callback"}

    operation = write(stack, "PATCH", "gridsz/ORG/outbound", {"status": "PLANNED"}, headers)
    outside.wait_for("POST", "/peer/indication", taskId="outbound", updateCount=2)

    assert take(stack, outside, "gridsz", "outbound") == TASK | {"status": "PLANNED", "updateCount": 2}
    assert outcome(stack, operation) == "confirmed"
    callback = verified(outside.wait_for("POST", "/callback"))["data"]
    assert (callback["operationId"], callback["state"]) == (operation.split("/")[-1], "confirmed")


def test_a_master_sends_a_task_that_is_larger_than_an_item(stack, outside):
    task = TASK | {"survey": random.Random(1).randbytes(500_000).hex()}

    operation = write(stack, "PUT", "subcontractor/ORG/large", task, {"If-None-Match": "*"})
    indication = outside.wait_for("POST", "/peer/indication", taskId="large", updateCount=1)

    assert indication.headers["authorization"] == f"Bearer {SECRETS['equitri/our-token']}"
    assert take(stack, outside, "subcontractor", "large") == task | {"updateCount": 1}
    assert outcome(stack, operation) == "confirmed"


def test_a_task_that_is_announced_twice_makes_one_work_order(stack, outside):
    receive(stack, outside, "twice")
    announce(stack, outside, "twice", TASK, 1)
    outside.wait_for("PUT", "/peer/ORG/tasks/twice", nth=2)

    def completed():
        actions = stack.as_backend("GET", "/v1/deliveries?kind=action&taskId=twice").json["items"]
        return all(action["state"] == "completed" for action in actions) and actions

    assert [action["reference"] for action in until("the action", completed)] == ["order-for-twice"]
    [order] = outside.received("POST", "/orders/twice")
    assert verified(order)["data"]["task"] == TASK


def test_an_event_reaches_the_bus(stack, outside, bus_queue):
    receive(stack, outside, "on-the-bus")

    def arrived():
        messages = stack.aws("sqs").receive_message(QueueUrl=bus_queue, MaxNumberOfMessages=10).get("Messages", [])
        return [json.loads(message["Body"]) for message in messages if "on-the-bus" in message["Body"]]

    [event] = until("the event", arrived)
    assert event["detail-type"] == "task.created"
    assert event["detail"]["data"]["taskId"] == "on-the-bus"
    assert "task" not in event["detail"]["data"]


def test_the_schema_in_the_zips_holds_both_ways(stack, outside):
    broken = TASK | {"status": "UNHEARD_OF"}

    refusal = stack.as_backend("PUT", "/v1/tasks/gridsz/ORG/invalid", broken, {"If-None-Match": "*"})
    assert refusal.status == 422
    assert b"/status" in refusal.body

    announce(stack, outside, "invalid", broken, 1)
    status = "/v1/tasks/gridsz/ORG/invalid/status"
    attention = until("attention", lambda: stack.as_backend("GET", status).json["attention"])
    assert [entry["code"] for entry in attention] == ["invalid_task"]
    assert not outside.received("PUT", "/peer/ORG/tasks/invalid")


def test_the_schedule_repeats_an_indication_whose_wake_up_was_lost(stack, outside):
    """As the master, since a follower's repeat begins with a FETCH, whose wake-up is in another queue."""

    def let_notify_run(enabled):
        stack.aws("lambda").update_event_source_mapping(UUID=stack.resource("NotifyWakeUps"), Enabled=enabled)

    def stop_notify_and_fail():
        let_notify_run(False)
        return 503

    # An earlier deployment can have cut a worker off, whose message stays in flight for minutes.
    abandoned = stack.in_flight("NotifyQueue")
    outside.next_indication["retried"] = stop_notify_and_fail
    operation = write(stack, "PUT", "subcontractor/ORG/retried", TASK, {"If-None-Match": "*"})
    outside.wait_for("POST", "/peer/indication", taskId="retried")
    until("notify to finish", lambda: stack.in_flight("NotifyQueue") <= abandoned)
    # With its wake-ups gone, only the schedule can bring the task back.
    stack.aws("sqs").purge_queue(QueueUrl=stack.resource("NotifyQueue"))
    let_notify_run(True)

    outside.wait_for("POST", "/peer/indication", nth=2, taskId="retried")
    assert take(stack, outside, "subcontractor", "retried") == TASK | {"updateCount": 1}
    assert outcome(stack, operation) == "confirmed"


def test_the_desk_is_told_of_a_loss_and_finds_it(stack, outside):
    announce(stack, outside, "told", TASK | {"status": "UNHEARD_OF"}, 1)

    def messages():
        return [it.json["text"] for it in outside.received("POST", "/chat") if "gridsz/ORG/told" in it.json["text"]]

    message = until("the alert", messages)[0]
    assert message.endswith("/console") and STREET not in message
    assert "told" in [item["taskId"] for item in stack.as_backend("GET", "/v1/losses").json["items"]]
    assert stack.as_backend("POST", "/v1/alerts/desk/test").status == 200


def test_the_schedule_takes_its_sample_event(stack):
    event = (ROOT / "events/retry.json").read_bytes()
    answer = stack.aws("lambda").invoke(FunctionName=stack.resource("Retry"), Payload=event)
    assert (answer.get("FunctionError"), answer["Payload"].read()) == (None, b"null")


def test_the_api_has_the_rights_for_each_way_in_which_it_reads(stack, outside):
    receive(stack, outside, "read")
    task = "/v1/tasks/gridsz/ORG/read"

    for path in (f"{task}/history", "/v1/tasks", "/v1/events", "/v1/deliveries?taskId=read"):
        until(f"the task in {path}", lambda path=path: stack.as_backend("GET", path).json["items"])
    for path in (f"{task}/remote", "/v1/links", "/v1/targets"):
        assert stack.as_backend("GET", path).status == 200, path


def test_wrong_tokens_are_refused(stack):
    assert stack.call("wrong", "GET", "/equitri/gridsz/ORG/tasks/any").status == 401
    assert stack.call(SECRETS["equitri/peer-token"], "GET", "/v1/tasks").status == 401


def test_a_secret_outside_the_prefix_cannot_be_read(stack):
    """This also shows that the emulator enforces the roles on which the other tests pass."""
    assert stack.call_once(SECRETS["payroll/token"], "GET", "/equitri/forbidden/ORG/tasks/any").status == 503
    until("the cause in the log", lambda: any("payroll/token" in line for line in stack.log_lines()))


def test_the_logs_hold_metrics_and_no_secret_or_task_or_missing_right(stack, outside):
    receive(stack, outside, "logged")

    def published(metric):
        return [json.loads(line) for line in stack.log_lines() if '"_aws"' in line and metric in line]

    for metric in ("IndicationsReceived", "VersionsStored", "DeliveriesCompleted", "ScheduleRuns"):
        assert until(metric, lambda metric=metric: published(metric))[0]["Stack"] == STACK
    lines = stack.log_lines()
    private = [*SECRETS.values(), ACCESS_TOKEN, STREET]
    assert [line for line in lines if any(text in line for text in private)] == []
    # A wake-up that a function may not send is only logged, and the schedule covers for it.
    assert [line for line in lines if "not authorized" in line and "payroll/token" not in line] == []
