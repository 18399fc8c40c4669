//! The task during one decision of its pair. A planner's edit passes the same checks as a write by the API.

use bytes::Bytes;
use equitri_config::backend::Backend;
use equitri_config::{Link, Reach};
use equitri_protocol::backend::{Field, Loss, MemberKind, Objection, RecordMember, TaskMember, TaskSide, TaskStage};
use equitri_protocol::files::Inventory;
use equitri_protocol::{
    Contents, Count, Decider, Document, Id, OperationId, Outcome, Pointer, TaskKey, Timestamp, Write, WriteError,
};
use serde_json::Value;

use crate::connector::Connector;
use crate::write::{Attach, Edit, Preconditions, WriteRefusal, WriteRequest};

pub(super) struct Editor<'e, 'd> {
    pub decider: &'e mut Decider<'d>,
    contents: &'e mut Contents,
    subject: &'e Subject<'e>,
    /// What the task has now for each of the subject's fields.
    values: Vec<Result<Value, String>>,
    /// The writes that have been made, each with its actor.
    pub writes: Vec<(OperationId, String)>,
    /// The file that has just been downloaded, with its type.
    pub download: Option<(Bytes, Option<String>)>,
    /// Its write, if it has passed the checks. The bytes have to be stored before the commit.
    pub attached: Option<Attach>,
}

/// What stays the same during a decision.
pub(super) struct Subject<'a> {
    pub connector: &'a Connector,
    pub link: &'a Link,
    /// The backend's.
    pub name: &'a Id,
    pub backend: &'a Backend,
    pub fields: &'a [Field],
    /// As users see it.
    pub task: TaskKey,
    pub key: String,
    /// Those of the pair's earlier writes, as they are on record.
    pub outcomes: Vec<(OperationId, Outcome)>,
    pub inventory: Inventory,
}

impl<'e, 'd> Editor<'e, 'd> {
    pub fn new(decider: &'e mut Decider<'d>, contents: &'e mut Contents, subject: &'e Subject<'e>) -> Self {
        let values = subject.values(contents);
        Self { values, decider, contents, subject, writes: Vec::new(), download: None, attached: None }
    }

    fn view(&self) -> &Value {
        self.contents.view.as_ref().map_or(&Value::Null, Document::value)
    }

