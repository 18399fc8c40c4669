// The message at the foot of the screen that says what a command did.

import { el, fill } from "./dom.js";

const SHOWN_MS = 6000;

let timer;

export function tell(sentence) {
  show(sentence);
  timer = setTimeout(clearOutcome, SHOWN_MS);
}

/** A failure stays until it has been read. */
export function tellFailure(error) {
  show(explanation(error, !error.failures && "That failed. "), el("button", { onclick: clearOutcome }, "Close"));
}

export function clearOutcome() {
  show();
}

/** The error of a command about many things, with a sentence for each that failed. */
export function partialFailure(message, failures) {
  return Object.assign(new Error(message), { failures });
}

export function explanation({ message, failures }, opening) {
  const list = failures && el("ul.failures", { tabindex: 0 }, failures.map((failure) => el("li", {}, failure)));
  return el("div", {}, opening, message, list);
}

function show(...content) {
  clearTimeout(timer);
  fill(document.getElementById("outcome"), content);
}
