// The key or the person that is signed in. Its secret is kept for this tab alone, until the tab closes.

import { ApiError, get, getAll, useSecret } from "./api.js";
import { endSession, tokenFromIssuer } from "./company.js";

const LEVELS = ["read", "write", "operate"];
// Two stages of one gateway share an origin, and with it their storage.
const STORED_AS = `equitri key for ${location.pathname}`;

/** The lists are as they were at sign-in: good for names and roles, not for health. */
export const session = { key: null, links: [], backends: [], targets: [], sources: [] };

export async function signIn(secret) {
  if (!/^[ -~]+$/.test(secret)) throw new ApiError("That is no key: a key has only visible ASCII characters.");
  useSecret(secret);
  const key = await get(["key"]);
  // The others serve every link, so a key that is limited to some does not see them.
  const load = (kind) => key.links && kind !== "links" ? [] : getAll([kind]);
  const [links, backends, targets, sources] = await Promise.all(["links", "backends", "targets", "sources"].map(load));
  Object.assign(session, { key, links, backends, targets, sources });
  sessionStorage.setItem(STORED_AS, secret);
}

/** Signs in again after a reload of the page, or on the way back from the company's issuer. */
export async function resume() {
  const secret = await tokenFromIssuer() ?? sessionStorage.getItem(STORED_AS);
  if (secret) await signIn(secret);
}

/** Forgets the key until `resume` finds it again. */
export function suspend() {
  useSecret("");
  Object.assign(session, { key: null, links: [], backends: [], targets: [], sources: [] });
}

export function signOut() {
  endSession();
  sessionStorage.removeItem(STORED_AS);
  suspend();
}

export function may(access) {
  return LEVELS.indexOf(session.key?.access) >= LEVELS.indexOf(access);
}

/** Our role on a link: `follower` or `master`. */
export function roleOn(link) {
  return session.links.find(({ name }) => name === link)?.role;
}

export function hasFiles(link) {
  return session.links.some(({ name, files }) => name === link && files);
}

export function hasBackends(link) {
  return session.links.some(({ name, backends }) => name === link && backends.length > 0);
}

export function linkNamed(link) {
  return session.links.find(({ name }) => name === link);
}

/** What a planner calls a place in a task, or a comment or file that only one side has. */
export function fieldName(link, path) {
  const { status, date, comments, attachments } = linkNamed(link)?.fields ?? {};
  const names = new Map([[date, "Date"], [status, "Status"], [comments, "Comment"], [attachments, "File"]]);
  const member = path.match(/^(?:task|record)-(comment|file)/)?.[1];
  return names.get(member ? (member === "file" ? attachments : comments) : path) ?? path.replace(/^\//, "").replaceAll("/", " › ");
}
