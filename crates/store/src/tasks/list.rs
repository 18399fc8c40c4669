//! Finding and counting tasks through the indexes.

use std::collections::HashMap;

use equitri_protocol::{AttentionCode, Cursor, Id, State, TaskKey, TaskRecord, Timestamp};
use equitri_table::{IndexRange, Order};

use super::record::TaskPartition;
use super::values::ValueFilter;
use crate::error::StoreError;
use crate::keys::{self, TaskItem};
use crate::page::{MAX_COUNTED, Page, Paging};
use crate::store::Store;

/// One page looks at no more than this, so a filter that few tasks pass gives short pages that have a next one.
const MAX_KEYS_SEARCHED: usize = 10_000;
const MAX_TASKS_READ: usize = 500;
const TASKS_READ_AT_ONCE: usize = 100;
/// How many of the oldest tasks on each partition are searched for an unanswered offer.
const SEARCHED_FOR_OFFERS: usize = 50;

#[derive(Clone, Debug, Default)]
pub struct TaskFilter {
    pub links: Vec<Id>,
    pub state: Option<State>,
    pub attention: Option<AttentionFilter>,
    pub changed_since: Option<Timestamp>,
    /// A part of `orgId/taskId`, in any letter case.
    pub search: Option<String>,
    /// The entries of the first are walked, so it should be the rarest.
    pub values: Vec<ValueFilter>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttentionFilter {
    Any,
    None,
    Code(AttentionCode),
}

pub struct LinkBacklog {
    /// Tasks that are sending or receiving, and need nobody.
    pub out_of_sync: usize,
    pub attention: usize,
    /// Since when the task that has waited longest for a person has.
    pub oldest_attention: Option<Timestamp>,
    /// Since when the oldest of our conversations has had no SYNC.
    pub oldest_unanswered: Option<Timestamp>,
}

impl Store {
    /// With `values`, tasks come in the order in which they got the first. Otherwise those that are unfinished come in
    /// the order in which they became so, and others by their last change.
    pub async fn find_tasks(&self, filter: &TaskFilter, paging: &Paging) -> Result<Page<TaskRecord>, StoreError> {
        let candidates = self.candidates(filter, paging).await?;
        let mut page = Page { items: Vec::new(), next: candidates.next };
        let mut left = candidates.items.len();
        for batch in candidates.items.chunks(paging.limit.max(TASKS_READ_AT_ONCE)) {
            let keys = Vec::from_iter(batch.iter().map(|(task, _)| TaskItem::Task.of(task)));
            let records = self.get_readable::<TaskRecord>(&keys).await?;
            let mut records: HashMap<_, _> = records.into_iter().map(|it| (it.key.clone(), it.value)).collect();
            for (task, cursor) in batch {
                page.items.extend(records.remove(task).filter(|record| filter.admits(record)));
                left -= 1;
                if page.items.len() == paging.limit && left > 0 {
                    return Ok(Page { next: Some(cursor.clone()), ..page });
                }
            }
        }
        Ok(page)
    }

    /// The tasks that pass the filter and have a completed action with this reference, by their last change.
    pub async fn find_tasks_by_reference(
        &self,
        filter: &TaskFilter,
        reference: &str,
        order: Order,
    ) -> Result<Page<TaskRecord>, StoreError> {
        let links = Vec::from_iter(filter.links.iter().flat_map(|link| self.names.links.ids_of(link.as_str())));
        let tasks = self.actions_with(reference).await?.into_iter().map(|action| action.task);
        let sought = Vec::from_iter(tasks.filter(|task| links.contains(&task.link) && filter.matches_search(task)));
        let mut items = Vec::from_iter(self.tasks(&sought).await?.into_iter().map(|record| record.value));
        items.retain(|record| filter.admits(record));
        items.sort_by_key(|record| record.task.summary().changed_at);
        if order == Order::NewestFirst {
            items.reverse();
        }
        Ok(Page { items, next: None })
    }

    /// The tasks of some links by their last change. It reads the index alone, so that a task which cannot be read
    /// hides no other.
    pub async fn task_keys(&self, links: &[Id], paging: &Paging) -> Result<Page<TaskKey>, StoreError> {
        let filter = TaskFilter { links: links.to_vec(), ..TaskFilter::default() };
        Ok(self.candidates(&filter, paging).await?.map(|(task, _)| task))
    }

