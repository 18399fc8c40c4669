"""Tasks to measure with. Their text is random words and ids, so that it does not compress unduly well."""

import json
import random
import string
import uuid
from datetime import UTC, datetime, timedelta
from typing import Any

Document = dict[str, Any]

KB = 1000
MIB = 1024 * 1024

_random = random.Random(1)
_WORDS = ["".join(_random.choices(string.ascii_lowercase, k=_random.randint(2, 9))) for _ in range(500)]


def text(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def comment(minute: int) -> Document:
    """About 170 bytes."""
    created = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=minute)
    return {
        "id": str(uuid.UUID(int=_random.getrandbits(128))),
        "created": f"{created:%Y-%m-%dT%H:%M:%SZ}",
        "author": _random.choice(_WORDS),
        "text": " ".join(_random.choices(_WORDS, k=10)),
    }


def task(comments: int) -> Document:
    address = {name: _random.choice(_WORDS) for name in ["street", "number", "postcode", "city", "contact"]}
    head = {"status": "NEW", "taskType": "FTTH_CONSTRUCT", "DHid": "DH-1", "address": address, "note": "first"}
    return head | {"comments": [comment(minute) for minute in range(comments)]}


def task_of(size: int) -> Document:
    """A work order with as many comments as fit in `size` bytes."""
    document = task(0)
    room = size - len(text(document))
    while (room := room - len(text(added := comment(len(document["comments"])))) - 1) >= 0:
        document["comments"].append(added)
    return document
