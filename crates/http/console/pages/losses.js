// The losses of one group, of which a person can choose some to mend together.

import { lossCard } from "../losses/card.js";
import { selectionCommands } from "../losses/commands.js";
import { el } from "../parts/dom.js";
import { getPage, paged, takePlace } from "../parts/pages.js";
import { selection } from "../parts/selection.js";
import { empty, heading, muted } from "../parts/widgets.js";

export function lossesPage([group], query) {
  const selected = new Set();
  const list = paged(takePlace(query), {
    load: (cursor) => getPage(["losses"], { group }, cursor),
    draw({ items }) {
      const { bar, boxes } = selection(items, selected, {
        label: `Select the ${items.length} on this page`,
        keyOf: ({ link, orgId, taskId, loss }) => [link, orgId, taskId, loss.id, loss.serial].join("/"),
        nameOf: ({ taskId }) => taskId,
        commands: selectionCommands,
      });
      return [bar, el("ul", {}, items.map((item) => lossCard(item, { checkbox: boxes.get(item) })))];
    },
    none: () => empty("None of these is left."),
  });
  return [el("div.title", {}, heading("With one cause"), muted("Oldest first.")), el("section.panel", {}, list)];
}
