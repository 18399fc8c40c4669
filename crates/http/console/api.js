// Calls to the backend's API. A path is a list of segments below /v1.

import { queryString } from "./address.js";
import { parseExactly } from "./json.js";

const BASE = new URL("v1/", location.origin + location.pathname);
// As long as the gateway waits.
const TIMEOUT_MS = 30_000;
// A large file on a slow line.
const FILE_TIMEOUT_MS = 600_000;

// A new AWS account may run only ten functions at once, and the peer needs some of them.
const MAX_CALLS = 4;

let calls = 0;
const waiting = [];
let caller = { secret: "" };
let keyIsRefused = () => {};

export class ApiError extends Error {
  /** `status` is missing if no answer came. `rows` are those of a file that are at fault. */
  constructor(message, status, code, rows) {
    super(message);
    Object.assign(this, { status, code, rows });
  }
}

/** A call that was made with the secret before never returns, so nothing of that session is shown or done later. */
export function useSecret(text) {
  caller = { secret: text };
}

export function whenKeyIsRefused(listener) {
  keyIsRefused = listener;
}

export function get(path, query = {}) {
  return call("GET", path, query);
}

/** With an `etag`, it is refused if its subject has changed since that was read. With a `key`, a repeat does nothing. */
export function post(path, body = {}, etag, key) {
  const headers = { "content-type": "application/json", ...(etag && { "if-match": etag }), ...(key && { "idempotency-key": key }) };
  return call("POST", path, {}, JSON.stringify(body), headers);
}

export function put(path, body, etag) {
  return call("PUT", path, {}, JSON.stringify(body), { "content-type": "application/json", "if-match": etag });
}

/** `type` may be empty. It goes in the query, since the gateway would read a body of a text's type as UTF-8. */
export function putFile(path, query, type, body) {
  const headers = { "content-type": "application/octet-stream" };
  return call("PUT", path, { ...query, contentType: type || undefined }, body, headers, { timeout: FILE_TIMEOUT_MS });
}

/** Gives a blob. On a redirect to a signed URL, the browser leaves the key behind. */
export function getFile(path) {
  return call("GET", path, {}, undefined, {}, { timeout: FILE_TIMEOUT_MS, asBlob: true });
}

/** Sends a file to a signed URL, which gets no key. */
export async function upload(url, body) {
  const response = await fetch(url, { method: "PUT", body, signal: AbortSignal.timeout(FILE_TIMEOUT_MS) }).catch(() => null);
  if (!response?.ok) throw new ApiError("The bucket did not take the file. Nothing was attached: try again.");
}

/** The gateway passes a body of this type on as it is, whatever its encoding. */
export function postFile(path, query, file) {
  return call("POST", path, query, file, { "content-type": "application/octet-stream" });
}

export function remove(path, query) {
  return call("DELETE", path, query);
}

/** Every item of a list that is known to be short. */
export async function getAll(path, query) {
  const items = [];
  let cursor;
  do {
    const page = await get(path, { ...query, limit: 100, cursor });
    items.push(...page.items);
    cursor = page.next;
  } while (cursor);
  return items;
}

export function taskPath({ link, orgId, taskId }, ...rest) {
  return ["tasks", link, orgId, taskId, ...rest];
}

async function call(method, path, query, body, more, { timeout = TIMEOUT_MS, asBlob } = {}) {
  const url = new URL(path.map(encodeURIComponent).join("/") + queryString(query), BASE);
  const headers = { authorization: `Bearer ${caller.secret}`, ...more };
  const madeBy = caller;
  let response, content;
  if (++calls > MAX_CALLS) await new Promise((resolve) => waiting.push(resolve));
  try {
    response = await fetch(url, { method, headers, body, cache: "no-store", signal: AbortSignal.timeout(timeout) });
    content = await (asBlob && response.ok ? response.blob() : response.text());
  } catch {
    response = null;
  }
  calls--;
  waiting.shift()?.();
  if (madeBy !== caller) return new Promise(() => {});
  if (!response) {
    const advice = method !== "GET" ? "It may still have taken the request: reload to see." : "Check that it runs, and your network.";
    throw new ApiError(`The server at ${BASE.host} does not answer. ${advice}`);
  }
  if (response.ok && method === "DELETE") return { status: response.status };
  const answer = content instanceof Blob ? content : parseExactly(content);
  if (response.ok && answer !== undefined) return answer;

  const error = new ApiError(explain(response, answer), response.status, answer?.code, answer?.rows);
  if (response.status === 401) keyIsRefused(error);
  throw error;
}

// A gateway or a proxy on the way answers with something other than a problem document.
function explain({ status }, problem) {
  // Why a company's token is refused is worth knowing: most often it has expired.
  if (status === 401 && !/JWT|sign-in|issuer/.test(problem?.detail)) return "The server does not accept this key.";
  if (typeof problem?.detail !== "string") return `The answer (HTTP ${status}) did not come from the connector.`;
  return `${problem.detail.replace(/^[a-z]+\b/, (word) => word[0].toUpperCase() + word.slice(1))}.`;
}
