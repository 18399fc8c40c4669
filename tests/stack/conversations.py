"""The steps that the peer and the backend take."""

from deployment import SECRETS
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
    answer = stack.as_backend(method, f"/v1/tasks/{task}", body, headers | {"Idempotency-Key": f"{method}-{task}"})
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
