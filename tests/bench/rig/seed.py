"""Fills a table with copies of a task that the functions themselves have stored, or makes all that it holds older."""

import asyncio
import base64
import hashlib
import json
import re
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import Any

from rig.aws import TABLE
from rig.stack import Stack

Item = dict[str, dict[str, str]]

BATCH = 25
WRITERS = 3
RAW_DEFLATE = -15
MILLISECONDS = re.compile(rb"(?<=:)\d{13}\b")


async def copy_task(stack: Stack, link: str, task: str, copies: int, earlier_ms: int = 0) -> None:
    """Copies its record, documents and history, with their places in the indexes, under new ids.

    With `earlier_ms`, all that has happened to a copy, and all that is due, is so much earlier.
    """
    # The schedule's first run indexes every stored task. On a real stack that is over before there are many.
    await stack.invoke("retry", {})
    await stack.settle()
    query = {
        "KeyConditionExpression": "pk = :pk",
        "ExpressionAttributeValues": {":pk": {"S": f"task/{link}/ORG/{task}"}},
    }
    originals = (await stack.aws.table("Query", {"TableName": TABLE, **query}))["Items"]
    items = (copy(item, task, f"{task}-{n}", earlier_ms + n) for n in range(copies) for item in originals)
    await asyncio.gather(*(store(stack, items) for _ in range(WRITERS)))


async def let_time_pass(stack: Stack, milliseconds: int) -> list[Item]:
    """Makes all that has happened, and all that is due, so much earlier. Gives the items as they now are."""
    page = await stack.aws.table("Scan", {"TableName": TABLE})
    items = page["Items"]
    while "LastEvaluatedKey" in page:
        page = await stack.aws.table("Scan", {"TableName": TABLE, "ExclusiveStartKey": page["LastEvaluatedKey"]})
        items += page["Items"]
    items = [copy(item, "", "", milliseconds) for item in items]
    await store(stack, iter(items))
    return items


async def store(stack: Stack, items: Iterator[Item]) -> None:
    while batch := [{"PutRequest": {"Item": item}} for item in islice(items, BATCH)]:
        answer = await stack.aws.table("BatchWriteItem", {"RequestItems": {TABLE: batch}})
        assert not answer.get("UnprocessedItems")


def copy(original: Item, old: str, new: str, earlier_ms: int) -> Item:
    item: dict[str, Any] = original | {"pk": {"S": original["pk"]["S"].replace(old, new)}}
    if item["sk"]["S"].startswith("doc/"):
        return item
    body = zlib.decompress(base64.b64decode(item["body"]["B"]), RAW_DEFLATE)
    body = body.replace(json.dumps(old).encode(), json.dumps(new).encode())
    body = MILLISECONDS.sub(lambda time: b"%d" % (int(time[0]) - earlier_ms), body)
    item["body"] = {"B": base64.b64encode(zlib.compress(body, wbits=RAW_DEFLATE)).decode()}
    tiebreak = hashlib.sha256(f"{item['pk']['S']} {item['sk']['S']}".encode()).hexdigest()[:16]
    for name in item.keys() & {"due_sk", "list_sk", "open_sk"}:
        item[name] = {"S": f"{int(item[name]['S'][:15]) - earlier_ms:015}-{tiebreak}"}
    return item
