"""A minimal INDICATION handler in Python."""

import json
import os
from typing import Any

import boto3  # type: ignore[import-untyped]

dynamodb = boto3.client("dynamodb")
sqs = boto3.client("sqs")


def handle(event: dict[str, Any], _context: object) -> dict[str, int]:
    if event["headers"].get("authorization") != f"Bearer {os.environ['TOKEN']}":
        return {"statusCode": 401}
    message = json.loads(event["body"])
    key, count = f"{message['orgId']}/{message['taskId']}", {"N": str(message["updateCount"])}
    dynamodb.put_item(
        TableName=os.environ["EQUITRI_TABLE"],
        Item={"pk": {"S": key}, "sk": {"S": "indication"}, "updateCount": count},
        ConditionExpression="attribute_not_exists(pk) OR updateCount <= :count",
        ExpressionAttributeValues={":count": count},
    )
    sqs.send_message(QueueUrl=os.environ["EQUITRI_MERGE_QUEUE"], MessageBody=key)
    return {"statusCode": 202}
