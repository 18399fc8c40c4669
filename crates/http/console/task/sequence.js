// A sequence diagram between peer, us and backend. It is a list, so its text wraps and a screen reader can follow it.

import { el } from "../parts/dom.js";
import { clock, day } from "../parts/time.js";
import { badge, muted } from "../parts/widgets.js";

const PARTIES = { peer: "Peer", us: "Us", backend: "Backend" };

/**
 * A step is `{ at, label, from, to, answer, detail, failed, test, ids }`. With `from` and `to` it is an arrow, and with
 * `answer` there is one back; without them, it is a note on our own line. The diagram opens at its latest step.
 */
export function sequenceDiagram(roles, steps) {
  const party = ([name, label]) => el("span", { "data-party": name }, label, " ", muted(roles[name]));
  const rows = steps.map((step, index) => [
    (index === 0 || day(step.at) !== day(steps[index - 1].at)) && el("li.day", {}, el("span", {}, day(step.at))),
    row(step),
  ]);
  return el(
    "div.sequence",
    {},
    el("div.parties", { "aria-hidden": "true" }, Object.entries(PARTIES).map(party)),
    el("div.steps", { tabindex: 0, role: "group", "aria-label": "Steps, the latest last" }, el("ol", {}, rows)),
  );
}

function row(step) {
  const tooltip = Object.entries(step.ids ?? {}).filter(([, id]) => id).map(([name, id]) => `${name}: ${id}`);
  const label = [step.label, step.test && [" ", badge("test")]];
  const detail = step.detail && el("p.detail", {}, step.detail);
  const drawing = step.from
    ? el(
      "div.message",
      { "data-side": [step.from, step.to].includes("peer") ? "peer" : "backend" },
      arrow("p.arrow", step.from, step.to, label),
      step.answer && arrow("p.arrow.answer", step.to, step.from, step.answer),
      detail,
    )
    : el("div.note", {}, el("p", {}, label), detail);
  return el(step.failed ? "li.failed" : "li", { title: tooltip.join("\n") }, clock(step.at), drawing);
}

function arrow(selector, from, to, label) {
  const order = Object.keys(PARTIES);
  const spoken = el("span.spoken", {}, `${PARTIES[from]} to ${PARTIES[to]}: `);
  return el(selector, { "data-points": order.indexOf(from) < order.indexOf(to) ? "right" : "left" }, spoken, label);
}
