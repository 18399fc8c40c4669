//! A write of the backend.

use std::cell::LazyCell;
use std::collections::HashSet;

use serde_json::Value;

use super::{Contents, Decider};
use crate::checks::Steps;
use crate::json::change::Change;
use crate::json::diff::diff;
use crate::json::equality::{canonical, same};
use crate::json::sets::SetKind;
use crate::operation::Operation;
use crate::{AttentionCode, Pointer, Role, SetShape, Trace, WrittenChange, compact_copy};
use crate::{Breach, Count, Document, DocumentError, Entry, EntryKind, OperationId, OperationState, Outcome};

pub const MAX_PENDING_OPERATIONS: usize = 1000;
const MAX_PENDING_BYTES: usize = 6 * 1024 * 1024;
const MAX_PATHS_REMEMBERED: usize = 20;

/// What it means if a stored comment or attachment is not in the new document.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Omitted {
    Kept,
    /// The write took it out on purpose, which is not allowed.
    Removed,
}

/// A write that has passed the protocol's checks.
#[derive(Debug)]
pub struct Draft {
    document: Document,
    changes: Vec<Change>,
    bytes: usize,
}

#[derive(Clone, Debug)]
pub struct Write<'a> {
    pub id: OperationId,
    pub actor: &'a str,
    pub test: bool,
    pub depends_on: Option<Dependency>,
}

/// An earlier operation, which is of the same task if it is still pending.
#[derive(Clone, Debug)]
pub struct Dependency {
    pub id: OperationId,
    pub state: OperationState,
}

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error("the task {0}")]
    Document(#[from] DocumentError),
    #[error(transparent)]
    Breach(#[from] Breach),
    #[error("{0} must be an array")]
    NotASet(Pointer),
    #[error("{0} only grows: a member cannot be edited, and no two can share an id")]
    MemberEdited(Pointer),
    #[error("{0} only grows: a member cannot be removed")]
    MemberRemoved(Pointer),
    #[error("the task has as many writes waiting for the peer as it can hold")]
    Backlog,
}

impl Draft {
    /// For a write that only puts a loss on record.
    pub(super) fn unchanged(document: Document) -> Self {
        Self { document, changes: Vec::new(), bytes: 0 }
    }

    /// The task as the backend would see it.
    pub fn document(&self) -> &Document {
        &self.document
    }

    pub fn changes_nothing(&self) -> bool {
        self.bytes == 0
    }
}

impl Decider<'_> {
    /// Checks what the backend wants the task to be. It changes nothing.
    pub fn draft(&self, contents: &Contents, mut wanted: Value, omitted: Omitted) -> Result<Draft, WriteError> {
        if !wanted.is_object() {
            return Err(DocumentError::NotAnObject.into());
        }
        let (shape, view) = (&self.policy.shape, contents.view.as_ref().map(Document::value));
        let before = view.unwrap_or_else(|| contents.base_value());
        for kind in SetKind::BOTH {
            if let Some(Value::Array(members)) = kind.of(shape).path.get(&wanted)
                && members.iter().any(|it| contents.pending.is_renamed(it))
            {
                let others = members.iter().filter(|member| !contents.pending.is_renamed(member)).cloned().collect();
                kind.of(shape).path.set(&mut wanted, others);
            }
            keep_members(kind.of(shape), before, &mut wanted, omitted)?;
        }
        let document = Document::new(wanted)?;
        let wanted = document.parsed();
        let changes = diff(before, &wanted, shape, &self.policy.compare);
        if changes.is_empty() && view.is_some() {
            return Ok(Draft { document, changes, bytes: 0 });
        }
        self.policy.check_not_final(before)?;
        self.policy.check(view, &wanted, Steps::One)?;

        let bytes = serde_json::to_vec(&changes).map_err(DocumentError::from)?.len();
        let pending = &contents.pending.operations;
        let pending_bytes: usize = pending.iter().map(|operation| operation.bytes).sum();
        if pending.len() >= MAX_PENDING_OPERATIONS || (!pending.is_empty() && pending_bytes + bytes > MAX_PENDING_BYTES)
        {
            return Err(WriteError::Backlog);
        }
        Ok(Draft { document, changes, bytes })
    }

    /// For a write that is taken although it does not fit the link's schema.
    pub fn breaks_schema(&mut self, violation: &str) {
        self.raise(AttentionCode::InvalidTask, &format!("a write of the backend: {violation}"));
    }

    /// The draft must be of these contents.
    pub fn write(&mut self, contents: &mut Contents, draft: Draft, write: Write) {
        let awaited = write.depends_on.clone().filter(|earlier| earlier.state != OperationState::Confirmed);
        let at_once = match &awaited {
            Some(Dependency { id, state }) if *state != OperationState::Pending => {
                Some(Outcome::cancelled(format!("it depends on {id}, which was {}", state.as_str())))
            }
            _ => draft.changes_nothing().then(|| Outcome::confirmed(true)),
        };
        if let Some(outcome) = at_once {
            self.log_write(&write);
            self.report(contents, &write.id, write.test, outcome);
        } else {
            let operation = self.begin(contents, draft, write, awaited.map(|earlier| earlier.id));
            contents.pending.operations.push(operation);
        }
        self.settle(contents);
    }

    /// Shows the draft, and makes the operation that carries it to the peer.
    pub(super) fn begin(
        &mut self,
        contents: &mut Contents,
        draft: Draft,
        write: Write,
        depends_on: Option<OperationId>,
    ) -> Operation {
        let version = (self.task.role() == Role::Master).then(|| Count::after(self.task.count));
        let (entry, creates) = (self.log_write(&write), contents.view.is_none());
        let (Write { id, test, .. }, Draft { document, changes, bytes }) = (write, draft);
        if bytes > 0 {
            let trace = entry.version(version, &document, contents.view.as_ref()).trace.clone();
            self.note_update(contents, test, &format!("the backend, in the write {id}"));
            match version {
                Some(count) => self.author(contents, count, document, trace),
                None => self.show(contents, Some(document)),
            }
        }
        let paths = changes.iter().take(MAX_PATHS_REMEMBERED).map(|c| c.path(&self.policy.shape).clone()).collect();
        let shape = &self.policy.shape;
        let members = changes.iter().flat_map(Change::members).take(MAX_PATHS_REMEMBERED);
        let may_mend = !contents.pending.lost_writes.is_empty();
        let added = members.filter(|_| may_mend).flat_map(|(kind, member)| shape.marks(kind, member)).collect();
        self.effects.written.push((id.clone(), WrittenChange::first_of(&changes, shape)));
        Operation {
            id,
            added,
            serial: self.next_serial(),
            changes,
            bytes,
            paths,
            test,
            creates,
            repeats_loss: false,
            depends_on,
            alone: false,
            accepted_offers: 0,
            fetched_in: None,
            reported: false,
            version,
            adjustments: Vec::new(),
            doubt: None,
        }
    }

    fn log_write(&mut self, write: &Write) -> &mut Entry {
        let trace = Trace { test: write.test, correlation_id: Some(write.id.to_string()), ..Trace::default() };
        let entry = self.log(EntryKind::Written).by(write.actor).message(None, &trace);
        entry.operation = Some(write.id.clone());
        entry
    }
}

