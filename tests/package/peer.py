"""Plays the network for docs/start/production.md: a master with a token endpoint and one task."""

import json
import ssl
import threading
import urllib.request
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs

ACCESS_TOKEN = "token-for-this-hour"
INDICATION = {"orgId": "FIBRECO", "systemId": "NETWORK", "taskId": "WO-1", "updateCount": 1}
TASK = {"taskType": "FTTH_CONNECT", "DHid": "DH-204817", "status": "NEW", "updateCount": 1}
TASK_PATH = "/api/FIBRECO/tasks/WO-1"


class Peer(ThreadingHTTPServer):
    def __init__(self, client_id: str, client_secret: str) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.credentials = [[client_id], [client_secret]]
        self.synced = threading.Event()

    def announce(self, link_url: str, token: Path, trust: ssl.SSLContext) -> None:
        """Repeats its INDICATION until the SYNC, from before the connector or its token exist."""
        while not self.synced.wait(0.2):
            with suppress(OSError):
                headers = {"Authorization": f"Bearer {token.read_text().strip()}", "Content-Type": "application/json"}
                request = urllib.request.Request(f"{link_url}/indication", json.dumps(INDICATION).encode(), headers)
                urllib.request.urlopen(request, context=trust).close()

    def answer(self, method: str, path: str, authorization: str, body: str) -> tuple[int, object]:
        if path == "/oauth/token":
            form = parse_qs(body)
            is_known = [form.get("client_id"), form.get("client_secret")] == self.credentials
            return (200, {"access_token": ACCESS_TOKEN}) if is_known else (401, {"error": "invalid_client"})
        if authorization != f"Bearer {ACCESS_TOKEN}":
            return 401, {}
        if path != TASK_PATH:
            return 404, {}
        if method == "PUT":
            self.synced.set()
        return 200, TASK


class Handler(BaseHTTPRequestHandler):
    server: Peer

    def handle_any(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        status, document = self.server.answer(self.command, self.path, self.headers.get("Authorization", ""), body)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    def log_message(self, *_: object) -> None:
        pass

    do_GET = do_POST = do_PUT = handle_any
