// The records of one backend that are out of step, and settling many of them at once.
import { command } from "../parts/command.js";
import { el } from "../parts/dom.js";
import { mixedOutcome } from "../parts/outcome.js";
import { getPage, paged, takePlace } from "../parts/pages.js";
import { bounded, counted, empty, heading, muted, table, taskLink, value } from "../parts/widgets.js";
import { CHOICES, resolve } from "../task/records.js";

const COLUMNS = {
  Task: ({ of }) => [taskLink(of), muted(`${of.link} / ${of.orgId}`)],
  Reference: ({ of }) => bounded(of.reference),
  Field: ({ path }) => bounded(path),
  "The task has": ({ task }) => value(task),
  "The record has": ({ record }) => value(record),
  Cause: ({ cause }) => bounded(cause),
};

export function differencesPage([backend], query) {
  const rows = (items) => items.flatMap((of) => of.differences.map((difference) => ({ ...difference, of })));
  const list = paged(takePlace(query), {
    load: (cursor) => getPage(["backends", backend, "differences"], {}, cursor),
    draw: ({ items }) => [
      el("div.summary", {}, muted(counted(items.length, "record", "records")), el("div.buttons", {}, settle(backend, items))),
      table(rows(items), COLUMNS),
    ],
    none: () => empty("Every record is in step."),
  });
  return [el("div.title", {}, heading("Out of step"), muted(backend)), el("section.panel", {}, list)];
}

// It is for the records on this page, as they are shown there.
function settle(backend, items) {
  const paths = [...new Set(items.flatMap(({ differences }) => differences.map(({ path }) => path)))].filter(Boolean);
  const field = () =>
    el("label", {}, el("span", {}, "Field"), el("select", { name: "path" }, new Option("All", ""), paths.map((it) => new Option(it, it))));
  return Object.entries(CHOICES).map(([keep, { label, effect }]) =>
    command({
      label,
      subject: "this page",
      ask: () => ({ title: `${label} values for the records on this page?`, content: [el("p", {}, effect), field()] }),
      async run({ path }) {
        const meant = items.filter(({ differences }) => !path || differences.some((it) => it.path === path));
        const failures = [];
        for (const item of meant) {
          await resolve(item, { ...item, backend }, keep, path ? [path] : undefined)
            .catch((error) => failures.push([taskLink(item), `: ${error.message}`]));
        }
        const done = `Settled ${counted(meant.length - failures.length, "record", "records")}.`;
        if (failures.length === 0) return done;
        throw mixedOutcome(`${done} These were not:`, failures);
      },
    })
  );
}
