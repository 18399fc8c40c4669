// A table of deliveries, and what an operator does to one.

import { address } from "../address.js";
import { post } from "../api.js";
import { command } from "./command.js";
import { el } from "./dom.js";
import { relative } from "./time.js";
import { badge, facts, muted, taskLink, words } from "./widgets.js";

export const DELIVERY_COLUMNS = {
  Delivery: (delivery) => [
    el("a.id", { href: address("deliveries", [delivery.id]) }, delivery.target),
    muted(delivery.event),
  ],
  Task: (delivery) => [taskLink(delivery), muted(delivery.link)],
  State: (delivery) => badge(delivery.state),
  Outcome: outcome,
  Attempts: (delivery) => delivery.attempts.length,
  Changed: (delivery) => relative(delivery.changedAt),
  Actions: (delivery) => delivery.needsPerson && deliveryCommands(delivery),
};

/** The target certainly did not act on these, or does not mind a repeat. */
export function hasFailed({ state }) {
  return state === "rejected" || state === "exhausted";
}

export function nameOf({ target, taskId }) {
  return `${target} for ${taskId}`;
}

export function deliveryCommands(delivery) {
  const { id, state, kind, reference } = delivery;
  const subject = `${delivery.target} for ${delivery.taskId}`;
  if (state === "completed") return kind === "action" && !reference && addReference(delivery, subject);
  if (state === "skipped" || state === "in_progress") return null;

  const retry = () => post(["deliveries", id, "retry"]).then(() => `${subject} starts afresh.`);
  const isUnknown = state === "unknown";
  return [
    !isUnknown && command({ label: "Retry", subject, primary: hasFailed(delivery), run: retry }),
    // A lookup that has given up can be started again. The server refuses where that would be a second send.
    isUnknown && delivery.lookups.length > 0 && command({ label: "Look up again", subject, run: retry }),
    resolve(delivery, subject),
  ];
}

/** Whether it has made more calls than it lists. */
export function lacksCalls({ attempts, lookups }) {
  const calls = [...attempts, ...lookups];
  return calls.some(({ number }) => number > calls.length);
}

/** What came of one call to a target. */
export function callResult({ outcome, status }) {
  return [outcome ? words(outcome) : "under way", status && `HTTP ${status}`].filter(Boolean).join(", ");
}

function outcome({ reference, reason, waitsFor, nextAttemptAt, attempts }) {
  const last = attempts.at(-1);
  return [
    reference && el("code", {}, reference),
    reason && el("p", {}, reason),
    last && last.outcome !== "done" && el("p.muted", {}, "Last attempt: ", last.detail ?? callResult(last)),
    waitsFor && el("p", {}, "Waits for ", el("a", { href: address("deliveries", [waitsFor]) }, "an earlier delivery")),
    nextAttemptAt && el("p.muted", {}, "Next attempt ", relative(nextAttemptAt)),
  ];
}

function resolve(delivery, subject) {
  const isAction = delivery.kind === "action";
  const ask = () => {
    const reference = referenceField({ disabled: true });
    const onchange = () => reference.control.disabled = reference.control.form.elements.state.value !== "completed";
    const choice = (value, name, consequence) =>
      el("label.choice", {}, el("input", { type: "radio", name: "state", value, required: true, onchange }), [
        el("strong", {}, name),
        muted(consequence),
      ]);
    const risk = isAction ? "It is sent again. If the target did act, it will act twice." : "It is sent again.";
    return {
      title: `What happened in ${delivery.target}?`,
      content: [
        el("p", {}, "Look in the target first. The connector takes your word."),
        facts({ Task: `${delivery.orgId} / ${delivery.taskId}`, Key: delivery.key, Event: delivery.event }),
        choice("completed", "It happened", "Nothing more is sent."),
        isAction && reference,
        choice("pending", "It did not happen", risk),
        choice("skipped", "Skip it", "It is never sent, and the task's later deliveries go on."),
      ],
    };
  };
  const run = (finding) => record(delivery, finding).then(() => `${subject} is resolved as ${finding.state}.`);
  return command({ label: "Resolve", subject, primary: delivery.state === "unknown", ask, run });
}

function addReference(delivery, subject) {
  return command({
    label: "Add reference",
    subject,
    ask: () => ({ title: `What did ${delivery.target} make?`, content: referenceField({ required: true }) }),
    run: ({ reference }) => record(delivery, { state: "completed", reference }).then(() => "The reference is stored."),
  });
}

function referenceField(attributes) {
  const input = el("input", { name: "reference", autocomplete: "off", ...attributes });
  return el("label.reference", {}, el("span", {}, "Reference: the target's id for what it made"), input);
}

function record({ id }, finding) {
  return post(["deliveries", id, "resolve"], finding);
}