    /// When the last of a link's tasks changed. `None` if it has none.
    pub async fn last_change(&self, link: &Id) -> Result<Option<Timestamp>, StoreError> {
        self.latest_time(&self.task_partitions(&[TaskPartition::All], std::slice::from_ref(link))).await
    }

    pub async fn link_backlog(&self, link: &Id) -> Result<LinkBacklog, StoreError> {
        let partitions = |sorts| self.task_partitions(sorts, std::slice::from_ref(link));
        let out_of_sync = partitions(&[TaskPartition::OutOfSync, TaskPartition::JustAnnounced]);
        let (attention, all) = (partitions(&[TaskPartition::Attention]), IndexRange::default());
        let (out_of_sync, attention) = futures::try_join!(
            self.entries(&out_of_sync, &all, MAX_COUNTED),
            self.entries(&attention, &all, MAX_COUNTED)
        )?;
        let oldest = out_of_sync.iter().take(SEARCHED_FOR_OFFERS).chain(attention.iter().take(SEARCHED_FOR_OFFERS));
        let records = self.get_readable::<TaskRecord>(&Vec::from_iter(oldest.map(|entry| entry.key.clone()))).await?;
        let announcing = records.iter().filter(|record| record.task.summary().state != State::Halted);
        let oldest_unanswered = announcing.filter_map(|record| record.task.announcing()).map(|(_, since)| since).min();
        let oldest_attention = attention.first().map(|entry| entry.position.at);
        Ok(LinkBacklog {
            out_of_sync: out_of_sync.len(),
            attention: attention.len(),
            oldest_attention,
            oldest_unanswered,
        })
    }

    /// The tasks that are worth reading, each with the cursor that follows it.
    async fn candidates(&self, filter: &TaskFilter, paging: &Paging) -> Result<Page<(TaskKey, Cursor)>, StoreError> {
        let by_change = filter.values.is_empty() && filter.sorts() == [TaskPartition::All];
        let names = filter.links.iter().flat_map(|link| self.names.links.ids_of(link.as_str()));
        let partitions = match filter.values.first() {
            Some(first) => names.flat_map(|link| first.partitions(&link)).collect(),
            None => self.task_partitions(filter.sorts(), &filter.links),
        };
        let range = IndexRange { from: filter.changed_since.filter(|_| by_change), ..paging.in_index()? };
        let index_decides = filter.state.is_none()
            && (by_change || filter.changed_since.is_none())
            && matches!((filter.attention, filter.values.len()), (None, 0 | 1) | (Some(AttentionFilter::Any), 0));
        let read = if index_decides { paging.limit } else { paging.limit.max(MAX_TASKS_READ) };
        let searched = if filter.search.is_some() { MAX_KEYS_SEARCHED } else { read };

        let entries = self.entries(&partitions, &range, searched + 1).await?;
        let mut items = Vec::new();
        for (seen, entry) in (1..).zip(&entries) {
            let task = keys::task_at(&entry.key).filter(|task| filter.matches_search(task));
            items.extend(task.map(|task| (task, Cursor::new(entry.position))));
            if seen < entries.len() && (seen == searched || items.len() == read) {
                return Ok(Page { items, next: Some(Cursor::new(entry.position)) });
            }
        }
        Ok(Page { items, next: None })
    }
}

impl TaskFilter {
    fn sorts(&self) -> &'static [TaskPartition] {
        match (self.attention, self.state) {
            (Some(AttentionFilter::Any | AttentionFilter::Code(_)), _) => &[TaskPartition::Attention],
            (_, None | Some(State::InSync)) => &[TaskPartition::All],
            (_, Some(_)) => &[TaskPartition::Attention, TaskPartition::OutOfSync, TaskPartition::JustAnnounced],
        }
    }

    fn matches_search(&self, task: &TaskKey) -> bool {
        let ids = || format!("{}/{}", task.org_id, task.task_id).to_lowercase();
        self.search.as_ref().is_none_or(|search| ids().contains(&search.to_lowercase()))
    }

    fn admits(&self, record: &TaskRecord) -> bool {
        let (summary, losses) = (record.task.summary(), record.task.losses());
        self.state.is_none_or(|state| state == summary.state)
            && self.values.iter().all(|value| value.admits(record))
            && self.changed_since.is_none_or(|since| since <= summary.changed_at)
            && self.attention.is_none_or(|wanted| match wanted {
                AttentionFilter::Any => !losses.is_empty(),
                AttentionFilter::None => losses.is_empty(),
                AttentionFilter::Code(code) => record.task.has(code),
            })
    }
}
