//! What can be read of a task beside its record.

use equitri_protocol::{Contents, Document, DocumentRef, Entry};
use equitri_store::tasks::OperationRecord;
use equitri_store::{Page, Paging, StoreError};

use super::OpenTask;

impl OpenTask<'_> {
    /// A version that its record names.
    pub async fn version(&self, version: &DocumentRef) -> Result<Document, StoreError> {
        self.connector.store.document(&self.record.key, version).await
    }

    /// `None` if it never had that version, or that has expired.
    pub async fn find_version(&self, version: &DocumentRef) -> Result<Option<Document>, StoreError> {
        self.connector.store.find_document(&self.record.key, version).await
    }

    pub async fn history(&self, paging: &Paging) -> Result<Page<Entry<DocumentRef>>, StoreError> {
        let mut page = self.connector.store.history(&self.record, paging).await?;
        // A sweep may still be on its way to those from before an erasure.
        page.items.retain(|entry| self.record.task.erased_at().is_none_or(|erased| erased <= entry.at));
        Ok(page)
    }

    /// Each with what cancelling it would do, if that would be accepted.
    pub async fn operations(&mut self, paging: &Paging) -> Result<Page<(OperationRecord, Option<String>)>, StoreError> {
        let page = self.connector.store.operations_of(&self.record.key, paging).await?;
        let is_any_pending = page.items.iter().any(|operation| operation.ended.is_none());
        let contents = if is_any_pending { self.contents().await?.clone() } else { Contents::default() };
        Ok(page.map(|operation| {
            let effect = self.record.task.cancel_effect(&contents, &operation.id).ok();
            let effect = effect.filter(|_| operation.ended.is_none());
            (operation.value, effect)
        }))
    }
}