/// Makes the set in `wanted` the stored members plus its new ones.
fn keep_members(set: &SetShape, stored: &Value, wanted: &mut Value, omitted: Omitted) -> Result<(), WriteError> {
    if set.path.get(wanted).is_some_and(|value| !value.is_array() && !value.is_null()) {
        return Err(WriteError::NotASet(set.path.clone()));
    }
    let (kept, given) = (set.members(stored), set.members(wanted));
    let known = |member| kept.find(member).or_else(|| given.find(member));
    // A peer may have given one id to several members.
    let stored_texts = LazyCell::new(|| set.list(stored).iter().map(canonical).collect::<HashSet<_>>());
    let stored_as_is = |member| stored_texts.contains(&canonical(member));
    if set.list(wanted).iter().any(|m| known(m).is_some_and(|known| !same(known, m)) && !stored_as_is(m)) {
        return Err(WriteError::MemberEdited(set.path.clone()));
    }
    if omitted == Omitted::Removed && set.list(stored).iter().any(|member| given.find(member).is_none()) {
        return Err(WriteError::MemberRemoved(set.path.clone()));
    }
    if let Some(before) = set.path.get(stored) {
        let added: Vec<_> =
            set.list(wanted).iter().filter(|member| kept.find(member).is_none()).map(compact_copy).collect();
        // What was given goes before the copy is made, so that a long set is not there twice.
        set.path.set(wanted, Value::Null);
        set.path.set(wanted, compact_copy(before));
        if !added.is_empty() {
            set.insert(wanted, &added);
        }
    }
    Ok(())
}
