// One task. First what a planner asks: its status, its losses, its comments and its photos. Then how it came to be so.

import { pretty } from "../json.js";
import { lossCard } from "../losses/card.js";
import { el, fill } from "../parts/dom.js";
import { takePlace } from "../parts/pages.js";
import { liveRegion } from "../parts/region.js";
import { relative } from "../parts/time.js";
import { badge, empty, facts, heading, muted, panel, reason, stateBadge } from "../parts/widgets.js";
import { hasBackends, hasFiles } from "../session.js";
import { brief, comments, getTask } from "../task/brief.js";
import { erase, refresh, release, resend } from "../task/commands.js";
import { conversation } from "../task/conversation.js";
import { deliveries } from "../task/deliveries.js";
import { files } from "../task/files.js";
import { operations } from "../task/operations.js";
import { records } from "../task/records.js";
import { versions } from "../task/versions.js";

const LISTS = ["conversation", "operations", "deliveries"];

export function taskPage([link, orgId, taskId], query) {
  const places = Object.fromEntries(LISTS.map((name) => [name, takePlace(query, name)]));
  // The rest waits for the status, so that a task that does not exist gives one message.
  const [title, rest, current, talk] = [el("span.subtitle", {}), el("div.stack", {}), el("div", {}), el("div", {})];
  let comparison, shown;
  const status = liveRegion(() => getTask({ link, orgId, taskId }), (task) => {
    // What is on the screen goes with the task, and comes back with it.
    if (!shown || shown.erasedAt !== task.erasedAt || Boolean(shown.document) !== Boolean(task.document)) {
      comparison = versions(task);
      fill(rest, panels(task, { current, talk, comparison, places }));
    }
    if (task.etag !== shown?.etag || task.erasedAt !== shown?.erasedAt) {
      fill(current, currentDocument(task));
      fill(talk, task.document && comments(task));
      comparison.taskChanged();
    }
    fill(title, task.title);
    shown = task;
    return summary(task);
  });
  return [
    el("div.title", {}, heading(taskId), title, muted(`${link} / ${orgId}`)),
    el("section.panel", { "aria-label": "Status" }, status),
    rest,
  ];
}

function summary(task) {
  const values = {
    State: [stateBadge(task), task.test && badge("test")],
    ...Object.fromEntries(Object.entries(task.index).map(([name, value]) => [`Index ${name}`, value])),
    Version: task.updateCount,
    "Pending writes": String(task.pendingOperations),
    Changed: relative(task.changedAt),
    "Next call": relative(task.nextCallAt),
  };
  const losses = task.attention.flatMap(({ losses }) => losses.toReversed());
  const isOnACard = (name) => losses.some(({ commands }) => commands.some((it) => it.name === name));
  const buttons = Object.entries({ refresh, resend, release, erase }).filter(([name]) => !isOnACard(name)).map(([, it]) => it(task));
  return [
    task.document && brief(task),
    el("ul.losses", {}, losses.map((loss) => lossCard({ ...task, loss }, { namesTask: false }))),
    el("div.summary", {}, facts(values), el("div.buttons", {}, buttons)),
    reason("Why it waits", task.waitingBecause?.message),
  ];
}

function panels(task, { current, talk, comparison, places }) {
  const steps = panel("Conversation", conversation(task, comparison, places.conversation));
  return [
    task.document && panel("Comments", talk),
    task.document && hasFiles(task.link) && panel("Files", files(task)),
    hasBackends(task.link) && !task.erasedAt && panel("Records", records(task)),
    el("div.columns", {}, steps, el("div.stack", {}, !task.erasedAt && panel("Difference", comparison), panel("Document", current))),
    panel("Operations", operations(task, places.operations)),
    panel("Deliveries", deliveries(task, places.deliveries)),
  ];
}

function currentDocument({ erasedAt, document }) {
  if (erasedAt) return empty("The task has been erased.");
  return document ? el("pre.document", { tabindex: 0 }, pretty(document)) : empty("No version of this task is stored.");
}
