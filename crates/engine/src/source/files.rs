//! The files that a message names by URL. Each becomes a write of its own, ahead of the rest of the message: that may
//! close the task, after which no file could be added.

use equitri_config::Files;
use equitri_config::source::Source;
use equitri_protocol::files::{Attachment, FileFailure};
use equitri_protocol::{Id, OperationId};
use equitri_wire::download::{Download, Downloaded};
use equitri_wire::reference_to;
use serde_json::Value;

use super::apply::Setback;
use super::write;
use crate::connector::Connector;
use crate::task::{Decision, OpenTask};
use crate::write::{Attach, Edit};

/// Takes those members out of the patch, and gives the write for the next that is new. `done` counts them.
///
/// A repeat attaches nothing twice. Nor does a record that shows a file of the peer's under the backend's own id.
pub(super) async fn attach_next(
    connector: &Connector,
    source: &Source,
    task: &mut OpenTask<'_>,
    patch: &mut Value,
    done: &mut usize,
) -> Result<Option<Decision>, Setback> {
    let Some(files) = &task.link().files else { return Ok(None) };
    let named = files.rules.take_named_by_url(patch, &files.url);
    if named.len() > files.rules.max_count {
        return Err(Setback::Failed(format!(
            "it names more files than the link's max_count of {}",
            files.rules.max_count
        )));
    }
    for (attachment, url) in named.into_iter().skip(*done) {
        let inventory = connector.store.inventory(&task.record.key).await?.value.inventory;
        if inventory.find(&attachment.id).is_some_and(|entry| entry.ours) {
            *done += 1;
            continue;
        }
        let Downloaded { bytes, content_type } = download(connector, source, files, &attachment, &url).await?;
        let file = reference_to(&bytes);
        if inventory.has_had(&file) {
            *done += 1;
            continue;
        }
        let id = attachment.id.parse::<Id>().or_else(|_| file.sha256()[..16].parse()).map_err(|it| it.to_string())?;
        let name = Some(attachment.name.as_str()).filter(|name| !name.is_empty());
        let given = Some(attachment.content_type.as_str()).filter(|it| *it != "application/octet-stream");
        let attach = Attach::new(task, id, name, given.or(content_type.as_deref()), bytes.into()).await?;
        let request = write::request(connector, source, task, Edit::Attach(attach.into()));
        let decision = request.admit(connector, task, &OperationId::new(connector.new_id())).await?;
        *done += 1;
        return Ok(Some(decision));
    }
    Ok(None)
}

async fn download(
    connector: &Connector,
    source: &Source,
    files: &Files,
    attachment: &Attachment,
    url: &str,
) -> Result<Downloaded, Setback> {
    let target = source.download_as.as_deref().and_then(|name| connector.config.deliveries.target(name));
    let home = target.and_then(|target| target.url.origin());
    let at_home = |url| async move { connector.target_credentials.get(target.ok_or("it has no target")?, url).await };
    let download = Download {
        network: &*connector.network,
        home: home.as_ref(),
        downloads: &source.downloads,
        timeout: files.timeout,
    };
    download.file(url, files.rules.max_file, at_home).await.and_then(|file| file.of(attachment)).map_err(|failure| {
        let cause = format!("the file {:?} cannot be downloaded: {}", attachment.name, failure.cause());
        if matches!(failure, FileFailure::Passing(_)) { Setback::Early(cause) } else { Setback::Failed(cause) }
    })
}
