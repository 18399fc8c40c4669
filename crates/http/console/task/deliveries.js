// What went to the backend about one task.

import { DELIVERY_COLUMNS } from "../delivery/table.js";
import { getPage, paged } from "../parts/pages.js";
import { empty, table } from "../parts/widgets.js";

export function deliveries(task, place) {
  const { Task: _, ...columns } = DELIVERY_COLUMNS;
  return paged(place, {
    load: (cursor) => getDeliveries(task, cursor),
    draw: ({ items }) => table(items, columns),
    none: () => empty("Nothing has been sent to the backend about this task, or nothing that is still kept."),
  });
}

export function getDeliveries({ link, orgId, taskId }, cursor) {
  return getPage(["deliveries"], { link, orgId, taskId, order: "newest" }, cursor);
}
