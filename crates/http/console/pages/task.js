// One task: how it stands, its records, its conversation, its versions, its operations and its deliveries.

import { get, taskPath } from "../api.js";
import { pretty } from "../json.js";
import { el, fill } from "../parts/dom.js";
import { takePlace } from "../parts/pages.js";
import { liveRegion, region } from "../parts/region.js";
import { relative } from "../parts/time.js";
import { badge, empty, facts, heading, muted, panel, reason } from "../parts/widgets.js";
import { hasBackends, hasFiles } from "../session.js";
import { isRemedy, ownAttention } from "../task/attention.js";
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
  const rest = el("div.stack", {});
  const current = el("div", {});
  let comparison = versions({ link, orgId, taskId });
  let documentChangedAt, erasedAt;
  const status = liveRegion(() => get(taskPath({ link, orgId, taskId }, "status")), (task) => {
    // What is on the screen goes with the task.
    if (erasedAt === null && task.erasedAt) {
      comparison = versions(task);
      fill(rest);
    }
    erasedAt = task.erasedAt;
    if (task.changedAt !== documentChangedAt) {
      fill(current, currentDocument(task));
      comparison.taskChanged();
    }
    documentChangedAt = task.changedAt;
    if (!rest.hasChildNodes()) fill(rest, panels(task, current, comparison, places));
    return summary(task);
  });
  return [
    el("div.title", {}, heading(taskId), muted(`${link} / ${orgId}`)),
    el("section.panel", { "aria-label": "Status" }, status),
    rest,
  ];
}

function summary(task) {
  const values = {
    State: [badge(task.state), task.test && badge("test"), task.erasedAt && badge("erased")],
    Status: task.status,
    Type: task.taskType,
    ...Object.fromEntries(Object.entries(task.index).map(([name, value]) => [`Index ${name}`, value])),
    Version: task.updateCount,
    "Pending writes": String(task.pendingOperations),
    Changed: relative(task.changedAt),
    "Next call": relative(task.nextCallAt),
  };
  const buttons = [refresh, resend, release, erase].filter((it) => !isRemedy(it, task)).map((it) => it(task));
  return [
    el("div.summary", {}, facts(values), el("div.buttons", {}, buttons)),
    reason("Why it waits", task.waitingBecause?.message),
    el("ul", {}, task.attention.map((attention) => ownAttention(task, attention))),
  ];
}

function panels(task, current, comparison, places) {
  return [
    hasBackends(task.link) && !task.erasedAt && panel("Records", records(task)),
    el(
      "div.columns",
      {},
      panel("Conversation", conversation(task, comparison, places.conversation)),
      el("div.stack", {}, panel("Difference", comparison), panel("Document", current)),
    ),
    hasFiles(task.link) && panel("Files", files(task)),
    panel("Operations", operations(task, places.operations)),
    panel("Deliveries", deliveries(task, places.deliveries)),
  ];
}

function currentDocument(task) {
  if (task.erasedAt) return empty("The task has been erased.");
  const orNone = (error) => error.code === "unknown_task" ? null : Promise.reject(error);
  return region(
    () => get(taskPath(task)).catch(orNone),
    (value) => value ? el("pre.document", { tabindex: 0 }, pretty(value)) : empty("No version of this task is stored."),
  );
}
