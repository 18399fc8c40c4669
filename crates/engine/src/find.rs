//! Listing and searching tasks.

use std::collections::BTreeSet;

use equitri_config::Link;
use equitri_protocol::{TaskRecord, indexed};
use equitri_store::deliveries::DeliveryFilter;
pub use equitri_store::tasks::{AttentionFilter, TaskFilter, ValueFilter};
use equitri_store::{Page, Paging, StoreError};

use crate::connector::Connector;
use crate::jobs;

/// How many recent orders show how their references are spelled.
const SAMPLES: usize = 30;
const MAX_SPELLINGS: usize = 12;

pub struct Found {
    pub page: Page<TaskRecord>,
    /// Tasks may be missing, since a job has yet to index those that were stored before the index.
    pub is_incomplete: bool,
}

/// With a `reference`, only the tasks that have a completed action with it, and all in one page.
pub async fn tasks(
    connector: &Connector,
    filter: &TaskFilter,
    reference: Option<&str>,
    paging: &Paging,
) -> Result<Found, StoreError> {
    let by_value = filter.values.iter().flat_map(|value| &value.names).map(String::as_str);
    let indexes = Vec::from_iter(by_value.chain(reference.map(|_| indexed::REFERENCES)));
    let links: Vec<&Link> = filter.links.iter().filter_map(|name| connector.link(name.as_str())).collect();
    // Asked before the search, which could otherwise have missed what a job added before it ended.
    let is_incomplete = !indexes.is_empty() && !jobs::are_built(connector, &links, &indexes).await?;
    let page = match reference {
        Some(reference) => connector.store.find_tasks_by_reference(filter, reference, paging.order).await?,
        None => {
            with_other_matches(connector, filter, paging, connector.store.find_tasks(filter, paging).await?).await?
        }
    };
    Ok(Found { page, is_incomplete })
}

/// The first page of a search begins with the tasks whose order has a reference like its text.
async fn with_other_matches(
    connector: &Connector,
    filter: &TaskFilter,
    paging: &Paging,
    mut page: Page<TaskRecord>,
) -> Result<Page<TaskRecord>, StoreError> {
    let Some(typed) = filter.search.as_deref().map(str::trim).filter(|it| !it.is_empty() && paging.after.is_none())
    else {
        return Ok(page);
    };
    let targets = Vec::from_iter(connector.config.deliveries.order_makers().map(|target| target.name.to_string()));
    let recent = connector.store.deliveries(&DeliveryFilter::default(), &targets, &Paging::newest(SAMPLES)).await?;
    let samples = Vec::from_iter(recent.items.iter().filter_map(|action| action.delivery.reference()));
    let (others, mut found) = (TaskFilter { search: None, ..filter.clone() }, Vec::<TaskRecord>::new());
    for reference in indexed::references_like(typed, &samples).iter().take(MAX_SPELLINGS) {
        found.extend(connector.store.find_tasks_by_reference(&others, reference, paging.order).await?.items);
    }
    let mut seen = BTreeSet::new();
    page.items = found.into_iter().chain(page.items).filter(|task| seen.insert(task.key.clone())).collect();
    Ok(page)
}
