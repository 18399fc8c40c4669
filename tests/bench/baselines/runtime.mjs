// In place of Lambda's runtime client for Node, which is native code. It uses a bare socket, so that Node is not
// charged for an HTTP client that it would not run on Lambda.

import { connect } from "node:net";
import { handle } from "./handler.mjs";

const [host, port] = process.env.AWS_LAMBDA_RUNTIME_API.split(":");
const socket = connect({ host, port, noDelay: true }).setEncoding("latin1");
let received = "";

function send(method, path, body = "") {
  const headers = `Host: ${host}\r\nContent-Length: ${body.length}`;
  socket.write(`${method} /2018-06-01/runtime/invocation/${path} HTTP/1.1\r\n${headers}\r\n\r\n${body}`);
}

socket.on("data", async (text) => {
  received += text;
  const [head, body] = received.split("\r\n\r\n");
  if (body === undefined || body.length < Number(/content-length: (\d+)/i.exec(head)[1])) return;
  received = "";
  const id = /lambda-runtime-aws-request-id: (\S+)/i.exec(head)?.[1];
  if (id) send("POST", `${id}/response`, JSON.stringify(await handle(JSON.parse(body))));
  else send("GET", "next");
});
send("GET", "next");
