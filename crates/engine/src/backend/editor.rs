//! A pair with its task. What a decision makes of the two is stored in one commit.

use equitri_config::backend::Backend;
use equitri_config::delivery::Target;
use equitri_config::{Link, Reach};
use equitri_protocol::backend::{Field, Loss, Objection, Pair, TaskSide, TaskStage, Terms};
use equitri_protocol::{
    AttentionCode, Contents, Count, Decider, Document, OperationId, OperationState, Pointer, TaskKey, Write, WriteError,
};
use equitri_store::backends::PairRecord;
use equitri_store::tasks::OperationRecord;
use equitri_store::{Commit, StoreError, Stored};
use serde_json::Value;

use crate::connector::Connector;
use crate::task::OpenTask;
use crate::transact::Loaded;
use crate::write::{Edit, Preconditions, WriteRefusal, WriteRequest};

pub(super) struct OpenPair<'a> {
    pub target: &'a Target,
    pub backend: &'a Backend,
    pub task: OpenTask<'a>,
    pub record: Stored<PairRecord>,
}

/// The task during one decision. A planner's edit passes the same checks as a write by the API.
pub(super) struct Editor<'e, 'd> {
    pub decider: &'e mut Decider<'d>,
    contents: &'e mut Contents,
    subject: &'e Subject<'e>,
    /// What the task has now for each of the subject's fields.
    values: Vec<Result<Value, String>>,
    /// The writes that have been made, each with its actor.
    writes: Vec<(OperationId, String)>,
}

/// What stays the same during a decision.
struct Subject<'a> {
    connector: &'a Connector,
    link: &'a Link,
    backend: &'a Backend,
    fields: &'a [Field],
    /// As users see it.
    task: TaskKey,
    key: String,
    actor: String,
    /// Those of the pair's earlier writes that are on record as refused.
    refused: Vec<OperationId>,
}

impl<'a> OpenPair<'a> {
    pub fn new((target, backend): (&'a Target, &'a Backend), task: OpenTask<'a>, record: Stored<PairRecord>) -> Self {
        Self { target, backend, task, record }
    }

    pub fn terms(&self) -> Terms<'a> {
        Terms {
            fields: self.backend.fields(!self.record.key.is_empty()),
            policy: &self.task.link().policy,
            rules: &self.target.rules,
            reread: self.backend.reread(self.task.record.task.is_test()),
        }
    }

    pub async fn expects_update(&mut self) -> Result<bool, StoreError> {
        let (subject, terms, pair) = (self.subject(), self.terms(), &self.record.pair);
        let deciding =
            self.task.decide_contents(|it, contents| pair.expects_update(&terms, &Editor::new(it, contents, &subject)));
        Ok(deciding.await?.0)
    }

    /// Adds the pair and the task to the commit, as `decide` leaves them.
    pub async fn change<T>(
        &mut self,
        commit: &mut Commit,
        decide: impl FnOnce(&mut Pair, &Terms, &mut Editor) -> T,
    ) -> Result<T, StoreError> {
        let (connector, terms, mut subject) = (self.task.connector, self.terms(), self.subject());
        // A refusal shows as a change of the task, so without one the writes need not be looked up.
        if self.record.pair.operations().next().is_some() && self.expects_update().await? {
            let earlier = connector.store.operations(self.record.pair.operations().collect()).await?;
            subject.refused =
                earlier.into_iter().filter(|it| is_refusal(it.outcome.state)).map(|it| it.value.id).collect();
        }
        let names = Vec::from_iter(connector.config.deliveries.names.all_of(self.target.name.as_str()));
        let pair = &mut self.record.pair;
        let deciding = self.task.decide_contents(|decider, contents| {
            let (before, mut editor) = (pair.differences(), Editor::new(decider, contents, &subject));
            let result = decide(pair, &terms, &mut editor);
            // What a person has dismissed comes back only with something new.
            let is_raised = editor.decider.task().attention().iter().any(|it| it.code == AttentionCode::OutOfStep);
            if is_raised || pair.differences() != before {
                editor.decider.record_differs(&names, pair.differences());
            }
            (result, editor.writes)
        });
        let ((result, writes), mut decision) = deciding.await?;
        let (task, now) = (&self.task.record, connector.clock.now());
        let begin = |(id, actor)| OperationRecord::begun(id, task.key.clone(), actor, task.task.is_test(), now);
        decision.operations = writes.into_iter().map(begin).collect();
        decision.editor = Some(self.target.name.clone());
        commit.put(&mut self.record)?;
        self.task.stage(decision, commit).await.map(|_| result)
    }

    fn subject(&self) -> Subject<'a> {
        let connector = self.task.connector;
        Subject {
            connector,
            link: self.task.link(),
            backend: self.backend,
            fields: self.terms().fields,
            task: connector.config.shown(&self.record.task),
            key: self.record.key.clone(),
            actor: format!("backend:{}", self.target.name),
            refused: Vec::new(),
        }
    }
}

