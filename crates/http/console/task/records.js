// A task's record in each backend, field by field, with its comments and files, and the choice where the two differ.
import { get, post, taskPath } from "../api.js";
import { command, question } from "../parts/command.js";
import { el } from "../parts/dom.js";
import { liveRegion } from "../parts/region.js";
import { relative } from "../parts/time.js";
import { badge, bounded, empty, facts, muted, table, value } from "../parts/widgets.js";

const DIRECTIONS = { to_backend: "only to the backend", to_peer: "only to the peer" };

export const CHOICES = {
  task: { label: "Keep the task's", effect: "The task's value is sent to the record, and replaces the record's." },
  record: { label: "Keep the record's", effect: "The record's value is written to the task, and goes to the peer. A finished task stays as it is." },
};

export function records(task) {
  const draw = ({ items }) => items.length > 0 ? items.map((it) => record(task, it)) : empty("No backend serves this link.");
  return liveRegion(() => get(taskPath(task, "records")), draw);
}

/** Without `paths`, it is for all of the record's differences. */
export function resolve(task, { backend, etag }, keep, paths) {
  return post(taskPath(task, "records", backend, "resolve"), { keep, paths }, etag);
}

function record(task, shown) {
  const { backend, reference, state, readAt, fields, comments, files, unpaired, differences } = shown;
  const columns = {
    Field: ({ path, direction }) => [bounded(path), DIRECTIONS[direction] && el("p", {}, muted(DIRECTIONS[direction]))],
    Task: (field) => value(field.task),
    Record: (field) => value(field.record),
    State: (field) => [badge(field.state), field.cause && el("p", {}, bounded(field.cause))],
    Action: (field) => field.state === "out_of_step" && choices(task, shown, field.path, [field.path]),
  };
  const values = { Backend: backend, Reference: reference, State: badge(state), "Last read": relative(readAt) };
  if (comments !== null) values["Comments in both"] = String(comments);
  if (files !== null) values["Files in both"] = String(files);
  const trouble = differences.find(({ path }) => ["", "comments", "files"].includes(path));
  const whole = trouble ? readAgain(task, shown, trouble) : differences.length > 1 && choices(task, shown, `all fields in ${backend}`);
  return el(
    "div",
    {},
    el("div.summary", {}, facts(values), el("div.buttons", {}, whole)),
    trouble && el("p.reason", {}, el("strong", {}, "Trouble: "), trouble.cause),
    fields.length > 0 ? table(fields, columns) : empty("The task has no record yet. Its deliveries show why."),
    unpaired.length > 0 && members(task, shown),
  );
}

// The comments and files that only one side has.
function members(task, shown) {
  return table(shown.unpaired, {
    "Comment or file": ({ kind, label }) => [bounded(label), el("p", {}, muted(kind))],
    "Only in": ({ side }) => `the ${side}`,
    State: ({ state, cause }) => [badge(state), cause && el("p", {}, bounded(cause))],
    Action: (member) => member.state !== "pending" && sendOrLeave(task, shown, member),
  });
}

function sendOrLeave(task, shown, { path, kind, side, label, state }) {
  const other = side === "task" ? "record" : "task";
  const effect = side === "task" ? "It is added to the record." : "It is written to the task, and goes to the peer.";
  const choose = (keep, done) => () => resolve(task, shown, keep, [path]).then(() => done);
  return [
    command({ label: `Send to the ${other}`, subject: label, ask: question(`Send this ${kind}?`, effect), run: choose(side, effect) }),
    state === "out_of_step" && command({ label: "Leave it", subject: label, run: choose(other, `It stays in the ${side} alone.`) }),
  ];
}

function choices(task, shown, subject, paths) {
  return Object.entries(CHOICES).map(([keep, { label, effect }]) =>
    command({
      label,
      subject,
      ask: question(`${label} value for ${subject}?`, effect),
      run: () => resolve(task, shown, keep, paths).then((answer) => answer.effect),
    })
  );
}

function readAgain(task, shown, { path }) {
  const run = () => resolve(task, shown, "task", [path]).then(() => "The record is read again, and compared with the task.");
  return command({ label: "Read again", subject: shown.backend, run });
}
