// A list that is shown one page at a time, so that neither a request nor the screen grows with it.

import { amendAddress } from "../address.js";
import { get } from "../api.js";
import { el } from "./dom.js";
import { liveRegion } from "./region.js";
import { empty } from "./widgets.js";

const PAGE_SIZE = 50;
// A filter that few items pass gives empty pages that have a next one.
const MAX_EMPTY_PAGES = 4;
const PLACE = /^([2-9]|[1-9]\d{1,8})\.(.+)$/;

/**
 * `load(cursor)` gives `{ items, next }`, `draw` shows a page that has items, and `none()` a list that has none.
 * The list starts at `place`, which `takePlace` gives.
 */
export function paged(place, { load, draw, none, labels = ["Previous", "Next"] }) {
  const { name } = place;
  let { number, cursor } = place;
  // By page number, the cursors that led here. An address that was passed on comes without them.
  const trail = { ...history.state?.[name] };
  const node = liveRegion(() => firstWithItems(load, cursor).catch(noSuchPage), (page) => [content(page), buttons(page)]);

  function noSuchPage(error) {
    if (error.code !== "invalid_cursor") throw error;
    return { items: [], isMissing: true };
  }

  function content(page) {
    if (page.items.length > 0) return draw(page);
    if (page.isMissing) return empty("The address names a page that this list does not have.");
    if (page.next) return empty(`Nothing in the part searched so far. “${labels[1]}” searches on.`);
    return cursor ? empty("There is no more.") : none();
  }

  function buttons({ next }) {
    const back = number <= 2 || trail[number - 1]
      ? el("button", { disabled: !cursor, onclick: () => turn(number - 1, trail[number - 1]) }, labels[0])
      : el("button", { onclick: () => turn(1) }, "First page");
    const on = el("button", { disabled: !next, onclick: () => turn(number + 1, next) }, labels[1]);
    return (next || cursor) && el("div.pager", {}, back, el("span.muted", {}, `Page ${number}`), on);
  }

  async function turn(toNumber, toCursor) {
    if (node.ariaBusy === "true") return;
    await goTo(toNumber, toCursor);
    node.scrollIntoView({ block: "nearest" });
  }

  function goTo(toNumber, toCursor) {
    trail[number] = cursor;
    [number, cursor] = [toNumber, toCursor];
    history.replaceState({ ...history.state, [name]: trail }, "");
    amendAddress({ [name]: cursor && `${number}.${cursor}` });
    return node.restart();
  }

  node.rewind = () => goTo(1);
  return node;
}

/** Where a list stands, which the address has under `name` as a page's number and its cursor: `page=2.CURSOR`. */
export function takePlace(query, name = "page") {
  const [, number, cursor] = query.take(name, (value) => PLACE.test(value)).match(PLACE) ?? [];
  return { name, number: Number(number ?? 1), cursor };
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
