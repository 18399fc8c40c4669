//! All the work that is done in the background, and the wake-ups for it.
//!
//! Work is stored with its due time, in the same write as its cause. A wake-up only names it, so one that is lost, late
//! or repeated does no harm.

use std::fmt;

use equitri_protocol::delivery::DeliveryId;
use equitri_protocol::job::JobId;
use equitri_protocol::{Id, TaskKey, Timestamp};
use equitri_table::{Index, Key, Partition};

use crate::keys::{self, PLACE_IN_LINE, TaskItem};

/// One piece of work. Each belongs to one record, whose key stands for it in the `due` index and on a queue.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::EnumCount)]
pub enum Work {
    /// Our FETCH and our SYNC, and the decisions that need the task's documents.
    Fetch(TaskKey),
    /// One of the peer's files.
    TakeFile(TaskKey),
    /// Our INDICATION.
    Indicate(TaskKey),
    /// The deliveries for a task's event records, up to this number.
    FanOut(TaskKey, u64),
    Deliver(DeliveryId),
    /// One call to a target that is held.
    Probe(String),
    /// A task and its record in the backend of this name.
    Reconcile(TaskKey, String),
    /// One page of a backend's changes.
    Poll(String),
    /// A source's messages about one subject, by the name of their partition.
    ApplyMessages(String),
    /// A task's mirror, by `SOURCE/SUBJECT`.
    ReviewMirror(TaskKey, String),
    AdvanceJob(JobId),
    /// What an erased task has left behind.
    Sweep(TaskKey),
    /// A task's old versions, or the task itself.
    Expire(TaskKey),
    /// A message to the desk, through the channel of this name.
    Alert(String),
    /// The configuration asks for other indexes than those that were built.
    PlanIndexes,
    /// The configuration has a name that is not on record.
    NoteNames,
    /// The table's identity is not the one on record.
    NoteTable,
    /// Work that has failed, once its wait is over.
    Retry(Box<Work>),
}

/// On AWS each has a function of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Queue {
    Merge,
    Notify,
    Deliver,
}

/// One partition of the `due` index, such as the work of one link for one queue.
/// Each gets its own share of the schedule and of the workers, so a backlog in one starves no other.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DuePartition {
    pub queue: Queue,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WakeUp {
    pub work: Work,
    pub partition: DuePartition,
    pub at: Timestamp,
}

impl Queue {
    pub const ALL: [Self; 3] = [Self::Merge, Self::Notify, Self::Deliver];
}

impl Work {
    pub fn queue(&self) -> Queue {
        match self {
            Self::Fetch(_) | Self::TakeFile(_) => Queue::Merge,
            Self::Indicate(_) => Queue::Notify,
            Self::Retry(work) => work.queue(),
            _ => Queue::Deliver,
        }
    }

    pub fn key(&self) -> Key {
        match self {
            Self::Fetch(task) | Self::Indicate(task) => TaskItem::Task.of(task),
            Self::TakeFile(task) => TaskItem::Files.of(task),
            Self::FanOut(task, seq) => TaskItem::Event(*seq).of(task),
            Self::Deliver(id) => keys::delivery(id),
            Self::Probe(target) => keys::target_health(target),
            Self::Reconcile(task, backend) => TaskItem::Pair(backend.clone()).of(task),
            Self::Poll(backend) => keys::poll(backend),
            Self::ApplyMessages(line) => Key::new(format!("messages/{line}"), PLACE_IN_LINE),
            Self::ReviewMirror(task, subject) => TaskItem::Mirror(subject.clone()).of(task),
            Self::AdvanceJob(id) => keys::job(id),
            Self::Sweep(task) => TaskItem::Erasure.of(task),
            Self::Expire(task) => TaskItem::Expiry.of(task),
            Self::Alert(name) => keys::alert(name),
            Self::PlanIndexes => keys::index_plan(),
            Self::NoteNames => keys::name_register(),
            Self::NoteTable => keys::provenance(),
            Self::Retry(work) => {
                let Key { pk, sk } = work.key();
                Key::new(format!("failing/{}/{pk}", work.queue()), sk)
            }
        }
    }

    /// Undoes [`Self::key`]. `None` if the key stands for no work of that queue.
    pub fn from_key(key: &Key, queue: Queue) -> Option<Self> {
        let (kind, rest) = key.pk.split_once('/').unwrap_or((&key.pk, ""));
        let work = match kind {
            "task" => match (keys::task_at(key)?, TaskItem::at(key)?) {
                (task, TaskItem::Task) if queue == Queue::Notify => Self::Indicate(task),
                (task, TaskItem::Task) => Self::Fetch(task),
                (task, TaskItem::Files) => Self::TakeFile(task),
                (task, TaskItem::Event(seq)) => Self::FanOut(task, seq),
                (task, TaskItem::Mirror(subject)) => Self::ReviewMirror(task, subject),
                (task, TaskItem::Pair(backend) | TaskItem::Mark(backend)) => Self::Reconcile(task, backend),
                (task, TaskItem::Erasure) => Self::Sweep(task),
                (task, TaskItem::Expiry) => Self::Expire(task),
                _ => return None,
            },
            "target" => Self::Probe(rest.to_owned()),
            "backend" => Self::Poll(rest.to_owned()),
            "messages" => Self::ApplyMessages(rest.to_owned()),
            "job" => Self::AdvanceJob(JobId::parse(rest)?),
            "alert" => Self::Alert(rest.to_owned()),
            "indexes" => Self::PlanIndexes,
            "names" => Self::NoteNames,
            "table" => Self::NoteTable,
            "failing" => Self::Retry(Box::new(Self::failing_at(key)?)),
            _ => Self::Deliver(DeliveryId::parse(&key.sk)?),
        };
        (work.queue() == queue).then_some(work)
    }

