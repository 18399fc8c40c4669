//! What a ledger remembers of one comment or file.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{MemberKind, RecordMember, TaskMember};
use crate::backend::text::{gist, words};
use crate::history::clip;
use crate::ids::fingerprint;
use crate::{Retry, Timestamp};

const MAX_LABEL_CHARS: usize = 100;
const RETRY: Retry = Retry::exponential(Duration::from_secs(2), Duration::from_secs(3600));
/// After so many failures a member is reported, and holds up no other, nor a final status.
pub(super) const FAILURES_FOR_ATTENTION: u32 = 3;
/// About a day's worth.
const MAX_FAILURES: u32 = 35;
/// The digest of a file whose bytes we do not have.
pub(super) const UNKNOWN: u64 = 0;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Entry {
    pub id: String,
    /// Of a comment's words. Of a file's bytes in the task, and of its size and version in the record.
    pub digest: u64,
    pub state: State,
    /// The start of its words, or its name, for as long as a person may have to be shown it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub label: String,
    /// Its side does not show it now. It is remembered in case it comes back.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_gone: bool,
    /// The other side may have had it already, and may yet show it again: see [`Obstacle::Untracked`].
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_untracked: bool,
    /// In the task: the id of the record's member from which it was written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// It has changed since the other side got it, or since it was left out.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_edited: bool,
    /// In the record: the digest before its last change, and when that change was seen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier: Option<(u64, Timestamp)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum State {
    /// Both sides have it.
    #[default]
    Paired,
    /// It is yet to go across.
    Waiting(Tries),
    /// The ledger's call is about it.
    Sent,
    /// The backend has marked it as private. This is when we first saw that.
    Private(Timestamp),
    /// It is one of our notes to the planner.
    Note,
    /// It stays on its side, unless a person asks.
    Left,
    /// A person has to decide.
    Stuck(Obstacle),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Obstacle {
    /// See [`Beginning::Doubt`](super::Beginning::Doubt).
    Untracked,
    /// The record has a new member that may or may not be the one that we sent.
    Unclear,
    QuotesNote,
    NotShown,
    Late,
    Failed(String),
}

/// How the attempts at one thing have gone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Tries {
    pub failures: u32,
    /// Of those, the calls that may have had their effect.
    pub lost: u32,
    pub cause: Option<String>,
    pub not_before: Timestamp,
    /// A person has asked for it.
    pub is_chosen: bool,
}

impl Entry {
    pub fn waiting(id: &str, digest: u64, text: &str) -> Self {
        let mut entry = Self { id: id.to_owned(), digest, ..Self::default() };
        entry.wait(text);
        entry
    }

    pub fn wait(&mut self, text: &str) {
        self.state = State::Waiting(Tries::default());
        self.name(text);
    }

    pub fn name(&mut self, text: &str) {
        self.label = clip(&gist(text), MAX_LABEL_CHARS);
    }

    /// The words with which its comment goes across.
    pub fn marked(&self, words: &str) -> String {
        if self.is_edited { format!("(edited) {words}") } else { words.to_owned() }
    }

    /// For a state in which nobody is shown it.
    pub fn end(&mut self, state: State) {
        self.state = state;
        self.label.clear();
    }

    pub fn put_off(&mut self, until: Timestamp) {
        if let State::Waiting(tries) = &mut self.state {
            tries.not_before = until;
        }
    }

    /// `None` unless it is waiting.
    pub fn tries(&self) -> Option<&Tries> {
        if let State::Waiting(tries) = &self.state { Some(tries).filter(|_| !self.is_gone) } else { None }
    }

    pub fn is_due(&self, now: Timestamp) -> bool {
        self.tries().is_some_and(|tries| tries.is_due(now))
    }

    /// Whether it is on its way, so that what comes after it has to wait.
    pub fn is_under_way(&self) -> bool {
        self.tries().is_some_and(|tries| !tries.needs_person())
    }
}

impl Tries {
    pub fn fail(&mut self, cause: String, at_least: Duration, now: Timestamp) {
        self.failures = self.failures.saturating_add(1);
        self.cause = Some(cause);
        self.not_before = now + RETRY.wait(self.failures).max(at_least);
    }

    pub fn is_failing(&self) -> bool {
        self.failures > 0
    }

    pub fn needs_person(&self) -> bool {
        self.failures >= FAILURES_FOR_ATTENTION
    }

    pub fn is_due(&self, now: Timestamp) -> bool {
        self.not_before <= now && self.failures < MAX_FAILURES
    }

    pub fn next_look(&self, now: Timestamp) -> Option<Timestamp> {
        Some(self.not_before).filter(|at| now < *at && self.failures < MAX_FAILURES)
    }
}

impl Obstacle {
    pub fn explain(&self, kind: MemberKind) -> String {
        let kind = kind.as_str();
        match self {
            Self::Untracked => {
                format!("the other side lacks this {kind}, and nothing shows whether it has ever had it")
            }
            Self::Unclear => format!("the record has a new {kind} that may be a planner's, or the one that we sent"),
            Self::QuotesNote => "this comment has the mark of our notes, which are not for the peer".to_owned(),
            Self::NotShown => format!("the backend has taken this {kind}, and does not list it"),
            Self::Late => format!("this {kind} has come after the task's final status"),
            Self::Failed(cause) => cause.clone(),
        }
    }
}

impl RecordMember {
    pub(super) fn digest(&self, kind: MemberKind) -> u64 {
        match kind {
            MemberKind::Comment => fingerprint(&String::from_iter(words(&self.text, self.is_html).split_whitespace())),
            MemberKind::File => fingerprint(&format!("{:?} {}", self.size, self.version)),
        }
    }
}

impl TaskMember {
    pub(super) fn digest(&self, kind: MemberKind) -> u64 {
        match kind {
            MemberKind::Comment => fingerprint(&gist(&self.text)),
            MemberKind::File => self.file.as_ref().map_or(UNKNOWN, |file| fingerprint(&file.sha256())),
        }
    }
}
