//! A write that adds one file to a task.

use bytes::Bytes;
use equitri_protocol::files::{FileRef, FileRefusal, FileRules, NewFile, media_type};
use equitri_protocol::{Document, Id};
use equitri_store::StoreError;
use equitri_wire::reference_to;
use serde_json::{Value, json};

use super::WriteRefusal;
use crate::connector::Connector;
use crate::task::OpenTask;

#[derive(Clone)]
pub struct Attach {
    pub(super) new: NewFile,
    bytes: Bytes,
    /// What the task's inventory has under this id.
    held: Option<FileRef>,
    /// For the fingerprint of an idempotency key.
    pub(super) sent: Value,
}

impl Attach {
    /// Without a `name` it is the id, and without a `content_type` that is told from the name.
    pub async fn new(
        task: &OpenTask<'_>,
        id: Id,
        name: Option<&str>,
        content_type: Option<&str>,
        bytes: Bytes,
    ) -> Result<Self, StoreError> {
        let record = task.connector.store.inventory(&task.record.key).await?;
        let held = record.inventory.find(id.as_str()).and_then(|entry| entry.file.clone());
        Ok(Self { held, ..Self::with_free_id(id, name, content_type, bytes) })
    }

    /// As [`Self::new`], for an id that the task is known not to have.
    pub(crate) fn with_free_id(id: Id, name: Option<&str>, content_type: Option<&str>, bytes: Bytes) -> Self {
        let name = name.unwrap_or(id.as_str()).to_owned();
        let new = NewFile { content_type: media_type(content_type, &name), id, name, file: reference_to(&bytes) };
        Self { sent: json!([new.id, new.name, new.content_type, new.file]), new, bytes, held: None }
    }

    /// Stands for a file of this size that is still to be uploaded, so that it can be refused first.
    pub fn expecting(mut self, size: u32) -> Self {
        self.new.file = FileRef::new([0; 32], size);
        self
    }

    pub(super) fn apply(&self, rules: Option<&FileRules>, current: Option<&Document>) -> Result<Value, WriteRefusal> {
        let rules = rules.ok_or(FileRefusal::Invalid("the link has no `files`"))?;
        let task = current.ok_or(WriteRefusal::PreconditionFailed("there is no such task"))?;
        Ok(rules.attach(task.value(), &self.new, self.held.as_ref())?)
    }

    /// Call it once the write has passed its checks, and before the version that names the file is stored.
    pub(crate) async fn store(&self, connector: &Connector, task: &OpenTask<'_>) -> Result<(), StoreError> {
        connector.files()?.put(&task.record().key, &self.new.file, self.bytes.clone()).await
    }
}
