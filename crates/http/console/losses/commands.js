// The buttons that mend one loss, or many with one cause. The connector says which would work, and what each does.

import { getAll, post, postFile } from "../api.js";
import { command } from "../parts/command.js";
import { el } from "../parts/dom.js";
import { mixedOutcome } from "../parts/outcome.js";
import { relative } from "../parts/time.js";
import { counted, taskLink } from "../parts/widgets.js";

// As many as the connector takes in one request.
const AT_ONCE = 100;

const LABELS = {
  write_again: "Write ours again",
  retry: "Retry",
  completed: "It arrived",
  send: "It did not arrive",
  skip: "Skip",
  keep_task: "Keep the task's",
  keep_record: "Keep the work order's",
  refresh: "Refresh from peer",
  resend: "Resend",
  release: "Release",
  dismiss: "Dismiss",
};

export function lossCommands(item) {
  return commandsFor(item.loss, item.taskId, () => [item]);
}

/** A group's losses are read when the dialog opens, which then names each. */
export function groupCommands({ id, count, first: { loss } }) {
  return commandsFor(loss, counted(count, "case", "cases"), () => getAll(["losses"], { group: id }), true);
}

/** `items` all have the same cause. */
export function selectionCommands(items) {
  return commandsFor(items[0].loss, `${items.length} selected`, () => items, items.length > 1);
}

function commandsFor(loss, subject, load, areMany) {
  // Where a person has to judge between two, neither stands out.
  const isPlain = loss.commands.filter(({ name }) => !["dismiss", "skip"].includes(name)).length === 1;
  return loss.commands.map((offered, index) =>
    areMany && offered.name === "completed"
      ? enterReferences(loss.target, subject)
      : mendCommand(offered, labelOf(offered.name, loss), subject, load, isPlain && index === 0)
  );
}

function labelOf(name, { operationId, differences, commands }) {
  if (name === "dismiss" && operationId) return "Accept theirs";
  if (name === "keep_task" && !commands.some((it) => it.name === "keep_record")) return "Read again";
  if (name.startsWith("keep_") && /^(task|record)-/.test(differences[0]?.path)) {
    return differences[0].path.startsWith(name.slice("keep_".length)) ? "Send it across" : "Leave it";
  }
  return LABELS[name] ?? name;
}

function mendCommand({ name, effect }, label, subject, load, primary) {
  let items;
  async function ask() {
    items = await load();
    if (items.length === 0) throw new Error("Somebody has dealt with these already.");
    const content = [
      el("p", {}, effect),
      items.length > 1 && named(items),
      name === "completed" && field("Order number, if it has one", "reference"),
      name === "send" && vouch(items),
      field("Note for the history", "note"),
    ];
    return { title: `${label}: ${items.length > 1 ? counted(items.length, "case", "cases") : items[0].taskId}`, content };
  }
  const run = ({ note, reference }) => mend(name, items, { note, reference: reference?.trim() || undefined });
  return command({ label, subject, primary, hint: effect, needs: name === "write_again" ? "write" : "operate", ask, run });
}

async function mend(name, items, { note, reference }) {
  const seen = ({ link, orgId, taskId, etag, loss: { id, serial } }) => ({ link, orgId, taskId, etag, id, serial, reference });
  const answers = [];
  for (let start = 0; start < items.length; start += AT_ONCE) {
    answers.push(await post(["losses", "mend"], { command: name, note, losses: items.slice(start, start + AT_ONCE).map(seen) }));
  }
  const failures = answers.flatMap((answer) => answer.failures);
  const { effect } = answers.find((answer) => answer.effect) ?? {};
  if (failures.length === 0) return items.length > 1 ? `Done for ${items.length}. For each: ${effect}` : `${items[0].taskId}: ${effect}`;
  const done = items.length - failures.length;
  const opening = done > 0 ? `Done for ${done} of ${items.length}. These stay as they were:` : "Nothing was done.";
  throw mixedOutcome(opening, failures.map((failure) => [taskLink(failure), `: ${failure.detail}.`]));
}

function named(items) {
  return el("ul.details", { tabindex: 0 }, items.map((it) => el("li", {}, [it.taskId, it.title, it.loss.detail].filter(Boolean).join(" · "))));
}

// A search from before the latest attempt says nothing of that one.
function vouch(items) {
  const latest = items.map(({ loss }) => loss.since).sort().at(-1);
  const words = el("strong", {}, `I have looked for ${items.length > 1 ? "each of these" : "it"}, and found none`);
  return el("label.choice", {}, el("input", { type: "checkbox", required: true }), words, el("span", {}, "The latest doubt arose ", relative(latest), ". Look after that time."));
}

function field(label, name) {
  return el("label", {}, el("span", {}, label), el("input", { name, autocomplete: "off", maxlength: 200 }));
}

function enterReferences(target, subject) {
  const content = () => [
    el("p", {}, `Paste the orders that ${target} has, one to a line: the key or the task's id, and then the order number. Those that are missing stay here.`),
    el("label", {}, el("span", {}, "Orders"), el("textarea", { name: "list", rows: 8, required: true, spellcheck: "false" })),
  ];
  return command({
    label: "Enter order numbers",
    subject,
    primary: true,
    ask: () => ({ title: `Which orders does ${target} have?`, content: content() }),
    async run({ list }) {
      const { resolved, left, unused, unmatched, failures } = await postFile(["targets", target, "resolve"], {}, list);
      const check = left > 0 ? " Check for a typing error before you say that the rest did not arrive." : "";
      const spare = unused > 0 ? ` ${counted(unused, "row names", "rows name")} no order that was in doubt.${check}` : "";
      const done = `${counted(resolved, "order is", "orders are")} on record, and ${left} still in doubt.${spare}`;
      const toCheck = left > 0 ? [...failures, ...unmatched] : failures;
      if (toCheck.length === 0) return done;
      throw mixedOutcome(done, toCheck.map(({ row, problem }) => `Row ${row} ${problem}.`));
    },
  });
}
