//! A write of the backend. It is stored with its operation and its idempotency key: all, or none.

mod attach;
mod edit;
mod idempotency;
pub mod operation;
mod preconditions;
mod refusal;

use std::sync::{Mutex, PoisonError};

use equitri_config::{Link, Reach, SchemaMode};
use equitri_protocol::delivery::Callback;
use equitri_protocol::files::FileRefusal;
use equitri_protocol::{
    Contents, Count, Decider, Dependency, Document, Draft, Omitted, OperationId, TaskKey, Timestamp, Write,
};
use equitri_store::tasks::OperationRecord;
use futures::FutureExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::connector::Connector;
use crate::files;
use crate::task::{Decision, OpenTask};

pub use attach::Attach;
pub use edit::Edit;
pub use idempotency::IdempotencyKey;
pub use preconditions::Preconditions;
pub use refusal::WriteRefusal;

pub struct WriteRequest<'a> {
    pub link: &'a Link,
    pub task: TaskKey,
    /// The name under which the history shows the write.
    pub actor: String,
    pub edit: Edit,
    pub preconditions: Preconditions,
    pub test: bool,
    pub depends_on: Option<String>,
    /// The links whose operations it may depend on.
    pub reach: Reach,
    pub callback: Option<Callback>,
}

impl WriteRequest<'_> {
    /// Gives the answer, and whether it is that of an earlier request with the same key.
    ///
    /// `answer` makes it from the operation and the task's new ETag. It is stored under the key, so a later release
    /// must be able to read its form.
    pub async fn accept<A: Clone + Serialize + DeserializeOwned + Send + Sync>(
        &self,
        connector: &Connector,
        key: Option<&IdempotencyKey>,
        answer: impl Fn(OperationRecord, Option<String>) -> A + Sync,
    ) -> Result<(A, bool), WriteRefusal> {
        let id = OperationId::new(connector.new_id());
        let mut task = OpenTask::load(connector, self.link, &self.task).await?;
        let earlier_answer = Mutex::new(None);
        let remember =
            |answer| std::mem::replace(&mut *earlier_answer.lock().unwrap_or_else(PoisonError::into_inner), answer);
        let accepting = connector.transact_from(&mut task, async |task, commit| {
            // A write that was applied but answered 500 can lose against itself when it is repeated.
            if let Some(accepted) = remember(None)
                && connector.store.operation(&id).await?.is_some()
            {
                return Ok((accepted, false));
            }
            // The same request may be running twice. The task is read first, so that if it has the other's write, the
            // other's key is found.
            task.contents().await?;
            if task.record.task.erased_at().is_some() {
                return Err(WriteRefusal::Erased);
            }
            if let Some(key) = key
                && let Some(first) = key.first_answer(&connector.store).await?
            {
                return Ok((first, true));
            }
            self.preconditions.check_write(task.record.etag().as_deref())?;

            let mut decision = self.admit(connector, task, &id).await?;
            decision.operations.iter_mut().for_each(|operation| operation.answer = key.map(IdempotencyKey::place));
            let (operation, now) = (task.stage(decision, commit).await?.pop(), connector.clock.now());
            // A stored answer can outlast its operation, by which an erasure would find it. So it has none of the task.
            let operation =
                OperationRecord { changes: Vec::new(), ..operation.unwrap_or_else(|| self.begin(&id, task, now)) };
            let accepted = answer(operation, task.record.etag());
            if let Some(key) = key {
                key.remember(&accepted, now + connector.config.retention.records, commit)?;
            }
            remember(Some(accepted.clone()));
            Ok((accepted, false))
        });
        accepting.boxed().await
    }

    /// Makes the checks of [`Self::accept`], and stores nothing.
    pub async fn rehearse(&self, connector: &Connector, task: &mut OpenTask<'_>) -> Result<(), WriteRefusal> {
        self.decide(connector, task, &OperationId::new(0)).await.map(drop)
    }

    /// Decides, and stores the file that comes with the write. The decision is the caller's to store.
    pub(crate) async fn admit(
        &self,
        connector: &Connector,
        task: &mut OpenTask<'_>,
        id: &OperationId,
    ) -> Result<Decision, WriteRefusal> {
        let decision = self.decide(connector, task, id).await?;
        if let Some(attach) = self.edit.attached() {
            attach.store(connector, task).await?;
        }
        Ok(decision)
    }

    async fn decide(
        &self,
        connector: &Connector,
        task: &mut OpenTask<'_>,
        id: &OperationId,
    ) -> Result<Decision, WriteRefusal> {
        let depends_on = self.dependency(connector, &task.record().key).await?;
        let write = Write { id: id.clone(), actor: &self.actor, test: self.test, depends_on };
        let (count, now) = (Count::after(task.record().task.count()), connector.clock.now());
        let (result, mut decision) = task
            .decide_contents(|decider, contents| self.apply(connector, decider, contents, write, count, now))
            .await?;
        result?;
        if let Some(view) = decision.contents.as_ref().and_then(|contents| contents.view.as_ref())
            && files::has_stray_files(task, view).await?
        {
            return Err(FileRefusal::Unservable(files::STRAY_FILES.to_owned()).into());
        }
        decision.operations.push(self.begin(id, task, now));
        Ok(decision)
    }

    fn apply(
        &self,
        connector: &Connector,
        decider: &mut Decider,
        contents: &mut Contents,
        mut write: Write,
        count: Count,
        now: Timestamp,
    ) -> Result<(), WriteRefusal> {
        let draft = match &self.edit {
            Edit::Comment(text) => self.draft_comment(decider, contents, (&write.id, text), count, now)?,
            _ => self.draft(decider, contents, count, now)?,
        };
        self.check_servable(connector, contents, &draft)?;
        // The record of an operation can lag behind the end that its task knows of.
        if let Some(earlier) = &mut write.depends_on {
            earlier.state = contents.pending.outcome(&earlier.id).map_or(earlier.state, |outcome| outcome.state);
        }
        let id = write.id.clone();
        decider.write(contents, draft, write);
        if let Edit::Again(loss) = &self.edit {
            decider.take_over(contents, loss, &id);
        }
        Ok(())
    }

    /// Makes the checks that every write has to pass. `count` is that of the version which it would make.
    pub(crate) fn draft(
        &self,
        decider: &mut Decider,
        contents: &Contents,
        count: Count,
        now: Timestamp,
    ) -> Result<Draft, WriteRefusal> {
        self.check(decider, contents, self.edit.apply(contents, self.link)?, count, now)
    }

    /// The comment has as much of its author and its time as the link's schema has room for.
    fn draft_comment(
        &self,
        decider: &mut Decider,
        contents: &Contents,
        (id, text): (&OperationId, &Value),
        count: Count,
        now: Timestamp,
    ) -> Result<Draft, WriteRefusal> {
        let (task, omitted) = self.edit.apply(contents, self.link)?;
        let (text, author) = (text.as_str().unwrap_or_default(), self.actor.trim_start_matches("user:"));
        let mut forms =
            Vec::from_iter(self.link.policy.shape.with_comment(&task, id.as_str(), text, Some(author), now));
        let fits = |form: &Value| {
            Document::new(form.clone()).is_ok_and(|it| self.link.check_our_version(&self.task, &it, count, now).is_ok())
        };
        let best = forms.iter().position(fits).unwrap_or_default();
        self.check(decider, contents, (forms.swap_remove(best), omitted), count, now)
    }

    fn check(
        &self,
        decider: &mut Decider,
        contents: &Contents,
        (wanted, omitted): (Value, Omitted),
        count: Count,
        now: Timestamp,
    ) -> Result<Draft, WriteRefusal> {
        let held = contents.view.as_ref().map(Document::value);
        self.link.check_sendable(&self.task, &wanted, held).map_err(WriteRefusal::Layout)?;
        let wanted = self.link.bare(wanted).map_err(WriteRefusal::Layout)?;
        let draft = decider.draft(contents, wanted, omitted)?;
        if let Some(files) = &self.link.files {
            let before = contents.view.as_ref().map_or(&Value::Null, Document::value);
            files.rules.check(before, &draft.document().parsed(), self.edit.attached().map(|attach| &attach.new))?;
        }
        if !draft.changes_nothing()
            && let Err(violation) = self.link.check_our_version(&self.task, draft.document(), count, now)
        {
            match self.link.schema_mode {
                SchemaMode::Enforce => return Err(WriteRefusal::Schema(violation)),
                SchemaMode::Warn => decider.breaks_schema(&violation.to_string()),
            }
        }
        Ok(draft)
    }

    pub(crate) fn check_servable(
        &self,
        connector: &Connector,
        contents: &Contents,
        draft: &Draft,
    ) -> Result<(), FileRefusal> {
        if draft.changes_nothing() {
            return Ok(());
        }
        let attached = self.edit.attached().map(|attach| &attach.new.file);
        files::check_servable(connector, self.link, contents, draft.document(), attached)
    }

    async fn dependency(&self, connector: &Connector, task: &TaskKey) -> Result<Option<Dependency>, WriteRefusal> {
        let Some(id) = &self.depends_on else { return Ok(None) };
        let invalid = |detail| Err(WriteRefusal::Dependency(detail));
        match operation::find(connector, id, &self.reach).await? {
            None => invalid("Depends-On names no operation that is known"),
            Some(earlier) if earlier.ended.is_none() && earlier.task != *task => {
                invalid("Depends-On names a pending operation of another task: wait for its end, then write")
            }
            Some(earlier) => Ok(Some(Dependency { id: earlier.id, state: earlier.outcome.state })),
        }
    }

    pub(crate) fn begin(&self, id: &OperationId, task: &OpenTask, now: Timestamp) -> OperationRecord {
        let begun = OperationRecord::begun(id.clone(), task.record().key.clone(), self.actor.clone(), self.test, now);
        OperationRecord { callback: self.callback.clone(), ..begun }
    }
}
