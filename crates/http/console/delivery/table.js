// Deliveries as the rows of a table, and the words for how one stands.

import { address } from "../address.js";
import { el } from "../parts/dom.js";
import { relative } from "../parts/time.js";
import { badge, muted, taskLink, words } from "../parts/widgets.js";
import { deliveryCommands } from "./commands.js";

// While it waits for anything else, the time of its next attempt says nothing.
const WAITS_FOR_A_TIME = [undefined, "backoff", "settling"];

export const DELIVERY_COLUMNS = {
  Delivery: (delivery) => [
    el("a.id", { href: address("deliveries", [delivery.id]) }, delivery.target),
    muted(delivery.event),
  ],
  Task: (delivery) => [taskLink(delivery), muted(`${delivery.link} / ${delivery.orgId}`)],
  State: (delivery) => badge(delivery.state),
  Outcome: outcome,
  Attempts: (delivery) => delivery.attemptCount,
  Changed: (delivery) => relative(delivery.changedAt),
  Actions: deliveryCommands,
};

/** Whether it has made more calls than it lists. */
export function lacksCalls({ attempts, lookups, attemptCount, lookupCount }) {
  return attempts.length + lookups.length < attemptCount + lookupCount;
}

/** What came of one call to a target. */
export function callResult({ outcome, status }) {
  return [outcome ? words(outcome) : "under way", status && `HTTP ${status}`].filter(Boolean).join(", ");
}

export function whyItWaits({ waitingBecause, waitsFor }) {
  const earlier = waitsFor && el("a", { href: address("deliveries", [waitsFor]) }, "Open the earlier delivery");
  return (waitingBecause || earlier) && [waitingBecause?.message, " ", earlier];
}

export function nextAttempt({ waitingBecause, nextAttemptAt }) {
  return WAITS_FOR_A_TIME.includes(waitingBecause?.code) && relative(nextAttemptAt);
}

function outcome(delivery) {
  const { state, reference, reason, lastCause } = delivery;
  const [waiting, next] = [whyItWaits(delivery), nextAttempt(delivery)];
  return [
    reference && el("code", {}, reference),
    reason && el("p", {}, reason),
    waiting && el("p", {}, waiting),
    lastCause && state !== "completed" && el("p.muted", {}, "Last failure: ", lastCause),
    next && el("p.muted", {}, "Next attempt ", next),
  ];
}
