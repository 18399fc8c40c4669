//! What an operator does to one delivery.

use equitri_protocol::delivery::{DeliveryId, InterventionError, Resolution};
use equitri_protocol::{Event, Timestamp};
use equitri_store::deliveries::DeliveryRecord;
use equitri_store::tasks::TaskRecord;
use equitri_store::{Commit, Race, StoreError, Stored};

use super::actions::purpose_at;
use crate::Deliverer;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DeliveryCommand {
    Retry,
    /// Retry, with the task as it is now.
    RetryLatest,
    Resolve(Resolution),
}

#[derive(Debug, thiserror::Error)]
pub enum DeliveryRefusal {
    #[error("there is no such delivery, or its record has expired")]
    Missing,
    #[error("If-Match is not its ETag: read it again, and send its `etag` with the quotation marks")]
    MovedOn,
    #[error(transparent)]
    Intervention(#[from] InterventionError),
    #[error("{0}")]
    CannotRebuild(&'static str),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Deliverer {
    /// Gives the delivery as the command has left it, and what will come of that. `expects` judges its ETag.
    pub async fn command(
        &self,
        id: &DeliveryId,
        command: &DeliveryCommand,
        expects: impl Fn(&str) -> bool,
        actor: &str,
    ) -> Result<(DeliveryRecord, String), DeliveryRefusal> {
        let mut race = Race::default();
        loop {
            let Stored { value: before, revision } =
                self.deliveries.delivery(id).await?.ok_or(DeliveryRefusal::Missing)?;
            if !expects(&before.delivery.etag()) {
                return Err(DeliveryRefusal::MovedOn);
            }
            let mut record = self.obey(&before, command, actor, self.connector.clock.now()).await?;
            let effect = self.effect(&before, &record, command, &self.surroundings(&before).await?).await?;
            let mut commit = Commit::default();
            self.deliveries.put(&mut commit, &mut record, Some(&revision))?;
            commit.wake(&record);
            if race.won(self.connector.store.commit(commit).await).await? {
                return Ok((record, effect));
            }
        }
    }

    /// What the command makes of the record. Nothing is stored.
    pub(super) async fn obey(
        &self,
        record: &DeliveryRecord,
        command: &DeliveryCommand,
        actor: &str,
        now: Timestamp,
    ) -> Result<DeliveryRecord, DeliveryRefusal> {
        let mut record = record.clone();
        match command {
            DeliveryCommand::Retry => {
                let rules = self.connector.config.deliveries.rules(&record.target).copied().unwrap_or_default();
                record.delivery.retry(&rules, actor, now)?;
            }
            DeliveryCommand::RetryLatest => {
                record.delivery.retry_latest(actor, now)?;
                self.rebuild(&mut record).await?;
            }
            DeliveryCommand::Resolve(resolution) => record.delivery.resolve(resolution.clone(), actor, now)?,
        }
        Ok(record)
    }

    /// Puts the task as the backend sees it now in place of the event's. The id and the key stay.
    async fn rebuild(&self, record: &mut DeliveryRecord) -> Result<(), DeliveryRefusal> {
        let cannot = DeliveryRefusal::CannotRebuild;
        let deliveries = &self.connector.config.deliveries;
        let target = deliveries.target(&record.target).ok_or(cannot("it goes to no target of the configuration"))?;
        if record.defect.is_some() {
            return Err(cannot("its event gave it no key or element: mend the task, and skip this delivery"));
        }
        let task = self.connector.store.get::<TaskRecord>(&TaskRecord::key_of(&record.task)).await?;
        let (view, task) =
            task.and_then(|it| Some((it.view.clone()?, it.value.task))).ok_or(cannot("its task has no version"))?;
        if record.item.is_some() {
            let document = self.connector.store.document(&record.task, &view).await?;
            let keyed = deliveries.predecessors(target).next().filter(|_| target.action.is_none()).unwrap_or(target);
            let purpose = if record.id_fields.is_empty() { purpose_at(keyed, record) } else { record.purpose() };
            let mut items = target.subscription.items(Some(document.value())).unwrap_or_default().into_iter().flatten();
            record.item =
                Some(items.find(|item| purpose.is_for(item)).ok_or(cannot("the task no longer has its element"))?);
        }
        match &mut record.event {
            Event::TaskCreated(change) | Event::TaskUpdated(change) => {
                change.count = task.count().unwrap_or(change.count);
                (change.document, change.status) = (view, task.summary().status.clone());
            }
            _ => record.document = Some(view),
        }
        Ok(())
    }
}
