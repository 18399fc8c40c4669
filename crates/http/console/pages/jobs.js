// Jobs with their progress, the rows that failed, and starting an adoption or a backfill.

import { address } from "../address.js";
import { get, post, postFile } from "../api.js";
import { withdraw } from "../delivery/commands.js";
import { command, effectOf, question } from "../parts/command.js";
import { el } from "../parts/dom.js";
import { save } from "../parts/download.js";
import { getPage, paged, takePlace } from "../parts/pages.js";
import { liveRegion } from "../parts/region.js";
import { relative } from "../parts/time.js";
import { badge, bounded, empty, facts, heading, muted, panel, reason, table, taskLink } from "../parts/widgets.js";
import { session } from "../session.js";

const WHILE_RUNNING_MS = 2000;
const NAMES = { adopt: "Adoption", backfill: "Backfill", index: "Index", reread: "Reread" };

const COLUMNS = {
  Job: (job) => [el("a.id", { href: address("jobs", [job.id]) }, NAMES[job.kind] ?? job.kind), job.dryRun && badge("dry_run")],
  For: (job) => job.target ?? job.link,
  State: (job) => badge(job.state),
  Progress: (job) => [progress(job), el("p", {}, job.summary), job.reason && el("p.muted", {}, job.reason)],
  Started: (job) => [relative(job.createdAt), muted(`by ${job.actor}`)],
};

const FAILURE_COLUMNS = {
  Row: (failure) => failure.row,
  Task: (failure) => [taskLink(failure), muted(`${failure.link} / ${failure.orgId}`)],
  Order: (failure) => bounded(failure.reference),
  Cause: ({ cause, strayDeliveryId }) => [cause, strayDeliveryId && el("p.muted", {}, "Its order was put on record for a task that does not exist, and blocks the right one until it is withdrawn.")],
  Actions: ({ strayDeliveryId, reference }) => strayDeliveryId && withdraw(strayDeliveryId, `the order ${reference}`),
};

export function jobsPage(_, query) {
  const follow = follower(() => list);
  const list = paged(takePlace(query), {
    load: (cursor) => getPage(["jobs"], { order: "newest" }, cursor).then((page) => follow(page, page.items)),
    draw: ({ items }) => table(items, COLUMNS),
    none: () => empty("There has been no job. An adoption, a backfill or a new index starts one."),
  });
  const buttons = el("div.summary", {}, muted("The latest comes first."), el("div.buttons", {}, adopt(), backfill()));
  return [el("div.title", {}, heading("Jobs")), el("section.panel", {}, buttons, list)];
}

export function jobPage([id]) {
  const follow = follower(() => live);
  const draw = (job) => el("div.stack", {}, summary(job), job.counts.failed > 0 && failures(job), job.tasks.length > 0 && touched(job));
  const live = liveRegion(() => get(["jobs", id]).then((job) => follow(job, [job])), draw);
  return [el("div.title", {}, heading("Job"), muted(id)), live];
}

// Passes on what was loaded, and has the region load it again soon while a job runs.
function follower(region) {
  let timer;
  return (loaded, jobs) => {
    clearTimeout(timer);
    // The page's own reload reports a failure.
    const update = () => region().isConnected && region().update().catch(() => {});
    if (jobs.some((job) => job.state === "running")) timer = setTimeout(update, WHILE_RUNNING_MS);
    return loaded;
  };
}

// Without a total, the bar only shows that it is busy.
function progress({ state, counts: { done, total } }) {
  return state === "running" && el("progress", { "aria-label": "Progress", max: total, value: total && done });
}

function summary(job) {
  const { done, total } = job.counts;
  const values = {
    State: [badge(job.state), job.dryRun && badge("dry_run")],
    Kind: NAMES[job.kind] ?? job.kind,
    Target: job.target,
    Link: job.link,
    Progress: [progress(job), total ? `${done} of ${total}` : String(done)],
    ...orderCounts(job),
    Started: [relative(job.createdAt), ` by ${job.actor}`],
    Ended: relative(job.endedAt),
  };
  const effect = effectOf(job, "cancel");
  const cancel = effect && command({
    label: "Cancel job",
    ask: question("Cancel this job?", effect),
    run: () => post(["jobs", job.id, "cancel"]).then(({ summary }) => `The job is cancelled. ${summary}`),
  });
  const run = effectOf(job, "run") && command({
    label: "Run for real",
    primary: true,
    ask: question("Run this job for real?", effectOf(job, "run")),
    run: () => post(["jobs", job.id, "run"]).then(open),
  });
  return el(
    "section.panel",
    { "aria-label": "Status" },
    el("div.summary", {}, facts(values), el("div.buttons", {}, run, cancel)),
    reason("Result", job.summary),
    reason(job.state === "running" ? "Why it waits" : "Why it stopped", job.reason),
  );
}

function orderCounts({ kind, counts: { recorded, made, shown, failed } }) {
  const counts = { "Orders on record": recorded, "New orders": made, "Only shown": shown, Failed: failed };
  return ["adopt", "backfill"].includes(kind) && Object.fromEntries(Object.entries(counts).map(([name, it]) => [name, String(it)]));
}

function touched({ tasks, counts, dryRun }) {
  const lack = tasks.length < counts.changed && el("p.reason.muted", {}, `Only the first ${tasks.length} are listed.`);
  const list = el("ul.touched", { tabindex: 0, "aria-label": "Tasks" }, tasks.map((task) => el("li", {}, taskLink(task), " ", muted(task.orgId))));
  return panel(dryRun ? "Tasks that it would touch" : "Tasks that it has touched", list, lack);
}

function open(job) {
  location.hash = address("jobs", [job.id]);
  return "The job has started. It goes on if you leave this page.";
}

function failures({ id, failures, counts }) {
  const download = command({ label: "Download these rows", needs: "read", run: () => save(["jobs", id, "failures"], "failed-rows.csv") });
  const lack = failures.length < counts.failed && el("p.reason.muted", {}, `Only the first ${failures.length} are listed.`);
  return panel("Rows that failed", table(failures, FAILURE_COLUMNS), lack, el("div.buttons.foot", {}, download));
}

function adopt() {
  const file = () => el("label", {}, el("span", {}, "File"), el("input", { type: "file", name: "file", required: true }));
  const explanation = "A CSV file with the columns link, orgId, taskId and reference. No order that it names is made again.";
  const actions = allTargets().filter((target) => target.kind === "action");
  return starter("Adopt", "Adopt open tasks", actions, () => [el("p", {}, explanation), file()]);
}

function backfill() {
  const explanation = () => el("p", {}, "The target is sent each open task that it has not had, once.");
  return starter("Backfill", "Backfill a target", allTargets(), explanation);
}

function allTargets() {
  return [...session.backends.map(({ creates }) => creates), ...session.targets];
}

function starter(label, title, candidates, content) {
  const options = () => candidates.filter((it) => it.takesTasks).map(({ name }) => new Option(name, name));
  const fields = () => [
    el("label", {}, el("span", {}, "Target"), el("select", { name: "target" }, options())),
    el("label.choice", {}, el("input", { type: "checkbox", name: "dryRun", value: "true", checked: true }), "Dry run: only count"),
  ];
  return options().length > 0 && command({
    label,
    ask: () => ({ title, content: [content(), fields()] }),
    run: ({ target, dryRun, file }) => postFile(["targets", target, label.toLowerCase()], { dryRun }, file ?? new Blob()).then(open),
  });
}
