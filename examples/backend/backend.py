"""A backend for the connector: one work order for each new task, and the status ACCEPTED written back.

equitri.toml, beside this file, says how to run it.
"""

import base64
import hmac
import json
import os
import sqlite3
import time
from email.message import Message
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import quote
from urllib.request import Request, urlopen

API = os.environ.get("EQUITRI_URL", "http://127.0.0.1:8080").rstrip("/")
AUTHORIZATION = {"Authorization": f"Bearer {os.environ['EQUITRI_API_KEY']}"}
SIGNING_KEY = base64.b64decode(os.environ["SIGNING_SECRET"].removeprefix("whsec_"))
MAX_BODY_BYTES = 4 * 1024 * 1024
MAX_AGE_SECONDS = 300

database = sqlite3.connect("orders.sqlite")
database.execute("CREATE TABLE IF NOT EXISTS orders (number INTEGER PRIMARY KEY, task TEXT UNIQUE, document TEXT)")


def is_genuine(headers: Message, body: bytes) -> bool:
    """The check of Standard Webhooks. A request has several signatures while a secret is being rotated."""
    sent = headers.get("webhook-timestamp", "")
    signed = f"{headers['webhook-id']}.{sent}.".encode() + body
    expected = b"v1," + base64.b64encode(hmac.digest(SIGNING_KEY, signed, "sha256"))
    signatures = headers.get("webhook-signature", "").encode().split()
    return (
        any(hmac.compare_digest(expected, it) for it in signatures) and abs(time.time() - int(sent)) < MAX_AGE_SECONDS
    )


def make_order(task: str, document: object) -> str:
    """The unique column makes a repeated request find the first one's order."""
    with database:
        database.execute("INSERT OR IGNORE INTO orders (task, document) VALUES (?, ?)", (task, json.dumps(document)))
    (number,) = database.execute("SELECT number FROM orders WHERE task = ?", (task,)).fetchone()
    return f"WO-{number}"


def accept(task: str, order: str, idempotency_key: str) -> None:
    """If-Match refuses the write if the task has changed since we read it. The key makes a repeat harmless."""
    url = f"{API}/v1/tasks/{task}"
    with urlopen(Request(url, headers=AUTHORIZATION), timeout=5) as answer:
        etag, status = answer.headers["ETag"], json.load(answer).get("status")
    if status == "NEW":
        patch = json.dumps({"status": "ACCEPTED", "workOrder": order}).encode()
        headers = {"Content-Type": "application/merge-patch+json", "If-Match": etag, "Idempotency-Key": idempotency_key}
        urlopen(Request(url, patch, AUTHORIZATION | headers, method="PATCH"), timeout=5).close()


class Orders(BaseHTTPRequestHandler):
    timeout = 10

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not (length.isdecimal() and len(length) < 10 and int(length) <= MAX_BODY_BYTES):
            return self.answer(400, {"error": f"Content-Length must be {MAX_BODY_BYTES} or less"})
        body = self.rfile.read(int(length))
        if not is_genuine(self.headers, body):
            return self.answer(401, {"error": "the signature is wrong or old"})

        data = json.loads(body)["data"]
        task = "/".join(quote(data[name], safe="") for name in ("link", "orgId", "taskId"))
        order = make_order(task, data["task"])
        try:
            accept(task, order, self.headers["webhook-id"])
        except OSError as error:
            # Also after a 412: the connector sends the request again, and we then read the task afresh.
            return self.answer(503, {"error": f"the status was not written: {error}"})
        # The connector keeps this id as the delivery's reference.
        return self.answer(201, {"id": order})

    def answer(self, status: int, body: dict[str, str]) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


server = HTTPServer(("127.0.0.1", int(os.environ.get("PORT", "8081"))), Orders)
print(f"listening on http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
