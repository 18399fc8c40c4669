// Back and Forward return to where a page was left. The browser would do that before the page has its data.

import { settled } from "./parts/region.js";

// By the id of an entry in the browser's history: how far it was scrolled, and the link that had the focus.
const places = new Map();
let visit;

history.scrollRestoration = "manual";

/** Call it once a page is shown. */
export async function beginVisit() {
  const id = history.state?.visit ?? Math.random();
  history.replaceState({ ...history.state, visit: id }, "");
  const begun = visit = { id };
  scrollTo(0, 0);
  if (places.has(id)) {
    await settled();
    // Whoever has left or scrolled meanwhile is not pulled back.
    if (visit === begun && scrollY === 0) returnTo(places.get(id));
  }
  begun.hasArrived = true;
}

/** Call it before a page is taken away. */
export function endVisit() {
  if (visit?.hasArrived) places.set(visit.id, { top: scrollY, href: document.activeElement?.href });
  visit = undefined;
}

function returnTo({ top, href }) {
  [...document.querySelectorAll("main a")].find((link) => link.href === href)?.focus({ preventScroll: true });
  scrollTo(0, top);
}
