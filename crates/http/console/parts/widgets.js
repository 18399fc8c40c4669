// The small pieces that every page is made of.

import { taskAddress } from "../address.js";
import { el } from "./dom.js";

// The API's lists of values may grow: a word that is not here is shown without colour.
const TONES = Object.entries({
  good: ["in_sync", "ok", "confirmed", "completed", "done", "in_step"],
  busy: ["sending", "receiving", "pending", "in_progress", "running"],
  warn: ["paused", "held", "unknown", "overruled", "unavailable", "test", "shadow", "dry_run", "erased"],
  bad: ["halted", "failing", "rejected", "exhausted", "refused", "failed", "blocked", "gone", "out_of_step"],
});

export function words(value) {
  return value.replaceAll("_", " ");
}

export function counted(count, one, many) {
  return `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
}

export function badge(value, tone = TONES.find(([, values]) => values.includes(value))?.[0]) {
  return el("span.badge", { "data-tone": tone }, words(value));
}

/** A page has one. It takes the focus when the page opens. */
export function heading(text) {
  return el("h1", { tabindex: -1 }, text);
}

export function panel(title, ...content) {
  return el("section.panel", { "aria-label": title }, el("h2", {}, title), content);
}

export function empty(...content) {
  return el("p.empty", {}, content);
}

export function muted(...content) {
  return el("span.muted", {}, content);
}

/** A labelled sentence at the foot of a panel, if there is one. */
export function reason(label, text) {
  return text && el("p.reason", {}, el("strong", {}, `${label}: `), text);
}

/** A short text from outside, in a table. One that is not short wraps, and does not push the other columns away. */
export function bounded(text) {
  return text && el("span.bounded", {}, text);
}

/** A value of a task or a record, in a table. */
export function value(it) {
  if (it === null || it === "") return muted("nothing");
  return bounded(typeof it === "string" ? it : JSON.stringify(it));
}

export function taskLink(task) {
  return [el("a.id.bounded", { href: taskAddress(task) }, task.taskId), task.test && badge("test"), (task.erased || task.erasedAt) && badge("erased")];
}

/** A task of which we hold no version is not "in sync" to a person, although nothing is left to do for it. */
export function stateBadge({ state, etag, erasedAt }) {
  if (erasedAt) return badge("erased");
  return state === "in_sync" && !etag ? badge("no_copy", "warn") : badge(state);
}

/** A mark on a task that waits because of its link. */
export function obstacle({ waitingBecause }) {
  return ["link_paused", "link_gone", "peer_busy"].includes(waitingBecause?.code) && badge(waitingBecause.code, "warn");
}

/** Names and their values. One without a value is left out. */
export function facts(values) {
  const fact = ([name, value]) => value && el("div", {}, el("dt", {}, name), el("dd", {}, value));
  return el("dl.facts", {}, Object.entries(values).map(fact));
}

/** `columns` has for each heading a function that gives a row's cell. On a phone, each row becomes a card. */
export function table(rows, columns) {
  const entries = Object.entries(columns);
  const cells = (row) => entries.map(([name, cell]) => el("td", { "data-column": name }, cell(row)));
  return el(
    "table",
    {},
    el("thead", {}, el("tr", {}, entries.map(([name]) => el("th", { scope: "col", "data-column": name }, name)))),
    el("tbody", {}, rows.map((row) => el("tr", {}, cells(row)))),
  );
}
