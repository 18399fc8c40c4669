//! Reads and changes a task's inventory, in step with the task.

use equitri_protocol::files::{FileRules, Inventory};
use equitri_store::StoreError;
use futures::FutureExt;

use crate::task::OpenTask;

/// The task's files as they stand. Those that it had before its link got `files` show as pending, and are not due.
pub async fn inventory(task: &mut OpenTask<'_>, rules: &FileRules) -> Result<Inventory, StoreError> {
    let mut record = task.connector.store.inventory(&task.record.key).await?;
    if !record.exists() {
        let view = task.contents().await?.view.clone();
        drop(task.decide(|decider| decider.review_files(rules, &mut record.inventory, view.as_ref(), None)));
    }
    Ok(record.value.inventory)
}

/// Has a file that is not stored tried afresh.
pub async fn retry(task: &mut OpenTask<'_>, rules: &FileRules, id: &str, actor: &str) -> Result<Inventory, StoreError> {
    let retrying = task.connector.transact_from(task, async |task, commit| {
        let view = task.contents().await?.view.clone();
        let mut record = task.connector.store.inventory(&task.record.key).await?;
        let ((), decision) = task.decide(|decider| {
            if !record.exists() {
                decider.review_files(rules, &mut record.inventory, view.as_ref(), None);
            }
            decider.retry_file(&mut record.inventory, id, actor);
        });
        commit.put(&mut record)?;
        task.stage(decision, commit).await.map(|_| record.value.inventory)
    });
    retrying.boxed().await
}

/// What the peer does not hold of the files that we have added.
pub struct Unconfirmed {
    /// The ids of those that are on their way.
    pub pending: Vec<String>,
    /// The name of each that it has not taken, with the reason.
    pub lost: Vec<(String, String)>,
}

pub async fn unconfirmed(task: &mut OpenTask<'_>, rules: &FileRules) -> Result<Unconfirmed, StoreError> {
    let shape = &task.link().policy.shape;
    let contents = task.contents().await?;
    Ok(Unconfirmed {
        pending: contents.unconfirmed_attachments().filter_map(|member| rules.id_of(member)).collect(),
        lost: contents.lost_attachments(shape).map(|(name, reason)| (name, reason.to_owned())).collect(),
    })
}
