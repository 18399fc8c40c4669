// A minimal INDICATION handler in Node.

import { DynamoDBClient, PutItemCommand } from "@aws-sdk/client-dynamodb";
import { SendMessageCommand, SQSClient } from "@aws-sdk/client-sqs";

const dynamodb = new DynamoDBClient();
const sqs = new SQSClient();

export async function handle(event) {
  if (event.headers.authorization !== `Bearer ${process.env.TOKEN}`) {
    return { statusCode: 401 };
  }
  const { orgId, taskId, updateCount } = JSON.parse(event.body);
  const key = `${orgId}/${taskId}`;
  await dynamodb.send(
    new PutItemCommand({
      TableName: process.env.EQUITRI_TABLE,
      Item: { pk: { S: key }, sk: { S: "indication" }, updateCount: { N: `${updateCount}` } },
      ConditionExpression: "attribute_not_exists(pk) OR updateCount <= :count",
      ExpressionAttributeValues: { ":count": { N: `${updateCount}` } },
    }),
  );
  await sqs.send(new SendMessageCommand({ QueueUrl: process.env.EQUITRI_MERGE_QUEUE, MessageBody: key }));
  return { statusCode: 202 };
}
