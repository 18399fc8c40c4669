// Buttons that change something.

import { may } from "../session.js";
import { el, fill } from "./dom.js";
import { explanation, tell, tellFailure } from "./outcome.js";
import { reload } from "./region.js";

// The lists lag a moment behind a write, and what a command starts goes on in the background.
const RELOAD_AFTER_MS = [0, 1500, 5000];

/**
 * `run(values, form)` makes the call, and gives a sentence that says what it did. With `ask`, a function that gives or loads
 * `{ title, content }`, a dialog comes first, and `values` are those of its fields; if it gives nothing, none does.
 * `subject` tells the button from its like in other rows. `hint` is its tooltip.
 */
export function command({ label, subject, hint, needs = "operate", primary, ask, run }) {
  let isBusy = false;

  async function perform(values, form) {
    try {
      tell(await run(values, form));
    } finally {
      for (const delay of RELOAD_AFTER_MS) setTimeout(reload, delay);
    }
  }

  async function onclick() {
    if (isBusy) return;
    isBusy = true;
    const page = location.hash;
    try {
      const asked = await ask?.();
      if (!asked) await perform();
      else if (location.hash === page) confirm(label, asked, perform);
    } catch (error) {
      tellFailure(error);
      reload();
    }
    isBusy = false;
  }

  return el(primary ? "button.primary" : "button", {
    "aria-label": subject && `${label}: ${subject}`,
    disabled: !may(needs),
    title: may(needs) ? hint : `This needs a key with ${needs} access.`,
    onclick,
  }, label);
}

/** What the connector says that a command would do to its subject. Nothing if it would be refused. */
export function effectOf({ commands }, name) {
  return commands?.find((it) => it.name === name)?.effect;
}

/** An `ask` that only says what will happen. */
export function question(title, effect) {
  return () => ({ title, content: el("p", {}, effect) });
}

// The dialog stays open after a failure, with what was typed. If its subject has changed meanwhile, it closes: what it
// says is out of date, and whoever filled it in has to look again.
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
      await perform(Object.fromEntries(new FormData(form)), form);
      dialog.close();
    } catch (error) {
      if (error.status === 412 || error.details) dialog.close();
      if (dialog.open) fill(failure, explanation(error));
      else tellFailure(error);
    }
    form.ariaBusy = "false";
  }

  document.body.append(dialog);
  dialog.showModal();
}
