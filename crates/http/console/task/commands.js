// What an operator can do about a task.

import { post, taskPath } from "../api.js";
import { command } from "../parts/command.js";
import { el } from "../parts/dom.js";
import { words } from "../parts/widgets.js";
import { roleOn } from "../session.js";

/** A master has no copy to adopt, and so no such button. */
export function refresh(task, primary) {
  return roleOn(task.link) !== "master" && taskCommand(task, "refresh", {
    label: "Refresh from peer",
    primary,
    ask: question(
      `Adopt the peer's copy of ${task.taskId}?`,
      "It is taken even if its count is lower or it fails a business check. Pending writes are put on top of it.",
    ),
    done: `The peer's copy of ${task.taskId} is being fetched.`,
  });
}

export function resend(task, primary) {
  const done = `${task.taskId} is announced again as soon as the protocol allows.`;
  return taskCommand(task, "resend", { label: "Resend", primary, done });
}

export function release(task, primary) {
  return taskCommand(task, "release", {
    label: "Release",
    primary,
    ask: question(
      `Release ${task.taskId}?`,
      "It gets as many versions again as the link allows any task. If the loop is still there, it will halt again.",
    ),
    done: `${task.taskId} is released.`,
  });
}

export function dismiss(task, { code }) {
  const consequence = ["fetch_failing", "invalid_task"].includes(code)
    ? "This also gives up on a version that the peer announced and we could not take."
    : "This mends nothing: it takes the entry off the list. The task's history keeps it.";
  return taskCommand(task, "dismiss", {
    label: "Dismiss",
    body: { code },
    ask: question(`Dismiss “${words(code)}” on ${task.taskId}?`, consequence),
    done: `Dismissed “${words(code)}” on ${task.taskId}.`,
  });
}

function taskCommand(task, route, { body, done, ...button }) {
  return command({ ...button, subject: task.taskId, run: () => post(taskPath(task, route), body).then(() => done) });
}

function question(title, consequence) {
  return () => ({ title, content: el("p", {}, consequence) });
}
