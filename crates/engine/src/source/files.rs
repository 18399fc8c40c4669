//! The files that a message names by URL. Each becomes a write of its own, ahead of the rest of the message: that may
//! close the task, after which no file could be added.

use equitri_config::Files;
use equitri_config::source::Source;
use equitri_protocol::files::{Attachment, FileFailure};
use equitri_protocol::source::Progress;
use equitri_protocol::{Id, OperationId};
use equitri_wire::download::{Download, Downloaded};
use equitri_wire::reference_to;
use equitri_wire::target::secret_url;
use serde_json::Value;

use super::apply::Setback;
use super::write;
use crate::connector::Connector;
use crate::task::{Decision, OpenTask};
use crate::write::{Attach, Edit, WriteRefusal};

enum Attempt {
    /// The task has the file.
    Known,
    Attached(Box<Decision>),
    Failed(FileFailure),
}

/// Takes those members out of the patch, and deals with the next that is new: it gives its write, or an empty decision
/// if the file has failed. `None` once there is no further one.
pub(super) async fn attach_next(
    connector: &Connector,
    source: &Source,
    task: &mut OpenTask<'_>,
    patch: &mut Value,
    progress: &mut Progress,
) -> Result<Option<Decision>, Setback> {
    let Some(files) = &task.link().files else { return Ok(None) };
    let (named, most) = (files.rules.take_named_by_url(patch, &files.url), files.rules.max_count);
    for (index, (attachment, url)) in named.into_iter().enumerate().skip(progress.files) {
        if index >= most {
            progress.fail_file(&format!("it names more files than the link's max_count of {most}"));
            continue;
        }
        let failure = match attach(connector, source, task, (files, &attachment), &url).await {
            Ok(Attempt::Known) => {
                progress.files += 1;
                continue;
            }
            Ok(Attempt::Attached(decision)) => {
                progress.files += 1;
                return Ok(Some(*decision));
            }
            Ok(Attempt::Failed(failure)) => failure,
            Err(WriteRefusal::File(refusal)) => FileFailure::Lasting(refusal.to_string()),
            Err(refusal) => return Err(refusal.into()),
        };
        let cause = format!("the file {:?} cannot be taken: {}", attachment.name, failure.cause());
        if matches!(failure, FileFailure::Passing(_))
            && progress.may_wait_for_file(source.patience, connector.clock.now())
        {
            return Err(Setback::Early(cause));
        }
        progress.fail_file(&cause);
        return Ok(Some(task.decide(|_| ()).1));
    }
    Ok(None)
}

/// A repeat attaches nothing twice. Nor does a record that shows a file of the peer's under the sender's own id.
async fn attach(
    connector: &Connector,
    source: &Source,
    task: &mut OpenTask<'_>,
    (files, attachment): (&Files, &Attachment),
    url: &str,
) -> Result<Attempt, WriteRefusal> {
    let inventory = connector.store.inventory(&task.record.key).await?.value.inventory;
    if inventory.find(&attachment.id).is_some_and(|entry| entry.ours) {
        return Ok(Attempt::Known);
    }
    let Downloaded { bytes, content_type } = match download(connector, source, files, attachment, url).await {
        Ok(downloaded) => downloaded,
        Err(failure) => return Ok(Attempt::Failed(failure)),
    };
    let file = reference_to(&bytes);
    let id = attachment.id.parse::<Id>().or_else(|_| file.sha256()[..16].parse());
    let Some(id) = id.ok().filter(|_| !inventory.has_had(&file)) else { return Ok(Attempt::Known) };
    let name = Some(attachment.name.as_str()).filter(|name| !name.is_empty());
    let attach = Attach::new(task, id, name, content_type.as_deref(), bytes.into()).await?;
    let request = write::request(connector, source, task, Edit::Attach(attach.into()));
    request
        .admit(connector, task, &OperationId::new(connector.new_id()))
        .await
        .map(|decision| Attempt::Attached(decision.into()))
}

async fn download(
    connector: &Connector,
    source: &Source,
    files: &Files,
    attachment: &Attachment,
    url: &str,
) -> Result<Downloaded, FileFailure> {
    let target = source.download_as.as_deref().and_then(|name| connector.config.deliveries.target(name));
    let home = match target.and_then(|target| target.url.secret()) {
        Some(secret) => {
            let url = secret_url(secret, &connector.secrets, &connector.config.network).await;
            url.map_err(|unread| FileFailure::Passing(unread.detail))?.join("/").ok()
        }
        None => target.and_then(|target| target.url.pattern()?.origin()),
    };
    let at_home =
        |url| async move { connector.target_credentials.get(target.ok_or("it has no target")?, url, &[]).await };
    let download = Download {
        network: &*connector.network,
        home: home.as_ref(),
        downloads: &source.downloads,
        timeout: files.timeout,
    };
    download.file(url, files.rules.max_file, at_home).await?.expected_as(&attachment.content_type, attachment.size)
}
