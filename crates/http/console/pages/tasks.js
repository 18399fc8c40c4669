// The list of tasks, with search and filters.

import { el, fill } from "../parts/dom.js";
import { choiceField, filters, inputField, nameField } from "../parts/filters.js";
import { getPage, paged, takePlace } from "../parts/pages.js";
import { relative } from "../parts/time.js";
import { badge, bounded, counted, empty, heading, muted, obstacle, table, taskLink } from "../parts/widgets.js";
import { session } from "../session.js";

const STATES = ["in_sync", "sending", "receiving", "halted"];
const ATTENTION = [
  ["true", "needs a person"],
  ["false", "needs nobody"],
  ...["invalid_task", "refused", "overruled", "loop_limit", "source_failed"],
  ...["test_mismatch", "unanswered", "fetch_failing", "unverified", "peer_behind", "delivery_failed"],
];

const COLUMNS = {
  Task: taskLink,
  Organisation: (task) => bounded(task.orgId),
  Link: (task) => task.link,
  Type: (task) => bounded(task.taskType),
  Status: (task) => bounded(task.status),
  Version: (task) => task.updateCount,
  State: (task) => [
    badge(task.state),
    obstacle(task),
    task.pendingOperations > 0 && muted(counted(task.pendingOperations, "write", "writes")),
  ],
  Attention: (task) => task.attention.map(({ code }) => badge(code, "bad")),
  Changed: (task) => relative(task.changedAt),
};

export function tasksPage(_, query) {
  const fields = [
    inputField("Search", { name: "search", type: "search", placeholder: "Part of a task or organisation id" }),
    nameField("Link", "link", session.links),
    choiceField("State", "state", STATES),
    choiceField("Attention", "attention", ATTENTION),
    inputField("Reference", { name: "reference", placeholder: "An order's whole number" }),
    inputField("Changed since (UTC)", { name: "changedSince", type: "date" }),
  ];
  const form = filters("tasks", query, fields, () => {
    fill(caption, order(form.values()));
    list.rewind();
  });
  const caption = muted(order(form.values()));
  const list = paged(takePlace(query), {
    load: (cursor) => getPage(["tasks"], { ...form.values(), order: "newest" }, cursor),
    draw: ({ items }) => table(items, COLUMNS),
    none: () =>
      empty(
        form.isFiltering()
          ? "No task fits these filters."
          : "There are no tasks yet. One appears when a peer announces it or the backend writes it.",
      ),
  });
  return [el("div.title", {}, heading("Tasks"), caption), el("section.panel", {}, form, list)];
}

// A filter for unfinished tasks reads another index, which has another order.
function order({ state, attention }) {
  if (attention && attention !== "false") return "The latest to need a person comes first.";
  if (state && state !== "in_sync") return "The latest to fall out of sync, or to need a person, comes first.";
  return "The latest to change comes first.";
}
