//! What a task shows of its files: events, history and attention. None of it bears on the conversations.

use super::{Contents, Decider};
use crate::files::{AddedFile, Attachment, FileClaim, FileFailure, FileRef, FileRules, Inventory};
use crate::json::change::Change;
use crate::json::sets::SetKind;
use crate::{AttentionCode, Document, EntryKind, Event, Subject};

impl Contents {
    /// The attachments that the peer is not known to hold.
    pub fn unconfirmed_attachments(&self) -> impl Iterator<Item = &serde_json::Value> {
        self.pending.operations.iter().flat_map(|operation| &operation.changes).flat_map(|change| match change {
            Change::Add(SetKind::Attachments, members) => &members[..],
            _ => &[],
        })
    }
}

impl Decider<'_> {
    /// Brings the inventory up to date with the task that the backend now sees. For a write of the backend's,
    /// `written_on` is what it saw before.
    pub fn review_files(
        &mut self,
        rules: &FileRules,
        inventory: &mut Inventory,
        view: Option<&Document>,
        written_on: Option<Option<&Document>>,
    ) {
        let attachments = |task: Option<&Document>| -> Vec<Attachment> {
            task.into_iter().flat_map(|task| rules.attachments(task.value())).map(|(it, _)| it).collect()
        };
        let before = written_on.map(attachments);
        let is_ours = |id: &str| before.as_ref().is_some_and(|before| before.iter().all(|it| it.id != id));
        inventory.review(attachments(view), is_ours, self.now);
        self.restate_files(inventory);
    }

    /// Records what came of an attempt to take a file.
    pub fn file_taken(&mut self, inventory: &mut Inventory, claim: &FileClaim, result: Result<FileRef, FileFailure>) {
        match result {
            Ok(file) => inventory.stored(claim, file).into_iter().for_each(|added| self.tell_of_file(added)),
            Err(failure) if inventory.failed(claim, &failure, self.now) => {
                self.restate_files(inventory);
                self.tell_again(AttentionCode::FileFailed);
            }
            Err(_) => {}
        }
        self.restate_files(inventory);
    }

    /// An operator has a file tried afresh.
    pub fn retry_file(&mut self, inventory: &mut Inventory, id: &str, actor: &str) {
        inventory.retry(id, self.now);
        self.log(EntryKind::FileRetried).by(actor).say(id);
        self.restate_files(inventory);
    }

    fn tell_of_file(&mut self, added: AddedFile) {
        self.log(EntryKind::FileStored).say(&added.id);
        self.effects.events.push(Event::AttachmentAdded { added, test: self.task.test });
    }

    fn restate_files(&mut self, inventory: &Inventory) {
        self.restate(AttentionCode::FileFailed, Subject::Task, |_| true, inventory.losses());
    }
}
