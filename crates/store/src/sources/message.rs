//! A source's messages, from their arrival to their end.

use std::fmt;

use equitri_protocol::source::{MessageState, Progress};
use equitri_protocol::{Id, TaskKey, Timestamp, digest};
use equitri_table::{Index, Key, Order, Partition, Place};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::StoreError;
use crate::keys::{MESSAGE, PLACE_IN_LINE};
use crate::page::{Page, Paging};
use crate::record::{Record, Stored};
use crate::store::Store;
use crate::work::{DuePartition, WakeUp, Work};

const PREFIX: &str = "msg_";
const SUBJECT_CHARS: usize = 16;
const ID_CHARS: usize = PREFIX.len() + SUBJECT_CHARS + 32;

/// Its subject, and then a part that rises with time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MessageId(String);

#[derive(Clone, Serialize, Deserialize)]
pub struct MessageRecord {
    pub id: MessageId,
    pub source: Id,
    pub received: Timestamp,
    /// As JSON, also if it came as a form.
    pub body: String,
    /// Without those that carry credentials.
    pub headers: Value,
    /// Once it has been found.
    pub task: Option<TaskKey>,
    pub progress: Progress,
    pub expires: Option<Timestamp>,
}

/// A pending message's place among those of its subject.
#[derive(Clone, Serialize, Deserialize)]
pub struct PlaceInLine {
    pub id: MessageId,
    pub source: Id,
    pub due: Timestamp,
}

/// The message that first had a value of its source's `id`.
#[derive(Serialize, Deserialize)]
pub struct FirstSeen {
    key: Key,
    pub message: MessageId,
    expires: Timestamp,
}

/// Counted up to 1,000 of each state.
pub struct SourceBacklog {
    pub pending: usize,
    pub failed: usize,
    /// When the oldest of those came.
    pub oldest: Option<Timestamp>,
    /// When the newest of all messages came.
    pub latest: Option<Timestamp>,
}

impl MessageId {
    /// `subject` is what the message names its task by.
    pub fn new(subject: &str, ordered_id: u128) -> Self {
        Self(format!("{PREFIX}{}{ordered_id:032x}", subject_digest(subject)))
    }

    pub fn parse(text: &str) -> Option<Self> {
        let fits = text.len() == ID_CHARS && text.strip_prefix(PREFIX)?.bytes().all(|it| it.is_ascii_hexdigit());
        fits.then(|| Self(text.to_owned()))
    }

    fn line(&self, source: &Id) -> String {
        format!("{source}/{}", self.0.get(PREFIX.len()..PREFIX.len() + SUBJECT_CHARS).unwrap_or_default())
    }

    fn key(&self, source: &Id, kind: &str) -> Key {
        Key::new(format!("messages/{}", self.line(source)), format!("{kind}{self}"))
    }
}

/// `SOURCE/SUBJECT`, which names the messages about one subject, and their mirror.
pub fn line_of(source: &Id, subject: &str) -> String {
    format!("{source}/{}", subject_digest(subject))
}

pub(super) fn subject_digest(subject: &str) -> String {
    digest(subject)[..SUBJECT_CHARS].to_owned()
}

impl fmt::Display for MessageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl Store {
    pub async fn message(&self, source: &Id, id: &MessageId) -> Result<Option<Stored<MessageRecord>>, StoreError> {
        let names = self.names.sources.ids_of(source.as_str());
        Ok(self.get_many(&Vec::from_iter(names.iter().map(|name| id.key(name, MESSAGE)))).await?.pop())
    }

    /// It is written with its place, and may show a moment later.
    pub async fn message_at(&self, place: &PlaceInLine) -> Result<Option<Stored<MessageRecord>>, StoreError> {
        self.get_settled(&place.id.key(&place.source, MESSAGE)).await
    }

    pub async fn messages(
        &self,
        source: &Id,
        state: Option<MessageState>,
        paging: &Paging,
    ) -> Result<Page<MessageRecord>, StoreError> {
        let mut page = self.page::<MessageRecord>(&self.message_partitions(source, state), paging).await?;
        page.items.retain(|message| state.is_none_or(|state| state == message.progress.state));
        Ok(page.map(|message| message.value))
    }

    pub async fn messages_in(&self, line: &str) -> Result<Vec<Stored<MessageRecord>>, StoreError> {
        self.all(&format!("messages/{line}"), MESSAGE).await
    }

    pub async fn first_in(&self, line: &str) -> Result<Option<Stored<PlaceInLine>>, StoreError> {
        Ok(self.range(&format!("messages/{line}"), PLACE_IN_LINE, None, Order::OldestFirst, 1).await?.pop())
    }

    /// `their_id` is a value of the source's `id`.
    pub async fn first_seen(&self, source: &Id, their_id: &str) -> Result<Option<Stored<FirstSeen>>, StoreError> {
        let names = self.names.sources.ids_of(source.as_str());
        Ok(self.get_many(&Vec::from_iter(names.iter().map(|name| first_seen_key(name, their_id)))).await?.pop())
    }

    pub async fn source_backlog(&self, source: &Id) -> Result<SourceBacklog, StoreError> {
        let states = [Some(MessageState::Pending), Some(MessageState::Failed), None];
        let [pending, failed, all] = states.map(|state| self.message_partitions(source, state));
        let (pending, failed, latest) =
            futures::try_join!(self.times(&pending), self.times(&failed), self.latest_time(&all))?;
        let oldest = pending.first().into_iter().chain(failed.first()).min().copied();
        Ok(SourceBacklog { pending: pending.len(), failed: failed.len(), oldest, latest })
    }

    fn message_partitions(&self, source: &Id, state: Option<MessageState>) -> Vec<Partition> {
        let names = self.names.sources.ids_of(source.as_str());
        names.iter().map(|name| state.map_or_else(|| listed_in(name), |state| in_state(name, state))).collect()
    }
}

impl Record for MessageRecord {
    fn key(&self) -> Key {
        self.id.key(&self.source, MESSAGE)
    }

    fn listed(&self) -> Option<Place> {
        Some(listed_in(&self.source).at(self.received))
    }

    fn open(&self) -> Option<Place> {
        Some(in_state(&self.source, self.progress.state).at(self.received))
    }

    fn expires(&self) -> Option<Timestamp> {
        self.expires
    }
}

impl Record for PlaceInLine {
    fn key(&self) -> Key {
        self.id.key(&self.source, PLACE_IN_LINE)
    }

    fn due(&self) -> Option<WakeUp> {
        let work = Work::ApplyMessages(self.id.line(&self.source));
        Some(DuePartition::messages(self.source.as_str()).wake_up(work, self.due))
    }
}

impl FirstSeen {
    pub fn new(message: &MessageRecord, their_id: &str, expires: Timestamp) -> Self {
        Self { key: first_seen_key(&message.source, their_id), message: message.id.clone(), expires }
    }
}

impl Record for FirstSeen {
    fn key(&self) -> Key {
        self.key.clone()
    }

    fn expires(&self) -> Option<Timestamp> {
        Some(self.expires)
    }
}

fn first_seen_key(source: &Id, their_id: &str) -> Key {
    Key::new(format!("repeat/{source}/{}", digest(their_id)), "message")
}

fn listed_in(source: &Id) -> Partition {
    Index::List.busy(format!("messages/{source}"))
}

fn in_state(source: &Id, state: MessageState) -> Partition {
    Index::Open.busy(format!("messages/{source}/{}", state.as_str()))
}
