// A task's photos and documents.

import { get, post, putFile, taskPath, upload } from "../api.js";
import { command } from "../parts/command.js";
import { el, fill } from "../parts/dom.js";
import { liveRegion } from "../parts/region.js";
import { addressOf, save } from "../parts/download.js";
import { mixedOutcome } from "../parts/outcome.js";
import { relative } from "../parts/time.js";
import { badge, bounded, empty, muted, table } from "../parts/widgets.js";

// These can hold no script. Any other type, SVG included, is only saved.
const IMAGES = ["image/jpeg", "image/png", "image/gif", "image/webp"];

export function files(task) {
  // By hash, so that the list can be drawn again without downloading its images again.
  const previews = new Map();
  const preview = (file) => previews.get(file.id + file.sha256) ?? remember(previews, file, image(task, file));
  const columns = {
    File: (file) => [bounded(file.name), el("p", {}, muted(bounded(file.id)))],
    Preview: (file) => file.state === "stored" && IMAGES.includes(file.contentType) && preview(file),
    Size: ({ size }) => size !== null && megabytes(size),
    From: ({ addedBy }) => addedBy,
    State: ({ state, awaitsPeer, cause, nextAttemptAt }) => [
      awaitsPeer ? badge("on its way to the peer", "busy") : badge(state, state === "stored" ? "good" : undefined),
      cause && el("p", {}, bounded(cause)),
      cause && nextAttemptAt && el("p", {}, muted("Next attempt ", relative(nextAttemptAt))),
    ],
    Action: (file) => file.state === "stored" ? download(task, file) : file.state !== "elsewhere" && retry(task, file),
  };
  const list = liveRegion(
    () => get(taskPath(task, "attachments")).catch(orNone),
    ({ items, lost }) => [
      items.length > 0 ? table(items, columns) : empty("This task has no files."),
      lost.map(({ name, reason }) => el("p.reason", {}, badge("not taken", "bad"), ` ${name} has not reached the peer: ${reason}`)),
    ],
  );
  return [list, el("div.buttons.foot", {}, attach(task))];
}

function orNone(error) {
  return error.code === "unknown_task" ? { items: [], lost: [] } : Promise.reject(error);
}

function remember(previews, file, node) {
  previews.set(file.id + file.sha256, node);
  return node;
}

function megabytes(size) {
  return size < 100_000 ? `${Math.ceil(size / 1000)} kB` : `${(size / 1_000_000).toFixed(1)} MB`;
}

function image(task, file) {
  const place = el("div.preview", {});
  const fail = () => fill(place, muted("It cannot be shown."));
  addressOf(taskPath(task, "attachments", file.id), file.contentType).then((src) => {
    const release = () => URL.revokeObjectURL(src);
    const picture = el("img", { src, alt: file.name, onload: release, onerror: () => (release(), fail()) });
    const button = el("button.link", { "aria-label": `Show at full size: ${file.name}`, onclick: () => enlarge(button, picture) }, picture);
    fill(place, button);
  }, fail);
  return place;
}

// The picture itself moves into the dialog and back, since its address is gone.
function enlarge(button, picture) {
  const close = el("button", { onclick: () => dialog.close() }, "Close");
  const onclose = () => (fill(button, picture), dialog.remove());
  const dialog = el("dialog.photo", { "aria-label": picture.alt, onclose }, el("div.summary", {}, el("h2", {}, picture.alt), close), el("div", { tabindex: 0 }, picture));
  document.body.append(dialog);
  dialog.showModal();
}

function download(task, file) {
  const run = () => save(taskPath(task, "attachments", file.id), file.name);
  return command({ label: "Download", subject: file.name, needs: "read", run });
}

function retry(task, file) {
  async function run() {
    await post(taskPath(task, "attachments", file.id, "retry"));
    return `${file.name} will be tried again.`;
  }
  return command({ label: "Retry", subject: file.name, run });
}

function attach(task) {
  // They stay while the dialog is open, so that trying again after a lost answer attaches nothing twice.
  let ids;
  const newId = () => [...crypto.getRandomValues(new Uint8Array(8))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  function ask() {
    ids = new Map();
    const content = [
      el("p", {}, "They go to the peer, and cannot be taken back."),
      el("label", {}, "Files", el("input", { type: "file", name: "file", required: true, multiple: true })),
    ];
    return { title: `Attach files to ${task.taskId}`, content };
  }
  async function run(_, form) {
    const [chosen, failures] = [[...form.elements.file.files], []];
    for (const file of chosen) {
      const key = [file.name, file.size, file.lastModified].join();
      ids.set(key, ids.get(key) ?? newId());
      await send(taskPath(task, "attachments", ids.get(key)), file).catch((error) => failures.push([file, error]));
    }
    const names = chosen.map(({ name }) => name).join(", ");
    if (failures.length === 0) return `${names} ${chosen.length > 1 ? "are on their" : "is on its"} way to the peer.`;
    if (chosen.length === 1) throw failures[0][1];
    const done = `${chosen.length - failures.length} of ${chosen.length} are on their way to the peer. These are not:`;
    throw mixedOutcome(done, failures.map(([{ name }, { message }]) => `${name}: ${message}`));
  }
  return command({ label: "Attach files", needs: "write", ask, run });
}

// The connector says whether the bytes go to it, or past its gateway to a signed URL.
async function send(path, file) {
  const { name, size, type } = file;
  const signed = await post([...path, "upload"], { name, size, contentType: type });
  if (signed.url) await upload(signed.url, file);
  await putFile(path, { name, upload: signed.upload }, type, signed.url ? new Blob() : file);
}
