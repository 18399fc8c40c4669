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
