"""A stand-in for a contractor's ERP. It has its own words and local times, and knows nothing of equitri.

Its API takes OAuth 2.0 client credentials. After every change, also one through the API, it posts the number of the
order to WEBHOOK_URL, signed with WEBHOOK_SECRET. /planner/ORDER stands for its user interface, and needs no token.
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
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any
from urllib.parse import SplitResult, parse_qs, unquote, urlsplit

Json = dict[str, Any]

orders: dict[str, Json] = {}
tokens: set[str] = set()
webhooks: queue.Queue[bytes] = queue.Queue()


def change(order: Json, fields: Json, author: str) -> Json:
    for note in fields.pop("notes", []):
        order["notes"].append({"number": len(order["notes"]) + 1, "by": author, "internal": False} | note)
    order |= fields | {"saved": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")}
    webhooks.put(json.dumps({"order": order["number"]}).encode())
    return order


def search(query: dict[str, list[str]]) -> list[Json]:
    if "external" in query:
        return [order for order in orders.values() if order.get("external") == query["external"][0]]
    return [order for order in orders.values() if order["saved"] >= query["since"][0]]


def answer(method: str, url: SplitResult, authorization: str, body: bytes) -> tuple[int, Json]:
    match method, [unquote(part) for part in url.path.split("/")[1:]]:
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
            orders[number] = {"number": number, "notes": []}
            return 201, change(orders[number], json.loads(body), "api")
        case "PATCH", ["orders", number] if number in orders:
            return 200, change(orders[number], json.loads(body), "api")
        case "POST", ["orders", number, "notes"] if number in orders:
            return 201, change(orders[number], {"notes": [json.loads(body)]}, "api")["notes"][-1]
        case "GET", ["orders", number] if number in orders:
            return 200, orders[number]
        case "GET", ["orders"]:
            return 200, {"orders": search(parse_qs(url.query))}
    return 404, {}


class Handler(BaseHTTPRequestHandler):
    def handle_any(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            status, document = answer(self.command, urlsplit(self.path), self.headers.get("Authorization", ""), body)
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
