// Saving a file that only a key may read.

import { getFile } from "../api.js";

const SAVE_WITHIN_MS = 60_000;

/** An address of a blob has this page's origin, so it gets a type that we chose. Revoke it once it is not needed. */
export async function addressOf(path, type) {
  return URL.createObjectURL(new Blob([await getFile(path)], { type }));
}

export async function save(path, name) {
  const href = await addressOf(path, "application/octet-stream");
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), SAVE_WITHIN_MS);
  return `${name} is being saved.`;
}
