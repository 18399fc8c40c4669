// The backend's writes to a task, and what became of each.

import { post, taskPath } from "../api.js";
import { pretty } from "../json.js";
import { command } from "../parts/command.js";
import { el } from "../parts/dom.js";
import { getPage, paged } from "../parts/pages.js";
import { relative } from "../parts/time.js";
import { badge, empty, facts, table } from "../parts/widgets.js";

const COLUMNS = {
  Operation: ({ id }) => el("code", {}, id),
  State: ({ state, test }) => [badge(state), test && badge("test")],
  Outcome: outcome,
  By: ({ actor }) => actor,
  Written: ({ created }) => relative(created),
  Actions: (operation) => operation.state === "pending" && cancel(operation),
};

export function operations(task, place) {
  return paged(place, {
    load: (cursor) => getPage(taskPath(task, "operations"), { order: "newest", limit: 10 }, cursor),
    draw: ({ items }) => table(items, COLUMNS),
    none: () => empty("The backend has made no write to this task, or none that is still kept."),
  });
}

function outcome({ state, reason, clarification, verified, differences }) {
  const code = (text) => el("pre.value", {}, text);
  const difference = ({ path, ours, theirs }) =>
    facts({ Path: code(path), "We wrote": code(pretty(ours)), "The master has": code(pretty(theirs)) });
  return [
    reason && el("p", {}, el("strong", {}, reason)),
    clarification && el("p", {}, clarification),
    state === "confirmed" && !verified && el("p.muted", {}, "By a SYNC alone: the peer's copy was not read back."),
    differences.map(difference),
  ];
}

function cancel({ id }) {
  const consequence = "Its changes are withdrawn, and writes that depend on it are cancelled too.";
  return command({
    label: "Cancel write",
    subject: id,
    needs: "write",
    ask: () => ({ title: `Cancel ${id}?`, content: el("p", {}, consequence) }),
    run: () => post(["operations", id, "cancel"]).then(() => "The write is cancelled."),
  });
}
