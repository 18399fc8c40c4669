// The first page: what holds up many tasks, then the losses by their cause, then the health of everything.

import { get } from "../api.js";
import { groupCard } from "../losses/card.js";
import { el } from "../parts/dom.js";
import { alertHealth, backendHealth, linkHealth, sourceHealth, targetHealth } from "../parts/health.js";
import { liveRegion } from "../parts/region.js";
import { troubles } from "../parts/troubles.js";
import { empty, heading, muted, panel } from "../parts/widgets.js";
import { may, session } from "../session.js";

export function overviewPage() {
  const draw = ({ items, more }) => [
    items.length > 0 ? el("ul", {}, items.map(groupCard)) : empty("Nothing needs a person."),
    more && el("p.reason.muted", {}, "There is more. It shows as these are cleared."),
  ];
  const limited = `This key has ${session.key.access} access. Mending most of these needs operate.`;
  return [
    el("div.title", {}, heading("Needs attention"), muted("Oldest first. ", !may("operate") && limited)),
    troubles(),
    el("section.panel", { "aria-label": "Needs attention" }, liveRegion(() => get(["losses", "groups"]), draw)),
    panel("Links", linkHealth()),
    session.backends.length > 0 && panel("Backends", backendHealth()),
    !session.key.links && (session.targets.length > 0 || session.backends.length === 0) && panel("Targets", targetHealth()),
    session.sources.length > 0 && panel("Sources", sourceHealth()),
    !session.key.links && panel("Alerts", alertHealth()),
  ];
}
