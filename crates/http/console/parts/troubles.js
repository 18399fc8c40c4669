// What holds up many tasks at once. It stands above their cards, since it has to be mended first.

import { get, getAll, post } from "../api.js";
import { session } from "../session.js";
import { command, effectOf, question } from "./command.js";
import { el } from "./dom.js";
import { pausedBy, resume } from "./health.js";
import { liveRegion } from "./region.js";
import { relative } from "./time.js";
import { badge, muted } from "./widgets.js";

const FAILING_SHOWN = 10;

const STATES = {
  failing: "is failing",
  held: "keeps failing, so its work waits",
  paused: "is paused, so its work waits",
  blocked: "is blocked",
  gone: "has left the configuration",
};

/** Cards like those of losses, or nothing. */
export function troubles() {
  const list = (kind) => session.key.links && kind !== "links" ? [] : getAll([kind]);
  const load = () => Promise.all([get(["health"]), ...["links", "backends", "targets"].map(list)]);
  return liveRegion(load, ([{ restore, failingWork, alerts }, links, backends, targets]) => {
    const cards = [
      restore?.state === "unsettled" && restoreCard(restore),
      failingWork.length > 0 && failingCard(failingWork),
      ...Object.entries({ links, backends, targets }).flatMap(([kind, all]) => all.filter(isTroubled).map((it) => calleeCard(kind, it))),
      ...alerts.filter(({ health }) => health === "failing").map(alertCard),
    ];
    return cards.some(Boolean) && el("section.panel.troubles", { "aria-label": "The connector" }, el("ul", {}, cards));
  });
}

// A target whose last call was refused has no trouble of its own once nothing waits for it.
function isTroubled({ health, kind, backlog, attention }) {
  return health in STATES && (health !== "failing" || !kind || backlog + attention > 0);
}

function calleeCard(kind, callee) {
  const { name, health, failure, failingSince, stranded } = callee;
  const subject = kind === "links" ? `The link ${name}` : name;
  const title = [el("strong", {}, `${subject} ${STATES[health]}.`), failingSince && muted(relative(failingSince))];
  const details = [pausedBy(callee), stranded && el("p", {}, stranded), failure && el("p.muted.clamped", {}, failure)];
  return card(health, title, details, ["paused", "held"].includes(health) && resume(kind, callee));
}

function alertCard({ name, failure, failingSince }) {
  const title = [el("strong", {}, `The alerts to ${name} do not get through.`), muted(relative(failingSince))];
  return card("failing", title, el("p.muted", {}, `${failure}. They are tried again until they do.`));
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
  return el("li.trouble", {}, explanation, el("div.buttons", {}, button));
}
