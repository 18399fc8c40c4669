// The list of deliveries, and retrying or skipping many at once.

import { post } from "../api.js";
import { hasFailed, nameOf } from "../delivery/commands.js";
import { DELIVERY_COLUMNS } from "../delivery/table.js";
import { command, question } from "../parts/command.js";
import { el, fill } from "../parts/dom.js";
import { choiceField, filters, inputField, nameField } from "../parts/filters.js";
import { mixedOutcome } from "../parts/outcome.js";
import { getPage, paged, takePlace } from "../parts/pages.js";
import { selection } from "../parts/selection.js";
import { counted, empty, heading, muted, table } from "../parts/widgets.js";
import { may, session } from "../session.js";

const STATES = ["unknown", "rejected", "exhausted", "pending", "in_progress", "completed", "skipped"];
const KINDS = ["action", "notice", "callback", "bus"];
// After an answer with one of these statuses, the next delivery may still succeed.
const ABOUT_ONE_DELIVERY = [404, 409, 412];

export function deliveriesPage(_, query) {
  const fields = [
    inputField("Task", { name: "taskId", type: "search", placeholder: "A whole task id" }),
    nameField("Target", "target", [...session.backends, ...session.targets]),
    choiceField("State", "state", STATES),
    choiceField("Kind", "kind", KINDS),
  ];
  const selected = new Set();
  const form = filters("deliveries", query, fields, () => {
    fill(caption, order(form.values()));
    list.rewind();
  });
  const caption = muted(order(form.values()));
  const list = paged(takePlace(query), {
    load: (cursor) => getPage(["deliveries"], { ...form.values(), order: "newest" }, cursor),
    draw: ({ items }) => selectableTable(items, selected),
    none: () => empty(form.isFiltering() ? "No delivery fits these filters." : "Nothing has been sent to the backend."),
  });
  return [el("div.title", {}, heading("Deliveries"), caption), el("section.panel", {}, form, list)];
}

function order({ taskId }) {
  return taskId ? "By target, and for each the latest to be created first." : "The latest to be created comes first.";
}

// An unknown outcome cannot be selected: somebody has to look in the target for each.
function selectableTable(deliveries, selected) {
  const failed = may("operate") ? deliveries.filter(hasFailed) : [];
  if (failed.length === 0) return table(deliveries, DELIVERY_COLUMNS);

  const { bar, boxes } = selection(failed, selected, {
    label: `Select the ${failed.length} rejected or exhausted`,
    keyOf: ({ id }) => id,
    nameOf,
    commands: (chosen) => bulkCommands(chosen, selected),
  });
  return [bar, table(deliveries, { Select: (delivery) => boxes.get(delivery), ...DELIVERY_COLUMNS })];
}

function bulkCommands(deliveries, selected) {
  const them = counted(deliveries.length, "delivery", "deliveries");

  // Oldest first, and one at a time. What is done leaves the selection, so a second try takes only the rest.
  const each = (did, route, body) => async () => {
    const [failures, done] = [[], []];
    let outage;
    for (const delivery of deliveries.toReversed().filter(({ id }) => selected.has(id))) {
      try {
        if (outage) throw new Error("Not tried.");
        done.push(await post(["deliveries", delivery.id, route], body, delivery.etag));
        selected.delete(delivery.id);
      } catch (error) {
        failures.push(`${nameOf(delivery)}: ${error.message}`);
        outage ||= !ABOUT_ONE_DELIVERY.includes(error.status);
      }
    }
    const effects = new Set(done.map(({ effect }) => effect));
    if (failures.length === 0 && effects.size === 1) return `${did} ${them}. For each: ${done[0].effect}`;
    const details = [...failures, ...done.map((it) => `${nameOf(it)}: ${did}. ${it.effect}`)];
    throw mixedOutcome(`${did} ${done.length} of ${them}.`, details);
  };

  // To skip an action is to do without a work order, which is decided for each one.
  const canSkip = deliveries.every(({ kind }) => kind !== "action");
  const consequence = "They are not sent. Later deliveries of the same tasks go on.";
  return [
    command({ label: `Retry ${them}`, primary: true, run: each("Retried", "retry") }),
    canSkip && command({
      label: `Skip ${them}`,
      ask: question(`Skip ${them}?`, consequence),
      run: each("Skipped", "resolve", { state: "skipped" }),
    }),
  ];
}
