//! One task of a run: its copy at the peer, and what the people around it know.

use std::cell::{Cell, RefCell};
use std::fmt;

use equitri_protocol::Timestamp;
use serde_json::Value;
use tokio::sync::Notify;

use super::people::Audit;
use super::setup::{LINKS, Setup};
use crate::sync::literal::Literal;
use crate::sync::party::{Millis, Party};

pub const ORG: &str = "ORG";

pub struct Task {
    pub number: usize,
    pub link: usize,
    pub id: String,
    /// Whether the peer is its master.
    pub is_followed: bool,
    pub maker: Cell<Option<Maker>>,
    /// Tells the peer's worker that its party has changed.
    pub changed: Notify,
    party: RefCell<Literal>,
    /// Each copy that the peer has had.
    pub versions: RefCell<Vec<Value>>,
    pub writes: RefCell<Vec<AcceptedWrite>>,
    /// Its first version, and the fields of each edit by the peer's planner.
    pub typed_at_peer: RefCell<Vec<Value>>,
    /// Whether or not the connector has answered.
    pub typed_in_api: RefCell<Vec<Content>>,
    /// Each field with what its value reads as.
    pub typed_in_record: RefCell<Vec<(String, String)>>,
    /// The same for the values that those have replaced.
    pub replaced_in_record: RefCell<Vec<(String, String)>>,
    pub audit: Audit,
    /// When a planner made the record that is to become it, by the backend's clock.
    pub started_in_record: Cell<Option<Timestamp>>,
    /// When an erasure was last asked for.
    pub erased_at: Cell<Option<Millis>>,
    /// A person has skipped one of its deliveries, and so has given up what depended on that.
    pub is_given_up: Cell<bool>,
    /// When the file was accepted that names its orders, if it has any that were made by hand.
    pub adopted_at: Cell<Option<Millis>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Maker {
    Peer,
    Backend,
}

/// A write that was answered 202.
#[derive(Clone)]
pub struct AcceptedWrite {
    pub operation: String,
    pub began: Millis,
    pub accepted: Millis,
    pub content: Content,
    pub has_callback: bool,
}

/// No two writes have the same.
#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    Creation,
    Field(&'static str, String),
    Comment(String),
    File(String),
}

impl Task {
    pub fn new(number: usize, setup: &Setup) -> Self {
        let link = number % LINKS.len();
        // Tasks on two links may share an id, and then spell the same key.
        let id = format!("T{}", if setup.restores { number } else { number / LINKS.len() });
        Self {
            number,
            link,
            id,
            is_followed: setup.masters[link].is_some(),
            maker: Cell::default(),
            changed: Notify::new(),
            party: Literal::new(setup.masters[link]).into(),
            versions: RefCell::default(),
            writes: RefCell::default(),
            typed_at_peer: RefCell::default(),
            typed_in_api: RefCell::default(),
            typed_in_record: RefCell::default(),
            replaced_in_record: RefCell::default(),
            audit: Audit::default(),
            started_in_record: Cell::default(),
            erased_at: Cell::default(),
            is_given_up: Cell::default(),
            adopted_at: Cell::default(),
        }
    }

    /// Stands in all of its content, and in no other task's.
    pub fn secret(&self) -> String {
        format!("Secret{}x", self.number)
    }

    /// Whether the connector means this task by these names.
    pub fn is_named(&self, link: &str, id: &str) -> bool {
        link.starts_with(LINKS[self.link]) && id == self.id
    }

    pub fn peers_copy(&self) -> Option<Value> {
        self.party.borrow().task().cloned()
    }

    pub fn due(&self) -> Option<Millis> {
        self.party.borrow().due()
    }

    /// Lets the peer's party do something, and notes what that has made of its copy.
    pub fn at_peer<T>(&self, act: impl FnOnce(&mut Literal) -> T) -> T {
        let (mut party, mut versions) = (self.party.borrow_mut(), self.versions.borrow_mut());
        let result = act(&mut party);
        let new = party.task().filter(|copy| versions.last() != Some(copy));
        versions.extend(new.cloned());
        self.changed.notify_one();
        result
    }
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", LINKS[self.link], self.id)
    }
}

pub fn members<'a>(task: &'a Value, set: &str) -> &'a [Value] {
    task[set].as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
