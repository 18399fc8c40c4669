//! A pair with its task. What a decision makes of the two is stored in one commit.

use equitri_config::Files;
use equitri_config::backend::{Backend, Members};
use equitri_config::delivery::Target;
use equitri_protocol::TaskRecord;
use equitri_protocol::backend::{ByKind, MemberKind, MemberTerms, Pair, Terms};
use equitri_protocol::files::Inventory;
use equitri_store::backends::PairRecord;
use equitri_store::tasks::OperationRecord;
use equitri_store::{Commit, StoreError, Stored};

use super::editor::{Editor, Subject};
use crate::connector::Connector;
use crate::task::OpenTask;
use crate::transact::Loaded;

pub(super) struct OpenPair<'a> {
    pub target: &'a Target,
    pub backend: &'a Backend,
    pub task: OpenTask<'a>,
    pub record: Stored<PairRecord>,
}

/// Whether there is anything to keep in step. A pair is without a task only before it has made that.
pub(super) fn has_task_or_starts_it(task: &TaskRecord, pair: Option<&PairRecord>) -> bool {
    task.view.is_some() || (task.task.erased_at().is_none() && pair.is_some_and(|record| record.pair.starts_task()))
}

impl<'a> OpenPair<'a> {
    pub fn new((target, backend): (&'a Target, &'a Backend), task: OpenTask<'a>, record: Stored<PairRecord>) -> Self {
        Self { target, backend, task, record }
    }

    /// Files are kept in step only on a link that has them.
    pub fn members(&self, kind: MemberKind) -> Option<&'a Members> {
        self.backend.members[kind].as_ref().filter(|_| kind == MemberKind::Comment || self.files().is_some())
    }

    pub fn files(&self) -> Option<&'a Files> {
        self.task.link().files.as_ref()
    }

    pub fn has_lists_apart(&self) -> bool {
        MemberKind::BOTH.into_iter().filter_map(|kind| self.members(kind)).any(Members::is_apart)
    }

    pub fn terms(&self) -> Terms<'a> {
        let of_kind = |kind| {
            let members = self.members(kind)?;
            let for_files = self.files().filter(|_| kind == MemberKind::File);
            let timeout = for_files.map_or(self.target.rules.timeout, |files| files.timeout);
            Some(MemberTerms { declaration: &members.declaration, can_add: !members.add.is_empty(), timeout })
        };
        Terms {
            fields: self.backend.fields(!self.record.key.is_empty()),
            members: ByKind::from_fn(of_kind),
            policy: &self.task.link().policy,
            rules: &self.target.rules,
            reread: self.backend.reread(self.task.record.task.is_test()),
            rereads_for_members: self.backend.rereads_for_members(),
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
        // A refusal shows as a change of the task, so without one the writes that have ended need not be looked up.
        let has_written = self.record.pair.operations().next().is_some();
        if self.record.pair.awaits_outcome() || (has_written && self.expects_update().await?) {
            let earlier = connector.store.operations(self.record.pair.operations().collect()).await?;
            subject.outcomes = earlier.into_iter().map(|it| (it.value.id, it.value.outcome)).collect();
        }
        let rules = self.files().filter(|_| terms.members.files.is_some()).map(|files| &files.rules);
        let view = self.task.contents().await?.view.as_ref();
        if rules.zip(view).is_some_and(|(rules, view)| !rules.attachments(view.value()).is_empty()) {
            subject.inventory = connector.store.inventory(&self.task.record.key).await?.value.inventory;
        }

        let names = Vec::from_iter(connector.config.deliveries.names.all_of(self.target.name.as_str()));
        let pair = &mut self.record.pair;
        let deciding = self.task.decide_contents(|decider, contents| {
            let mut editor = Editor::new(decider, contents, &subject);
            let result = decide(pair, &terms, &mut editor);
            editor.decider.record_differs(&names, pair.differences());
            (result, editor.writes, editor.attached)
        });
        let ((result, writes, attached), mut decision) = deciding.await?;
        if let Some(attach) = attached {
            attach.store(connector, &self.task).await?;
        }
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
            name: &self.target.name,
            backend: self.backend,
            fields: self.terms().fields,
            task: connector.config.shown(&self.record.task),
            key: self.record.key.clone(),
            outcomes: Vec::new(),
            inventory: Inventory::default(),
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
