"""The deployed stack, seen from the peer and from the backend. Each test has tasks of its own."""

import json
import random
from urllib.parse import parse_qs

from deployment import SECRETS, STACK
from outside import ACCESS_TOKEN
from standardwebhooks import Webhook
from waiting import until

STREET = "Glasvezelstraat 12"
TASK = {"status": "NEW", "taskType": "INSTALL", "DHid": "DH-1", "address": STREET, "comments": []}


def announce(stack, outside, task_id, task, count):
    outside.tasks[task_id] = task | {"updateCount": count}
    body = {"orgId": "ORG", "systemId": "PEER", "taskId": task_id, "updateCount": count}
    assert stack.as_peer("POST", "/equitri/gridsz/indication", body).status == 202


def receive(stack, outside, task_id, task=TASK):
    """The peer sends a new task. Returns our SYNC."""
    announce(stack, outside, task_id, task, 1)
    return outside.wait_for("PUT", f"/peer/ORG/tasks/{task_id}", updateCount=1)


def write(stack, method, task, body, headers):
    """Returns the operation's address."""
    answer = stack.as_backend(method, f"/v1/tasks/{task}", body, headers)
    assert answer.status == 202, answer.body
    return answer.headers["Location"]


def take(stack, outside, link, task_id):
    """The peer answers our INDICATION with a FETCH and a SYNC. Returns what it fetched."""
    path = f"/equitri/{link}/ORG/tasks/{task_id}"
    fetched = stack.as_peer("GET", path)
    assert fetched.status == 200, fetched.body
    outside.tasks[task_id] = fetched.json
    assert stack.as_peer("PUT", path, {"updateCount": fetched.json["updateCount"]}).status == 204
    return fetched.json


def outcome(stack, operation):
    def ended():
        state = stack.as_backend("GET", f"{operation}?wait=5").json["state"]
        return state != "pending" and state

    return until(f"{operation} to end", ended)


def verified(request):
    return Webhook(SECRETS["equitri/signing"]).verify(request.body, request.headers)


def test_a_task_from_the_peer_reaches_the_backend_with_oauth_from_secrets_manager(stack, outside):
    sync = receive(stack, outside, "inbound")

    assert stack.as_backend("GET", "/v1/tasks/gridsz/ORG/inbound").json == TASK
    assert sync.headers["authorization"] == f"Bearer {ACCESS_TOKEN}"
    form = parse_qs(outside.wait_for("POST", "/token").body.decode())
    assert form["client_secret"] == [SECRETS["equitri/client-secret"]]


def test_a_write_reaches_the_peer_and_ends_in_a_signed_callback(stack, outside):
    receive(stack, outside, "outbound")
    etag = stack.as_backend("GET", "/v1/tasks/gridsz/ORG/outbound").headers["ETag"]
    headers = {"If-Match": etag, "Callback-Url": f"{outside.url}/callback", "Idempotency-Key": "plan-it"}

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
    def let_notify_run(enabled):
        stack.aws("lambda").update_event_source_mapping(UUID=stack.resource("NotifyWakeUps"), Enabled=enabled)

    def stop_notify_and_fail():
        let_notify_run(False)
        return 503

    outside.next_indication["retried"] = stop_notify_and_fail
    operation = write(stack, "PUT", "gridsz/ORG/retried", TASK, {"If-None-Match": "*"})
    outside.wait_for("POST", "/peer/indication", taskId="retried")
    until("notify to finish", lambda: stack.in_flight("NotifyQueue") == 0)
    # With its wake-ups gone, only the schedule can bring the task back.
    stack.aws("sqs").purge_queue(QueueUrl=stack.resource("NotifyQueue"))
    let_notify_run(True)

    outside.wait_for("POST", "/peer/indication", nth=2, taskId="retried")
    assert take(stack, outside, "gridsz", "retried") == TASK | {"updateCount": 1}
    assert outcome(stack, operation) == "confirmed"


def test_wrong_tokens_are_refused(stack):
    assert stack.call("wrong", "GET", "/equitri/gridsz/ORG/tasks/any").status == 401
    assert stack.call(SECRETS["equitri/peer-token"], "GET", "/v1/tasks").status == 401


def test_a_secret_outside_the_prefix_cannot_be_read(stack):
    """This also shows that the emulator enforces the roles on which the other tests pass."""
    assert stack.call(SECRETS["payroll/token"], "GET", "/equitri/forbidden/ORG/tasks/any").status >= 500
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


def test_a_key_is_added_without_a_compiler_and_rotated_without_a_deployment(stack):
    def admitted(key):
        return stack.call(key, "GET", "/v1/links").status == 200

    secrets = stack.aws("secretsmanager")
    secrets.create_secret(Name="equitri/auditor", SecretString="first-key-0123456789")
    assert not admitted("first-key-0123456789")

    with stack.config.open("a") as config:
        config.write('\n[api.keys.auditor]\nsecret = "secretsmanager:equitri/auditor"\naccess = "read"\n')
    stack.build("--no-compile")
    stack.deploy()
    assert admitted("first-key-0123456789")

    secrets.put_secret_value(SecretId="equitri/auditor", SecretString="second-key-0123456789")
    until("the new key to be admitted", lambda: admitted("second-key-0123456789"))
