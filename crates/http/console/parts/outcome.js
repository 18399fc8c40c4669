// The message at the foot of the screen that says what a command did.

import { el, fill } from "./dom.js";
import { table } from "./widgets.js";

const MIN_SHOWN_MS = 6000;
const READING_MS_PER_LETTER = 70;

let timer;

export function tell(sentence) {
  show(sentence);
  timer = setTimeout(clearOutcome, Math.max(MIN_SHOWN_MS, sentence.length * READING_MS_PER_LETTER));
}

/** A failure stays until it has been read. */
export function tellFailure(error) {
  show(explanation(error, !error.details && "That failed. "), el("button", { onclick: clearOutcome }, "Close"));
}

export function clearOutcome() {
  show();
}

/** For a command about many things that did not all fare alike. Like a failure, it stays until it has been read. */
export function mixedOutcome(message, details) {
  return Object.assign(new Error(message), { details });
}

export function explanation({ message, details, rows }, opening) {
  if (rows) {
    const faults = table(rows, { Row: ({ row }) => row, Problem: ({ problem }) => `It ${problem}.` });
    return el("div", {}, "Nothing was done. Correct these rows, and try again.", el("div.rows", { tabindex: 0 }, faults));
  }
  const list = details && el("ul.details", { tabindex: 0 }, details.map((detail) => el("li", {}, detail)));
  return el("div", {}, opening, message, list);
}

function show(...content) {
  clearTimeout(timer);
  fill(document.getElementById("outcome"), content);
}
