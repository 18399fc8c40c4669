// One reason why a task needs a person: its cause, its remedy and the button for it.

import { address, taskAddress } from "../address.js";
import { el } from "../parts/dom.js";
import { relative } from "../parts/time.js";
import { badge, muted, taskLink } from "../parts/widgets.js";
import { dismiss, refresh, release, resend } from "./commands.js";

const REMEDIES = new Map([
  ["invalid_task", refresh],
  ["fetch_failing", refresh],
  ["unanswered", resend],
  ["loop_limit", release],
  ["delivery_failed", ({ taskId }) => linkButton(address("deliveries", [], { taskId }), "Open deliveries", taskId)],
]);

/** As the first page lists it. Where the remedy is to read and judge, the button leads to the task. */
export function listedAttention(task, attention) {
  const subject = el("div.subject", {}, taskLink(task), el("p", {}, muted(`${task.link} / ${task.orgId}`)));
  const open = linkButton(taskAddress(task), "Open task", task.taskId);
  return card(task, attention, subject, remedyButton(task, attention) || open);
}

/** As the task's own page shows it. */
export function ownAttention(task, attention) {
  return card(task, attention, null, remedyButton(task, attention));
}

function remedyButton(task, { code }) {
  return REMEDIES.get(code)?.(task, true);
}

function card(task, attention, subject, button) {
  const { code, since, cause, message, remedy } = attention;
  return el(
    "li.attention",
    {},
    subject,
    el(
      "div.explanation",
      {},
      el("p.cause", {}, badge(code, "bad"), el("strong", {}, cause), muted(relative(since))),
      el("p", {}, message),
      el("p.muted", {}, remedy),
    ),
    el("div.buttons", {}, button, dismiss(task, attention)),
  );
}

function linkButton(href, label, subject) {
  return el("a.button.primary", { href, "aria-label": `${label}: ${subject}` }, label);
}