impl Loaded for OpenPair<'_> {
    async fn reload(&mut self, connector: &Connector) -> Result<(), StoreError> {
        self.record.reload(connector).await?;
        self.task.reload(connector).await
    }

    fn committed(&mut self) {
        self.task.committed();
    }
}

impl<'e, 'd> Editor<'e, 'd> {
    fn new(decider: &'e mut Decider<'d>, contents: &'e mut Contents, subject: &'e Subject<'e>) -> Self {
        Self { values: subject.values(contents), decider, contents, subject, writes: Vec::new() }
    }

    /// Gives the write its id, and has it put on record.
    fn begin<'w>(&mut self, actor: &'w str) -> Write<'w> {
        let id = OperationId::new(self.subject.connector.new_id());
        self.writes.push((id.clone(), actor.to_owned()));
        Write { id, actor, test: self.decider.task().is_test(), depends_on: None }
    }

    fn edited(&self, changes: &[(Pointer, Value)]) -> Result<Value, Objection> {
        let mut task = self.contents.view.as_ref().map(Document::to_value).unwrap_or_default();
        for (path, value) in changes {
            let mut above = (1..path.keys().len()).filter_map(|depth| Pointer::new(&path.keys()[..depth]).get(&task));
            if above.any(|it| !it.is_object() && !it.is_null()) {
                return Err(Objection::Refused(format!("the task has no object on the way to {path}")));
            }
            if value.is_null() { drop(path.remove(&mut task)) } else { path.set(&mut task, value.clone()) }
        }
        Ok(task)
    }
}

impl TaskSide for Editor<'_, '_> {
    fn value(&self, field: &Field) -> Result<Value, String> {
        let place = self.subject.fields.iter().position(|it| it.origin == field.origin);
        place.map_or(Ok(Value::Null), |place| self.values[place].clone())
    }

    fn stage(&self) -> TaskStage {
        self.decider.stage(self.contents)
    }

    fn was_refused(&self, operation: &OperationId) -> bool {
        // The record of an operation can lag behind the end that its task knows of.
        let has_just_ended = self.contents.pending.outcome(operation).is_some_and(|it| is_refusal(it.state));
        has_just_ended || self.subject.refused.contains(operation)
    }

    fn write(&mut self, changes: &[(Pointer, Value)], actor: Option<&str>) -> Result<OperationId, Objection> {
        let subject = self.subject;
        let request = WriteRequest {
            link: subject.link,
            task: subject.task.clone(),
            actor: actor.unwrap_or(&subject.actor).to_owned(),
            edit: Edit::Replace(self.edited(changes)?),
            preconditions: Preconditions { if_match: None, if_none_match: None },
            test: self.decider.task().is_test(),
            depends_on: None,
            reach: Reach::Everything,
            callback: None,
        };
        let (count, now) = (Count::after(self.decider.task().count()), subject.connector.clock.now());
        let draft = request.draft(self.decider, self.contents, count, now).map_err(|refusal| match refusal {
            WriteRefusal::Rule(WriteError::Backlog) => Objection::Backlog,
            refusal => Objection::Refused(refusal.to_string()),
        })?;
        let write = self.begin(&request.actor);
        let id = write.id.clone();
        self.decider.write(self.contents, draft, write);
        self.values = subject.values(self.contents);
        Ok(id)
    }

    fn lose(&mut self, field: &Field, value: Value, loss: Loss) {
        let actor = &self.subject.actor;
        let Some(path) = field.to_peer().filter(|_| loss != Loss::PutRight) else {
            return self.decider.record_put_right(actor, &field.name(), &value);
        };
        let (write, refusal) =
            (self.begin(actor), if let Loss::Refused(reason) = &loss { Some(&**reason) } else { None });
        self.decider.lose_edit(self.contents, write, path, &value, refusal);
    }
}

impl Subject<'_> {
    fn values(&self, contents: &Contents) -> Vec<Result<Value, String>> {
        let values =
            self.backend.values(&self.task, &self.key, contents.view.as_ref().map_or(&Value::Null, Document::value));
        self.fields.iter().map(|field| values.of(field)).collect()
    }
}

fn is_refusal(state: OperationState) -> bool {
    matches!(state, OperationState::Rejected | OperationState::Cancelled)
}
