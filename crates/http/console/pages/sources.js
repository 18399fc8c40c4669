// A source's messages, one message, and what an operator does to one that has failed.

import { address } from "../address.js";
import { get, post } from "../api.js";
import { command } from "../parts/command.js";
import { el } from "../parts/dom.js";
import { choiceField, filters } from "../parts/filters.js";
import { sourceHealth } from "../parts/health.js";
import { getPage, paged, takePlace } from "../parts/pages.js";
import { liveRegion } from "../parts/region.js";
import { relative } from "../parts/time.js";
import { badge, empty, facts, heading, muted, panel, table, taskLink } from "../parts/widgets.js";

const STATES = ["failed", "pending", "applied", "ignored"];

const COLUMNS = {
  Received: ({ source, id, receivedAt }) => el("a", { href: address("sources", [source, id]) }, relative(receivedAt)),
  Task: (message) => message.taskId && taskLink(message),
  State: outcome,
  Cause: causeOf,
  Actions: commands,
};

export function sourcesPage() {
  return [el("div.title", {}, heading("Sources"), muted("The backend's own webhooks.")), panel("Health", sourceHealth())];
}

export function messagesPage([source], query) {
  const form = filters(["sources", source], query, [choiceField("State", "state", STATES)], () => list.rewind());
  const list = paged(takePlace(query), {
    load: (cursor) => getPage(["sources", source, "messages"], { ...form.values(), order: "newest" }, cursor),
    draw: ({ items }) => table(items, COLUMNS),
    none: () => empty(form.isFiltering() ? "No message is in this state." : "This source has had no message."),
  });
  const title = el("div.title", {}, heading(`Messages from ${source}`), muted("The latest comes first."));
  return [title, el("section.panel", {}, form, list)];
}

export function messagePage([source, id]) {
  const values = (message) => ({
    State: outcome(message),
    Source: el("a.id", { href: address("sources", [source]) }, source),
    Task: message.taskId && taskLink(message),
    Received: relative(message.receivedAt),
    Operation: message.operation,
    Cause: causeOf(message),
  });
  const draw = (message) =>
    el(
      "div.stack",
      {},
      panel("Outcome", el("div.summary", {}, facts(values(message)), el("div.buttons", {}, commands(message)))),
      panel("Body", el("pre.document", { tabindex: 0 }, JSON.stringify(message.body, null, 2))),
    );
  const title = el("div.title", {}, heading("Message"), muted(id));
  return [title, liveRegion(() => get(["sources", source, "messages", id]), draw)];
}

// That a message was applied only says that it has become a write. What counts is what became of that.
function outcome({ state, operationState }) {
  return [badge(state), operationState && badge(operationState)];
}

function causeOf({ cause, operationReason }) {
  return cause ?? operationReason;
}

function commands({ source, id, state, taskId }) {
  const run = (verb, outcome) => () => post(["sources", source, "messages", id, verb]).then(() => outcome);
  const subject = `the message ${taskId ? `for ${taskId}` : id}`;
  return state === "failed" && [
    command({ label: "Retry", subject, primary: true, run: run("retry", "The message is tried again.") }),
    command({
      label: "Ignore",
      subject,
      ask: () => ({ title: "Give this message up?", content: el("p", {}, "Nothing of it is written to the task.") }),
      run: run("ignore", "The message is ignored."),
    }),
  ];
}