    /// The work whose [`Self::Retry`] has this key.
    pub(crate) fn failing_at(key: &Key) -> Option<Self> {
        let (queue, pk) = key.pk.strip_prefix("failing/")?.split_once('/')?;
        Self::from_key(&Key::new(pk, &key.sk), queue.parse().ok()?).filter(|work| !matches!(work, Self::Retry(_)))
    }

    /// The task that it is about, if its key says so.
    pub fn task(&self) -> Option<TaskKey> {
        keys::task_at(&self.key())
    }

    /// Whether several workers can do it at once. Each takes a file of its own, so that no file holds up another.
    pub fn allows_parallel_workers(&self) -> bool {
        matches!(self, Self::TakeFile(_))
    }
}

impl DuePartition {
    pub fn fetches(link: &Id) -> Self {
        Self { queue: Queue::Merge, name: link.to_string() }
    }

    pub fn indications(link: &Id) -> Self {
        Self { queue: Queue::Notify, name: link.to_string() }
    }

    /// Files have a partition of their own, so that a host that hangs takes no worker from the link's tasks.
    pub fn files(link: &Id) -> Self {
        Self { queue: Queue::Merge, name: format!("files/{link}") }
    }

    pub fn events(link: &Id) -> Self {
        Self { queue: Queue::Deliver, name: format!("events/{link}") }
    }

    pub fn deliveries(target: &str) -> Self {
        Self { queue: Queue::Deliver, name: format!("target/{target}") }
    }

    pub fn pairs(backend: &str) -> Self {
        Self { queue: Queue::Deliver, name: format!("pairs/{backend}") }
    }

    pub fn messages(source: &str) -> Self {
        Self { queue: Queue::Deliver, name: format!("source/{source}") }
    }

    /// For the probes of targets, the polls of backends, and alerts.
    pub fn probes() -> Self {
        Self { queue: Queue::Deliver, name: "probes".to_owned() }
    }

    /// For the actions that wait after a restore. The schedule leaves it alone until that is settled.
    pub fn awaiting_word() -> Self {
        Self { queue: Queue::Deliver, name: "awaiting-word".to_owned() }
    }

    /// For the work that no peer, target or source is waiting for.
    pub fn upkeep() -> Self {
        Self { queue: Queue::Deliver, name: "upkeep".to_owned() }
    }

    /// For work in its first attempt. It is counted from here, and so needs no entry in the `open` index, which saves
    /// two writes.
    pub fn first_attempts(&self) -> Self {
        Self { queue: self.queue, name: format!("first/{}", self.name) }
    }

    pub fn wake_up(self, work: Work, at: Timestamp) -> WakeUp {
        assert_eq!(self.queue, work.queue(), "work is woken on its own queue");
        WakeUp { work, partition: self, at }
    }

    pub(crate) fn in_index(&self) -> Partition {
        Index::Due.busy(self.to_string())
    }
}

impl fmt::Display for DuePartition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.queue, self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_work_and_its_retry_is_found_again_by_its_key() {
        let task = || TaskKey::parse("link/org/task").unwrap();
        let kinds = [
            Work::Fetch(task()),
            Work::TakeFile(task()),
            Work::Indicate(task()),
            Work::FanOut(task(), 7),
            Work::Deliver(DeliveryId::parse(&format!("dlv_{}", "1".repeat(40))).unwrap()),
            Work::Probe("erp".to_owned()),
            Work::Reconcile(task(), "erp".to_owned()),
            Work::Poll("erp".to_owned()),
            Work::ApplyMessages("erp/abc".to_owned()),
            Work::ReviewMirror(task(), "erp/abc".to_owned()),
            Work::AdvanceJob(JobId::parse(&format!("job_{}", "1".repeat(32))).unwrap()),
            Work::Sweep(task()),
            Work::Expire(task()),
            Work::Alert("desk".to_owned()),
            Work::PlanIndexes,
            Work::NoteNames,
            Work::NoteTable,
        ];
        assert_eq!(kinds.len() + 1, <Work as strum::EnumCount>::COUNT, "list each kind but Retry");
        for work in kinds.into_iter().flat_map(|work| [Work::Retry(Box::new(work.clone())), work]) {
            assert_eq!(Work::from_key(&work.key(), work.queue()), Some(work));
        }
    }
}
