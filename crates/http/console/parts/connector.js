// What the connector itself needs a person for: a restore to settle, and work that keeps failing.

import { get, post } from "../api.js";
import { command, effectOf, question } from "./command.js";
import { el } from "./dom.js";
import { liveRegion } from "./region.js";
import { relative } from "./time.js";
import { badge, muted } from "./widgets.js";

const FAILING_SHOWN = 10;

/** Cards like those of tasks, or nothing. */
export function connectorAttention() {
  return liveRegion(() => get(["health"]), ({ restore, failingWork }) => {
    const cards = [restore?.state === "unsettled" && restoreCard(restore), failingWork.length > 0 && failingCard(failingWork)];
    return cards.some(Boolean) && el("section.panel", { "aria-label": "The connector" }, el("ul", {}, cards));
  });
}

function restoreCard(restore) {
  const settle = command({
    label: "Settle the restore",
    primary: true,
    ask: question("Is every order from after the backup on record?", effectOf(restore, "settle")),
    run: async () => (await post(["restore", "settle"])).restore.message,
  });
  const backup = restore.backupAt && el("p.muted", {}, "The backup was made ", relative(restore.backupAt));
  const title = [el("strong", {}, "The restore has to be settled."), muted(relative(restore.noticedAt))];
  return card("restored", title, [el("p", {}, restore.message), backup], settle);
}

function failingCard(failing) {
  const line = ({ record, nextTryAt }) => el("p", {}, el("code", {}, record), " ", muted("Next try ", relative(nextTryAt)));
  const more = failing.length > FAILING_SHOWN && el("p", {}, `And ${failing.length - FAILING_SHOWN} more.`);
  const remedy = el("p.muted", {}, "The log says why. Once that is mended, it goes on by itself. Other work is not held up.");
  const title = el("strong", {}, "Some background work keeps failing in the connector itself.");
  return card("work_failing", title, [failing.slice(0, FAILING_SHOWN).map(line), more, remedy]);
}

function card(code, title, details, button) {
  const explanation = el("div.explanation", {}, el("p.cause", {}, badge(code, "bad"), title), details);
  return el("li.attention", {}, explanation, el("div.buttons", {}, button));
}
