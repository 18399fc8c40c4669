// The difference between any two versions of a task.

import { get, taskPath } from "../api.js";
import { pretty } from "../json.js";
import { el, fill } from "../parts/dom.js";
import { region } from "../parts/region.js";
import { byTime, moment } from "../parts/time.js";
import { counted, empty, muted } from "../parts/widgets.js";
import { difference } from "./difference.js";

const MAX_CHANGES_SHOWN = 500;
// Two values that share this many characters at their ends get a mark on the rest.
const MIN_SHARED_FOR_MARK = 12;

export function versionName({ kind, updateCount, actor }) {
  // A follower's write has no count until an offer carries it.
  if (kind === "written") return `${updateCount ? `Version ${updateCount}` : "Write"} by ${actor}`;
  return `${kind === "offered" ? "Offer" : "Version"} ${updateCount}`;
}

/**
 * `add(entries)` makes history entries available, and `show(entry)` compares one with what it was made from.
 * Until somebody chooses, it shows the latest. Call `taskChanged()` when the task's document has.
 */
export function versions(task) {
  const others = new Map([
    ["nothing", { label: "Nothing", load: () => ({}) }],
    ["current", { label: "Ours now, with pending writes", load: () => get(taskPath(task)) }],
    ["remote", { label: "The peer's, as one FETCH shows it", load: () => getRemote(task) }],
  ]);
  const entries = new Map();
  let chosen = false;
  // What the selected entry was made from, where no entry that has come into view has that document.
  const origin = new Option("", "origin");

  const [from, to] = [0, 1].map(() => el("select", { onchange: choose }));
  const field = (label, select) => el("label", {}, el("span", {}, label), select);
  const versionOf = (key) => key === "origin" ? origin.version : entries.get(key).version;
  const load = (key) => others.get(key)?.load() ?? get(taskPath(task, "versions", versionOf(key)));
  const changes = region(loadBoth, (both) => typeof both === "string" ? empty(both) : drawDifference(both));
  const node = el("div", {}, el("div.filters", {}, field("From", from), field("To", to)), changes);

  const keyOf = ({ at, kind, updateCount, version }) => [at, kind, updateCount, version].join();
  const latestFirst = () => [...entries.values()].sort((a, b) => byTime(b, a) || b.updateCount - a.updateCount);

  function choose() {
    chosen = true;
    changes.restart();
  }

  // The two documents, or why there are none.
  function loadBoth() {
    if (!chosen && entries.size === 0) return "There is no version to compare yet.";
    if (!from.value) return "The history does not say what this version was made from. Choose one under “From”.";
    return Promise.all([from.value, to.value].map(load));
  }

  function select(entry) {
    const isOrigin = (it) => it.version === entry.previousVersion && it.kind !== "offered" && byTime(it, entry) <= 0;
    const known = latestFirst().find(isOrigin);
    origin.remove();
    Object.assign(origin, { version: !known && entry.previousVersion, text: `Just before: ${labelOf(entry)}` });
    if (origin.version) from.append(origin);
    from.value = known ? keyOf(known) : origin.version ? "origin" : entry.creates ? "nothing" : "";
    to.value = keyOf(entry);
  }

  node.add = (found) => {
    const known = entries.size;
    for (const entry of found) entries.set(keyOf(entry), entry);
    if (entries.size === known && to.value) return;
    for (const list of [from, to]) {
      const value = list.value;
      const stored = latestFirst().map((it) => new Option(labelOf(it), keyOf(it)));
      fill(list, stored, [...others].map(([key, { label }]) => new Option(label, key)));
      if (list === from && origin.version) list.append(origin);
      list.value = chosen ? value : "nothing";
    }
    if (chosen) return;
    if (entries.size > 0) select(latestFirst()[0]);
    changes.restart();
  };
  node.show = (entry) => {
    select(entry);
    choose();
    to.focus();
  };
  node.taskChanged = () => [from.value, to.value].includes("current") && changes.restart();
  return node;
}

function labelOf(entry) {
  return `${versionName(entry)} · ${moment(entry.at)}`;
}

// The count travels with the peer's copy, but is no part of the task.
async function getRemote(task) {
  const { updateCount: _, ...copy } = await get(taskPath(task, "remote"));
  return copy;
}

function drawDifference(documents) {
  const changes = difference(...documents);
  if (changes.length === 0) return empty("These two are the same.");
  const hidden = changes.length - MAX_CHANGES_SHOWN;
  return [
    el("ul.changes", { tabindex: 0, "aria-label": "Changes" }, changes.slice(0, MAX_CHANGES_SHOWN).map(drawChange)),
    hidden > 0 && empty(`${counted(hidden, "more change is", "more changes are")} not shown.`),
  ];
}

function drawChange({ path, before, after, reordered }) {
  const [old, now] = [pretty(before), pretty(after)];
  const what = reordered ? "reordered" : old === undefined ? "added" : now === undefined ? "removed" : "changed";
  return el(
    "li",
    {},
    el("p", {}, el("code", {}, path), " ", muted(what)),
    old && el("del", {}, marked(old, now)),
    now && el("ins", {}, marked(now, old)),
  );
}

// One digit or word that differs in a long value is hard to find by eye.
function marked(text, other = "") {
  const [own, theirs] = [[...text], [...other]];
  const limit = Math.min(own.length, theirs.length);
  let [start, end] = [0, 0];
  while (start < limit && own[start] === theirs[start]) start++;
  while (start + end < limit && own.at(-end - 1) === theirs.at(-end - 1)) end++;
  if (start + end < MIN_SHARED_FOR_MARK) return text;
  const part = (from, to) => own.slice(from, to).join("");
  return [part(0, start), el("mark", {}, part(start, own.length - end)), part(own.length - end)];
}
