// A part of a page that loads its own data, and shows that it is loading or has failed.

import { el, fill } from "./dom.js";
import { updateRelativeTimes } from "./time.js";

const RELOAD_EVERY_MS = 30_000;
const FOCUSABLE = "a, button, input, select, summary, [tabindex]";

/**
 * An element that shows `draw(await load())`. Its `restart()` loads something else; its `update()` loads the same
 * again, and leaves the screen alone unless the data has changed.
 */
export function region(load, draw) {
  const node = el("div.region", { tabindex: -1 }, el("p.empty", {}, "Loading…"));
  let shown;
  let latestTurn = 0;

  node.update = async () => {
    const turn = ++latestTurn;
    try {
      const data = await load();
      if (turn !== latestTurn) return;
      const text = JSON.stringify([data]);
      if (text !== shown) redraw(node, draw(data));
      shown = text;
    } catch (error) {
      if (turn !== latestTurn) return;
      if (shown) throw error;
      const again = el("button", { onclick: reloadWith(node) }, "Try again");
      redraw(node, el("p.error", { role: "alert" }, el("span", {}, error.message), again));
    } finally {
      if (turn === latestTurn) node.ariaBusy = "false";
    }
  };
  node.restart = () => {
    [shown, node.ariaBusy] = [undefined, "true"];
    return node.update();
  };
  node.restart();
  return node;
}

/** A region that every reload updates. */
export function liveRegion(load, draw) {
  const node = region(load, draw);
  node.classList.add("live");
  return node;
}

/** If this fails, the page keeps what it shows, and says that it is old. */
export async function reload() {
  updateRelativeTimes();
  const main = document.querySelector("main");
  const page = main.firstChild;
  const results = await Promise.allSettled([...main.querySelectorAll(".live")].map((node) => node.update()));
  const failure = results.find((result) => result.reason)?.reason;
  if (page !== main.firstChild) return;
  fill(document.getElementById("stale"), failure && `What you see may be out of date. ${failure.message}`);
}

/** Resolves once no region of the page is loading, not even one that another has just drawn. */
export async function settled() {
  while (document.querySelector(".region[aria-busy=true]")) await new Promise(requestAnimationFrame);
}

/** Reloads now and then, but not for a hidden tab, nor under a dialog or a text that is being copied. */
export function keepCurrent() {
  const whenIdle = () => document.hidden || document.querySelector("dialog") || String(getSelection()) || reload();
  document.addEventListener("visibilitychange", whenIdle);
  setInterval(whenIdle, RELOAD_EVERY_MS);
}

// What failed for one region has mostly failed for its neighbours too.
function reloadWith(node) {
  return () => node.classList.contains("live") ? reload() : node.restart();
}

// What was unfolded stays so. The focus stays on the same control if that is still there, and else on the region.
function redraw(node, content) {
  const focused = node.contains(document.activeElement) && document.activeElement;
  const opened = [...node.querySelectorAll("details[open]")].map((it) => it.textContent);
  fill(node, content);
  for (const details of node.querySelectorAll("details")) details.open = opened.includes(details.textContent);
  if (!focused) return;
  const identity = (control) => [control.tagName, control.href, control.ariaLabel ?? control.textContent].join();
  const same = [...node.querySelectorAll(FOCUSABLE)].find((it) => !it.disabled && identity(it) === identity(focused));
  (same ?? node).focus({ preventScroll: true });
}
