// Describes a page down to the panel `last`, as lines of text: what it shows, and the style rules that reach any of that.
// It holds no sizes and masks times and ids, so neither the fonts, the browser's version nor the moment changes it.

(last, stylesheet) => {
  const DRAWN_ATTRIBUTES = /^(class|style|type|open|disabled|placeholder|aria-current|data-.*)$/;
  const shown = [];

  function mask(text) {
    return text
      .replace(/\b[a-z]+_[0-9a-f]{16,}/g, "ID")
      .replace(/\b\d{1,2} [A-Z][a-z]{2,3} \d{4}/g, "DAY")
      .replace(/\d\d:\d\d:\d\d/g, "TIME");
  }

  function isLeftOut(node) {
    const isBelow = node.matches(".panel") && node.getBoundingClientRect().top >= last.getBoundingClientRect().bottom;
    // Midnight in the middle of a test would add a second day to the conversation.
    return isBelow || !node.checkVisibility() || node.matches("li.day ~ li.day");
  }

  function describe(node, indent = "") {
    if (node instanceof Text) return node.data.trim() ? [indent + JSON.stringify(mask(node.data.trim()))] : [];
    if (!(node instanceof Element) || isLeftOut(node)) return [];
    shown.push(node);
    const attributes = [...node.attributes].filter(({ name }) => DRAWN_ATTRIBUTES.test(name));
    const line = indent + [node.localName, ...attributes.map(({ name, value }) => `${name}=${mask(value)}`)].join(" ");
    if (node.matches("time")) return [line];
    if (node.matches("select")) return [`${line} ${mask(node.selectedOptions[0]?.text ?? "")}`];
    const children = node.matches("details:not([open])") ? [node.querySelector("summary")] : [...node.childNodes];
    const described = children.map((child) => describe(child, `${indent} `));
    // The connector calls the peer and the backend at the same time, so its steps come in more than one order.
    if (node.matches(".steps > ol")) described.sort();
    return [line, ...described.flat()];
  }

  // The rules are read from the source, since browsers differ in how they write a parsed one.
  function* outermostRules() {
    let rule = "";
    let depth = 0;
    for (const character of stylesheet.replace(/\/\*.*?\*\//gs, "").replace(/\s+/g, " ")) {
      rule += character;
      if (character === "{") depth += 1;
      if (character === "}" && --depth === 0) {
        yield rule.trim();
        rule = "";
      }
    }
  }

  function applies(rule) {
    const [head] = rule.split("{");
    if (head.startsWith("@media")) return matchMedia(head.replace("@media", "")).matches;
    return head.startsWith("@") || shown.some((node) => node.matches(head.replace(/::[\w-]+/g, ":is(*)")));
  }

  const content = describe(document.documentElement);
  return [...content, ...[...outermostRules()].filter(applies)];
}
