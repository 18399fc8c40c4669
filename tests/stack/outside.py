"""One server for all that the stack calls: the peer, its token endpoint, a target, a backend and a callback."""

import contextlib
import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tickets import Tickets
from waiting import until

ACCESS_TOKEN = "issued-by-the-token-endpoint-0123456789"


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Outside(ThreadingHTTPServer):
    """It records and answers. The tests send the peer's own messages."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.tasks = {}
        self.tickets = Tickets()
        # By task id: a function that answers its next INDICATION.
        self.next_indication = {}

    @contextlib.contextmanager
    def running(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        with self:
            try:
                yield self
            finally:
                self.shutdown()

    def received(self, method, path, **members):
        found = [request for request in self.requests if (request.method, request.path) == (method, path)]
        return [request for request in found if all(request.json.get(k) == v for k, v in members.items())]

    def wait_for(self, method, path, nth=1, **members):
        what = f"{method} {path} number {nth} with {members}"
        return until(what, lambda: self.received(method, path, **members)[nth - 1 :])[0]

    def answer(self, request):
        match request.method, request.path.split("/")[1:]:
            case "POST", ["token"]:
                return 200, {"access_token": ACCESS_TOKEN, "token_type": "Bearer", "expires_in": 3600}
            case "POST", ["peer", "indication"]:
                return self.next_indication.pop(request.json["taskId"], lambda: 202)(), None
            case "GET", ["peer", _, "tasks", task_id] if task_id in self.tasks:
                return 200, self.tasks[task_id]
            case ("PUT", ["peer", _, "tasks", _]) | ("POST", ["callback" | "chat" | "webhook"]):
                return 204, None
            case _, ["tickets", *path]:
                return self.tickets.answer(request, path)
            case "POST", ["orders", task_id]:
                return 201, {"id": f"order-for-{task_id}"}
        return 404, None


class Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        status, document = self.server.answer(request)
        self.server.requests.append(request)
        content = b"" if document is None else json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = handle_any
