//! The versions of a task, each named by its content and written once.

use equitri_protocol::{Document, DocumentRef, TaskKey, Timestamp, digest};
use equitri_table::{Change, Expected, Key};

use crate::blob::Blob;
use crate::commit::Commit;
use crate::error::StoreError;
use crate::keys::TaskItem;
use crate::store::Store;

impl Commit {
    /// Stores the document ahead of the records, unless it is among those `known` to be stored.
    pub fn add_document(
        &mut self,
        task: &TaskKey,
        document: &Document,
        known: &[DocumentRef],
    ) -> Result<DocumentRef, StoreError> {
        let text = document.text();
        let reference = DocumentRef::new(&digest(text), Blob::parts_for(text.as_bytes()));
        if !known.contains(&reference) {
            self.write_ahead(blob_of(task, &reference).split(text.as_bytes(), None, self.effort)?);
        }
        Ok(reference)
    }

    /// Deletes a part of a document, on condition that it has not been written again since `cutoff`.
    pub fn delete_document_part(&mut self, part: Key, cutoff: Timestamp) {
        self.writes.changes.push(Change::Delete(part, Expected::WrittenBy(cutoff)));
    }
}

impl Store {
    /// A document that a record refers to.
    pub async fn document(&self, task: &TaskKey, reference: &DocumentRef) -> Result<Document, StoreError> {
        Ok(self.documents(task, std::slice::from_ref(reference)).await?.remove(0))
    }

    /// Documents that a record refers to, in one call and in the same order.
    pub async fn documents(&self, task: &TaskKey, references: &[DocumentRef]) -> Result<Vec<Document>, StoreError> {
        let found = self.find_documents(task, references).await?;
        let Some(missing) = found.iter().position(Option::is_none) else {
            return Ok(found.into_iter().flatten().collect());
        };
        // The record that refers to it was then read before an erasure took both.
        if self.task(task).await?.is_some_and(|record| record.was_erased || record.task.erased_at().is_some()) {
            return Err(StoreError::Conflict);
        }
        Err(StoreError::unreadable(&blob_of(task, &references[missing]).key, "it is missing"))
    }

    /// `None` if the task never had that document, or it has expired.
    pub async fn find_document(&self, task: &TaskKey, reference: &DocumentRef) -> Result<Option<Document>, StoreError> {
        Ok(self.find_documents(task, std::slice::from_ref(reference)).await?.pop().flatten())
    }

    /// As [`Self::find_document`], in one call and in the same order.
    pub async fn find_documents(
        &self,
        task: &TaskKey,
        references: &[DocumentRef],
    ) -> Result<Vec<Option<Document>>, StoreError> {
        let blobs: Vec<_> = references.iter().map(|reference| blob_of(task, reference)).collect();
        let rows = self.rows(blobs.iter().flat_map(Blob::keys).collect()).await?;
        let read = |blob: &Blob| {
            let bytes = if blob.parts == 0 { Some(b"{}".to_vec()) } else { blob.join(&rows)? };
            let document = bytes.map(|bytes| serde_json::from_slice(&bytes));
            document.transpose().map_err(|error| StoreError::unreadable(&blob.key, error))
        };
        blobs.iter().map(read).collect()
    }
}

fn blob_of(task: &TaskKey, reference: &DocumentRef) -> Blob {
    Blob { key: TaskItem::Document(reference.digest().to_owned()).of(task), parts: reference.parts() }
}
