// JSON whose numbers keep every digit.

/** A number that JavaScript would write otherwise stays as its text. Gives `undefined` for what is not JSON. */
export function parseExactly(text) {
  const exact = (_, value, { source }) =>
    typeof value === "number" && String(value) !== source ? JSON.rawJSON(source) : value;
  try {
    return JSON.parse(text, exact);
  } catch {
    return undefined;
  }
}

export function isObject(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !JSON.isRawJSON(value);
}

export function pretty(value) {
  return JSON.stringify(value, null, 2);
}

/** The same text for values that differ only in the order of their keys. */
export function canonical(value) {
  const byKey = ([a], [b]) => a < b ? -1 : 1;
  return JSON.stringify(value, (_, it) => isObject(it) ? Object.fromEntries(Object.entries(it).sort(byKey)) : it);
}

/** What is at a JSON Pointer, or `undefined`. */
export function valueAt(root, pointer) {
  const member = (value, key) => typeof value === "object" && value !== null && Object.hasOwn(value, key) ? value[key] : undefined;
  return keysOf(pointer).reduce(member, root);
}

/** A copy with this value at a JSON Pointer, or without that member if the value is `undefined`. */
export function withValue(root, pointer, value) {
  function set(within, [key, ...rest]) {
    if (key === undefined) return value;
    if (Array.isArray(within) && Object.hasOwn(within, key) && (rest.length > 0 || value !== undefined)) {
      return within.with(key, set(within[key], rest));
    }
    if (key === "" || !isObject(within ?? {})) throw new Error(`The task has no field ${pointer}, and no place for one.`);
    return { ...within, [key]: set(within && Object.hasOwn(within, key) ? within[key] : undefined, rest) };
  }
  return set(root, keysOf(pointer));
}

function keysOf(pointer) {
  return pointer.split("/").slice(1).map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
}
