// The form above a list. Its values are the API's parameters, and are kept in the address.

import { address } from "../address.js";
import { el } from "./dom.js";
import { words } from "./widgets.js";

const TYPING_PAUSE_MS = 300;

/** `page` is the list's section, or an array of that and its ids. Starts with the values of `query`.
 * The form's `values()` gives those that are in force. */
export function filters(page, query, fields, onChange) {
  const [section, ...ids] = [page].flat();
  let timer;
  const form = el("form.filters", { role: "search", onsubmit: apply, oninput: applySoon, onkeydown }, fields);
  const read = () => Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, value.trim()]));
  for (const field of form.elements) field.value = query.take(field.name, (value) => accepts(field, value));
  let values = read();

  // A browser does not submit a form that has two text fields and no button.
  function onkeydown(event) {
    if (event.key === "Enter" && event.target.tagName === "INPUT" && !event.isComposing) apply(event);
  }

  function applySoon({ target }) {
    clearTimeout(timer);
    timer = setTimeout(apply, target.tagName === "INPUT" ? TYPING_PAUSE_MS : 0);
  }

  function apply(event) {
    event?.preventDefault();
    clearTimeout(timer);
    if (!form.isConnected) return;
    values = read();
    history.replaceState(history.state, "", address(section, ids, values));
    document.querySelector(".ignored")?.remove();
    onChange();
  }

  form.values = () => values;
  form.isFiltering = () => Object.values(values).some(Boolean);
  return form;
}

// A field drops a value that it cannot hold: a word that is not among its choices, or a date that is none.
function accepts(field, value) {
  field.value = value;
  return field.value === value;
}

export function inputField(label, attributes) {
  return el("label", {}, el("span", {}, label), el("input", { autocomplete: "off", spellcheck: "false", ...attributes }));
}

/** A choice is a value of the API's, or `[value, label]`. */
export function choiceField(label, name, choices) {
  const pairs = choices.map((choice) => Array.isArray(choice) ? choice : [choice, words(choice)]);
  const options = [["", "all"], ...pairs].map(([value, text]) => new Option(text, value));
  return el("label", {}, el("span", {}, label), el("select", { name }, options));
}

/** Names from the configuration, as they are written there. */
export function nameField(label, name, items) {
  return choiceField(label, name, items.map((item) => [item.name, item.name]));
}
