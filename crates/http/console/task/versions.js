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
 * `add(entries)` makes history entries available, and `show(entry)` compares one with the version before it.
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

  const [from, to] = [0, 1].map(() => el("select", { onchange: choose }));
  const field = (label, select) => el("label", {}, el("span", {}, label), select);
  const load = (key) => others.get(key)?.load() ?? get(taskPath(task, "versions", entries.get(key).version));
  const changes = region(() => (chosen || entries.size > 0) && Promise.all([from.value, to.value].map(load)), drawDifference);
  const node = el("div", {}, el("div.filters", {}, field("From", from), field("To", to)), changes);

  const keyOf = ({ at, kind, updateCount, version }) => [at, kind, updateCount, version].join();
  const latestFirst = () => [...entries.values()].sort((a, b) => byTime(b, a) || b.updateCount - a.updateCount);

  function choose() {
    chosen = true;
    changes.restart();
  }

  // An offer and the version that it became have one count, so the version before has a lower one.
  function select(entry) {
    const earlier = latestFirst().filter((it) => byTime(it, entry) <= 0 && keyOf(it) !== keyOf(entry));
    const precedes = (it) => entry.updateCount ? it.updateCount && it.updateCount < entry.updateCount : true;
    const before = earlier.find((it) => it.kind !== "offered" && precedes(it));
    [from.value, to.value] = [before ? keyOf(before) : "nothing", keyOf(entry)];
  }

  node.add = (found) => {
    const known = entries.size;
    for (const entry of found) entries.set(keyOf(entry), entry);
    if (entries.size === known && to.value) return;
    for (const list of [from, to]) {
      const value = list.value;
      const stored = latestFirst().map((it) => new Option(`${versionName(it)} · ${moment(it.at)}`, keyOf(it)));
      fill(list, stored, [...others].map(([key, { label }]) => new Option(label, key)));
      list.value = value || "nothing";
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

// The count travels with the peer's copy, but is no part of the task.
async function getRemote(task) {
  const { updateCount: _, ...copy } = await get(taskPath(task, "remote"));
  return copy;
}

function drawDifference(documents) {
  if (!documents) return empty("There is no version to compare yet.");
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
