// The health of links, backends, targets and sources, and pausing them.

import { address } from "../address.js";
import { get, getAll, post } from "../api.js";
import { command, question } from "./command.js";
import { el } from "./dom.js";
import { mixedOutcome } from "./outcome.js";
import { liveRegion } from "./region.js";
import { relative } from "./time.js";
import { badge, counted, empty, muted, table } from "./widgets.js";

// The server counts no further.
const MAX_COUNTED = 1000;

export function linkHealth() {
  const columns = {
    Link: (link) => [el("a.id", { href: address("tasks", [], { link: link.name }) }, link.name), muted(link.role)],
    Health: (link) => [
      badge(link.health),
      trouble(link),
      link.unread.map(unreadMessage),
      link.notBefore && el("p.muted", {}, "The peer asked us to wait; calls resume ", relative(link.notBefore)),
    ],
    Backlog: (link) => amount(link.backlog),
    "Oldest unanswered": (link) => relative(link.oldestUnanswered),
    Attention: (link) =>
      needing(link.attention, address("tasks", [], { link: link.name, attention: "true" }), "task", "tasks"),
    Actions: (link) => link.health !== "gone" && [
      (link.paused || link.notBefore) && resume("links", link),
      !link.paused && pause("links", link, "Its messages and the backend's writes are still taken, and wait."),
    ],
  };
  return health("links", columns, "The configuration has no links.");
}

export function backendHealth() {
  const columns = {
    Backend: ({ name }) => el("a.id", { href: address("backends", [name]) }, name),
    Health: (backend) => [badge(backend.health), backend.mode === "shadow" && badge("shadow"), trouble(backend)],
    Backlog: (backend) => amount(backend.backlog),
    "Last poll": ({ poll, lastPollAt }) => [relative(lastPollAt), poll === "stopped" && badge(poll, "bad"), poll === "none" && muted("not polled")],
    Attention: ({ name, outOfStep, creates }) => [
      needing(outOfStep, address("backends", [name]), "out of step", "out of step"),
      failedDeliveries(creates),
    ],
    Actions: (backend) => [
      backend.creates.rejected + backend.creates.exhausted > 0 && retryAll(backend),
      backend.newTasksSince && takeRecord(backend),
      (backend.paused || backend.health === "held") && resume("backends", backend),
      !backend.paused && pause("backends", backend, "The changes of both sides wait, and nothing is lost."),
    ],
  };
  return health("backends", columns, "The configuration has no backends.");
}

export function targetHealth() {
  const columns = {
    Target: (target) => [el("a.id", { href: deliveriesOf(target) }, target.name), muted(target.kind)],
    Health: (target) => [
      badge(target.health),
      target.mode === "shadow" && badge("shadow"),
      trouble(target),
      target.heldSince && el("p.muted", {}, "Held ", relative(target.heldSince)),
      target.nextProbeAt && el("p.muted", {}, "Next probe ", relative(target.nextProbeAt)),
    ],
    Backlog: (target) => amount(target.backlog),
    "Oldest undelivered": (target) => relative(target.oldestAt),
    Attention: failedDeliveries,
    Actions: (target) => target.health !== "gone" && [
      target.rejected + target.exhausted > 0 && retryAll(target),
      (target.paused || target.heldSince) && resume("targets", target),
      !target.paused && pause("targets", target, "Its deliveries wait, and use up no attempts."),
    ],
  };
  return health("targets", columns, "The configuration has no targets, so nothing is sent to the backend.");
}

export function sourceHealth() {
  const list = (source, state) => address("sources", [source.name], { state });
  const columns = {
    Source: (source) => el("a.id", { href: list(source) }, source.name),
    Health: (source) => [badge(source.health), trouble(source)],
    Backlog: (source) => amount(source.backlog),
    "Last message": (source) => relative(source.lastMessageAt),
    Attention: (source) => needing(source.failed, list(source, "failed"), "failed", "failed"),
    Actions: ({ name, failed }) => failed > 0 && command({
      label: "Retry all",
      subject: `the messages of ${name}`,
      async run() {
        const { retried, more } = await post(["sources", name, "retry"]);
        return `Retried ${counted(retried, "message", "messages")}.${more ? " There are more: do this again." : ""}`;
      },
    }),
  };
  return health("sources", columns, "The configuration has no sources.");
}

