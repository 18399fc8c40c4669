"""The backend that backend.toml declares. A record's `site` is its task's id."""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from aiohttp import web

Order = dict[str, Any]


class Erp:
    def __init__(self, saved: Callable[[str], None]) -> None:
        """`saved` is told the task of each order that the connector makes or updates."""
        self._orders: list[Order] = []
        self._edited: list[Order] = []
        self._saved = saved

    def edit(self, task: str, state: str) -> None:
        """A planner's edit, which the next poll is shown."""
        [order] = (order for order in self._orders if order["site"] == task)
        self._edited.append(save(order, {"state": state}))

    def answer(self, request: web.BaseRequest, body: bytes) -> object:
        match request.method, request.path.split("/")[2:]:
            case "GET", ["changes"]:
                edited, self._edited = self._edited, []
                return {"orders": edited}
            case "GET", ["orders"]:
                return {"orders": [order for order in self._orders if order["external"] == request.query["external"]]}
            case "GET", ["orders", number]:
                return self._orders[int(number)]
            case "POST", ["orders", number, "notes"]:
                order = self._orders[int(number)]
                note = json.loads(body) | {"number": len(order["notes"]) + 1}
                save(order, {"notes": [*order["notes"], note]})
                return note
            case "POST", ["orders"]:
                order = {"number": len(self._orders), "notes": []}
                self._orders.append(order)
            case "PATCH", ["orders", number]:
                order = self._orders[int(number)]
            case _:
                raise NotImplementedError(f"{request.method} {request.path}")
        self._saved(save(order, json.loads(body))["site"])
        return order


def save(order: Order, fields: Order) -> Order:
    order.update(fields, saved=datetime.now(UTC).isoformat())
    return order
