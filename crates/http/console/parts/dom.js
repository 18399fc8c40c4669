// The one way in which elements are made. A string becomes a text node, so nothing is ever read as markup.

/**
 * `el("a.button.primary", { href, onclick }, "Open")`. Children may be nested lists.
 * An attribute or a child that is `false`, `null` or `undefined` is left out.
 */
export function el(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length > 0) node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes).filter(([, value]) => isPresent(value))) {
    if (typeof value === "function") node[name] = value;
    else node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, children);
}

export function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity).filter(isPresent)) node.append(child);
  return node;
}

function isPresent(value) {
  return value !== false && value !== null && value !== undefined && value !== "";
}
