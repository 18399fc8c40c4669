//! The losses of all tasks, and their groups.

use std::collections::BTreeMap;

use equitri_protocol::{Cursor, Id, Loss, TaskKey, TaskRecord, fingerprint};
use equitri_store::tasks::{AttentionFilter, TaskFilter};
use equitri_store::{MAX_COUNTED, Page, Paging, StoreError};

use crate::connector::Connector;

/// The tasks that need a person: the 1,000 that came to last.
pub struct Survey {
    pub tasks: Vec<TaskRecord>,
    pub has_more: bool,
}

/// The losses that have one cause, the oldest first.
pub struct Group<'a> {
    pub id: String,
    pub losses: Vec<(&'a TaskRecord, &'a Loss)>,
}

/// A work order that has been made for a task.
pub struct Order {
    pub target: String,
    pub reference: String,
}

pub async fn survey(connector: &Connector, links: Vec<Id>) -> Result<Survey, StoreError> {
    let filter = TaskFilter { links, attention: Some(AttentionFilter::Any), ..TaskFilter::default() };
    let page = connector.store.find_tasks(&filter, &Paging::newest(MAX_COUNTED)).await?;
    Ok(Survey { tasks: page.items, has_more: page.next.is_some() })
}

impl Survey {
    /// A page of the losses of one group, or of all. A cursor is the place of its page's last loss in their order.
    pub fn losses(&self, group: Option<&str>, paging: &Paging) -> Result<Page<(&TaskRecord, &Loss)>, StoreError> {
        let after = paging.position(|text| {
            Some(text).filter(|it| it.len() == 32 && u128::from_str_radix(it, 16).is_ok()).map(str::to_owned)
        })?;
        let is_backwards = paging.order == equitri_store::Order::NewestFirst;
        let is_past = |place: String| {
            after.as_ref().is_none_or(|after| if is_backwards { place < *after } else { place > *after })
        };
        let mut items = self.in_order();
        items.retain(|it| group.is_none_or(|group| it.1.group() == group) && is_past(place(it)));
        if is_backwards {
            items.reverse();
        }
        let has_more = items.len() > paging.limit;
        items.truncate(paging.limit);
        Ok(Page { next: items.last().filter(|_| has_more).map(|last| Cursor::new(place(last))), items })
    }

    /// The group with the oldest loss comes first.
    pub fn groups(&self) -> Vec<Group<'_>> {
        let mut by_id = BTreeMap::<_, Vec<_>>::new();
        for (task, loss) in self.in_order() {
            by_id.entry(loss.group()).or_default().push((task, loss));
        }
        let mut groups = Vec::from_iter(by_id.into_iter().map(|(id, losses)| Group { id, losses }));
        groups.sort_by_key(|group| group.losses.first().map(|(_, loss)| loss.since));
        groups
    }

    fn in_order(&self) -> Vec<(&TaskRecord, &Loss)> {
        let mut all =
            Vec::from_iter(self.tasks.iter().flat_map(|it| it.task.losses().iter().map(move |loss| (it, loss))));
        all.sort_by_cached_key(place);
        all
    }
}

fn place((task, loss): &(&TaskRecord, &Loss)) -> String {
    format!("{:016x}{:016x}", loss.since.millis(), fingerprint(&format!("{} {}", task.key, loss.id())))
}

pub async fn orders_of(connector: &Connector, task: &TaskKey) -> Result<Vec<Order>, StoreError> {
    let mut orders = Vec::new();
    for target in Vec::from_iter(connector.config.deliveries.order_makers()) {
        let actions = connector.store.actions_of(task, target.name.as_str()).await?;
        let references = actions.iter().filter_map(|action| action.delivery.reference());
        orders.extend(references.map(|it| Order { target: target.name.to_string(), reference: it.to_owned() }));
    }
    Ok(orders)
}
