//! How much of a link's work is open.

use equitri_protocol::{Id, State, Timestamp};

use crate::tasks::{TaskPartition, TaskRecord};
use crate::{Index, IndexRange, MAX_COUNTED, Store, StoreError};

/// How many of the oldest tasks on each partition are searched for an unanswered offer.
const SEARCHED: usize = 50;

pub struct LinkBacklog {
    /// Tasks that are sending or receiving, and need nobody.
    pub out_of_sync: usize,
    pub attention: usize,
    /// Since when the oldest of our conversations has had no SYNC.
    pub oldest_unanswered: Option<Timestamp>,
}

impl LinkBacklog {
    pub async fn of(store: &Store, link: &Id) -> Result<Self, StoreError> {
        let partition = async |partition: TaskPartition| {
            store.entries(Index::Open, &[partition.of(link)], &IndexRange::default(), MAX_COUNTED).await
        };
        let (out_of_sync, attention) =
            futures::try_join!(partition(TaskPartition::OutOfSync), partition(TaskPartition::Attention))?;
        let oldest = out_of_sync.iter().take(SEARCHED).chain(attention.iter().take(SEARCHED));
        let keys: Vec<_> = oldest.map(|entry| entry.key.clone()).collect();
        let records = store.get_many::<TaskRecord>(&keys).await?;
        let announcing = records.iter().filter(|record| record.task.summary().state != State::Halted);
        let oldest_unanswered = announcing.filter_map(|record| record.task.announcing()).map(|(_, since)| since).min();
        Ok(Self { out_of_sync: out_of_sync.len(), attention: attention.len(), oldest_unanswered })
    }
}
