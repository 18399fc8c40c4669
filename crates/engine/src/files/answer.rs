//! Puts the files back in a version that the peer fetches: their contents, or our address for each.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use equitri_config::{Files, Link, Resend};
use equitri_protocol::files::{FileRef, FileRefusal, Outline, Part, stray_references};
use equitri_protocol::{Contents, Document, TaskKey};
use equitri_store::StoreError;
use equitri_store::files::{Chunks, FileStore};
use futures::{StreamExt, TryStreamExt, stream};
use reqwest::Url;
use serde_json::Value;
use uuid::Uuid;

use super::MAX_FILE_THROUGH_FUNCTION;
use crate::connector::Connector;
use crate::task::OpenTask;

/// Lambda's 6 MiB, less the envelope around the answer.
const MAX_FUNCTION_ANSWER: u64 = 6_200_000;
const TOO_LARGE: &str = "the task with its contents is larger than the 6 MB that a function can answer, and the \
                         link's files.redirect is false";

pub(crate) const STRAY_FILES: &str = "the task has files that the link's `files` no longer cover, and the peer would \
    get their references in place of them: put that setting back as it was, or refresh the task";

/// The answer to the peer's FETCH.
pub enum FetchReply {
    Json(Value),
    /// JSON with the contents of files, which are read while it is sent.
    Stream {
        size: u64,
        json: Chunks,
    },
    Redirect(Url),
    Unservable(&'static str),
}

/// `body` is the version in the link's layout, and `our_url` the address that the FETCH came to.
pub(crate) async fn reply(
    connector: &Connector,
    task: &mut OpenTask<'_>,
    mut body: Value,
    our_url: &str,
) -> Result<FetchReply, StoreError> {
    let (link, key) = (task.link(), task.record().key.clone());
    let has_files = |files: &&Files| !files.rules.attachments(&body).is_empty();
    let Some(files) = link.files.as_ref().filter(has_files) else { return Ok(FetchReply::Json(body)) };
    if !files.rules.carrier.is_inline() {
        let base = files.our_url.as_ref().map_or(our_url, Url::as_str).trim_end_matches('/');
        files.rules.rewrite(&mut body, |text| Some(format!("{base}{}", link.file_path(&key, &text.parse().ok()?))));
        return Ok(FetchReply::Json(body));
    }
    let outline = match files.contents {
        Resend::All => outline(files, body, |_| true),
        Resend::New => {
            let contents = task.contents().await?;
            outline(files, body, |member| is_unconfirmed(files, contents, member))
        }
    };
    let (store, size, fits) = (connector.files()?, outline.size(), fits_function(&outline));
    let json = fill(outline, store.clone(), key.clone());
    Ok(match store.bucket().filter(|_| !fits) {
        None => FetchReply::Stream { size, json },
        Some(bucket) if files.redirect => FetchReply::Redirect(bucket.park_answer(&key, json).await?),
        Some(_) => FetchReply::Unservable(TOO_LARGE),
    })
}

/// Whether this version of the task holds a reference that would leave as it is.
pub(crate) async fn has_stray_files(task: &OpenTask<'_>, version: &Document) -> Result<bool, StoreError> {
    let strays = stray_references(version, task.link().files.as_ref().map(|files| &files.rules));
    if strays.is_empty() {
        return Ok(false);
    }
    let record = task.connector.store.inventory(&task.record.key).await?;
    Ok(strays.iter().any(|file| record.inventory.knows(file)))
}

/// Refuses a write whose result the peer could never fetch. `attached` is the file that comes with it.
pub(crate) fn check_servable(
    connector: &Connector,
    link: &Link,
    contents: &Contents,
    draft: &Document,
    attached: Option<&FileRef>,
) -> Result<(), FileRefusal> {
    let in_function = connector.files().is_ok_and(|store| store.bucket().is_some());
    let Some(files) = link.files.as_ref().filter(|files| in_function && !files.redirect) else { return Ok(()) };
    if !files.rules.carrier.is_inline() {
        let cause = format!(
            "a function serves up to {MAX_FILE_THROUGH_FUNCTION} bytes, and the link's files.redirect is false"
        );
        let fits = attached.is_none_or(|file| file.size() <= MAX_FILE_THROUGH_FUNCTION);
        return fits.then_some(()).ok_or(FileRefusal::Unservable(cause));
    }
    let is_sent = |member: &Value| {
        files.contents == Resend::All
            || is_unconfirmed(files, contents, member)
            || files.rules.carrier.reference(member).as_ref() == attached
    };
    let mend = match files.contents {
        Resend::All => r#"allow redirects, or set files.contents = "new""#,
        Resend::New => "wait until the earlier files are confirmed, or send a smaller one",
    };
    let fits = fits_function(&outline(files, draft.to_value(), is_sent));
    fits.then_some(()).ok_or_else(|| FileRefusal::Unservable(format!("{TOO_LARGE}: {mend}")))
}

fn is_unconfirmed(files: &Files, contents: &Contents, member: &Value) -> bool {
    let carrier = &files.rules.carrier;
    contents.unconfirmed_attachments().any(|added| carrier.reference(added) == carrier.reference(member))
}

fn outline(files: &Files, task: Value, wanted: impl Fn(&Value) -> bool) -> Outline {
    Outline::new(&files.rules, task, wanted, &Uuid::new_v4().to_string())
}

/// Lambda's envelope holds the answer as a JSON string, which can double all but base64.
fn fits_function(outline: &Outline) -> bool {
    let escapes = outline.0.iter().map(|part| match part {
        Part::Json(json) => json.len() as u64,
        Part::Content(file) => u64::from(file.is_verbatim()) * file.size() / 8,
    });
    outline.size() + escapes.sum::<u64>() <= MAX_FUNCTION_ANSWER
}

/// A content that is missing fails the whole answer. Without it, the peer might drop the file.
fn fill(outline: Outline, store: FileStore, task: TaskKey) -> Chunks {
    let text = move |part| text_of(part, store.clone(), task.clone());
    let failed = |error: &StoreError| tracing::error!(%error, "the answer to a FETCH was cut off");
    stream::iter(outline.0).then(text).try_flatten().inspect_err(failed).boxed()
}

async fn text_of(part: Part, store: FileStore, task: TaskKey) -> Result<Chunks, StoreError> {
    let missing = |file| StoreError::Files(format!("{file} of {task} is missing"));
    let text = match part {
        Part::Json(json) => json,
        Part::Content(text) if text.is_verbatim() => {
            return store.chunks(&task, &text).await?.ok_or_else(|| missing(text));
        }
        Part::Content(file) => STANDARD.encode(store.get(&task, &file).await?.ok_or_else(|| missing(file))?),
    };
    Ok(stream::iter([Ok(Bytes::from(text))]).boxed())
}
