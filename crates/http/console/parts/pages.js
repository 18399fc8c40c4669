// A list that is shown one page at a time, so that neither a request nor the screen grows with it.

import { get } from "../api.js";
import { el } from "./dom.js";
import { liveRegion } from "./region.js";
import { empty } from "./widgets.js";

const PAGE_SIZE = 50;
// A filter that few items pass gives empty pages that have a next one.
const MAX_EMPTY_PAGES = 4;

/**
 * `load(cursor)` gives `{ items, next }`, `draw` shows a page that has items, and `none()` a list that has none.
 * The place in the list is kept under `name` in the browser's history, so Back returns to it.
 */
export function paged(name, { load, draw, none, labels = ["Previous", "Next"] }) {
  let cursors = history.state?.[name] ?? [];
  const node = liveRegion(() => firstWithItems(load, cursors.at(-1)), (page) => [content(page), buttons(page)]);

  function content(page) {
    if (page.items.length > 0) return draw(page);
    if (page.next) return empty(`Nothing in the part searched so far. “${labels[1]}” searches on.`);
    return cursors.length > 0 ? empty("There is no more.") : none();
  }

  function buttons({ next }) {
    return (next || cursors.length > 0) && el(
      "div.pager",
      {},
      el("button", { disabled: cursors.length === 0, onclick: () => turn(cursors.slice(0, -1)) }, labels[0]),
      el("span.muted", {}, `Page ${cursors.length + 1}`),
      el("button", { disabled: !next, onclick: () => turn([...cursors, next]) }, labels[1]),
    );
  }

  async function turn(to) {
    if (node.ariaBusy === "true") return;
    await goTo(to);
    node.scrollIntoView({ block: "nearest" });
  }

  function goTo(to) {
    cursors = to;
    history.replaceState({ ...history.state, [name]: cursors }, "");
    return node.restart();
  }

  node.rewind = () => goTo([]);
  return node;
}

export function getPage(path, query, cursor) {
  return get(path, { limit: PAGE_SIZE, ...query, cursor });
}

async function firstWithItems(load, cursor) {
  let page = await load(cursor);
  for (let tried = 1; tried < MAX_EMPTY_PAGES && page.items.length === 0 && page.next; tried++) {
    page = await load(page.next);
  }
  return page;
}
