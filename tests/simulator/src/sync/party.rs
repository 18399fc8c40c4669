//! What the world can ask of a party, and what travels between two of them.

use std::fmt;
use std::rc::Rc;

use equitri_protocol::{Difference, Outcome};
use serde_json::Value;

/// Time since the run began.
pub type Millis = u64;

pub const SECOND: Millis = 1000;
pub const MINUTE: Millis = 60 * SECOND;
pub const HOUR: Millis = 60 * MINUTE;
/// When a caller gives up. Its request may still arrive.
pub const TIMEOUT: Millis = 10 * SECOND;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Follower,
    Master,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    Indication(u32),
    Fetch,
    Sync { count: u32, refused: bool },
}

#[derive(Clone, Debug)]
pub enum Answer {
    Accepted,
    Version(u32, Rc<Value>),
    NotFound,
    Garbled,
    Failed,
}

/// A request, and which of its party's workers waits for the answer.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub worker: usize,
    pub request: Request,
}

/// What came of a wake-up.
pub enum Woken {
    Idle,
    Decided,
    Calls(Call),
}

/// What a backend wants its task to be. Writes are numbered in the order in which they are accepted.
pub struct Write {
    pub number: usize,
    pub task: Value,
    pub depends_on: Option<usize>,
    pub test: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Cancel(usize),
    Refresh,
    Resend,
    Release,
    DismissFailingFetch,
    /// Refresh, if the master is said to be behind.
    TakeRestoredCopy,
}

/// What a party tells its backend.
#[derive(Debug)]
pub enum Report {
    Ended(usize, Outcome),
    /// These comments and attachments of an overruled write were given up later.
    AdditionsDropped(usize, Vec<Difference>),
    /// Attention was raised, with this message.
    Attention(String),
    /// The peer changed the task at these paths.
    Changed(Vec<Vec<String>>),
}

/// Each method that changes a party is one atomic write to its store.
pub trait Party {
    fn receive(&mut self, now: Millis, request: Request) -> Answer;
    fn due(&self) -> Option<Millis>;
    fn wake(&mut self, now: Millis) -> Woken;
    /// Stores the answer to a worker's call, and may go on with another.
    fn answered(&mut self, now: Millis, call: Call, answer: Answer) -> Option<Call>;
    /// Whether the write was accepted.
    fn write(&mut self, now: Millis, write: &Write) -> bool;
    /// Whether the command applied.
    fn operate(&mut self, now: Millis, command: Command) -> bool;
    /// Goes back to a backup, if it has one.
    fn restore(&mut self, _now: Millis, _versions_back: usize) -> bool {
        false
    }

    /// What its backend sees.
    fn task(&self) -> Option<&Value>;
    fn count(&self) -> u32;
    /// `None` from a party that never says what became of a write.
    fn reports(&mut self) -> Option<Vec<Report>>;
    /// What it admits to having left undone.
    fn unfinished(&self) -> Option<String>;
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Follower, Self::Master];

    pub fn peer(self) -> Self {
        match self {
            Self::Follower => Self::Master,
            Self::Master => Self::Follower,
        }
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Follower => "follower",
            Self::Master => "master",
        })
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Indication(count) => write!(f, "INDICATION {count}"),
            Self::Fetch => write!(f, "FETCH"),
            Self::Sync { count, refused: false } => write!(f, "SYNC {count}"),
            Self::Sync { count, refused: true } => write!(f, "SYNC {count} with a reason"),
        }
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Accepted => write!(f, "accepted"),
            Self::Version(count, task) => write!(f, "version {count} {}", super::task::outline(task)),
            Self::NotFound => write!(f, "404"),
            Self::Garbled => write!(f, "garbled"),
            Self::Failed => write!(f, "no answer"),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ended(write, outcome) => {
                write!(f, "write {write} is {}", outcome.state.as_str())?;
                outcome.differences.iter().try_for_each(|d| write!(f, "; {} is {}, not {}", d.path, d.theirs, d.ours))
            }
            Self::Attention(message) => write!(f, "attention: {message}"),
            Self::AdditionsDropped(write, _) => write!(f, "the comments and attachments of write {write} are given up"),
            Self::Changed(paths) => {
                write!(f, "the peer changed")?;
                paths.iter().try_for_each(|keys| write!(f, " /{}", keys.join("/")))
            }
        }
    }
}
