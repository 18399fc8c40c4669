// Checkboxes for a list, and a bar with the commands for what is checked.

import { el, fill } from "./dom.js";

/** `selected` holds the keys, so that a choice outlives a reload. Gives the bar, and each item's box. */
export function selection(items, selected, { label, keyOf, nameOf, commands }) {
  const select = (some) => ({ target }) => {
    for (const item of some) target.checked ? selected.add(keyOf(item)) : selected.delete(keyOf(item));
    show();
  };
  const checkbox = (some, name) => el("input", { type: "checkbox", "aria-label": name, onchange: select(some) });
  const boxes = new Map(items.map((item) => [item, checkbox([item], `Select ${nameOf(item)}`)]));
  const all = checkbox(items);
  const buttons = el("div.buttons", {});

  function show() {
    const chosen = items.filter((item) => selected.has(keyOf(item)));
    for (const [item, box] of boxes) box.checked = selected.has(keyOf(item));
    all.checked = chosen.length === items.length;
    all.indeterminate = chosen.length > 0 && !all.checked;
    fill(buttons, chosen.length > 0 && commands(chosen));
  }

  show();
  return { bar: el("div.selection", {}, el("label", {}, all, label), buttons), boxes };
}
