// The list of deliveries, and retrying or skipping many at once.

import { post } from "../api.js";
import { command } from "../parts/command.js";
import { DELIVERY_COLUMNS, hasFailed } from "../parts/deliveries.js";
import { el, fill } from "../parts/dom.js";
import { choiceField, filters, inputField, nameField } from "../parts/filters.js";
import { getPage, paged } from "../parts/pages.js";
import { counted, empty, heading, muted, table } from "../parts/widgets.js";
import { may, session } from "../session.js";

const STATES = ["unknown", "rejected", "exhausted", "pending", "in_progress", "completed", "skipped"];
const KINDS = ["action", "notice", "callback", "bus"];

export function deliveriesPage(_, query) {
  const fields = [
    inputField("Task", { name: "taskId", type: "search", placeholder: "A whole task id" }),
    nameField("Target", "target", session.targets),
    choiceField("State", "state", STATES),
    choiceField("Kind", "kind", KINDS),
  ];
  const selected = new Set();
  const form = filters("deliveries", query, fields, () => list.rewind());
  const list = paged("deliveries", {
    load: (cursor) => getPage(["deliveries"], { ...form.values(), order: "newest" }, cursor),
    draw: ({ items }) => selectableTable(items, selected),
    none: () => empty(form.isFiltering() ? "No delivery fits these filters." : "Nothing has been sent to the backend."),
  });
  return [el("div.title", {}, heading("Deliveries"), muted("Latest first.")), el("section.panel", {}, form, list)];
}

// An unknown outcome cannot be selected: somebody has to look in the target for each.
function selectableTable(deliveries, selected) {
  const failed = may("operate") ? deliveries.filter(hasFailed) : [];
  if (failed.length === 0) return table(deliveries, DELIVERY_COLUMNS);

  const select = (some) => ({ target }) => {
    for (const { id } of some) target.checked ? selected.add(id) : selected.delete(id);
    showSelection();
  };
  const checkbox = (some, label) => el("input", { type: "checkbox", "aria-label": label, onchange: select(some) });
  const boxes = new Map(failed.map((it) => [it, checkbox([it], `Select ${it.target} for ${it.taskId}`)]));
  const all = checkbox(failed);
  const buttons = el("div.buttons", {});

  function showSelection() {
    const chosen = failed.filter(({ id }) => selected.has(id));
    for (const [{ id }, box] of boxes) box.checked = selected.has(id);
    all.checked = chosen.length === failed.length;
    all.indeterminate = chosen.length > 0 && !all.checked;
    fill(buttons, chosen.length > 0 && bulkCommands(chosen, selected));
  }

  showSelection();
  return [
    el("div.selection", {}, el("label", {}, all, `Select the ${failed.length} rejected or exhausted`), buttons),
    table(deliveries, { Select: (delivery) => boxes.get(delivery), ...DELIVERY_COLUMNS }),
  ];
}

function bulkCommands(deliveries, selected) {
  const them = counted(deliveries.length, "delivery", "deliveries");

  // Oldest first, and one at a time. What is done leaves the selection, so a second try takes only the rest.
  const each = (did, route, body) => async () => {
    const failures = [];
    for (const { id } of deliveries.toReversed().filter(({ id }) => selected.has(id))) {
      try {
        await post(["deliveries", id, route], body);
        selected.delete(id);
      } catch (error) {
        failures.push(error);
        if (error.status !== 409) break;
      }
    }
    if (failures.length === 0) return `${did} ${them}.`;
    const done = deliveries.filter(({ id }) => !selected.has(id)).length;
    throw new Error(`${did} ${done} of ${them}. ${failures[0].message}`);
  };

  // To skip an action is to do without a work order, which is decided for each one.
  const canSkip = deliveries.every(({ kind }) => kind !== "action");
  const consequence = "The backend will never get them. Later deliveries of the same tasks go on.";
  return [
    command({ label: `Retry ${them}`, primary: true, run: each("Retried", "retry") }),
    canSkip && command({
      label: `Skip ${them}`,
      ask: () => ({ title: `Skip ${them}?`, content: el("p", {}, consequence) }),
      run: each("Skipped", "resolve", { state: "skipped" }),
    }),
  ];
}
