// Times, in the browser's zone. Each has the API's own text for its tooltip, to search the logs with.

import { el } from "./dom.js";

const UNITS = [["d", 86_400], ["h", 3600], ["min", 60]];
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

/** "5 min ago" or "in 2 h". Nothing for a time that is missing. */
export function relative(at) {
  return at && el("time.relative", { datetime: at, title: at }, distance(at));
}

export function clock(at) {
  return el("time", { datetime: at, title: at }, CLOCK.format(new Date(at)));
}

export function day(at) {
  return DAY.format(new Date(at));
}

export function moment(at) {
  return `${day(at)}, ${CLOCK.format(new Date(at))}`;
}

export function byTime(a, b) {
  return new Date(a.at) - new Date(b.at);
}

export function updateRelativeTimes() {
  for (const node of document.querySelectorAll("time.relative")) node.textContent = distance(node.dateTime);
}

function distance(at) {
  const seconds = (new Date(at) - Date.now()) / 1000;
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
  if (!unit) return seconds > 5 ? "in under 1 min" : "just now";
  const amount = `${Math.floor(Math.abs(seconds) / size)} ${unit}`;
  return seconds > 0 ? `in ${amount}` : `${amount} ago`;
}
