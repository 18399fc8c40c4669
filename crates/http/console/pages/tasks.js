// The list of tasks, with search and filters.

import { address, taskAddress } from "../address.js";
import { el, fill } from "../parts/dom.js";
import { choiceField, filters, inputField, nameField } from "../parts/filters.js";
import { getPage, paged, takePlace } from "../parts/pages.js";
import { relative } from "../parts/time.js";
import { badge, bounded, counted, empty, heading, muted, obstacle, stateBadge, table, taskLink } from "../parts/widgets.js";
import { session } from "../session.js";

const MAX_EXACT_MATCHES = 500;
const STATES = ["in_sync", "sending", "receiving", "halted"];
const ATTENTION = [
  ["true", "needs a person"],
  ["false", "needs nobody"],
  ...["invalid_task", "refused", "overruled", "loop_limit", "source_failed", "file_failed", "reopened"],
  ...["test_mismatch", "unanswered", "fetch_failing", "unverified", "peer_behind", "delivery_failed", "out_of_step"],
];

const COLUMNS = {
  Task: (task) => [taskLink(task), task.title && el("p.muted", {}, bounded(task.title))],
  Organisation: (task) => bounded(task.orgId),
  Link: (task) => task.link,
  Type: (task) => bounded(task.taskType),
  Status: (task) => bounded(task.status),
  Version: (task) => task.updateCount,
  State: (task) => [
    !task.erasedAt && stateBadge(task),
    obstacle(task),
    task.pendingOperations > 0 && muted(counted(task.pendingOperations, "write", "writes")),
  ],
  Attention: (task) => task.attention.map(({ code }) => badge(code, "bad")),
  Changed: (task) => relative(task.changedAt),
};

export function tasksPage(_, query) {
  const fields = [
    inputField("Search", { name: "search", type: "search", placeholder: "Task id, order number or indexed value" }),
    nameField("Link", "link", session.links),
    choiceField("State", "state", STATES),
    choiceField("Attention", "attention", ATTENTION),
    inputField("Status", { name: "status", placeholder: "Such as NEW" }),
    inputField("Changed since (UTC)", { name: "changedSince", type: "date" }),
  ];
  const form = filters("tasks", query, fields, () => {
    fill(caption, order(form.values()));
    list.rewind();
  });
  const caption = muted(order(form.values()));
  const warning = el("div", {});
  const noteIncomplete = (page) => {
    const jobs = el("a", { href: address("jobs") }, "A job");
    fill(warning, page.incomplete && el("p.reason", {}, jobs, " is still indexing the tasks, so some may be missing here."));
    return page;
  };
  const list = paged(takePlace(query), {
    load: (cursor) => find({ ...form.values(), order: "newest" }, cursor).then(noteIncomplete),
    draw: ({ items }) => table(items, columns()),
    none: () =>
      empty(
        form.isFiltering()
          ? "No task fits these filters."
          : "There are no tasks yet. One appears when a peer announces it or the backend writes it.",
      ),
  });
  return [el("div.title", {}, heading("Tasks"), caption), el("section.panel", {}, form, warning, list)];
}

// The first page begins with the tasks that have the text as an indexed value. Orders and ids that fit it follow.
async function find({ search, ...others }, cursor) {
  const page = getPage(["tasks"], { search, ...others }, cursor);
  if (!search || cursor) return page;
  const pages = await Promise.all([getPage(["tasks"], { ...others, where: `*:${search}`, limit: MAX_EXACT_MATCHES }), page]);
  const tasks = new Map(pages.flatMap(({ items }) => items).map((task) => [taskAddress(task), task]));
  return { items: [...tasks.values()], next: pages.at(-1).next, incomplete: pages.some((it) => it.incomplete) };
}

// The indexed values come after the task's own status.
function columns() {
  const names = [...new Set(session.links.flatMap((link) => link.index))];
  const indexed = names.map((name) => [name, (task) => Object.hasOwn(task.index, name) && bounded(task.index[name])]);
  const own = Object.entries(COLUMNS);
  return Object.fromEntries(own.toSpliced(own.findIndex(([name]) => name === "Version"), 0, ...indexed));
}

// A filter for unfinished tasks reads another index, which has another order.
function order({ state, attention, status }) {
  if (status) return "The latest to get this status comes first.";
  if (attention && attention !== "false") return "The latest to need a person comes first.";
  if (state && state !== "in_sync") return "The latest to fall out of sync, or to need a person, comes first.";
  return "The latest to change comes first.";
}
