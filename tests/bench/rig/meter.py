"""What AWS would bill for the calls that were written down, by DynamoDB's and SQS's published rules."""

import base64
import json
from collections import Counter
from math import ceil

from rig.aws import TABLE, Call
from rig.seed import Item

INDEXES = ["due", "list", "open"]
WRITE_UNIT_BYTES = 1024
READ_UNIT_BYTES = 4096
OVERHEAD_BYTES = 100
INDEX_ENTRY_BYTES = 120


class Meter:
    """It must be given every call since the table was empty: a write is also billed by what it replaces."""

    def __init__(self) -> None:
        self.reset()
        self._items: dict[tuple[str, str], Item] = {}

    def reset(self) -> None:
        self.write_units = 0
        """Of the table and its indexes."""
        self.units_by_record: Counter[str] = Counter()
        """By the kind of record, and whether they are for its item or for an index."""
        self.units_by_key: Counter[str] = Counter()
        """By the partition key, of the table or of an index."""
        self.read_units = 0.0
        self.queue_requests = 0
        self.stored_bytes = 0
        """By how much the table has grown."""

    def note(self, items: list[Item]) -> None:
        """For items that the benchmark has written itself."""
        self._items |= {(item["pk"]["S"], item["sk"]["S"]): item for item in items}

    def add(self, call: Call) -> None:
        request, answer, applied = json.loads(call.request), json.loads(call.answer), call.status == 200
        match call.action:
            case "PutItem":
                self._write("Put", request, applied, 1)
            case "DeleteItem":
                self._write("Delete", request, applied, 1)
            case "TransactWriteItems":
                for kind, write in (pair for action in request["TransactItems"] for pair in action.items()):
                    self._write(kind, write, applied, 2)
            case "GetItem":
                self.read_units += units(size(answer.get("Item", {})), READ_UNIT_BYTES)
            case "TransactGetItems":
                items = (response.get("Item", {}) for response in answer["Responses"])
                self.read_units += sum(2 * units(size(item), READ_UNIT_BYTES) for item in items)
            case "BatchGetItem":
                found = answer["Responses"].get(TABLE, [])
                missing = len(request["RequestItems"][TABLE]["Keys"]) - len(found)
                self.read_units += missing + sum(units(size(item), READ_UNIT_BYTES) for item in found)
            case "Query":
                read = units(sum(map(size, answer["Items"])), READ_UNIT_BYTES)
                self.read_units += read if request.get("ConsistentRead") else read / 2
            case "SendMessageBatch":
                # At worst, Lambda receives and deletes each message with requests of its own.
                self.queue_requests += 1 + 2 * len(request["Entries"])
            case "DescribeTable":
                pass  # It is free.
            case _:
                raise NotImplementedError(call.action)

    def _write(self, kind: str, write: dict[str, Item], applied: bool, factor: int) -> None:
        named = write.get("Item") or write["Key"]
        key = (named["pk"]["S"], named["sk"]["S"])
        before = self._items.get(key, {})
        after = {"Put": named, "Delete": {}, "ConditionCheck": before}[kind]
        kind_of_record = "delivery" if key[0].startswith("dlv_") else key[1].split("/")[0]
        self._bill(kind_of_record, f"table: {key[0]}", factor * units(max(size(before), size(after)), WRITE_UNIT_BYTES))
        if applied:
            self._items[key] = after
            self.stored_bytes += stored_size(after) - stored_size(before)
            # An index holds keys only, so an entry that stays costs nothing, and one that moves two writes.
            for index, partition, _ in entries(before) ^ entries(after):
                self._bill(f"{kind_of_record} in {index}", f"{index}: {partition}", 1)

    def _bill(self, record: str, key: str, write_units: int) -> None:
        self.write_units += write_units
        self.units_by_record[record] += write_units
        self.units_by_key[key] += write_units


def entries(item: Item) -> set[tuple[str, str, str]]:
    return {(name, item[f"{name}_pk"]["S"], item[f"{name}_sk"]["S"]) for name in INDEXES if f"{name}_pk" in item}


def stored_size(item: Item) -> int:
    return size(item) + OVERHEAD_BYTES + len(entries(item)) * (INDEX_ENTRY_BYTES + OVERHEAD_BYTES) if item else 0


def size(item: Item) -> int:
    def value_size(kind: str, value: str) -> int:
        if kind == "N":
            return ceil(len(value) / 2) + 1
        return len(base64.b64decode(value) if kind == "B" else value.encode())

    return sum(len(name) + value_size(*pair) for name, value in item.items() for pair in value.items())


def units(size: int, unit: int) -> int:
    return max(1, ceil(size / unit))
