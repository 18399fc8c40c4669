//! Stores a write with its operation and its idempotency key: all, or none.

use axum::http::StatusCode;
use equitri_config::{Link, SchemaMode};
use equitri_connector::ledger::Callback;
use equitri_connector::store::{Commit, Race};
use equitri_connector::tasks::{Decision, OpenTask, OperationRecord};
use equitri_connector::web::Problem;
use equitri_connector::{Caller, Connector};
use equitri_protocol::{Contents, Count, Dependency, DocumentError, MAX_DOCUMENT_BYTES, OperationId, Outcome};
use equitri_protocol::{Decider, TaskKey, Timestamp, Write, WriteError};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::edit::Edit;
use super::idempotency::IdempotencyKey;
use crate::etag::Preconditions;
use crate::operations::{self, Operation};

pub struct WriteRequest<'a> {
    pub link: &'a Link,
    pub task: TaskKey,
    pub caller: Caller,
    pub edit: Edit,
    pub preconditions: Preconditions,
    pub test: bool,
    pub depends_on: Option<String>,
    pub callback: Option<Callback>,
}

/// The answer to a write. It is stored under an idempotency key, so a later release must read this form.
#[derive(Clone, Serialize, Deserialize)]
pub struct Accepted {
    pub operation: Operation,
    /// `None` if the write would have made the task, and was cancelled at once.
    pub etag: Option<String>,
}

impl WriteRequest<'_> {
    /// The answer, and whether it is that of an earlier request with the same key.
    pub async fn accept(
        &self,
        connector: &Connector,
        key: Option<&IdempotencyKey>,
    ) -> Result<(Accepted, bool), Problem> {
        let id = OperationId::new(Uuid::now_v7().as_u128());
        let mut task = OpenTask::load(connector, self.link, &self.task).await?;
        let mut race = Race::default();
        loop {
            // The task comes first: if a twin's write is in it, the twin's key is sure to be found.
            task.contents().await?;
            if let Some(key) = key
                && let Some(first) = key.first_answer(&connector.store).await?
            {
                return Ok((first, true));
            }
            self.preconditions.check_write(task.record().etag().as_deref())?;

            let decision = self.decide(connector, &mut task, &id).await?;
            let mut prepared = task.prepare(decision, Commit::default()).await?;
            let operation = prepared.operation().cloned().unwrap_or_else(|| self.begin(&id, connector.clock.now()));
            let accepted = Accepted { operation: operation.into(), etag: prepared.record.etag() };
            if let Some(key) = key {
                let expires = connector.clock.now() + connector.config.retention.records;
                key.remember(&accepted, expires, &mut prepared.commit)?;
            }
            // A write that was applied but answered 500 can lose against itself when the SDK repeats it.
            if race.won(task.store(prepared).await).await? || operations::find(connector, id.as_str()).await?.is_some()
            {
                return Ok((accepted, false));
            }
            task.reload().await?;
        }
    }

    async fn decide(
        &self,
        connector: &Connector,
        task: &mut OpenTask<'_>,
        id: &OperationId,
    ) -> Result<Decision, Problem> {
        let depends_on = self.dependency(connector).await?;
        let write = Write { id: id.clone(), actor: self.caller.name.as_str(), test: self.test, depends_on };
        let (count, now) = (Count::after(task.record().task.count()), connector.clock.now());
        let (result, mut decision) =
            task.decide_contents(|decider, contents| self.apply(decider, contents, write, count, now)).await?;
        decision.operation = Some(self.begin(id, now));
        result.map(|()| decision)
    }

    fn apply(
        &self,
        decider: &mut Decider,
        contents: &mut Contents,
        mut write: Write,
        count: Count,
        now: Timestamp,
    ) -> Result<(), Problem> {
        let (wanted, omitted) = self.edit.apply(contents.view.as_ref(), &self.link.policy.shape)?;
        let wanted = self.link.bare(wanted).map_err(|error| Problem::unprocessable("invalid_task", error))?;
        let draft = decider.draft(contents, wanted, omitted).map_err(refusal)?;
        if !draft.changes_nothing()
            && let Err(violation) = self.link.check_schema(&self.task, draft.document(), count, now)
        {
            match self.link.schema_mode {
                SchemaMode::Enforce => return Err(Problem::unprocessable("schema_violation", violation)),
                SchemaMode::Warn => decider.breaks_schema(&violation.to_string()),
            }
        }
        // The record of an operation can lag behind the end that its task knows of.
        if let Some(earlier) = &mut write.depends_on {
            earlier.state = contents.pending.outcome(&earlier.id).map_or(earlier.state, |outcome| outcome.state);
        }
        decider.write(contents, draft, write);
        Ok(())
    }

    async fn dependency(&self, connector: &Connector) -> Result<Option<Dependency>, Problem> {
        let Some(id) = &self.depends_on else { return Ok(None) };
        let invalid = |detail| Err(Problem::unprocessable("invalid_dependency", detail));
        match operations::find(connector, id).await? {
            None => invalid("Depends-On names no operation that is known"),
            Some(earlier) if earlier.ended.is_none() && earlier.task != self.task => {
                invalid("Depends-On names a pending operation of another task: wait for its end, then write")
            }
            Some(earlier) => Ok(Some(Dependency { id: earlier.id, state: earlier.outcome.state })),
        }
    }

    fn begin(&self, id: &OperationId, now: Timestamp) -> OperationRecord {
        OperationRecord {
            id: id.clone(),
            task: self.task.clone(),
            actor: self.caller.name.to_string(),
            test: self.test,
            created: now,
            ended: None,
            outcome: Outcome::default(),
            callback: self.callback.clone(),
            expires: None,
        }
    }
}

fn refusal(error: WriteError) -> Problem {
    match &error {
        WriteError::Document(DocumentError::TooLarge | DocumentError::TooManyValues) => {
            Problem { detail: error.to_string(), ..Problem::too_large(MAX_DOCUMENT_BYTES) }
        }
        WriteError::Document(_) | WriteError::NotASet(_) => Problem::unprocessable("invalid_task", error),
        WriteError::Breach(breach) => Problem::unprocessable(breach.code(), breach),
        WriteError::MemberEdited(_) | WriteError::MemberRemoved(_) => Problem::unprocessable("append_only", error),
        WriteError::Backlog => Problem::new(StatusCode::TOO_MANY_REQUESTS, "too_many_pending", error),
    }
}
