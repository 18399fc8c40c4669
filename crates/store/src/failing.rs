//! Work that has failed, and waits before it is tried again.

use equitri_protocol::{Failures, Timestamp};
use equitri_table::{Index, IndexRange, Key, Partition, Place};
use serde::{Deserialize, Serialize};

use crate::error::StoreError;
use crate::page::MAX_COUNTED;
use crate::record::{Record, Stored};
use crate::store::Store;
use crate::work::{DuePartition, WakeUp, Work};

/// It is a record of its own, since that of the work may be the very thing that cannot be read. The error is only
/// logged, since its text could quote a task.
#[derive(Serialize, Deserialize)]
pub struct FailingWork {
    key: Key,
    pub failures: Failures,
}

impl Store {
    /// A blank record if the work has not failed.
    pub async fn failures_of(&self, work: &Work) -> Result<Stored<FailingWork>, StoreError> {
        self.get_or(FailingWork { key: Work::Retry(Box::new(work.clone())).key(), failures: Failures::default() }).await
    }

    /// The work that is failing, each with the time of its next try, the soonest first.
    pub async fn failing_work(&self) -> Result<Vec<(Work, Timestamp)>, StoreError> {
        let entries = self.entries(&[all_failing()], &IndexRange::default(), MAX_COUNTED).await?;
        Ok(entries.iter().filter_map(|entry| Some((Work::failing_at(&entry.key)?, entry.position.at))).collect())
    }
}

/// Retries have workers of their own, so that they take none from healthy work.
pub fn retry(work: Work, at: Timestamp) -> WakeUp {
    DuePartition { queue: work.queue(), name: "failing/work".to_owned() }.wake_up(Work::Retry(Box::new(work)), at)
}

impl Record for FailingWork {
    fn key(&self) -> Key {
        self.key.clone()
    }

    fn open(&self) -> Option<Place> {
        Some(all_failing().at(self.failures.next_try()?))
    }

    fn expires(&self) -> Option<Timestamp> {
        self.failures.forgotten_at()
    }
}

fn all_failing() -> Partition {
    Index::Open.quiet("failing-work".to_owned())
}
