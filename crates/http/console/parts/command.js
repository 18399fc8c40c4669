// Buttons that change something.

import { may } from "../session.js";
import { el, fill } from "./dom.js";
import { explanation, tell, tellFailure } from "./outcome.js";
import { reload } from "./region.js";

// The lists lag a moment behind a write, and what a command starts goes on in the background.
const RELOAD_AFTER_MS = [0, 1500, 5000];

/**
 * `run(form)` makes the call, and gives a sentence that says what it did. With `ask`, a function that gives
 * `{ title, content }`, a dialog comes first, and `form` has the values of its fields. `subject` tells the button
 * from its like in other rows.
 */
export function command({ label, subject, needs = "operate", primary, ask, run }) {
  let running = false;

  async function perform(form) {
    if (running) return;
    running = true;
    try {
      tell(await run(form));
    } finally {
      running = false;
      for (const delay of RELOAD_AFTER_MS) setTimeout(reload, delay);
    }
  }

  return el(primary ? "button.primary" : "button", {
    "aria-label": subject && `${label}: ${subject}`,
    disabled: !may(needs),
    title: !may(needs) && `This needs a key with ${needs} access.`,
    onclick: () => ask ? confirm(label, ask(), perform) : perform().catch(tellFailure),
  }, label);
}

// The dialog stays open after a failure, with what was typed.
function confirm(label, { title, content }, perform) {
  const failure = el("div.error", { role: "alert" });
  const submit = el("button.primary", {}, label);
  const back = el("button", { type: "button", onclick: () => dialog.close() }, "Back");
  const form = el("form", { onsubmit }, el("h2", {}, title), content, failure, el("div.buttons", {}, back, submit));
  const dialog = el("dialog", { "aria-label": title, onclose: () => dialog.remove() }, form);

  async function onsubmit(event) {
    event.preventDefault();
    if (form.ariaBusy === "true") return;
    form.ariaBusy = "true";
    try {
      await perform(Object.fromEntries(new FormData(form)));
      dialog.close();
    } catch (error) {
      if (dialog.open) fill(failure, explanation(error));
      else tellFailure(error);
    }
    form.ariaBusy = "false";
  }

  document.body.append(dialog);
  dialog.showModal();
}
