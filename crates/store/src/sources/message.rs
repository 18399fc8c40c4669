//! A source's messages, from their arrival to their end.

use std::fmt;

use equitri_protocol::source::{MessageState, Progress};
use equitri_protocol::{Id, TaskKey, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::due_partition;
use crate::deliveries::digest;
use crate::{Due, Index, IndexPlace, IndexRange, Key, MAX_COUNTED, Order, Page, Record, Store, StoreError, Stored};

pub(super) const TURN: &str = "turn/";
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
pub struct Turn {
    pub id: MessageId,
    pub source: Id,
    pub due: Timestamp,
}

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
    pub fn new(subject: &str) -> Self {
        Self(format!("{PREFIX}{}{}", subject_digest(subject), uuid::Uuid::now_v7().simple()))
    }

    pub fn parse(text: &str) -> Option<Self> {
        let fits = text.len() == ID_CHARS && text.strip_prefix(PREFIX)?.bytes().all(|it| it.is_ascii_hexdigit());
        fits.then(|| Self(text.to_owned()))
    }

    fn key(&self, source: &Id, kind: &str) -> Key {
        let subject = self.0.get(PREFIX.len()..PREFIX.len() + SUBJECT_CHARS).unwrap_or_default();
        Key::new(format!("messages/{source}/{subject}"), format!("{kind}{self}"))
    }
}

pub(super) fn subject_digest(subject: &str) -> String {
    digest(subject)[..SUBJECT_CHARS].to_owned()
}

impl fmt::Display for MessageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl MessageRecord {
    pub fn key_of(source: &Id, id: &MessageId) -> Key {
        id.key(source, "message/")
    }

    /// A page may be short, or even empty, and still have a next one.
    pub async fn page(
        store: &Store,
        source: &Id,
        state: Option<MessageState>,
        range: &IndexRange,
        limit: usize,
    ) -> Result<Page<Self>, StoreError> {
        let (index, partition) = match state {
            Some(state) => (Index::Open, in_state(source, state)),
            None => (Index::List, listed_in(source)),
        };
        let mut page = store.page::<Self>(index, &[partition], range, limit).await?;
        page.items.retain(|message| state.is_none_or(|state| state == message.progress.state));
        Ok(page)
    }
}

impl Record for MessageRecord {
    fn key(&self) -> Key {
        Self::key_of(&self.source, &self.id)
    }

    fn listed(&self) -> Option<IndexPlace> {
        Some(IndexPlace { partition: listed_in(&self.source), at: self.received })
    }

    fn open(&self) -> Option<IndexPlace> {
        Some(IndexPlace { partition: in_state(&self.source, self.progress.state), at: self.received })
    }

    fn expires(&self) -> Option<Timestamp> {
        self.expires
    }
}

impl Turn {
    /// The first in the line of which a wake-up names any.
    pub async fn first(store: &Store, woken: &Key) -> Result<Option<Stored<Self>>, StoreError> {
        Ok(store.query(&woken.pk, TURN, None, Order::OldestFirst, 1).await?.pop())
    }
}

impl Record for Turn {
    fn key(&self) -> Key {
        self.id.key(&self.source, TURN)
    }

    fn due(&self) -> Option<Due> {
        Some(Due { partition: due_partition(&self.source), at: self.due })
    }
}

impl FirstSeen {
    /// `id` is the value of the source's `id`.
    pub fn new(message: &MessageRecord, id: &str, expires: Timestamp) -> Self {
        let key = Key::new(format!("repeat/{}/{}", message.source, digest(id)), "message");
        Self { key, message: message.id.clone(), expires }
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

impl SourceBacklog {
    pub async fn of(store: &Store, source: &Id) -> Result<Self, StoreError> {
        let read = async |index, partition, order, limit| {
            store.entries(index, &[partition], &IndexRange { order, ..IndexRange::default() }, limit).await
        };
        let (pending, failed, latest) = futures::try_join!(
            read(Index::Open, in_state(source, MessageState::Pending), Order::OldestFirst, MAX_COUNTED),
            read(Index::Open, in_state(source, MessageState::Failed), Order::OldestFirst, MAX_COUNTED),
            read(Index::List, listed_in(source), Order::NewestFirst, 1),
        )?;
        Ok(Self {
            pending: pending.len(),
            failed: failed.len(),
            oldest: pending.first().into_iter().chain(failed.first()).map(|entry| entry.position.at).min(),
            latest: latest.first().map(|entry| entry.position.at),
        })
    }
}

fn listed_in(source: &Id) -> String {
    format!("messages/{source}")
}

fn in_state(source: &Id, state: MessageState) -> String {
    format!("{}/{}", listed_in(source), state.as_str())
}
