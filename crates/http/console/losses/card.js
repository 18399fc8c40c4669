// A loss as a planner reads it: which task, what happened, whose move it is, and the buttons for it.

import { address, taskAddress } from "../address.js";
import { el } from "../parts/dom.js";
import { relative } from "../parts/time.js";
import { badge, counted, facts, muted, table, taskLink, value } from "../parts/widgets.js";
import { fieldName } from "../session.js";
import { groupCommands, lossCommands } from "./commands.js";

/** `item` has a task's ids, title and orders, with its `loss`. On the task's own page, the task need not be named. */
export function lossCard(item, { namesTask = true, checkbox } = {}) {
  const { loss } = item;
  return el(
    "li.attention",
    {},
    checkbox,
    namesTask && subject(item),
    el("div.explanation", {}, headline(loss), loss.detail && el("p", {}, loss.detail), values(item), whoseMove(loss), technical(item)),
    el("div.buttons", {}, lossCommands(item)),
  );
}

/** Losses with one cause. One alone is shown as itself. */
export function groupCard(group) {
  const { id, count, first } = group;
  if (count === 1) return lossCard(first);
  const all = el("a.id", { href: address("losses", [id]) }, counted(count, "case", "cases"));
  return el(
    "li.attention.group",
    {},
    el("div.subject", {}, all, el("p", {}, muted("The first: "), taskLink(first)), first.title && el("p.muted", {}, first.title)),
    el("div.explanation", {}, headline(first.loss), whoseMove(first.loss), technical(first)),
    el("div.buttons", {}, groupCommands(group), el("a.button", { href: address("losses", [id]) }, "Show each")),
  );
}

export function orderNumbers({ orders }) {
  return orders?.length > 0 && orders.map(({ reference }) => reference).join(", ");
}

function subject(item) {
  const orders = orderNumbers(item);
  return el(
    "div.subject",
    {},
    item.title && el("p.clamped", {}, el("a.id", { href: taskAddress(item) }, item.title)),
    orders && el("p.clamped", {}, "Order ", el("strong", {}, orders)),
    el("p", {}, taskLink(item)),
    el("p", {}, muted(`${item.link} / ${item.orgId}`)),
  );
}

function headline({ summary, since }) {
  return el("p.cause", {}, el("strong", {}, summary), muted(relative(since)));
}

function whoseMove({ whoseMove }) {
  return el("p.move", { "data-party": whoseMove.party }, whoseMove.message);
}

function values({ link, loss }) {
  const differences = loss.differences.filter(({ task, record }) => task !== null || record !== null);
  return differences.length > 0 && table(differences, {
    Field: ({ path }) => fieldName(link, path),
    [loss.operationId ? "We wrote" : "The work order has"]: ({ record }) => value(record),
    [loss.operationId ? "The task had" : "The task has"]: ({ task }) => value(task),
  });
}

function technical(item) {
  const { code, message, remedy, deliveryId, operationId, source, messageId, target } = item.loss;
  const link = (href, text) => el("a", { href }, text);
  return el(
    "details",
    {},
    el("summary", {}, "Technical details"),
    el("p", {}, badge(code, "bad"), " ", message),
    el("p.muted", {}, remedy),
    facts({
      Delivery: deliveryId && link(address("deliveries", [deliveryId]), deliveryId),
      Write: operationId && link(taskAddress(item), operationId),
      Message: messageId && link(address("sources", [source, messageId]), messageId),
      Backend: code === "out_of_step" && target && link(address("backends", [target]), target),
    }),
  );
}
