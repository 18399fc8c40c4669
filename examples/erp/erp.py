"""A stand-in for a contractor's ERP. It has its own words and local times, and knows nothing of equitri.

Its API takes OAuth 2.0 client credentials. After every change, also one through the API, it posts the whole order to
WEBHOOK_URL, signed with WEBHOOK_SECRET. /planner/ORDER stands for its user interface, and needs no token.
"""

import hashlib
import hmac
import json
import os
import queue
import secrets
import threading
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any
from urllib.parse import parse_qs, unquote

Json = dict[str, Any]

orders: dict[str, Json] = {}
tokens: set[str] = set()
webhooks: queue.Queue[bytes] = queue.Queue()


def change(order: Json, fields: Json, author: str) -> Json:
    """A note with a `ref` that the order has already is not added again."""
    for note in fields.pop("notes", []):
        number = f"{order['number']}.{len(order['notes']) + 1}"
        if not any(note.get("ref") in (known["ref"], known["number"]) for known in order["notes"] if "ref" in note):
            order["notes"].append({"number": number, "ref": note.get("ref"), "by": author, "remark": note["remark"]})
    order |= fields | {"revision": order["revision"] + 1}
    webhooks.put(json.dumps({"event": secrets.token_hex(8), "order": order}).encode())
    return order


def answer(method: str, path: list[str], authorization: str, body: bytes) -> tuple[int, Json]:
    match method, path:
        case "POST", ["oauth", "token"]:
            secret = parse_qs(body.decode()).get("client_secret", [""])[0]
            if not hmac.compare_digest(secret.encode(), os.environ["ERP_CLIENT_SECRET"].encode()):
                return 401, {"error": "invalid_client"}
            tokens.add(token := secrets.token_hex(16))
            return 200, {"access_token": token, "token_type": "Bearer", "expires_in": 3600}
        case "GET", ["planner", number] if number in orders:
            return 200, orders[number]
        case "POST", ["planner", number] if number in orders:
            return 200, change(orders[number], json.loads(body), "planner")
        case _, ["orders", *_] if authorization.removeprefix("Bearer ") not in tokens:
            return 401, {"error": "a token is needed"}
        case "POST", ["orders"]:
            number = f"WO-{len(orders) + 1}"
            orders[number] = {"number": number, "revision": 0, "notes": []}
            return 201, change(orders[number], json.loads(body), "api")
        case "PATCH", ["orders", number] if number in orders:
            return 200, change(orders[number], json.loads(body), "api")
        case "GET", ["orders", "external", external]:
            found = [order for order in orders.values() if order.get("external") == external]
            return (200, found[0]) if found else (404, {})
    return 404, {}


class Handler(BaseHTTPRequestHandler):
    def handle_any(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = [unquote(part) for part in self.path.split("/")[1:]]
        try:
            status, document = answer(self.command, path, self.headers.get("Authorization", ""), body)
        except (ValueError, LookupError, TypeError, AttributeError):
            status, document = 400, {"error": "the body is not an order"}
        content = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = handle_any


def post_webhooks() -> None:
    while True:
        body = webhooks.get()
        signature = hmac.new(os.environ["WEBHOOK_SECRET"].encode(), body, hashlib.sha256).hexdigest()
        headers = {"Content-Type": "application/json", "X-Erp-Signature": f"sha256={signature}"}
        for _ in range(30):
            try:
                urllib.request.urlopen(urllib.request.Request(os.environ["WEBHOOK_URL"], body, headers), timeout=30)
                break
            except OSError as error:
                print(f"a webhook failed: {error}", flush=True)
                time.sleep(2)


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", int(os.environ.get("PORT", "8082"))), Handler)
    threading.Thread(target=post_webhooks, daemon=True).start()
    print(f"listening on http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
