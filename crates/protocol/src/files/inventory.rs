//! What is known of each file of one task.
//!
//! A version is stored without waiting for its files. The inventory notes them in the same write, and a worker takes
//! them one by one afterwards. So no file holds up its task, or another file.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Attachment, FileRef, MAX_FILES, Whereabouts};
use crate::history::clip;
use crate::{AttentionCode, Lease, Loss, Mend, Retry, Subject, Timestamp};

const RETRY: Retry = Retry::exponential(Duration::from_secs(2), Duration::from_secs(3600));
/// About a day's worth.
const MAX_ATTEMPTS: u32 = 35;
const ATTEMPTS_FOR_ATTENTION: u32 = 3;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Inventory {
    entries: Vec<FileEntry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileEntry {
    pub attachment: Attachment,
    pub state: FileState,
    /// The backend added it, and so need not be told of it.
    pub ours: bool,
    /// The bytes that it had when it was last stored.
    pub file: Option<FileRef>,
    /// Why the last attempt failed.
    pub cause: Option<String>,
    pub attempts: u32,
    /// When it is next tried. During an attempt, that is the end of the worker's lease.
    pub due: Option<Timestamp>,
    /// The task has it no longer. It is remembered in case it comes back, perhaps under another id.
    gone: bool,
    /// The id that it had before the peer gave it this one.
    formerly: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FileState {
    Pending,
    Stored,
    /// It needs a person, though it may still be tried.
    Failed,
    /// The backend added a member without giving us its bytes.
    Elsewhere,
}

/// One worker's attempt to take a file.
#[derive(Clone, Debug)]
pub struct FileClaim {
    pub attachment: Attachment,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FileFailure {
    /// Another attempt may succeed.
    Passing(String),
    Lasting(String),
}

/// A file of the peer's whose bytes are there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AddedFile {
    pub id: String,
    pub name: String,
    pub content_type: String,
    pub file: FileRef,
}

impl FileFailure {
    pub fn too_large(limit: u64) -> Self {
        Self::Lasting(format!("it is larger than the link's max_file of {limit} bytes"))
    }

    pub fn cause(&self) -> &str {
        let (Self::Passing(cause) | Self::Lasting(cause)) = self;
        cause
    }
}

impl AddedFile {
    /// As an event shows it, and as the `item` of a delivery.
    pub fn described(&self) -> Value {
        let Self { id, name, content_type, file } = self;
        json!({"id": id, "name": name, "contentType": content_type, "size": file.size(), "sha256": file.sha256()})
    }
}

impl Inventory {
    /// The files that the task has now.
    pub fn entries(&self) -> impl Iterator<Item = &FileEntry> {
        self.entries.iter().filter(|entry| !entry.gone)
    }

    /// The file that has this id, or had it.
    pub fn find(&self, id: &str) -> Option<&FileEntry> {
        let renamed = || self.entries().find(|entry| entry.formerly.as_deref() == Some(id));
        self.entries().find(|entry| entry.attachment.id == id).or_else(renamed)
    }

    /// Whether the task has a file with these bytes, or has had one from the peer.
    pub fn has_had(&self, file: &FileRef) -> bool {
        self.entries.iter().any(|entry| entry.file.as_ref() == Some(file) && !(entry.gone && entry.ours))
    }

    /// A peer may still be downloading a file of ours when it already shows another member for it, so that counts too.
    pub fn with_bytes(&self, file: &FileRef) -> Option<&FileEntry> {
        self.entries.iter().find(|entry| entry.file.as_ref() == Some(file))
    }

    /// Whether a version of the task may hold this reference for one of its files.
    pub fn knows(&self, file: &FileRef) -> bool {
        let carried = Whereabouts::Stored(file.clone());
        self.with_bytes(file).is_some() || self.entries.iter().any(|entry| entry.attachment.whereabouts == carried)
    }

    /// Puts off the files that are due, until the link has a turn for one.
    pub fn await_turn(&mut self, turn: Timestamp) {
        self.entries.iter_mut().flat_map(|entry| &mut entry.due).for_each(|due| *due = turn.max(*due));
    }

    pub fn due(&self) -> Option<Timestamp> {
        self.entries().filter_map(|entry| entry.due).min()
    }

    /// Takes in the attachments of a new version. `is_ours` says of an id whether the backend has just added it.
    pub fn review(&mut self, attachments: Vec<Attachment>, is_ours: impl Fn(&str) -> bool, now: Timestamp) {
        let mut earlier = std::mem::take(&mut self.entries);
        for attachment in attachments {
            let known = earlier.iter().position(|entry| entry.attachment.id == attachment.id);
            self.entries.push(match known.map(|index| earlier.remove(index)) {
                _ if is_ours(&attachment.id) => FileEntry::ours(attachment, now),
                Some(entry) => entry.shown_again(attachment, now),
                None => FileEntry::wanted(attachment, now),
            });
        }
        let gone = earlier.into_iter().filter(|entry| entry.file.is_some()).take(MAX_FILES);
        self.entries.extend(gone.map(|entry| FileEntry { gone: true, ..entry }));
    }

    /// All that stays when the task is erased: the hashes of the backend's own files. If the task comes back, those are
    /// not taken for the peer's. `None` if there are none.
    pub fn erased(&self, now: Timestamp) -> Option<Self> {
        let remains = |file: &FileRef| {
            let (id, name, content_type) = Default::default();
            let nameless =
                Attachment { id, name, content_type, size: None, whereabouts: Whereabouts::Stored(file.clone()) };
            FileEntry { gone: true, ..FileEntry::ours(nameless, now) }
        };
        let ours = self.entries.iter().filter(|entry| entry.ours).filter_map(|entry| entry.file.as_ref());
        Some(Self { entries: ours.map(remains).collect() }).filter(|inventory| !inventory.entries.is_empty())
    }

    /// Has a file that is not stored tried afresh.
    pub fn retry(&mut self, id: &str, now: Timestamp) {
        if let Some(entry) = self.unstored(id) {
            (entry.state, entry.attempts, entry.due) = (FileState::Pending, 0, Some(now));
        }
    }

    /// The file that has been due the longest. If its worker dies, it is due again after the lease.
    pub fn claim(&mut self, longest_download: Duration, now: Timestamp) -> Option<FileClaim> {
        let due = self.entries.iter_mut().filter(|entry| !entry.gone && entry.due.is_some_and(|due| due <= now));
        let entry = due.min_by_key(|entry| entry.due)?;
        entry.attempts = entry.attempts.saturating_add(1);
        entry.due = Some(Lease::new(longest_download, now).end());
        Some(FileClaim { attachment: entry.attachment.clone() })
    }

    /// The claim's bytes are stored. Gives what the backend is to be told, unless it knows this file.
    pub fn stored(&mut self, claim: &FileClaim, file: FileRef) -> Option<AddedFile> {
        self.claimed(claim)?;
        let renamed = self.entries.iter().position(|entry| entry.gone && entry.file.as_ref() == Some(&file));
        let renamed = renamed.map(|index| self.entries.remove(index));
        let entry = self.claimed(claim)?;
        let is_known = renamed.is_some() || entry.file.as_ref().map_or(entry.ours, |earlier| *earlier == file);
        entry.ours &= is_known;
        if let Some(renamed) = renamed {
            (entry.ours, entry.formerly) = (renamed.ours, renamed.formerly.or(Some(renamed.attachment.id)));
        }
        (entry.state, entry.file, entry.cause, entry.due) = (FileState::Stored, Some(file), None, None);
        entry.added().filter(|_| !is_known)
    }

    /// Whether the file needs a person now, and did not before.
    pub fn failed(&mut self, claim: &FileClaim, failure: &FileFailure, now: Timestamp) -> bool {
        let Some(entry) = self.claimed(claim) else { return false };
        let again = matches!(failure, FileFailure::Passing(_)) && entry.attempts < MAX_ATTEMPTS;
        (entry.cause, entry.due) = (Some(failure.cause().to_owned()), again.then(|| now + RETRY.wait(entry.attempts)));
        let needs_person = !again || entry.attempts >= ATTEMPTS_FOR_ATTENTION;
        needs_person && std::mem::replace(&mut entry.state, FileState::Failed) != FileState::Failed
    }

    /// One for each file that has failed.
    pub fn losses(&self) -> Vec<Loss> {
        let loss = |entry: &FileEntry| {
            let (Attachment { id, name, .. }, cause) = (&entry.attachment, entry.cause.as_deref().unwrap_or_default());
            let (code, name) = (AttentionCode::FileFailed, clip(name, 60));
            Loss::new(code, Subject::File(id.clone()), &format!("The file {id} ({name}) was not taken: {cause}."))
                .in_plain_words(&format!("A file from the other party did not arrive: {cause}."), Some(&name))
                .mended_by(code.party(), &[Mend::Retry])
        };
        self.entries().filter(|entry| entry.state == FileState::Failed).map(loss).collect()
    }

    /// `None` if another worker has stored the file, or the peer has changed its member meanwhile.
    fn claimed(&mut self, claim: &FileClaim) -> Option<&mut FileEntry> {
        self.unstored(&claim.attachment.id).filter(|entry| entry.attachment.whereabouts == claim.attachment.whereabouts)
    }

    fn unstored(&mut self, id: &str) -> Option<&mut FileEntry> {
        let is_wanted =
            |entry: &FileEntry| !entry.gone && matches!(entry.state, FileState::Pending | FileState::Failed);
        self.entries.iter_mut().find(|entry| entry.attachment.id == id && is_wanted(entry))
    }
}

impl FileEntry {
    /// Its bytes, if they are there.
    pub fn stored(&self) -> Option<&FileRef> {
        self.file.as_ref().filter(|_| self.state == FileState::Stored)
    }

    /// As the backend is told of it. `None` unless it is the peer's, and stored.
    pub fn added(&self) -> Option<AddedFile> {
        let Attachment { id, name, content_type, .. } = self.attachment.clone();
        Some(AddedFile { id, name, content_type, file: self.stored().filter(|_| !self.ours)?.clone() })
    }

    fn wanted(attachment: Attachment, now: Timestamp) -> Self {
        Self {
            attachment,
            state: FileState::Pending,
            ours: false,
            file: None,
            cause: None,
            attempts: 0,
            due: Some(now),
            gone: false,
            formerly: None,
        }
    }

    fn ours(attachment: Attachment, now: Timestamp) -> Self {
        let (state, file, due) = match &attachment.whereabouts {
            Whereabouts::Stored(file) => (FileState::Stored, Some(file.clone()), None),
            Whereabouts::Text => (FileState::Pending, None, Some(now)),
            Whereabouts::Url(_) | Whereabouts::Nowhere => (FileState::Elsewhere, None, None),
        };
        Self { state, file, due, ours: true, ..Self::wanted(attachment, now) }
    }

    fn shown_again(self, shown: Attachment, now: Timestamp) -> Self {
        let is_alike = shown.name == self.attachment.name && shown.size == self.attachment.size;
        let known = self.attachment.whereabouts.clone();
        let is_kept = self.stored().is_some() && is_alike;
        let unchanged = match (&shown.whereabouts, &known) {
            (same, _) if *same == known => Some(known),
            // A peer may send a content only once.
            (Whereabouts::Nowhere, _) => Some(known),
            (Whereabouts::Stored(file), _) => (self.stored() == Some(file)).then_some(known),
            // A signature is new with each FETCH. Any other part of the address may lead to other bytes.
            (Whereabouts::Url(new), Whereabouts::Url(old)) => {
                (is_kept && new.split('?').next() == old.split('?').next()).then_some(known)
            }
            // A peer that has taken our file shows an address of its own.
            (Whereabouts::Url(_), _) => (is_kept && self.ours).then(|| shown.whereabouts.clone()),
            (Whereabouts::Text, _) => None,
        };
        if let Some(whereabouts) = unchanged {
            return Self { attachment: Attachment { whereabouts, ..shown }, gone: false, ..self };
        }
        // Its attention stays until an attempt succeeds.
        let state = if self.state == FileState::Failed { FileState::Failed } else { FileState::Pending };
        Self { attachment: shown, state, attempts: 0, due: Some(now), gone: false, ..self }
    }
}
