//! Add a decision to a commit: the task, its documents, its history, its events and its operations.

use std::collections::BTreeSet;

use equitri_protocol::delivery::{Callback, EventRecord};
use equitri_protocol::{Contents, Document, DocumentRef, Effects, Event, OperationId, Pending, TaskKey, TaskRecord};
use equitri_store::tasks::{LogRecord, OperationRecord, PendingRecord};
use equitri_store::{Commit, StoreError, Stored};

use super::{Decision, OpenTask, events, report};
use crate::marks;

/// More would take the task's item past the first kilobyte, by which its writes are billed.
const MAX_UNLOGGED_ENTRIES: usize = 5;

/// The documents of a task that are stored, or are in the commit.
struct Documents {
    task: TaskKey,
    known: Vec<DocumentRef>,
    at_hand: Vec<(Document, DocumentRef)>,
}

impl OpenTask<'_> {
    /// Makes the task what the decision has made of it, and adds that to the commit. Whatever else is in the commit
    /// then depends on the task. Gives the operations that the decision began, as they will be stored.
    pub(crate) async fn stage(
        &mut self,
        mut decision: Decision,
        commit: &mut Commit,
    ) -> Result<Vec<OperationRecord>, StoreError> {
        self.review_files(&mut decision, commit).await?;
        let Decision { mut operations, editor, task, mut contents, effects } = decision;
        let now = self.connector.clock.now();
        let expires = now + self.connector.config.retention.records;
        let mut record = TaskRecord { task, ..self.record.value.clone() };
        let mut documents = Documents::of(&self.record, self.contents.as_ref());

        if let Some(contents) = &contents {
            let mut refer = |it: &Option<Document>| it.as_ref().map(|it| documents.refer(it, commit)).transpose();
            record.base = refer(&contents.base)?;
            record.offer = refer(&contents.offer)?;
            record.view = refer(&contents.view)?;
            record.made_by_backend |= self.record.view.is_none() && !operations.is_empty();
            if self.contents.as_ref().is_none_or(|before| before.pending != contents.pending) {
                record.pending = self.stage_pending(&contents.pending, commit)?;
            }
            self.keep_up(&mut record, contents.view.as_ref(), commit)?;
        }

        // Before the reads that follow, during which the other tasks of a batch are parsed.
        contents.iter_mut().for_each(Contents::release);

        let callbacks = self.stage_operations(&mut operations, &effects, commit).await?;
        if !effects.events.is_empty() {
            let events =
                effects.events.iter().map(|event| event.clone().map_document(|it| documents.refer(&it, commit)));
            let mut events = EventRecord::next(&mut record, events.collect::<Result<_, _>>()?, now);
            events.callbacks = callbacks;
            events.correlation_id = report::correlation_id(&effects).map(str::to_owned);
            events::stage(self.connector, events, contents.is_some(), commit).await?;
        }

        for entry in &effects.history {
            record.unlogged.push(entry.clone().map_document(|it| documents.refer(&it, commit))?);
        }
        let is_in_transaction = !commit.is_empty() && record != self.record.value;
        if !record.unlogged.is_empty() && (is_in_transaction || record.unlogged.len() > MAX_UNLOGGED_ENTRIES) {
            record.logs += 1;
            let entries = std::mem::take(&mut record.unlogged);
            commit.force_put(&LogRecord { task: record.key.clone(), seq: record.logs, entries, expires })?;
        }

        let holds_content = !record.documents().is_empty() || record.pending.is_some();
        assert!(record.task.erased_at().is_none() || !holds_content, "an erased task holds no content");
        if record != self.record.value {
            marks::mark_changed_task(self.connector, (&self.record, &record), &effects, editor.as_ref(), commit)?;
            self.record.value = record;
            commit.put(&mut self.record)?;
            if self.is_claimed && self.record.task.due(now).is_some() {
                commit.wake(&self.record.value);
            }
        } else if !commit.is_empty() {
            commit.depend_on(&self.record);
        }
        self.contents = contents.or(self.contents.take());
        self.unreported = Some(effects);
        Ok(operations)
    }

    /// Gives the stamp by which the task's record names them.
    fn stage_pending(&mut self, writes: &Pending, commit: &mut Commit) -> Result<Option<u64>, StoreError> {
        if writes.is_empty() {
            self.pending.take().inspect(|record| commit.delete(record));
            return Ok(None);
        }
        let blank = PendingRecord { task: self.record.key.clone(), stamp: 0, pending: Pending::default() };
        let record = self.pending.get_or_insert(Stored::new(blank));
        record.stamp = self.connector.random.stamp();
        record.pending = writes.clone();
        commit.put(record)?;
        record.pending = Pending::default();
        Ok(Some(record.stamp))
    }

    /// The operations that begin, and those that end or gain differences. Gives the callbacks of those that end.
    async fn stage_operations(
        &self,
        begun: &mut Vec<OperationRecord>,
        effects: &Effects,
        commit: &mut Commit,
    ) -> Result<Vec<(OperationId, Callback)>, StoreError> {
        let endings = Vec::from_iter(effects.events.iter().filter_map(|event| match event {
            Event::OperationEnded(ending) => Some(ending),
            _ => None,
        }));
        let ids = endings.iter().map(|it| &it.operation).chain(effects.late_differences.iter().map(|it| &it.operation));
        let earlier = BTreeSet::from_iter(ids.filter(|id| begun.iter().all(|new| new.id != **id)));
        let mut operations = self.connector.store.operations(earlier).await?;
        for (id, changes) in &effects.written {
            begun.iter_mut().filter(|it| it.id == *id).for_each(|operation| operation.changes.clone_from(changes));
        }
        operations.extend(begun.drain(..).map(Stored::new));

        let (now, mut callbacks) = (self.connector.clock.now(), Vec::new());
        for mut operation in operations {
            let id = operation.id.clone();
            if let Some(ending) = endings.iter().find(|ending| ending.operation == id) {
                operation.outcome = ending.outcome.clone();
                operation.ended = Some(now);
                operation.expires = Some(now + self.connector.config.retention.records);
                callbacks.extend(operation.callback.take().map(|callback| (id.clone(), callback)));
            }
            let late = effects.late_differences.iter().filter(|late| late.operation == id);
            operation.outcome.differences.extend(late.flat_map(|late| late.differences.clone()));
            let is_new = !operation.exists();
            commit.put(&mut operation)?;
            begun.extend(is_new.then_some(operation.value));
        }
        Ok(callbacks)
    }
}

impl Documents {
    fn of(record: &TaskRecord, contents: Option<&Contents>) -> Self {
        let loaded = contents.into_iter().flat_map(|contents| [&contents.base, &contents.offer, &contents.view]);
        let pairs = loaded.zip([&record.base, &record.offer, &record.view]);
        let at_hand = pairs.filter_map(|(document, reference)| document.clone().zip(reference.clone())).collect();
        Self { task: record.key.clone(), known: record.documents(), at_hand }
    }

    fn refer(&mut self, document: &Document, commit: &mut Commit) -> Result<DocumentRef, StoreError> {
        if let Some((_, reference)) = self.at_hand.iter().find(|(known, _)| known.is(document)) {
            return Ok(reference.clone());
        }
        let reference = commit.add_document(&self.task, document, &self.known)?;
        self.known.push(reference.clone());
        self.at_hand.push((document.clone(), reference.clone()));
        Ok(reference)
    }
}
