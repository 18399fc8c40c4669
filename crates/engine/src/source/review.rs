//! Reports the values of a mirror that have been neither written nor reported.

use equitri_protocol::TaskKey;
use equitri_protocol::source::Background;
use equitri_store::keys::TaskItem;
use equitri_store::sources::MirrorRecord;
use equitri_store::{Record, StoreError};
use futures::FutureExt;

use super::write;
use crate::connector::Connector;
use crate::task::OpenTask;
use crate::wake::Outcome;
use crate::write::WriteRefusal;

pub(crate) async fn review(connector: &Connector, key: &TaskKey, line: &str) -> Result<Outcome, StoreError> {
    let Some(mut task) = OpenTask::stored(connector, key).await? else { return Ok(Outcome::Done) };
    let reviewing = connector.transact_from(&mut task, async |task, commit| {
        let record = connector.store.get::<MirrorRecord>(&TaskItem::Mirror(line.to_owned()).of(key)).await?;
        let source = record.as_ref().and_then(|record| connector.config.source(record.source.as_str()));
        let Some((mut record, source)) = record.zip(source) else { return Ok(Outcome::Done) };
        let now = connector.clock.now();
        if record.due.is_none_or(|due| due > now) {
            return Ok(Outcome::not_yet(Record::due(&record.value), now));
        }
        let view = task.contents().await?.view.clone();
        let background = Background {
            policy: &task.link().policy,
            task: view.as_ref().map_or(&serde_json::Value::Null, |view| view.value()),
            replacements: &[],
            patience: source.patience,
            cannot_tell: &|_, _| false,
        };
        let reading = record.mirror.review(&background);
        record.due = None;
        commit.put(&mut record)?;
        match write::decide(connector, source, task, &reading).await {
            Ok(decision) => drop(task.stage(decision, commit).await?),
            Err(WriteRefusal::Store(error)) => return Err(error),
            // There is no write that could be refused.
            Err(_) => {}
        }
        Ok(Outcome::Done)
    });
    reviewing.boxed().await
}
