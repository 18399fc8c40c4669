// An inbound conversation as one would write it on Restate:  node handler.mjs OUTSIDE PORT
// It keeps the latest version of each task, and has no merge, history, lists or ledger.
import { createServer } from "node:http2";
import { request } from "node:http";

// The SDK calls this, and Node has it only from version 22.
Promise.withResolvers ??= function () {
  let resolve, reject;
  const promise = new Promise((...ends) => ([resolve, reject] = ends));
  return { promise, resolve, reject };
};
const restate = await import("@restatedev/restate-sdk");
const [outside, port] = process.argv.slice(2);

// Node's default agent keeps its connections, and takes less processor time than `fetch`.
async function send(method, path, message) {
  const response = await new Promise((resolve, reject) => {
    const headers = { "content-type": "application/json" };
    request(outside + path, { method, headers }, resolve).on("error", reject).end(JSON.stringify(message));
  });
  let text = "";
  for await (const piece of response) text += piece;
  if (response.statusCode >= 300) throw new Error(`${path} answered ${response.statusCode}`);
  return text;
}

async function indication(context) {
  const taskId = context.key;
  const path = `/peer/ORG/tasks/${taskId}`;
  const task = JSON.parse(await context.run("FETCH", () => send("GET", path)));
  context.set("version", task);
  await context.run("SYNC", () => send("PUT", path, { updateCount: task.updateCount }));
  await context.run("webhook", () => send("POST", "/webhook", { data: { taskId, task } }));
}

const tasks = restate.object({ name: "tasks", handlers: { indication } });
createServer(restate.createEndpointHandler({ services: [tasks] })).listen(Number(port), "127.0.0.1");
