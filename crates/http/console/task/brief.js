// What a planner asks first of a task, and the writes that a person can make to it.

import { get, post, put, taskPath } from "../api.js";
import { isObject, parseExactly, valueAt, withValue } from "../json.js";
import { orderNumbers } from "../losses/card.js";
import { command } from "../parts/command.js";
import { el } from "../parts/dom.js";
import { moment } from "../parts/time.js";
import { empty, facts, muted } from "../parts/widgets.js";
import { linkNamed } from "../session.js";

const SENT = "It is on its way to the peer. If it does not hold, a card will say so.";
const MAX_FIELDS_OFFERED = 500;

/** Gives the status with its document, which is `null` if we hold none. */
export async function getTask(ids) {
  const status = await get(taskPath(ids, "status"));
  const orNone = (error) => ["unknown_task", "task_erased"].includes(error.code) ? null : Promise.reject(error);
  return { ...status, document: status.etag && await get(taskPath(ids)).catch(orNone) };
}

export function brief(task) {
  const date = task.document && valueAt(task.document, linkNamed(task.link).fields.date);
  const values = { Status: task.status, Date: typeof date === "string" && date, Order: orderNumbers(task), Type: task.taskType };
  const isOpen = task.document && task.nextStatuses?.length !== 0;
  return el("div.summary.brief", {}, facts(values), el("div.buttons", {}, isOpen && [setStatus(task), changeField(task)]));
}

export function comments(task) {
  const { comments, commentText, commentAuthor, commentCreated } = linkNamed(task.link).fields;
  const text = (comment, place) => {
    const found = place && valueAt(comment, place);
    return isObject(found) ? Object.values(found).filter((it) => typeof it === "string").join(" ") : typeof found === "string" && found;
  };
  const when = (at) => at && (Number.isNaN(Date.parse(at)) ? at : moment(at));
  const row = (it) =>
    el("li", {}, el("p", {}, el("strong", {}, text(it, commentAuthor)), " ", muted(when(text(it, commentCreated)))), el("p.words", {}, text(it, commentText) || JSON.stringify(it)));
  const all = valueAt(task.document, comments);
  return [
    Array.isArray(all) && all.length > 0 ? el("ul.comments", { tabindex: 0, "aria-label": "Comments" }, all.map(row)) : empty("This task has no comments."),
    el("div.buttons.foot", {}, addComment(task)),
  ];
}

// A link that lists no transitions allows any status, so those that it knows are only suggested.
function setStatus(task) {
  const { fields, statuses } = linkNamed(task.link);
  const options = (all) => all.filter((status) => status !== task.status).map((status) => new Option(status));
  const control = () => task.nextStatuses
    ? el("select", { name: "status", required: true }, options(task.nextStatuses))
    : [el("input", { name: "status", required: true, list: "statuses", autocomplete: "off" }), el("datalist", { id: "statuses" }, options(statuses))];
  return write(task, "Set status", () => [el("p", {}, `It is ${task.status ?? "not set"} now.`), el("label", {}, el("span", {}, "New status"), control())], ({ status }) => {
    const isNumber = typeof valueAt(task.document, fields.status) === "number" && typeof parseExactly(status) === "number";
    return withValue(task.document, fields.status, isNumber ? parseExactly(status) : status.trim());
  });
}

function changeField(task) {
  const { status, comments, attachments } = linkNamed(task.link).fields;
  const placeOf = (typed) => `/${typed.trim().replace(/^\//, "")}`;
  function content() {
    const places = leaves(task.document).filter((it) => ![status, comments, attachments].includes(it)).slice(0, MAX_FIELDS_OFFERED);
    const value = el("input", { name: "value", autocomplete: "off" });
    function oninput({ target }) {
      const held = valueAt(task.document, placeOf(target.value));
      if (held !== undefined) value.value = typeof held === "string" ? held : JSON.stringify(held);
    }
    return [
      el("label", {}, el("span", {}, "Field"), el("input", { name: "path", required: true, list: "places", autocomplete: "off", oninput })),
      el("datalist", { id: "places" }, places.map((place) => new Option(place))),
      el("label", {}, el("span", {}, "New value; or nothing, to remove it"), value),
    ];
  }
  return write(task, "Change a field", content, ({ path, value }) => withValue(task.document, placeOf(path), typed(value, valueAt(task.document, placeOf(path)))));
}

// A number stays a number, and text stays text.
function typed(text, held) {
  if (text === "") return undefined;
  if (held === undefined || held === null || typeof held === "string") return text;
  const kindOf = (it) => JSON.isRawJSON(it) ? "number" : Array.isArray(it) ? "list" : typeof it;
  const parsed = parseExactly(text);
  if (parsed !== null && kindOf(parsed) === kindOf(held)) return parsed;
  throw new Error(`This field holds no text. Write it like its present value: ${JSON.stringify(held).slice(0, 80)}`);
}

function leaves(value, place = "") {
  if (!isObject(value)) return [place];
  return Object.entries(value).flatMap(([key, inner]) => leaves(inner, `${place}/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`));
}

// With the ETag of the page as it was drawn, so that it overwrites nothing that the person has not seen.
function write(task, label, content, change) {
  return command({
    label,
    needs: "write",
    ask: () => ({ title: `${label}: ${task.taskId}`, content: content() }),
    run: async (form) => put(taskPath(task), change(form), task.etag).then(() => SENT),
  });
}

function addComment(task) {
  // It stays while the dialog is open, so that trying again after a lost answer adds nothing twice.
  let key;
  function ask() {
    key = crypto.getRandomValues(new Uint32Array(4)).join("-");
    const words = el("label", {}, el("span", {}, "Comment"), el("textarea", { name: "text", rows: 5, required: true }));
    return { title: `Add a comment: ${task.taskId}`, content: [el("p", {}, "It goes to the peer under your name, and cannot be taken back."), words] };
  }
  const run = ({ text }) => post(taskPath(task, "comments"), { text }, undefined, key).then(() => SENT);
  return command({ label: "Add a comment", needs: "write", ask, run });
}
