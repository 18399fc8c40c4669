"""One server for all that the connector calls: the master of the link `network`, and the targets."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import quote, unquote

from dev import ORG, Dev, task_path, until

TASK = {"taskType": "FTTH_CONNECT", "DHid": "DH-204817", "status": "NEW"}


class Outside(ThreadingHTTPServer):
    dev: Dev

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.tasks: dict[str, dict[str, Any]] = {}
        self.synced: dict[str, int] = {}
        # By task id: what the SYNC says of each version that is offered.
        self.refusals: dict[str, dict[str, str]] = {}
        # The tasks for which its FETCH answers 404, although it has them.
        self.hidden: set[str] = set()
        # The members that the master stores in place of those that it is offered.
        self.respellings: dict[str, Any] = {}
        # The status with which the master fails every call, if it does.
        self.peer_status: int | None = None
        # The tasks whose INDICATIONs it takes, and then does nothing about.
        self.ignored: set[str] = set()
        # The task id of each INDICATION.
        self.indications: list[str] = []
        # By target and task id: the status and body with which it answers instead of succeeding.
        self.failures: dict[tuple[str, str], tuple[int, Any]] = {}
        # While this is clear, the targets take requests and do not answer them.
        self.targets_answer = threading.Event()
        self.targets_answer.set()
        # By target and task id: the task in the latest request.
        self.latest: dict[tuple[str, str], Any] = {}
        # The target and task id of each request.
        self.received: list[tuple[str, str]] = []
        # The text of each alert.
        self.chat: list[str] = []

    def announce(self, task_id: str, **changes: Any) -> None:
        """Makes the master's next version, and returns once the connector has synced it."""
        before = self.tasks.get(task_id, TASK | {"updateCount": 0})
        task = self.tasks[task_id] = before | {"updateCount": before["updateCount"] + 1} | changes
        self.dev.call("POST", "/equitri/network/indication", self.indication(task_id), key="from-peer")
        until(f"the SYNC of {task_id}", lambda: self.synced.get(task_id) == task["updateCount"])

    def indication(self, task_id: str) -> Any:
        count = self.tasks[task_id]["updateCount"]
        return {"orgId": ORG, "systemId": "NETWORK", "taskId": task_id, "updateCount": count}

    def answer(self, method: str, path: list[str], body: Any) -> tuple[int, Any]:
        match method, path:
            case _, ["peer", *_] if self.peer_status:
                return self.peer_status, None
            case "POST", ["peer", "indication"]:
                self.indications.append(body["taskId"])
                if body["taskId"] not in self.ignored:
                    threading.Thread(target=self.take_offer, args=[body["taskId"]], daemon=True).start()
                return 202, None
            case "GET", ["peer", _, "tasks", task_id] if task_id in self.tasks and task_id not in self.hidden:
                return 200, self.tasks[task_id]
            case "PUT", ["peer", _, "tasks", task_id]:
                self.synced[task_id] = body["updateCount"]
                return 204, None
            case "POST", [("orders" | "order-updates" | "planning") as target]:
                task_id = body["data"]["taskId"]
                self.received.append((target, task_id))
                self.latest[target, task_id] = body["data"]["task"]
                self.targets_answer.wait()
                return self.failures.get((target, task_id), (200, {"id": f"ORD-{7300 + len(self.received)}"}))
            case "POST", ["chat"]:
                self.chat.append(body["text"])
                return 200, None
        return 404, None

    def take_offer(self, task_id: str) -> None:
        # A test can end, and stop the connector, in the middle of a conversation.
        with suppress(OSError):
            self.fetch_and_sync(task_id)

    def fetch_and_sync(self, task_id: str) -> None:
        # The connector notes an INDICATION once it has the answer. To wait for that gives the history one order.
        latest = task_path(task_id) + "/history?order=newest&limit=3"
        until("the INDICATION", lambda: any(it["kind"] == "indication_sent" for it in self.dev.get(latest)["items"]))
        path = f"/equitri/network/{ORG}/tasks/{quote(task_id, safe='')}"
        offer = self.dev.call("GET", path, key="from-peer")
        if task_id not in self.refusals:
            self.tasks[task_id] = offer | self.respellings
        sync = {"updateCount": offer["updateCount"]} | self.refusals.get(task_id, {})
        self.dev.call("PUT", path, sync, key="from-peer")


class Handler(BaseHTTPRequestHandler):
    server: Outside

    def handle_any(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        status, document = self.server.answer(self.command, [unquote(it) for it in self.path.split("/")[1:]], body)
        content = b"" if document is None else json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        if status == 429 == self.server.peer_status:
            self.send_header("Retry-After", "14400")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_: Any) -> None:
        pass

    do_GET = do_POST = do_PUT = handle_any