export function alertHealth() {
  const columns = {
    Channel: ({ name, format }) => [el("span.id", {}, name), muted(format)],
    Health: (alert) => [badge(alert.health), trouble(alert)],
    "Last message": ({ lastSentAt }) => relative(lastSentAt),
    Actions: ({ name }) =>
      command({ label: "Send a test", subject: name, run: async () => (await post(["alerts", name, "test"])).effect }),
  };
  const none = "The configuration has no alerts, so nobody is told of a loss unless they look here.";
  return liveRegion(() => get(["health"]), ({ alerts }) => alerts.length > 0 ? table(alerts, columns) : empty(none));
}

function health(kind, columns, none) {
  return liveRegion(() => getAll([kind]), (items) => items.length > 0 ? table(items, columns) : empty(none));
}

function deliveriesOf({ name }, state) {
  return address("deliveries", [], { target: name, state });
}

function failedDeliveries(target) {
  return ["unknown", "rejected", "exhausted"].map((state) => needing(target[state], deliveriesOf(target, state), state, state));
}

export function pausedBy({ pausedBy }) {
  return pausedBy && el("p.muted", {}, `Paused by ${pausedBy.actor} `, relative(pausedBy.at));
}

function trouble(callee) {
  const { failure, failingSince, stranded } = callee;
  return [
    pausedBy(callee),
    failure && [el("p", {}, failure), el("p.muted", {}, "First failed ", relative(failingSince))],
    stranded && el("p", {}, stranded),
  ];
}

function unreadMessage({ at, came, problem, mend }) {
  return [el("p", {}, "Could not read ", el("code", {}, came), `: ${problem}.`), el("p.muted", {}, `Mend: ${mend}. Last came `, relative(at))];
}

function amount(count) {
  return count >= MAX_COUNTED ? `${count.toLocaleString("en")}+` : count;
}

function needing(count, href, one, many) {
  return count > 0 && el("a.badge", { href, "data-tone": "bad" }, `${amount(count)} ${count === 1 ? one : many}`);
}

function pause(kind, { name }, consequence) {
  const ask = question(`Stop calling ${name}?`, consequence);
  return command({ label: "Pause", subject: name, ask, run: () => post([kind, name, "pause"]).then(describe) });
}

export function resume(kind, { name }) {
  return command({ label: "Resume", subject: name, primary: true, run: () => post([kind, name, "resume"]).then(describe) });
}

// Only a target's answer has a sentence of its own.
function describe({ name, effect, paused }) {
  return effect ? `${name}: ${effect}` : `${name} is ${paused ? "paused" : "resumed"}.`;
}

function retryAll({ name }) {
  const consequence = "Its rejected and exhausted deliveries are retried, in order. No unknown outcome is.";
  return command({
    label: "Retry all",
    subject: name,
    ask: question(`Retry what ${name} did not take?`, consequence),
    async run() {
      const { retried, more, failures } = await post(["targets", name, "retry"]);
      const done = `Retried ${counted(retried, "delivery", "deliveries")}.${more ? " There are more: do this again." : ""}`;
      if (failures.length === 0) return done;
      const failure = ({ id, detail }) => [el("a", { href: address("deliveries", [id]) }, id), `: ${detail}`];
      throw mixedOutcome(`${done} These were not:`, failures.map(failure));
    },
  });
}

function takeRecord({ name }) {
  const field = el("label", {}, el("span", {}, "The record's id"), el("input", { name: "reference", required: true }));
  const effect = "A new record becomes a task by itself. One that was there before needs your word.";
  return command({
    label: "Take a record",
    subject: name,
    ask: () => ({ title: `Make a task from a record in ${name}?`, content: [el("p", {}, effect), field] }),
    run: ({ reference }) =>
      post(["backends", name, "records", reference.trim(), "take"]).then((task) => `It becomes the task ${task.taskId}.`),
  });
}
