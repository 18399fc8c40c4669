// The console's own addresses. They are in the fragment, so the server has one page to serve.

const PARTS = /^#?\/?([^?]*)(.*)$/;

export function address(section, ids = [], filters = {}) {
  return `#/${[section, ...ids].map(encodeURIComponent).join("/")}${queryString(filters)}`;
}

export function taskAddress({ link, orgId, taskId }) {
  return address("tasks", [link, orgId, taskId]);
}

/** Nothing, if the address is mangled. */
export function currentAddress() {
  const [, path, query] = location.hash.match(PARTS);
  try {
    const [section, ...ids] = path.split("/").map(decodeURIComponent);
    // The browser would resolve these in a request's path, and so reach another route.
    if (ids.some((id) => ["", ".", ".."].includes(id))) return null;
    return { section, ids, query: new Query(query) };
  } catch {
    return null;
  }
}

/** Each part of a page takes its own parameters. What is left then is a mistake in the address. */
class Query {
  #left;

  constructor(text) {
    this.#left = [...new URLSearchParams(text)].filter(([, value]) => value);
  }

  /** The first value under `name` that `isUsable`, or the empty text. */
  take(name, isUsable = () => true) {
    const index = this.#left.findIndex(([key, value]) => key === name && isUsable(value));
    return index < 0 ? "" : this.#left.splice(index, 1)[0][1];
  }

  left() {
    return this.#left.map(([name, value]) => `${name}=${value}`);
  }
}

/** Changes parameters in the address, without a new entry in the browser's history. */
export function amendAddress(parameters) {
  const [, path, query] = location.hash.match(PARTS);
  const all = { ...Object.fromEntries(new URLSearchParams(query)), ...parameters };
  history.replaceState(history.state, "", `#/${path}${queryString(all)}`);
}

/** Leaves out the parameters that have no value. */
export function queryString(parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value);
  return given.length > 0 ? `?${new URLSearchParams(given)}` : "";
}
