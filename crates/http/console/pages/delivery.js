// One delivery, with every call that it made and everyone who intervened.

import { address } from "../address.js";
import { get } from "../api.js";
import { deliveryCommands } from "../parts/deliveries.js";
import { el } from "../parts/dom.js";
import { liveRegion } from "../parts/region.js";
import { byTime, moment, relative } from "../parts/time.js";
import { badge, empty, facts, heading, muted, panel, table, taskLink } from "../parts/widgets.js";

const STEP_COLUMNS = {
  Time: (step) => el("time", { datetime: step.at, title: step.at }, moment(step.at)),
  What: (step) => step.what,
  Outcome: (step) => step.number && badge(step.outcome ?? "in_progress"),
  HTTP: (step) => step.status,
  Detail: (step) => step.detail,
};

export function deliveryPage([id]) {
  const draw = (delivery) => el("div.stack", {}, summary(delivery), panel("Attempts", steps(delivery)));
  return [el("div.title", {}, heading("Delivery"), muted(id)), liveRegion(() => get(["deliveries", id]), draw)];
}

function summary(delivery) {
  const { waitsFor, reason } = delivery;
  const values = {
    State: badge(delivery.state),
    Target: [delivery.target, " ", muted(delivery.kind)],
    Task: taskLink(delivery),
    Event: delivery.event,
    Operation: delivery.operationId,
    To: delivery.url,
    Key: delivery.key,
    Reference: delivery.reference,
    Created: relative(delivery.createdAt),
    "Next attempt": relative(delivery.nextAttemptAt),
    "Waits for": waitsFor && el("a", { href: address("deliveries", [waitsFor]) }, "an earlier delivery"),
  };
  return el(
    "section.panel",
    { "aria-label": "Status" },
    el("div.summary", {}, facts(values), el("div.buttons", {}, deliveryCommands(delivery))),
    reason && el("p.reason", {}, el("strong", {}, "Why it stopped: "), reason),
  );
}

function steps({ attempts, lookups, notes }) {
  const all = [
    ...attempts.map((call) => ({ ...call, what: call.probe ? "Sent as a probe" : "Sent" })),
    ...lookups.map((call) => ({ ...call, what: "Looked up" })),
    ...notes.map(({ at, actor, did }) => ({ at, what: `${actor} ${did}` })),
  ];
  return all.length > 0 ? table(all.sort(byTime), STEP_COLUMNS) : empty("No attempt has been made.");
}
