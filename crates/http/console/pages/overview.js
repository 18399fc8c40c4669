// The first page: what needs a person, and then the health of links, backends, targets and sources.

import { connectorAttention } from "../parts/connector.js";
import { el } from "../parts/dom.js";
import { backendHealth, linkHealth, sourceHealth, targetHealth } from "../parts/health.js";
import { getPage, paged, takePlace } from "../parts/pages.js";
import { empty, heading, muted, panel } from "../parts/widgets.js";
import { may, session } from "../session.js";
import { listedAttention } from "../task/attention.js";

const TASKS_ON_A_PAGE = 20;

export function overviewPage(_, query) {
  const cards = (task) => task.attention.map((attention) => listedAttention(task, attention));
  const list = paged(takePlace(query), {
    load: (cursor) => getPage(["tasks"], { attention: "true", order: "oldest", limit: TASKS_ON_A_PAGE }, cursor),
    draw: ({ items }) => el("ul", {}, items.map(cards)),
    none: () => empty("Nothing needs a person."),
  });
  const limited = `This key has ${session.key.access} access. Mending these needs operate.`;
  return [
    el("div.title", {}, heading("Needs attention"), muted("Oldest first. ", !may("operate") && limited)),
    connectorAttention(),
    el("section.panel", { "aria-label": "Needs attention" }, list),
    panel("Links", linkHealth()),
    session.backends.length > 0 && panel("Backends", backendHealth()),
    !session.key.links && (session.targets.length > 0 || session.backends.length === 0) && panel("Targets", targetHealth()),
    session.sources.length > 0 && panel("Sources", sourceHealth()),
  ];
}
