// What an operator can do about a task. The connector says which commands would work, and what each does.

import { get, post, remove, taskPath } from "../api.js";
import { command, effectOf, question } from "../parts/command.js";
import { el } from "../parts/dom.js";

export function refresh(task) {
  const title = `Adopt the peer's copy of ${task.taskId}?`;
  return taskCommand(task, "refresh", effectOf(task, "refresh"), { label: "Refresh from peer", title });
}

/** It asks first where it would overwrite the peer's copy, which may have come about since the page was drawn. */
export function resend(task) {
  async function ask() {
    const current = await get(taskPath(task, "status"));
    const overwrites = current.attention.some(({ code }) => code === "peer_behind");
    return overwrites && question(`Insist on our copy of ${task.taskId}?`, effectOf(current, "resend"))();
  }
  return taskCommand(task, "resend", effectOf(task, "resend"), { label: "Resend", ask });
}

export function release(task) {
  const title = `Release ${task.taskId}?`;
  return taskCommand(task, "release", effectOf(task, "release"), { label: "Release", title });
}

export function erase(task) {
  const force = () => el("label.choice", {}, el("input", { type: "checkbox", name: "force", value: "true" }), "Give up its unfinished work");
  return task.erasureEffect && command({
    label: "Erase",
    subject: task.taskId,
    ask: () => ({ title: `Erase ${task.taskId}?`, content: [el("p", {}, task.erasureEffect), force()] }),
    async run({ force }) {
      const { status } = await remove(taskPath(task), { force });
      return `${task.taskId} is erased.${status === 202 ? " The rest of it is being removed." : ""}`;
    },
  });
}

// There is no button for a command without an effect. One with a `title` asks first.
function taskCommand(task, route, effect, { title, ...button }) {
  return effect && command({
    subject: task.taskId,
    hint: effect,
    ask: title && question(title, effect),
    ...button,
    run: async () => `${task.taskId}: ${(await post(taskPath(task, route))).effect}`,
  });
}
