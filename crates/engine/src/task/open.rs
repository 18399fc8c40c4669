//! Load a task, and let the protocol decide.

use equitri_config::Link;
use equitri_protocol::{Contents, Count, Decider, Document, Effects, Id, Task, TaskKey, TaskRecord, Timestamp};
use equitri_store::keys::TaskItem;
use equitri_store::tasks::{OperationRecord, PendingRecord};
use equitri_store::{StoreError, Stored};
use futures::FutureExt;

use super::report;
use crate::connector::Connector;
use crate::logs;
use crate::transact::Loaded;

/// A task as it was last read or written.
pub struct OpenTask<'a> {
    pub(crate) connector: &'a Connector,
    pub(super) link: &'a Link,
    pub(crate) record: Stored<TaskRecord>,
    /// `None` until a decision needs them.
    pub(super) contents: Option<Contents>,
    /// The record of its pending writes, if it has one. The writes themselves are in `contents`.
    pub(super) pending: Option<Stored<PendingRecord>>,
    /// Those of the decision that is being stored.
    pub(super) unreported: Option<Effects>,
    /// This worker has the lease.
    pub(crate) is_claimed: bool,
    /// Has the offers of later decisions checked against the link's schema.
    pub(crate) offer_check: Option<OfferCheck>,
}

/// It is handed in, and not called by name, so that the functions which make no offers link no schema validator.
type OfferCheck = fn(&Link, &TaskKey, &Document, Count, Timestamp) -> Result<(), String>;

/// What a decision has made of a task. [`OpenTask::stage`] adds it to a commit.
pub(crate) struct Decision {
    /// Those that the decision began.
    pub operations: Vec<OperationRecord>,
    /// The backend whose pair has made the decision, and so need not hear of it.
    pub editor: Option<Id>,
    pub task: Task,
    pub contents: Option<Contents>,
    pub effects: Effects,
}

impl<'a> OpenTask<'a> {
    /// It is looked for under each name that its link has had, so its record's key can differ from `key`.
    /// A task that is not stored opens as a new one, and is stored if a decision changes it.
    pub async fn load(connector: &'a Connector, link: &'a Link, key: &TaskKey) -> Result<Self, StoreError> {
        let copies = connector.store.copies_of(key).await?;
        Ok(Self::new(connector, link, key, copies.into_iter().rev().max_by_key(|copy| copy.rank())))
    }

    /// As [`Self::load`], but without the read, for a decision that always writes. If the task is stored after all,
    /// that write fails its condition, and the task is then loaded as after any lost race.
    pub(crate) async fn presume_new(
        connector: &'a Connector,
        link: &'a Link,
        key: &TaskKey,
    ) -> Result<Self, StoreError> {
        // The condition would not see a task under a former name.
        if link.formerly.is_empty() {
            Ok(Self::new(connector, link, key, None))
        } else {
            Self::load(connector, link, key).await
        }
    }

    /// The task that is stored under exactly this key. `None` if there is none, or its link has left the configuration.
    pub(crate) async fn stored(connector: &'a Connector, key: &TaskKey) -> Result<Option<Self>, StoreError> {
        let Some(link) = connector.link(key.link.as_str()) else { return Ok(None) };
        Ok(connector.store.task(key).await?.map(|record| Self::new(connector, link, key, Some(record))))
    }

    pub fn is_stored(&self) -> bool {
        self.record.exists()
    }

    pub fn record(&self) -> &TaskRecord {
        &self.record
    }

