//! Takes one of the peer's files. Each wake-up takes one, and wakes another worker for the next.

use std::io;
use std::ops::ControlFlow::{self, Break, Continue};

use bytes::Bytes;
use equitri_config::Files;
use equitri_protocol::TaskKey;
use equitri_protocol::files::FileFailure::{self, Lasting};
use equitri_protocol::files::{Attachment, FileClaim, FileRef, Whereabouts, decode_text};
use equitri_protocol::health::Denial;
use equitri_store::{Record, StoreError};
use equitri_wire::{Keeper, reference_to};
use futures::stream::BoxStream;
use futures::{FutureExt, TryStreamExt};

use crate::connector::Connector;
use crate::gate::Gate;
use crate::marks;
use crate::task::OpenTask;
use crate::transact::Loaded;
use crate::wake::Outcome;

/// Stores the contents of a version while it is fetched.
pub(crate) struct TaskKeeper<'a>(pub &'a Connector, pub &'a TaskKey);

#[async_trait::async_trait]
impl Keeper for TaskKeeper<'_> {
    async fn keep(&self, file: &FileRef, bytes: BoxStream<'static, io::Result<Bytes>>) -> Result<(), String> {
        let bytes = bytes.map_err(|error| StoreError::Files(error.to_string()));
        async { self.0.files()?.put_chunks(self.1, file, bytes).await }.await.map_err(|error| not_stored(&error))
    }
}

/// The cause goes to the log, and not to the task.
fn not_stored(error: &StoreError) -> String {
    tracing::error!(%error, "a file could not be stored");
    "our store could not take a file, and the log says why".to_owned()
}

pub(crate) async fn take_next(connector: &Connector, key: &TaskKey) -> Result<Outcome, StoreError> {
    let Some(mut task) = OpenTask::stored(connector, key).await? else { return Ok(Outcome::Done) };
    let Some(files) = &task.link().files else { return Ok(Outcome::Done) };
    let claim = match claim(&task, files).await? {
        Continue(claim) => claim,
        Break(outcome) => return Ok(outcome),
    };
    let result = take(connector, &mut task, files, &claim.attachment).await;
    let result = result.unwrap_or_else(|error| Err(FileFailure::Passing(not_stored(&error))));
    if let Err(failure) = &result {
        tracing::warn!(file = claim.attachment.id, cause = failure.cause(), "a file was not taken");
    }

    task.reload(connector).await?;
    let concluding = connector.transact_from(&mut task, async |task, commit| {
        let mut record = connector.store.inventory(key).await?;
        // If the task has been erased meanwhile, its last sweep takes the file.
        if record.exists() && task.record.task.erased_at().is_none() {
            let ((), decision) = task.decide(|it| it.file_taken(&mut record.inventory, &claim, result.clone()));
            commit.put(&mut record)?;
            marks::mark_for_file(connector, key, commit)?;
            task.stage(decision, commit).await?;
        }
        Ok(Outcome::Done)
    });
    concluding.boxed().await
}

/// The worker stops if no file is due, or the link takes no call now.
async fn claim(task: &OpenTask<'_>, files: &Files) -> Result<ControlFlow<Outcome, FileClaim>, StoreError> {
    let connector = task.connector;
    let claiming = connector.transact(async |commit| {
        let mut record = connector.store.inventory(&task.record.key).await?;
        let unclaimed = record.inventory.clone();
        let Some(claim) = record.inventory.claim(files.timeout, connector.clock.now()) else {
            return Ok(Break(Outcome::not_yet(record.due(), connector.clock.now())));
        };
        if matches!(claim.attachment.whereabouts, Whereabouts::Url(_)) {
            let download = format!("{} {}", task.record.key, claim.attachment.id);
            match Gate::of_link(connector, task.link()).await?.admit_or_queue(&download).await? {
                None => {}
                Some(Denial::Hanging | Denial::Paused) => return Ok(Break(Outcome::Done)),
                Some(Denial::NotBefore(at)) => return Ok(Break(Outcome::put_off(record.due(), at))),
                Some(Denial::NextTurn(turn)) => {
                    record.inventory = unclaimed;
                    record.inventory.await_turn(turn);
                    return commit.put(&mut record).map(|()| Break(Outcome::Done));
                }
            }
        }
        commit.put(&mut record)?;
        commit.wake(&record.value);
        Ok(Continue(claim))
    });
    claiming.await
}

/// Gets the bytes from wherever the member says that they are, and stores them.
async fn take(
    connector: &Connector,
    task: &mut OpenTask<'_>,
    files: &Files,
    attachment: &Attachment,
) -> Result<Result<FileRef, FileFailure>, StoreError> {
    let (store, key, limit) = (connector.files()?, task.record().key.clone(), files.rules.max_file);
    let lasting = |cause: &str| Lasting(cause.to_owned());
    let (lost, broken) = (lasting("its bytes are not in our store"), lasting("its content is not base64"));
    let bytes = match &attachment.whereabouts {
        Whereabouts::Stored(file) if !file.is_verbatim() => {
            return Ok(store.has(&key, file).await?.then(|| file.clone()).ok_or(lost));
        }
        Whereabouts::Stored(text) if text.file_size() > 2 * limit => Err(FileFailure::too_large(limit)),
        Whereabouts::Stored(text) => {
            store.get(&key, text).await?.ok_or(lost).and_then(|it| decode_json(&it).ok_or(broken))
        }
        Whereabouts::Text => {
            let view = task.contents().await?.view.as_ref();
            let mut members = view.into_iter().flat_map(|view| files.rules.attachments(view.value()));
            members
                .find(|(it, _)| it.id == attachment.id)
                .and_then(|(_, member)| files.rules.text_of(member))
                .ok_or(broken)
        }
        Whereabouts::Url(url) => {
            let download = connector.peers.download(task.link(), files, url, task.record().task.is_test()).await;
            download.and_then(|file| file.expected_as(&attachment.content_type, attachment.size)).map(|file| file.bytes)
        }
        Whereabouts::Nowhere => Err(lasting(&format!("its member has nothing at {}", files.rules.carrier.place()))),
    };
    let bytes = match bytes {
        Ok(bytes) if bytes.len() as u64 > limit => return Ok(Err(FileFailure::too_large(limit))),
        Ok(bytes) => bytes,
        Err(failure) => return Ok(Err(failure)),
    };
    let file = reference_to(&bytes);
    store.put(&key, &file, bytes.into()).await.map(|()| Ok(file))
}

/// `text` is a JSON string without its quotes.
fn decode_json(text: &[u8]) -> Option<Vec<u8>> {
    decode_text(&serde_json::from_slice::<String>(&[b"\"", text, b"\""].concat()).ok()?)
}
