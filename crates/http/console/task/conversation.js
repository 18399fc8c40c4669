// A task's history and its deliveries' calls, as the steps of a sequence diagram.

import { address } from "../address.js";
import { taskPath } from "../api.js";
import { callResult, lacksCalls } from "../delivery/table.js";
import { el } from "../parts/dom.js";
import { getPage, paged } from "../parts/pages.js";
import { byTime } from "../parts/time.js";
import { empty, words } from "../parts/widgets.js";
import { roleOn } from "../session.js";
import { getDeliveries } from "./deliveries.js";
import { sequenceDiagram } from "./sequence.js";
import { versionName } from "./versions.js";

const ENTRIES_ON_A_PAGE = 100;

// A kind that is not here is drawn as a note.
const ARROWS = new Map([
  ["indication_received", ["peer", "us", "INDICATION"]],
  ["indication_sent", ["us", "peer", "INDICATION"]],
  ["fetch_received", ["peer", "us", "FETCH"]],
  ["fetch_sent", ["us", "peer", "FETCH"]],
  ["sync_received", ["peer", "us", "SYNC"]],
  ["sync_sent", ["us", "peer", "SYNC"]],
  ["written", ["backend", "us", "Write"]],
  ["refreshed", ["backend", "us", "Refresh"]],
  ["resent", ["backend", "us", "Resend"]],
  ["released", ["backend", "us", "Release"]],
  ["dismissed", ["backend", "us", "Dismiss"]],
  ["noted", ["backend", "us", "Note"]],
  ["file_retried", ["backend", "us", "Retry file"]],
  ["record_resolved", ["backend", "us", "Difference settled"]],
  ["adopted", ["backend", "us", "Adoption"]],
  ["erased", ["backend", "us", "Erasure"]],
]);

/** `versions` is told of each version that comes into view, and shows the one that is clicked. */
export function conversation(task, versions, place) {
  const role = roleOn(task.link);
  const roles = { peer: role === "master" ? "follower" : "master", us: role };
  return paged(place, {
    labels: ["Later", "Earlier"],
    load: (cursor) => load(task, cursor),
    draw({ items, calls, lacksCalls }) {
      versions.add(items.filter((entry) => entry.version));
      const steps = [...items.map((entry) => entryStep(entry, versions)), ...calls.map(callStep)];
      const lack = "There are more calls to the backend than are drawn here. Each delivery's own page has its calls.";
      return [sequenceDiagram(roles, steps.sort(byTime)), lacksCalls && el("p.reason.muted", {}, lack)];
    },
    none: () => empty("The history of this task has expired."),
  });
}

// The latest entries come first. Each page takes the calls from its own oldest entry up to that of the page before,
// so its place is that entry's time and the history's cursor, joined by "@".
async function load(task, place = "") {
  const [, time, cursor] = place.match(/^(?:(.*?)@)?(.*)$/);
  const until = time && { at: time };
  const query = { order: "newest", limit: ENTRIES_ON_A_PAGE };
  const [history, deliveries] = await Promise.all([
    getPage(taskPath(task, "history"), query, cursor),
    getDeliveries(task),
  ]);
  const items = history.items.toReversed();
  const from = history.next && items[0];
  const calls = deliveries.items.flatMap(({ id, target, event, attempts, lookups }) => [
    ...attempts.map((call) => ({ ...call, id, target, purpose: event })),
    ...lookups.map((call) => ({ ...call, id, target, purpose: "lookup" })),
  ]);
  return {
    items,
    lacksCalls: Boolean(deliveries.next) || deliveries.items.some(lacksCalls),
    calls: calls.filter((call) => (!from || byTime(from, call) <= 0) && (!until || byTime(call, until) < 0)),
    next: history.next && `${(from ?? until)?.at ?? ""}@${history.next}`,
  };
}

function entryStep(entry, versions) {
  const { at, kind, actor, updateCount, detail, failed, test } = entry;
  const [from, to, name] = ARROWS.get(kind) ?? [];
  const ids = { Operation: entry.operationId, "Correlation id": entry.correlationId, "Request id": entry.requestId };
  const step = { at, from, to, detail, failed, test, ids };

  if (entry.version) {
    return { ...step, label: el("button.link", { onclick: () => versions.show(entry) }, versionName(entry)) };
  }
  if (kind === "operation_ended") return { ...step, label: `Write ${failed ? "ended" : detail}`, detail: failed && detail };
  if (!name) return { ...step, label: words(kind).replace(/^./, (letter) => letter.toUpperCase()) };
  if (name === "FETCH") return { ...step, label: name, answer: updateCount && `version ${updateCount}` };
  return { ...step, label: [name, updateCount, from === "backend" && `by ${actor}`].filter(Boolean).join(" ") };
}

function callStep(call) {
  const failed = ["unavailable", "unknown", "refused"].includes(call.outcome);
  return {
    at: call.at,
    from: "us",
    to: "backend",
    label: [el("a", { href: address("deliveries", [call.id]) }, call.target), ` ${call.purpose}`],
    answer: callResult(call),
    failed,
  };
}
