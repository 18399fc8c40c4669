// The backend's writes to a task, and what became of each.

import { post, taskPath } from "../api.js";
import { pretty } from "../json.js";
import { command, effectOf, question } from "../parts/command.js";
import { el } from "../parts/dom.js";
import { getPage, paged } from "../parts/pages.js";
import { relative } from "../parts/time.js";
import { badge, empty, facts, muted, table } from "../parts/widgets.js";
import { fieldName } from "../session.js";

const COLUMNS = {
  Write: ({ id, link, changes }) => [changes.map((it) => change(link, it)), el("p", {}, muted(el("code", {}, id)))],
  State: ({ state, test }) => [badge(state), test && badge("test")],
  Outcome: outcome,
  By: ({ actor }) => actor,
  Written: ({ created }) => relative(created),
  Actions: (operation) => cancel(operation.id, effectOf(operation, "cancel")),
};

export function operations(task, place) {
  return paged(place, {
    load: (cursor) => getPage(taskPath(task, "operations"), { order: "newest", limit: 10 }, cursor),
    draw: ({ items }) => table(items, COLUMNS),
    none: () => empty("The backend has made no write to this task, or none that is still kept."),
  });
}

function change(link, { path, value }) {
  return el("p", {}, `${fieldName(link, path)}: `, value === null ? muted("removed") : el("strong", {}, value));
}

function outcome({ state, reason, clarification, verified, differences, adjustments }) {
  const code = (text) => el("pre.value", {}, text);
  const difference = ({ path, ours, theirs, theirsIn }) => facts({
    Path: code(path),
    "We wrote": code(pretty(ours)),
    "The master had then": [code(pretty(theirs)), theirsIn && muted(`Cut short. ${theirsIn} has all of it.`)],
  });
  return [
    reason && el("p", {}, state === "confirmed" && "The follower objected: ", el("strong", {}, reason)),
    clarification && el("p", {}, clarification),
    state === "confirmed" && !verified && el("p.muted", {}, "By a SYNC alone: the peer's copy was not read back."),
    differences.map(difference),
    adjustments.length > 0 && el("p.muted", {}, "It took, and the master holds it in a form of its own:"),
    adjustments.map(difference),
  ];
}

function cancel(id, effect) {
  return effect && command({
    label: "Cancel write",
    subject: id,
    needs: "write",
    ask: question(`Cancel ${id}?`, effect),
    run: async () => (await post(["operations", id, "cancel"])).effect,
  });
}
