// What an operator can do about a task. The connector says which commands would work, and what each does.

import { get, post, taskPath } from "../api.js";
import { command, effectOf, question } from "../parts/command.js";
import { words } from "../parts/widgets.js";

export function refresh(task, primary) {
  const title = `Adopt the peer's copy of ${task.taskId}?`;
  return taskCommand(task, "refresh", effectOf(task, "refresh"), { label: "Refresh from peer", title, primary });
}

/** It asks first where it would overwrite the peer's copy, which may have come about since the page was drawn. */
export function resend(task, primary) {
  async function ask() {
    const current = await get(taskPath(task, "status"));
    const overwrites = current.attention.some(({ code }) => code === "peer_behind");
    return overwrites && question(`Insist on our copy of ${task.taskId}?`, effectOf(current, "resend"))();
  }
  return taskCommand(task, "resend", effectOf(task, "resend"), { label: "Resend", primary, ask });
}

export function release(task, primary) {
  const title = `Release ${task.taskId}?`;
  return taskCommand(task, "release", effectOf(task, "release"), { label: "Release", title, primary });
}

/** The serial keeps it from clearing what was raised after this was drawn. */
export function dismiss(task, attention) {
  const { code, serial } = attention;
  const title = `Dismiss “${words(code)}” on ${task.taskId}?`;
  return taskCommand(task, "dismiss", effectOf(attention, "dismiss"), { label: "Dismiss", title, body: { code, serial } });
}

// There is no button for a command without an effect. One with a `title` asks first.
function taskCommand(task, route, effect, { title, body, ...button }) {
  return effect && command({
    subject: task.taskId,
    hint: effect,
    ask: title && question(title, effect),
    ...button,
    run: async () => `${task.taskId}: ${(await post(taskPath(task, route), body)).effect}`,
  });
}
