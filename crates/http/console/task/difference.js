// What differs between two documents, in time that grows with their size and not with its square.

import { canonical, isObject } from "../json.js";

/**
 * A list of `{ path, before, after }`, where a value that is missing is `undefined`. An array that holds the same
 * elements in another order gives `{ path, reordered: true }`.
 */
export function difference(before, after, path = "") {
  if (isObject(before) && isObject(after)) return ofObjects(before, after, path);
  if (Array.isArray(before) && Array.isArray(after)) return ofArrays(before, after, path);
  return JSON.stringify(before) === JSON.stringify(after) ? [] : [{ path, before, after }];
}

function ofObjects(before, after, path) {
  const member = (object, key) => Object.hasOwn(object, key) ? object[key] : undefined;
  const pointer = (key) => `${path}/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`;
  const keys = new Set([...Object.keys(after), ...Object.keys(before)]);
  return [...keys].flatMap((key) => difference(member(before, key), member(after, key), pointer(key)));
}

// Elements are paired by content, then by id, then by place. So a comment that is put in the middle is one
// addition, and not a change to each comment after it.
function ofArrays(before, after, path) {
  const [olds, news] = [before, after].map((array) => array.map((value, index) => ({ value, index })));
  const id = ({ value }) => isObject(value) ? canonical(value.id) : undefined;
  pair(olds, news, ({ value }) => canonical(value));
  const changed = news.filter((element) => !element.partner);
  pair(olds, news, id);
  pair(olds, news, (element) => id(element) === undefined ? element.index : undefined);

  const places = news.filter((element) => element.partner).map((element) => element.partner.index);
  return [
    places.some((place, index) => place < places[index - 1]) ? [{ path, reordered: true }] : [],
    olds.filter((old) => !old.partner).map(({ value, index }) => ({ path: `${path}/${index}`, before: value })),
    changed.flatMap(({ value, index, partner }) => difference(partner?.value, value, `${path}/${index}`)),
  ].flat();
}

// Joins elements that have no partner yet and the same key, first with first.
function pair(olds, news, keyOf) {
  const waiting = Map.groupBy(olds.filter((old) => !old.partner).reverse(), keyOf);
  waiting.delete(undefined);
  for (const element of news.filter((element) => !element.partner)) {
    element.partner = waiting.get(keyOf(element))?.pop();
    if (element.partner) element.partner.partner = element;
  }
}
