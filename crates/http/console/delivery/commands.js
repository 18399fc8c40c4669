// What an operator does to one delivery. The connector says which commands would work, and what each does.

import { address } from "../address.js";
import { ApiError, get, post } from "../api.js";
import { command, effectOf } from "../parts/command.js";
import { el } from "../parts/dom.js";
import { moment } from "../parts/time.js";
import { facts, muted, words } from "../parts/widgets.js";

const FINDINGS = { completed: "It arrived", pending: "It did not arrive", skipped: "Skip it" };
const RISK = " An action that did happen, and is sent again, happens twice.";
const RETRIES = { retry: "As it was", retry_latest: "From the task as it is now" };

/** The target certainly did not act on these, or does not mind a repeat. */
export function hasFailed({ state }) {
  return state === "rejected" || state === "exhausted";
}

export function nameOf({ target, taskId }) {
  return `${target} for ${taskId}`;
}

/** A list does not have its deliveries' commands, so a row offers only those that its state is sure to allow. */
export function deliveryCommands(delivery) {
  const offers = (names, inAList) => delivery.commands ? names.some((name) => effectOf(delivery, name)) : inAList;
  return [
    offers(Object.keys(RETRIES), hasFailed(delivery)) && retry(delivery),
    offers(Object.keys(FINDINGS).map((state) => `resolve_${state}`), delivery.needsPerson) && resolve(delivery),
    offers(["correct_reference"], false) && correctReference(delivery),
    offers(["send_again"], false) && sendAgain(delivery),
    offers(["withdraw"], false) && withdraw(delivery.id, nameOf(delivery), () => location.hash = address("deliveries")),
  ];
}

/** For an order that was adopted for a task which does not exist. */
export function withdraw(id, subject, then) {
  async function ask() {
    const effect = effectOf(await get(["deliveries", id]), "withdraw");
    if (!effect) throw new Error("Its task has come meanwhile, so the order stays.");
    return { title: `Withdraw ${subject}?`, content: el("p", {}, effect) };
  }
  async function run() {
    const { effect } = await post(["deliveries", id, "withdraw"]);
    then?.();
    return effect;
  }
  return command({ label: "Withdraw", subject, ask, run });
}

function sendAgain(delivery) {
  return deliveryCommand(delivery, "send-again", {
    label: "Send again",
    title: `Send ${nameOf(delivery)} again?`,
    content: (current) => el("p", {}, effectOf(current, "send_again")),
    body: () => ({}),
  });
}

function retry(delivery) {
  return deliveryCommand(delivery, "retry", {
    label: delivery.state === "unknown" ? "Look up again" : "Retry",
    primary: hasFailed(delivery),
    title: `Retry ${nameOf(delivery)}?`,
    content(current) {
      const ways = Object.keys(RETRIES).filter((name) => effectOf(current, name));
      if (ways.length === 0) throw new Error("It cannot be retried: look in the target, and resolve it.");
      const way = (value, index) =>
        choice(RETRIES[value], effectOf(current, value), { name: "way", value, checked: index === 0 });
      return ways.join() === "retry" ? el("p", {}, effectOf(current, "retry")) : ways.map(way);
    },
    body: ({ way }) => way === "retry_latest" ? { latest: true } : {},
  });
}

function resolve(delivery) {
  return deliveryCommand(delivery, "resolve", {
    label: "Resolve",
    primary: delivery.state === "unknown",
    title: `What happened in ${delivery.target}?`,
    content(current) {
      const reference = referenceField({ disabled: true });
      const onchange = ({ target }) => reference.control.disabled = target.value !== "completed";
      const finding = ([value, label]) => {
        const effect = effectOf(current, `resolve_${value}`);
        const takesReference = value === "completed" && current.kind === "action";
        return effect && [choice(label, effect, { name: "state", value, onchange }), takesReference && reference];
      };
      return [
        el("p", {}, "Look in the target first. The connector takes your word.", current.kind === "action" && RISK),
        facts({ Task: `${current.orgId} / ${current.taskId}`, Key: current.key, Event: current.event }),
        el("p", {}, sends(current)),
        Object.entries(FINDINGS).map(finding),
      ];
    },
    body: ({ state, reference }) => ({ state, reference: reference?.trim() || undefined }),
  });
}

function correctReference(delivery) {
  return deliveryCommand(delivery, "resolve", {
    label: delivery.reference ? "Correct reference" : "Add reference",
    title: `What did ${delivery.target} make?`,
    content: (current) => [
      referenceField({ required: true, value: current.reference }),
      el("p", {}, effectOf(current, "correct_reference")),
    ],
    body: ({ reference }) => ({ state: "completed", reference }),
  });
}

// A person decides by what the page showed. If the delivery has moved on since, before the dialog opens or while it is
// open, nothing is done: "it did not happen" may be true of one attempt, and false of the next.
function deliveryCommand(delivery, route, { title, content, body, ...button }) {
  const path = ["deliveries", delivery.id];
  return command({
    ...button,
    subject: nameOf(delivery),
    async ask() {
      const current = await get(path);
      if (current.etag !== delivery.etag) throw movedOn(current);
      return { title, content: content(current) };
    },
    async run(form) {
      try {
        return `${nameOf(delivery)}: ${(await post([...path, route], body(form), delivery.etag)).effect}`;
      } catch (error) {
        throw error.status === 412 ? movedOn(await get(path).catch(() => Promise.reject(error))) : error;
      }
    },
  });
}

function movedOn(current) {
  const change = `The delivery has changed since you saw it, so nothing was done. It is now ${words(current.state)}.`;
  return new ApiError(`${change} ${sends(current)}`, 412);
}

function sends({ attempts, attemptCount, lastCause }) {
  if (attemptCount === 0) return "It has not been sent.";
  const last = attempts.length > 0 ? `, most recently on ${moment(attempts.at(-1).at)}` : "";
  const cause = lastCause ? ` Last failure: ${lastCause}` : "";
  return `It was sent ${attemptCount === 1 ? "once" : `${attemptCount} times`}${last}.${cause}`;
}

function choice(label, effect, attributes) {
  const input = el("input", { type: "radio", required: true, ...attributes });
  return el("label.choice", {}, input, el("strong", {}, label), muted(effect));
}

function referenceField(attributes) {
  const input = el("input", { name: "reference", autocomplete: "off", ...attributes });
  return el("label.reference", {}, el("span", {}, "Reference: the target's id for what it made"), input);
}
