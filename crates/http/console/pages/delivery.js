// One delivery, with every call that it made and everyone who intervened.

import { get } from "../api.js";
import { deliveryCommands } from "../delivery/commands.js";
import { lacksCalls, nextAttempt, whyItWaits } from "../delivery/table.js";
import { pretty } from "../json.js";
import { el } from "../parts/dom.js";
import { liveRegion } from "../parts/region.js";
import { byTime, moment, relative } from "../parts/time.js";
import { badge, empty, facts, heading, muted, panel, reason, table, taskLink } from "../parts/widgets.js";

const STEP_COLUMNS = {
  Time: (step) => el("time", { datetime: step.at, title: step.at }, moment(step.at)),
  What: (step) => step.what,
  Outcome: (step) => step.number && badge(step.outcome ?? "in_progress"),
  HTTP: (step) => step.status,
  Detail: (step) => step.detail,
};

export function deliveryPage([id]) {
  const draw = (delivery) => el("div.stack", {}, summary(delivery), request(delivery), panel("Attempts", steps(delivery)));
  return [el("div.title", {}, heading("Delivery"), muted(id)), liveRegion(() => get(["deliveries", id]), draw)];
}

function summary(delivery) {
  const values = {
    State: badge(delivery.state),
    Target: [delivery.target, " ", muted(delivery.kind)],
    Task: [taskLink(delivery), muted(`${delivery.link} / ${delivery.orgId}`)],
    Event: delivery.event,
    Operation: delivery.operationId,
    To: delivery.url,
    Key: delivery.key,
    Reference: delivery.reference,
    Created: relative(delivery.createdAt),
    Attempts: String(delivery.attemptCount),
    "Next attempt": nextAttempt(delivery),
    "Follow-ups waiting": delivery.followUps > 0 && String(delivery.followUps),
  };
  return el(
    "section.panel",
    { "aria-label": "Status" },
    el("div.summary", {}, facts(values), el("div.buttons", {}, deliveryCommands(delivery))),
    reason("What to do", delivery.remedy),
    reason("Why it stopped", delivery.reason),
    reason("Why it waits", whyItWaits(delivery)),
    reason("Last failure", delivery.state !== "completed" && delivery.lastCause),
  );
}

// What a target was sent, or would have been in shadow mode.
function request({ request, sentRequest, sentRequestIsExact }) {
  const shown = request ?? sentRequest;
  if (!shown) return null;
  const body = shown.cut ? `${shown.body}…` : pretty(shown.body);
  return panel(
    request ? "Request that was not sent" : "Request",
    el("pre.document", { tabindex: 0 }, `${shown.method} ${shown.url}\n\n${body}`),
    sentRequestIsExact === false && el("p.reason.muted", {}, "This is made with today's settings and reference. What was sent may have differed."),
  );
}

function steps(delivery) {
  const { attempts, lookups, notes } = delivery;
  const all = [
    ...attempts.map((call) => ({ ...call, what: call.probe ? "Sent as a probe" : "Sent" })),
    ...lookups.map((call) => ({ ...call, what: "Looked up" })),
    ...notes.map(({ at, actor, did }) => ({ at, what: `${actor} ${did}` })),
  ];
  if (all.length === 0) return empty("No attempt has been made.");
  const lack = lacksCalls(delivery) && el("p.reason.muted", {}, "Only its first call and its latest ones are kept.");
  return [table(all.sort(byTime), STEP_COLUMNS), lack];
}
