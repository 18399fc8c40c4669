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

/** The API filters by task id alone, which another link or organisation may use too. */
export async function getDeliveries({ link, orgId, taskId }, cursor) {
  const { items, next } = await getPage(["deliveries"], { taskId, order: "newest" }, cursor);
  return { items: items.filter((delivery) => delivery.link === link && delivery.orgId === orgId), next };
}
