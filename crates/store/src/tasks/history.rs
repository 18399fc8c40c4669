//! A task's history: its log records, and then the entries that wait in the task's own.

use equitri_protocol::{Cursor, DocumentRef, Entry, TaskKey, TaskRecord, Timestamp};
use equitri_table::{Key, Order};
use serde::{Deserialize, Serialize};

use crate::error::StoreError;
use crate::keys::{self, TaskItem};
use crate::page::{Page, Paging};
use crate::record::{Record, Stored};
use crate::store::Store;

#[derive(Serialize, Deserialize)]
pub struct LogRecord {
    pub task: TaskKey,
    pub seq: u64,
    pub entries: Vec<Entry<DocumentRef>>,
    pub expires: Timestamp,
}

impl Store {
    pub async fn logs_of(&self, task: &TaskKey) -> Result<Vec<Stored<LogRecord>>, StoreError> {
        self.all(&keys::partition_of(task), keys::LOG).await
    }

    /// An entry's place is the number of its log record and its index there. That stays the same when it moves from the
    /// task to that record.
    pub async fn history(&self, task: &TaskRecord, paging: &Paging) -> Result<Page<Entry<DocumentRef>>, StoreError> {
        let after = paging.position(|text| {
            let (seq, index) = text.split_once('-')?;
            Some((u64::from(seq.parse::<u32>().ok()?), index.parse::<usize>().ok()?))
        })?;
        let key_of = |seq| TaskItem::Log(seq).of(&task.key);
        if task.logs > 0 {
            // The newest log record is written with the task, and a query could still miss it.
            self.get_settled::<LogRecord>(&key_of(task.logs)).await?;
        }
        // The cursor's own record may have more entries, and every record has at least one.
        let skipped = match paging.order {
            Order::OldestFirst => after.map(|(seq, _)| seq.saturating_sub(1)),
            Order::NewestFirst => Some(after.map_or(task.logs, |(seq, _)| seq.min(task.logs)) + 1),
        };
        let (pk, skipped) = (keys::partition_of(&task.key), skipped.map(|seq| key_of(seq).sk));
        let logs = self.range::<LogRecord>(&pk, keys::LOG, skipped, paging.order, paging.limit + 2).await?;

        // A log record newer than this task record repeats its unlogged entries.
        let logged = logs.iter().filter(|log| log.seq <= task.logs).map(|log| (log.seq, &log.entries));
        let mut placed = Vec::new();
        for (seq, entries) in logged.chain([(task.logs + 1, &task.unlogged)]) {
            placed.extend(entries.iter().enumerate().map(|(index, entry)| ((seq, index), entry)));
        }
        placed.sort_by_key(|(place, _)| *place);
        match paging.order {
            Order::OldestFirst => placed.retain(|(place, _)| Some(*place) > after),
            Order::NewestFirst => {
                placed.retain(|(place, _)| after.is_none_or(|after| *place < after));
                placed.reverse();
            }
        }
        let page = Page::cut(placed, paging.limit, |((seq, index), _)| Cursor::new(format!("{seq}-{index}")));
        Ok(page.map(|(_, entry)| entry.clone()))
    }
}

impl Record for LogRecord {
    fn key(&self) -> Key {
        TaskItem::Log(self.seq).of(&self.task)
    }

    fn expires(&self) -> Option<Timestamp> {
        Some(self.expires)
    }
}
