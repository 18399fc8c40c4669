// The health of links and of targets, and pausing them.

import { address } from "../address.js";
import { getAll, post } from "../api.js";
import { command } from "./command.js";
import { el } from "./dom.js";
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
      link.failure && el("p", {}, link.failure, " ", muted("first failed ", relative(link.failingSince))),
      link.notBefore && el("p.muted", {}, "The peer asked us to wait; calls resume ", relative(link.notBefore)),
    ],
    Backlog: (link) => amount(link.backlog),
    "Oldest unanswered": (link) => relative(link.oldestUnanswered),
    Attention: (link) =>
      needing(link.attention, address("tasks", [], { link: link.name, attention: "true" }), "task", "tasks"),
    Actions: (link) => [
      link.notBefore && !link.paused && resume("links", link.name),
      pauseOrResume("links", link, "Its messages and the backend's writes are still taken, and wait."),
    ],
  };
  return health("links", columns, "The configuration has no links.");
}

export function targetHealth() {
  const list = (target, state) => address("deliveries", [], { target: target.name, state });
  const columns = {
    Target: (target) => [el("a.id", { href: list(target) }, target.name), muted(target.kind)],
    Health: (target) => [
      badge(target.health),
      target.heldSince && el("p.muted", {}, "Held ", relative(target.heldSince)),
      target.nextProbeAt && el("p.muted", {}, "Next probe ", relative(target.nextProbeAt)),
    ],
    Backlog: (target) => amount(target.backlog),
    "Oldest undelivered": (target) => relative(target.oldestAt),
    Attention: (target) =>
      ["unknown", "rejected", "exhausted"].map((state) => needing(target[state], list(target, state), state, state)),
    Actions: (target) => [
      target.rejected + target.exhausted > 0 && retryAll(target),
      target.health === "held" && resume("targets", target.name),
      pauseOrResume("targets", target, "Its deliveries wait, and use up no attempts."),
    ],
  };
  return health("targets", columns, "The configuration has no targets, so nothing is sent to the backend.");
}

function health(kind, columns, none) {
  return liveRegion(() => getAll([kind]), (items) => items.length > 0 ? table(items, columns) : empty(none));
}

function amount(count) {
  return count >= MAX_COUNTED ? `${count.toLocaleString("en")}+` : count;
}

function needing(count, href, one, many) {
  return count > 0 && el("a.badge", { href, "data-tone": "bad" }, `${amount(count)} ${count === 1 ? one : many}`);
}

function pauseOrResume(kind, { name, paused }, consequence) {
  return paused ? resume(kind, name) : command({
    label: "Pause",
    subject: name,
    ask: () => ({ title: `Stop calling ${name}?`, content: el("p", {}, consequence) }),
    run: () => post([kind, name, "pause"]).then(() => `${name} is paused.`),
  });
}

function resume(kind, name) {
  const run = () => post([kind, name, "resume"]).then(() => `${name} is called again.`);
  return command({ label: "Resume", subject: name, primary: true, run });
}

function retryAll({ name }) {
  return command({
    label: "Retry all",
    subject: name,
    ask: () => ({
      title: `Retry what ${name} did not take?`,
      content: el("p", {}, "Its rejected and exhausted deliveries go out again, in order. No unknown outcome does."),
    }),
    async run() {
      const { retried, more } = await post(["targets", name, "retry"]);
      return `Retried ${counted(retried, "delivery", "deliveries")}.${more ? " There are more: do this again." : ""}`;
    },
  });
}
