//! A pair's **members**: its comments and its files. Each goes each way once.
//!
//! A [`Ledger`] for each kind has an entry for every member that either side has shown. One that has no entry is new.
//!
//! | Question | Module |
//! |---|---|
//! | Which members are new, and which are only renamed or were there before? | `review` |
//! | What goes to the task? | `taking` |
//! | What goes to the record, and which of the record's new members is that? | `sending`, with `form` |
//! | What is a planner told of an edit that did not take? | `notes` |
//! | What does a person see, and decide? | `person` |

mod entry;
mod form;
mod notes;
mod person;
mod review;
mod sending;
mod taking;
mod task;
#[cfg(test)]
mod tests;

use std::ops::{Index, IndexMut};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use entry::{Entry, Tries};
pub use form::{Resemblance, resemblance};
pub(super) use notes::Notes;
pub use person::{MemberStanding, MemberView, Side};
pub(super) use review::Sight;
use sending::Sending;
pub use sending::{AddOutcome, Addition};
pub(super) use taking::Remainder;

use crate::Timestamp;
use crate::files::FileRef;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum MemberKind {
    Comment,
    File,
}

/// One value for the comments, and one for the files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ByKind<T> {
    pub comments: T,
    pub files: T,
}

/// What a record lists of each kind, or why that could not be read.
pub type Lists = ByKind<Result<Vec<RecordMember>, String>>;

/// What the configuration says about one kind.
#[derive(Clone, Copy, Debug)]
pub struct MemberTerms<'a> {
    /// Changes with all that the entries rest on.
    pub declaration: &'a str,
    /// The backend has a request that adds one.
    pub can_add: bool,
    /// The longest that adding or downloading one may take.
    pub timeout: Duration,
}

/// A comment or a file, as a record lists it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RecordMember {
    pub id: String,
    /// A comment's words, or a file's name.
    pub text: String,
    pub author: Option<String>,
    pub size: Option<u64>,
    /// Whatever else changes when a file's bytes are replaced.
    pub version: String,
    pub is_public: bool,
    pub is_html: bool,
    /// All that the list has of it.
    pub item: Value,
}

/// A comment or a file, as the task holds it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TaskMember {
    pub id: String,
    /// A comment's words, or a file's name.
    pub text: String,
    pub author: Option<String>,
    pub size: Option<u64>,
    pub content_type: String,
    /// `None` for a file whose bytes are not in our store.
    pub file: Option<FileRef>,
    /// Those bytes are still being taken from the peer.
    pub is_coming: bool,
    /// Those bytes will never be, since whoever added it has kept them.
    pub is_elsewhere: bool,
}

/// What it means if the first review finds a member on one side only.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Beginning {
    /// One side has just been made from the other, so the member is yet to go across.
    Fresh,
    /// Both sides were there before this time, and what they had by then is left as it is.
    Adopted(Timestamp),
    /// We may have carried it across, and have lost track of that.
    Doubt,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Ledger {
    declaration: String,
    /// `None` once both sides have been reviewed.
    beginning: Option<Beginning>,
    in_record: Vec<Entry>,
    in_task: Vec<Entry>,
    /// Our one call whose effect the record is yet to show.
    sending: Option<Sending>,
    /// Calls that we have given up on, and that may still have their effect.
    strays: Vec<Sending>,
    /// How the attempts to read the list have gone.
    listing: Tries,
    /// When to read the list again, since it may have come from a replica that lags.
    recheck: Option<Timestamp>,
}

impl MemberKind {
    pub const BOTH: [Self; 2] = [Self::Comment, Self::File];

    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// The backend's section about it.
    pub fn plural(self) -> &'static str {
        if self == Self::Comment { "comments" } else { "files" }
    }
}

impl<T> ByKind<T> {
    pub fn from_fn(mut value: impl FnMut(MemberKind) -> T) -> Self {
        Self { comments: value(MemberKind::Comment), files: value(MemberKind::File) }
    }
}

impl<T> ByKind<Option<T>> {
    pub fn iter(&self) -> impl Iterator<Item = (MemberKind, &T)> {
        MemberKind::BOTH.into_iter().filter_map(|kind| Some((kind, self[kind].as_ref()?)))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (MemberKind, &mut T)> {
        let both = MemberKind::BOTH.into_iter().zip([&mut self.comments, &mut self.files]);
        both.filter_map(|(kind, value)| Some((kind, value.as_mut()?)))
    }

    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }
}

impl<T> Index<MemberKind> for ByKind<T> {
    type Output = T;

    fn index(&self, kind: MemberKind) -> &T {
        if kind == MemberKind::Comment { &self.comments } else { &self.files }
    }
}

impl<T> IndexMut<MemberKind> for ByKind<T> {
    fn index_mut(&mut self, kind: MemberKind) -> &mut T {
        if kind == MemberKind::Comment { &mut self.comments } else { &mut self.files }
    }
}

impl Ledger {
    /// The ledger under today's terms. One whose ids may no longer mean the same begins again, in doubt.
    pub fn declared(stored: Option<Self>, terms: &MemberTerms, beginning: Beginning) -> Self {
        let blank = |beginning| Self {
            declaration: terms.declaration.to_owned(),
            beginning: Some(beginning),
            ..Self::default()
        };
        match stored {
            Some(ledger) if ledger.declaration == terms.declaration => ledger,
            Some(_) => blank(Beginning::Doubt),
            None => blank(beginning),
        }
    }

    /// For a restore of the table. What had gone across by then still has.
    pub fn doubt(&mut self) {
        self.give_up_sending(Timestamp::default());
        self.strays.clear();
        self.beginning = Some(Beginning::Doubt);
    }

    /// For a restore of the backend, which may have lost any member, and may give its id to another.
    pub fn forget(&mut self) {
        let declaration = std::mem::take(&mut self.declaration);
        *self = Self { declaration, beginning: Some(Beginning::Doubt), ..Self::default() };
    }

    /// When something that waits has to be looked at.
    pub fn next_look(&self, now: Timestamp) -> Option<Timestamp> {
        let entries = self.in_record.iter().chain(&self.in_task).filter_map(Entry::tries);
        let tries = entries.chain([&self.listing]).filter_map(|tries| tries.next_look(now));
        let sending = self.sending.as_ref().filter(|_| !self.listing.is_failing()).map(|it| it.next_look(now));
        tries.chain(sending).chain(self.recheck).min()
    }
}
