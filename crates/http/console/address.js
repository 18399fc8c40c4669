// The console's own addresses. They are in the fragment, so the server has one page to serve.

export function address(section, ids = [], filters = {}) {
  return `#/${[section, ...ids].map(encodeURIComponent).join("/")}${queryString(filters)}`;
}

export function taskAddress({ link, orgId, taskId }) {
  return address("tasks", [link, orgId, taskId]);
}

/** Nothing, if the address is mangled. */
export function currentAddress() {
  const [, path, query] = location.hash.match(/^#?\/?([^?]*)(.*)$/);
  try {
    const [section, ...ids] = path.split("/").map(decodeURIComponent);
    // The browser would resolve these in a request's path, and so reach another route.
    if (ids.some((id) => ["", ".", ".."].includes(id))) return null;
    return { section, ids, query: Object.fromEntries(new URLSearchParams(query)) };
  } catch {
    return null;
  }
}

/** Leaves out the parameters that have no value. */
export function queryString(parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value);
  return given.length > 0 ? `?${new URLSearchParams(given)}` : "";
}
