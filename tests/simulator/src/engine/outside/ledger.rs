//! What the ERP has made. It is the witness for "once": a second order is a violation at the moment that it is made.

use std::fmt;

use crate::engine::record::{Occurrence, Promise};
use crate::engine::setup::OnUnknown;
use crate::engine::tasks::Task;
use crate::engine::world::World;
use crate::sync::party::{HOUR, Millis};

/// For how long a target with `on_unknown = "retry"` remembers a key.
const KEY_LIFETIME: Millis = 4 * HOUR;
/// From a worker's last look at whether it may call, to its call.
const CLAIM_TIME: Millis = 150;

#[derive(Clone, Debug)]
pub struct Made {
    pub task: usize,
    pub subject: Subject,
    /// By which a lookup finds it.
    pub key: String,
    pub reference: String,
    pub at: Millis,
    pub is_by_hand: bool,
    /// The task's `brief`, which only the peer changes, as the order last heard it.
    pub brief: String,
    /// When it last got a follow-up.
    pub updated: Option<Millis>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    /// For the line with this id, or for the whole task.
    Order(Option<String>),
    /// With this content.
    Photo(String),
}

impl Made {
    pub fn new(world: &World, task: &Task, subject: Subject, key: &str, brief: &str) -> Self {
        let (key, brief, reference) = (key.to_owned(), brief.to_owned(), format!("WO-{}", world.serial()));
        Self { task: task.number, subject, key, reference, at: world.now(), is_by_hand: false, brief, updated: None }
    }

    pub fn is_the_backends_photo(&self) -> bool {
        matches!(&self.subject, Subject::Photo(content) if content.contains("wrote"))
    }

    /// Enters what a request that was `sent` then asks for, and gives its reference.
    pub(super) fn enter(self, world: &World, sent: Millis) -> String {
        let (task, mut ledger) = (&world.tasks[self.task], world.erp.ledger.borrow_mut());
        let remembers = |it: &&Made| !it.is_by_hand && it.key == self.key && self.at <= it.at + KEY_LIFETIME;
        if let Some(first) = ledger.iter().find(remembers).filter(|_| world.setup.on_unknown == OnUnknown::Retry) {
            world.record.tell("erp", format_args!("{task}: knows the key {} as {}", self.key, first.reference));
            return first.reference.clone();
        }
        world.record.tell(
            "erp",
            format_args!("{task}: makes {} as {}, with the key {}", self.subject, self.reference, self.key),
        );
        match &self.subject {
            Subject::Order(line) => {
                world.record.count(if line.is_some() { Occurrence::OrderForLine } else { Occurrence::Order })
            }
            Subject::Photo(_) => {}
        }
        // The connector cannot know of an order that was made by hand, until the file that names it is accepted.
        // Nor can a function that still runs on the table which a restore has replaced.
        let was_told = |at: Millis| {
            !(world.deployment.had_two_tables_at(at) && world.deployment.had_two_tables_at(sent))
                && at + CLAIM_TIME < sent
                && !(at..=at + CLAIM_TIME).any(|it| world.deployment.was_stalled_at(it))
        };
        match ledger
            .iter()
            .filter(|it| it.task == self.task && it.subject == self.subject)
            .min_by_key(|it| it.is_by_hand)
        {
            Some(first) if first.is_by_hand && !task.adopted_at.get().is_some_and(was_told) => {
                task.is_given_up.set(true)
            }
            // The backend's own photos are judged at the end.
            Some(_) if self.is_the_backends_photo() => {}
            Some(first) => {
                let how = format!("{task}: {} is made a second time, after {}", self.subject, first.reference);
                world.record.violate(Promise::MadeOnce, how);
            }
            None => {}
        }
        let reference = self.reference.clone();
        ledger.push(self);
        reference
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Order(None) => write!(f, "the order"),
            Self::Order(Some(line)) => write!(f, "the order for {line}"),
            Self::Photo(content) => write!(f, "the photo {content:?}"),
        }
    }
}
