//! Listing and searching tasks.

use equitri_config::Link;
use equitri_protocol::{TaskRecord, indexed};
pub use equitri_store::tasks::{AttentionFilter, TaskFilter, ValueFilter};
use equitri_store::{Page, Paging, StoreError};

use crate::connector::Connector;
use crate::jobs;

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
        None => connector.store.find_tasks(filter, paging).await?,
    };
    Ok(Found { page, is_incomplete })
}
