//! What is stored beside a task's content: the entries by which it is found, when it expires, and its inventory.

use equitri_protocol::{Decider, Document, TaskRecord, indexed};
use equitri_store::{Commit, StoreError};

use super::{Decision, OpenTask};

impl OpenTask<'_> {
    /// Indexes the task and plans its expiry, by today's configuration. Whether that has changed anything.
    pub(crate) async fn reindex(&mut self) -> Result<bool, StoreError> {
        let before = (self.record.indexed.clone(), self.record.title.clone(), self.record.expiry);
        self.update_contents(|_, _| ()).await?;
        Ok(before != (self.record.indexed.clone(), self.record.title.clone(), self.record.expiry))
    }

    /// `record` is the task as it will be stored, and `view` its content.
    pub(super) fn keep_up(
        &self,
        record: &mut TaskRecord,
        view: Option<&Document>,
        commit: &mut Commit,
    ) -> Result<(), StoreError> {
        if view.is_none() && self.record.view.is_none() {
            return Ok(());
        }
        record.title = view.and_then(|view| indexed::title(&self.link.policy.shape.title, view));
        let values =
            self.link.index.iter().filter_map(|(name, place)| Some((name.as_str(), indexed::value_at(place, view?)?)));
        let status = record.task.summary().status.clone().map(|status| (indexed::STATUS, status));
        commit.index(record, values.chain(status).map(|(name, value)| (name.to_owned(), value)).collect())?;
        match self.connector.config.retention.sooner_look(&self.record, record, self.connector.clock.now()) {
            Some(sooner) => commit.plan_expiry(record, Some(sooner)),
            None => Ok(()),
        }
    }

    /// If a decision changes the attachments, the inventory goes into its commit. Otherwise it is not even read.
    pub(super) async fn review_files(&self, decision: &mut Decision, commit: &mut Commit) -> Result<(), StoreError> {
        let Some((files, contents)) = self.link.files.as_ref().zip(decision.contents.as_ref()) else { return Ok(()) };
        let (before, view) = (self.contents.as_ref().and_then(|it| it.view.as_ref()), contents.view.as_ref());
        if !files.rules.differ(before, view) {
            return Ok(());
        }
        let mut record = self.connector.store.inventory(&self.record.key).await?;
        let as_stored = record.value.clone();
        let mut decider = Decider::new(&mut decision.task, &self.link.policy, self.connector.clock.now());
        decider.review_files(
            &files.rules,
            &mut record.inventory,
            view,
            (!decision.operations.is_empty()).then_some(before),
        );
        decision.effects.history.extend(decider.finish().history);
        if record.value == as_stored { Ok(()) } else { commit.put(&mut record) }
    }
}
