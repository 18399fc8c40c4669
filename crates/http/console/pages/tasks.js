// The list of tasks, with search and filters.

import { el } from "../parts/dom.js";
import { choiceField, filters, inputField, nameField } from "../parts/filters.js";
import { getPage, paged } from "../parts/pages.js";
import { relative } from "../parts/time.js";
import { badge, counted, empty, heading, muted, table, taskLink } from "../parts/widgets.js";
import { session } from "../session.js";

const STATES = ["in_sync", "sending", "receiving", "halted"];
const ATTENTION = [
  ["true", "needs a person"],
  ["false", "needs nobody"],
  ...["invalid_task", "refused", "overruled", "loop_limit"],
  ...["test_mismatch", "unanswered", "fetch_failing", "delivery_failed"],
];

const COLUMNS = {
  Task: taskLink,
  Organisation: (task) => task.orgId,
  Link: (task) => task.link,
  Type: (task) => task.taskType,
  Status: (task) => task.status,
  Version: (task) => task.updateCount,
  State: ({ state, pendingOperations }) => [
    badge(state),
    pendingOperations > 0 && muted(counted(pendingOperations, "write", "writes")),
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
    inputField("Changed since (UTC)", { name: "changedSince", type: "date" }),
  ];
  const form = filters("tasks", query, fields, () => list.rewind());
  const list = paged("tasks", {
    load: (cursor) => getPage(["tasks"], { ...form.values(), order: "newest" }, cursor),
    draw: ({ items }) => table(items, COLUMNS),
    none: () =>
      empty(
        form.isFiltering()
          ? "No task fits these filters."
          : "There are no tasks yet. One appears when a peer announces it or the backend writes it.",
      ),
  });
  return [el("div.title", {}, heading("Tasks"), muted("Latest first.")), el("section.panel", {}, form, list)];
}
