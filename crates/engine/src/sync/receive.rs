//! The peer's three messages. Each is stored before it is answered, and any call that follows is a worker's.

use equitri_config::{Indication, Link, SyncMessage};
use equitri_protocol::{Count, Served, TaskKey, Trace};
use equitri_store::StoreError;

use crate::connector::Connector;
use crate::files::{self, FetchReply};
use crate::task::OpenTask;

/// A task can be fetched. A worker is woken to do that.
pub async fn indication(
    connector: &Connector,
    link: &Link,
    message: &Indication,
    trace: &Trace,
) -> Result<(), StoreError> {
    let mut task = match message.count {
        Count::FIRST => OpenTask::presume_new(connector, link, &message.key).await?,
        _ => OpenTask::load(connector, link, &message.key).await?,
    };
    task.update(|decider| decider.indication(message.count, trace)).await
}

/// Our offer, or else the base, in the link's layout. `None` if we have neither.
/// `our_url` is the address that the FETCH came to.
pub async fn fetch(
    connector: &Connector,
    link: &Link,
    key: &TaskKey,
    trace: &Trace,
    our_url: &str,
) -> Result<Option<FetchReply>, StoreError> {
    let mut task = OpenTask::load(connector, link, key).await?;
    let served = match task.update(|decider| decider.serve(trace)).await? {
        Some(Served::Offer(count)) => task.record().offer.as_ref().zip(Some(count)),
        Some(Served::Base(count)) => task.record().base.as_ref().zip(Some(count)),
        None => None,
    };
    let Some((reference, count)) = served else { return Ok(None) };
    let document = task.version(reference).await?;
    if files::has_stray_files(&task, &document).await? {
        return Ok(Some(FetchReply::Unservable(files::STRAY_FILES)));
    }
    let document = link.policy.as_sent(document);
    let body = link.task_body(key, &document, count, connector.clock.now());
    files::reply(connector, &mut task, body, our_url).await.map(Some)
}

/// The peer has processed a version of ours, or refuses it. A worker is woken to read it back.
/// `None` if there is no such task.
pub async fn sync(
    connector: &Connector,
    link: &Link,
    message: &SyncMessage,
    trace: &Trace,
) -> Result<Option<()>, StoreError> {
    let mut task = OpenTask::load(connector, link, &message.key).await?;
    if !task.is_stored() {
        return Ok(None);
    }
    task.update(|decider| decider.sync(message.count, message.refusal.clone(), trace)).await.map(Some)
}
