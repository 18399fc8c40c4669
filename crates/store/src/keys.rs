//! Where each record is in the table. `docs/internals/architecture.md` has the overview.

use equitri_protocol::delivery::DeliveryId;
use equitri_protocol::job::JobId;
use equitri_protocol::{OperationId, TaskKey};
use equitri_table::Key;

pub(crate) const LOG: &str = "log/";
pub(crate) const EVENT: &str = "event/";
/// In the partition of a source's messages about one subject.
pub(crate) const MESSAGE: &str = "message/";
pub(crate) const PLACE_IN_LINE: &str = "turn/";

/// What a task's own partition holds. An erasure empties it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TaskItem {
    Task,
    Pending,
    /// By the document's digest. Each of its parts has a further number.
    Document(String),
    Files,
    /// By the name of the index.
    IndexedValue(String),
    Expiry,
    Erasure,
    Leftovers,
    Log(u64),
    Event(u64),
    /// By `SOURCE/SUBJECT`.
    Mirror(String),
    FailedMessages,
    /// By the backend's name, as is the next.
    Pair(String),
    Mark(String),
}

impl TaskItem {
    pub fn of(&self, task: &TaskKey) -> Key {
        let sk = match self {
            Self::Task => "task".to_owned(),
            Self::Pending => "pending".to_owned(),
            Self::Document(digest) => format!("doc/{digest}"),
            Self::Files => "files".to_owned(),
            Self::IndexedValue(name) => format!("index/{name}"),
            Self::Expiry => "expiry".to_owned(),
            Self::Erasure => "erasure".to_owned(),
            Self::Leftovers => "leftovers".to_owned(),
            Self::Log(seq) => format!("{LOG}{seq:010}"),
            Self::Event(seq) => format!("{EVENT}{seq:010}"),
            Self::Mirror(subject) => format!("mirror/{subject}"),
            Self::FailedMessages => "failed-messages".to_owned(),
            Self::Pair(backend) => format!("pair/{backend}"),
            Self::Mark(backend) => format!("due/{backend}"),
        };
        Key::new(partition_of(task), sk)
    }

    /// What a key in a task's partition stands for. `None` for a part of a large body, or an item that is only left
    /// to expire.
    pub fn at(key: &Key) -> Option<Self> {
        let (kind, rest) = key.sk.split_once('/').unwrap_or((&key.sk, ""));
        Some(match kind {
            "task" => Self::Task,
            "pending" => Self::Pending,
            "doc" => Self::Document(rest.split('/').next()?.to_owned()),
            "files" => Self::Files,
            "index" => Self::IndexedValue(rest.to_owned()),
            "expiry" => Self::Expiry,
            "erasure" => Self::Erasure,
            "leftovers" => Self::Leftovers,
            "log" => Self::Log(rest.parse().ok()?),
            "event" => Self::Event(rest.parse().ok()?),
            "mirror" => Self::Mirror(rest.to_owned()),
            "failed-messages" => Self::FailedMessages,
            "pair" => Self::Pair(rest.to_owned()),
            "due" => Self::Mark(rest.to_owned()),
            _ => return None,
        })
    }
}

pub(crate) fn partition_of(task: &TaskKey) -> String {
    format!("task/{task}")
}

/// The task in whose partition the key is.
pub(crate) fn task_at(key: &Key) -> Option<TaskKey> {
    TaskKey::parse(key.pk.strip_prefix("task/")?)
}

pub(crate) fn operation(id: &OperationId) -> Key {
    Key::new(format!("operation/{id}"), "operation")
}

pub fn delivery(id: &DeliveryId) -> Key {
    Key::new(id.group(), id.as_str())
}

pub(crate) fn link_health(name: &str) -> Key {
    Key::new(format!("link/{name}"), "link")
}

pub(crate) fn unread_messages(link: &str) -> Key {
    Key::new(format!("link/{link}"), "unread")
}

pub(crate) fn target_health(name: &str) -> Key {
    Key::new(format!("target/{name}"), "health")
}

pub fn poll(backend: &str) -> Key {
    Key::new(format!("backend/{backend}"), "poll")
}

pub(crate) fn alert(name: &str) -> Key {
    Key::new(format!("alert/{name}"), "told")
}

pub fn job(id: &JobId) -> Key {
    Key::new(format!("job/{id}"), "job")
}

pub fn session(digest: &str) -> Key {
    Key::new(format!("session/{digest}"), "session")
}

pub fn index_plan() -> Key {
    Key::new("indexes", "plan")
}

pub fn provenance() -> Key {
    Key::new("table", "provenance")
}

pub fn name_register() -> Key {
    Key::new("names", "register")
}