    /// Gives the write its id, and has it put on record.
    fn begin<'w>(&mut self, actor: &'w str) -> Write<'w> {
        let id = OperationId::new(self.subject.connector.new_id());
        self.writes.push((id.clone(), actor.to_owned()));
        Write { id, actor, test: self.decider.task().is_test(), depends_on: None }
    }

    fn edited(&self, changes: &[(Pointer, Value)]) -> Result<Value, Objection> {
        let mut task = self.contents.view.as_ref().map_or_else(|| serde_json::json!({}), Document::to_value);
        for (path, value) in changes {
            let mut above = (1..path.keys().len()).filter_map(|depth| Pointer::new(&path.keys()[..depth]).get(&task));
            if above.any(|it| !it.is_object() && !it.is_null()) {
                return Err(Objection::Refused(format!("the task has no object on the way to {path}")));
            }
            if value.is_null() { drop(path.remove(&mut task)) } else { path.set(&mut task, value.clone()) }
        }
        Ok(task)
    }

    fn apply(&mut self, edit: Edit, actor: Option<&str>) -> Result<OperationId, WriteRefusal> {
        let subject = self.subject;
        let request = WriteRequest {
            link: subject.link,
            task: subject.task.clone(),
            actor: actor.map_or_else(|| subject.actor(), str::to_owned),
            edit,
            preconditions: Preconditions { if_match: None, if_none_match: None },
            test: self.decider.task().is_test(),
            depends_on: None,
            reach: Reach::Everything,
            callback: None,
        };
        let (count, now) = (Count::after(self.decider.task().count()), subject.connector.clock.now());
        let draft = request.draft(self.decider, self.contents, count, now)?;
        if matches!(request.edit, Edit::Attach(_)) {
            request.check_servable(subject.connector, self.contents, &draft)?;
        }
        let write = self.begin(&request.actor);
        let id = write.id.clone();
        self.decider.write(self.contents, draft, write);
        self.values = subject.values(self.contents);
        Ok(id)
    }

    fn add_comment(&mut self, id: &Id, comment: &RecordMember) -> Result<OperationId, WriteRefusal> {
        let (shape, now, task) =
            (&self.subject.link.policy.shape, self.subject.connector.clock.now(), self.view().clone());
        let mut result = Err(WriteRefusal::PreconditionFailed("there is no such task"));
        for wanted in comment.as_comment(id, shape, &task, now) {
            result = self.apply(Edit::Replace(wanted), None);
            if !matches!(result, Err(WriteRefusal::Schema(_))) {
                break;
            }
        }
        result
    }

    fn add_file(&mut self, id: &Id, file: &RecordMember) -> Result<OperationId, WriteRefusal> {
        let (bytes, content_type) = self.download.take().unwrap_or_default();
        let attach = Attach::with_free_id(id.clone(), Some(&file.text), content_type.as_deref(), bytes);
        let operation = self.apply(Edit::Attach(attach.clone().into()), None)?;
        self.attached = Some(attach);
        Ok(operation)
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

    fn changed_at(&self) -> Option<Timestamp> {
        let summary = self.decider.task().summary();
        (summary.revision > 1).then_some(summary.changed_at)
    }

    fn outcome(&self, operation: &OperationId) -> Option<Outcome> {
        // The record of an operation can lag behind the end that its task knows of.
        let on_record = || self.subject.outcomes.iter().find(|(id, _)| id == operation).map(|(_, it)| it.clone());
        self.contents.pending.outcome(operation).or_else(on_record)
    }

    fn members(&self, kind: MemberKind) -> Vec<TaskMember> {
        let link = self.subject.link;
        match (kind, &link.files) {
            (MemberKind::Comment, _) => TaskMember::comments(&link.policy.shape, self.view()),
            (MemberKind::File, Some(files)) => TaskMember::files(&files.rules, &self.subject.inventory, self.view()),
            (MemberKind::File, None) => Vec::new(),
        }
    }

    fn add(&mut self, kind: MemberKind, member: &RecordMember) -> Result<(OperationId, TaskMember), Objection> {
        let shape = &self.subject.link.policy.shape;
        let set = if kind == MemberKind::Comment { &shape.comments } else { &shape.attachments };
        let id = member.id_in(set, self.view(), self.subject.name);
        let added =
            if kind == MemberKind::Comment { self.add_comment(&id, member) } else { self.add_file(&id, member) };
        let operation = added.map_err(objection)?;
        let held = self.members(kind).into_iter().find(|held| held.id == id.as_str());
        Ok((operation, held.unwrap_or_default()))
    }

    fn values_of_new_task(&self, record: &Value) -> Result<Option<Vec<(Pointer, Value)>>, String> {
        self.subject.backend.values_of_new_task(record)
    }

    fn write(&mut self, changes: &[(Pointer, Value)], actor: Option<&str>) -> Result<OperationId, Objection> {
        self.apply(Edit::Replace(self.edited(changes)?), actor).map_err(objection)
    }

    fn lose(&mut self, field: &Field, value: Value, loss: Loss) {
        let actor = &self.subject.actor();
        let Some(path) = field.to_peer().filter(|_| loss != Loss::PutRight) else {
            return self.decider.record_put_right(actor, &field.name(), &value);
        };
        let (write, refusal) =
            (self.begin(actor), if let Loss::Refused(reason) = &loss { Some(&**reason) } else { None });
        self.decider.lose_edit(self.contents, write, path, &value, refusal);
    }
}

impl Subject<'_> {
    fn actor(&self) -> String {
        format!("backend:{}", self.name)
    }

    fn values(&self, contents: &Contents) -> Vec<Result<Value, String>> {
        let values =
            self.backend.values(&self.task, &self.key, contents.view.as_ref().map_or(&Value::Null, Document::value));
        self.fields.iter().map(|field| values.of(field)).collect()
    }
}

fn objection(refusal: WriteRefusal) -> Objection {
    match refusal {
        WriteRefusal::Rule(WriteError::Backlog) => Objection::Backlog,
        refusal => Objection::Refused(refusal.to_string()),
    }
}