    pub fn link(&self) -> &'a Link {
        self.link
    }

    /// Decides and stores.
    pub(crate) async fn update<T: Send>(&mut self, decide: impl Fn(&mut Decider) -> T + Sync) -> Result<T, StoreError> {
        let updating = self.connector.transact_from(self, async |task, commit| {
            let (result, decision) = task.decide(&decide);
            task.stage(decision, commit).await.map(|_| result)
        });
        updating.boxed().await
    }

    /// As [`Self::update`], for a decision that needs the documents.
    pub(crate) async fn update_contents<T: Send>(
        &mut self,
        decide: impl Fn(&mut Decider, &mut Contents) -> T + Sync,
    ) -> Result<T, StoreError> {
        let updating = self.connector.transact_from(self, async |task, commit| {
            let (result, decision) = task.decide_contents(&decide).await?;
            task.stage(decision, commit).await.map(|_| result)
        });
        updating.boxed().await
    }

    pub(crate) fn decide<T>(&self, decide: impl FnOnce(&mut Decider) -> T) -> (T, Decision) {
        let (link, now) = (self.link, self.connector.clock.now());
        let fits = |offer: &Document, count| {
            self.offer_check.map_or(Ok(()), |check| check(link, &self.record.key, offer, count, now))
        };
        let mut task = self.record.task.clone();
        let mut decider = Decider::new(&mut task, &link.policy, now);
        decider.check_offers(&fits);
        let result = decide(&mut decider);
        let effects = decider.finish();
        (result, Decision { operations: Vec::new(), editor: None, task, contents: None, effects })
    }

    pub(crate) async fn decide_contents<T>(
        &mut self,
        decide: impl FnOnce(&mut Decider, &mut Contents) -> T,
    ) -> Result<(T, Decision), StoreError> {
        let mut contents = self.contents().await?.clone();
        let (result, decision) = self.decide(|decider| decide(decider, &mut contents));
        // A batch waits for its calls side by side, but decides one task at a time. So only that one is parsed.
        contents.release();
        Ok((result, Decision { contents: Some(contents), ..decision }))
    }

    /// Loads them if need be. That may bring a newer [`Self::record`], with which they belong.
    pub(crate) async fn contents(&mut self) -> Result<&Contents, StoreError> {
        if self.contents.is_none() {
            self.connector.transact_from(self, async |task, _| task.read_contents().await).boxed().await?;
        }
        Ok(self.contents.get_or_insert_default())
    }

    fn new(connector: &'a Connector, link: &'a Link, key: &TaskKey, record: Option<Stored<TaskRecord>>) -> Self {
        let blank = || Stored::new(TaskRecord::new(key.clone(), link.policy.role, connector.clock.now()));
        let record = record.unwrap_or_else(blank);
        logs::about_task(&record.key);
        Self {
            connector,
            link,
            record,
            contents: None,
            pending: None,
            unreported: None,
            is_claimed: false,
            offer_check: None,
        }
    }

    /// It is a conflict if the pending writes have changed since the record was read.
    async fn read_contents(&mut self) -> Result<(), StoreError> {
        let (store, record) = (&self.connector.store, &self.record);
        let references = record.documents();
        let pending = async {
            match record.pending {
                Some(_) => store.get::<PendingRecord>(&TaskItem::Pending.of(&record.key)).await,
                None => Ok(None),
            }
        };
        let (documents, mut pending) = futures::try_join!(store.documents(&record.key, &references), pending)?;
        if pending.as_ref().map(|pending| pending.stamp) != record.pending {
            return Err(StoreError::Conflict);
        }
        let [base, offer, view] = [&record.base, &record.offer, &record.view].map(|wanted| {
            let found = references.iter().zip(&documents).find(|(reference, _)| Some(*reference) == wanted.as_ref());
            found.map(|(_, document)| document.clone())
        });
        let writes = pending.as_mut().map(|record| std::mem::take(&mut record.pending));
        self.contents = Some(Contents { base, offer, view, pending: writes.unwrap_or_default() });
        self.pending = pending;
        Ok(())
    }
}

impl Loaded for OpenTask<'_> {
    async fn reload(&mut self, connector: &Connector) -> Result<(), StoreError> {
        let newer = match connector.store.task(&self.record.key).await? {
            Some(newer) => newer,
            None => Self::load(self.connector, self.link, &self.record.key).await?.record,
        };
        // Most writers change the small record alone, and then the contents that we have are still good.
        let parts =
            |record: &TaskRecord| (record.base.clone(), record.offer.clone(), record.view.clone(), record.pending);
        if parts(&newer) != parts(&self.record) {
            self.contents = None;
            self.pending = None;
        }
        self.record = newer;
        self.unreported = None;
        Ok(())
    }

    fn committed(&mut self) {
        if let Some(effects) = self.unreported.take() {
            report::effects(&self.connector.metrics, &self.record.key, &effects);
        }
    }
}
