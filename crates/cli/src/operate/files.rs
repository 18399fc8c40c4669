//! `equitri tasks attach`, `files`, `download` and `retry-file`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use equitri_protocol::Id;
use equitri_wire::reference_to;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use super::Report;
use super::client::{Client, List};
use super::layout::Source::{Member, Time};
use super::layout::{Field, details, members, table, text};
use super::task_arguments::Task;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Attach a photo or a document to a task
    Attach {
        #[command(flatten)]
        task: Task,
        /// The file to attach, of any size that the link takes
        file: PathBuf,
        /// The attachment's id [default: made from the file's hash, so that a repeat changes nothing]
        #[arg(long)]
        id: Option<Id>,
        /// The name that the peer sees [default: the file's own]
        #[arg(long)]
        name: Option<String>,
        /// Such as image/jpeg [default: told from the name]
        #[arg(long, value_name = "TYPE")]
        content_type: Option<String>,
    },
    /// List a task's files
    Files(Task),
    /// Save one of a task's files
    Download {
        #[command(flatten)]
        task: Task,
        /// The attachment's id
        id: Id,
        /// Where to save it. A file that is there already is not replaced
        to: PathBuf,
    },
    /// Try again to take a file of the peer's
    RetryFile {
        #[command(flatten)]
        task: Task,
        /// The attachment's id
        id: Id,
    },
}

const FILE: &[Field] = &[
    Field("id", Member("id")),
    Field("name", Member("name")),
    Field("type", Member("contentType")),
    Field("bytes", Member("size")),
    Field("from", Member("addedBy")),
    Field("state", Member("state")),
    Field("next attempt", Time("nextAttemptAt")),
    Field("cause", Member("cause")),
];

const ATTACHED: &[Field] =
    &[Field("attachment", Member("attachmentId")), Field("operation", Member("id")), Field("state", Member("state"))];

pub async fn run(client: &Client, command: Command) -> Result<Report> {
    match command {
        Command::Attach { task, file, id, name, content_type } => {
            let name = name.or_else(|| Some(file.file_name()?.to_string_lossy().into_owned()));
            let operation =
                attach(client, &task, &file, id, json!({"name": name, "contentType": content_type})).await?;
            Ok(Report::new(operation, |operation| details(operation, ATTACHED)))
        }
        Command::Files(task) => {
            let items = members(&client.get(&task.path(&["attachments"])).await?["items"]).to_vec();
            Ok(Report::list(List { items, ..List::default() }, "No files.", |files| table(files, FILE)))
        }
        Command::Download { task, id, to } => {
            let bytes = client.download(&task.path(&["attachments", id.as_str()])).await?;
            let cannot = || format!("cannot write {}", to.display());
            let mut file = tokio::fs::File::create_new(&to).await.with_context(cannot)?;
            file.write_all(&bytes).await.and(file.flush().await).with_context(cannot)?;
            let saved =
                json!({"path": to.to_string_lossy(), "size": bytes.len(), "sha256": reference_to(&bytes).sha256()});
            Ok(Report::new(saved, |saved| vec![format!("Saved {} bytes in {}.", saved["size"], text(&saved["path"]))]))
        }
        Command::RetryFile { task, id } => {
            let file = client.post(&task.path(&["attachments", id.as_str(), "retry"]), None).await?;
            Ok(Report::new(file, |file| details(file, FILE)))
        }
    }
}

/// The connector says whether the bytes go to it, or past its gateway to a signed URL.
async fn attach(client: &Client, task: &Task, file: &Path, id: Option<Id>, mut about: Value) -> Result<Value> {
    let cannot = || format!("cannot read {}", file.display());
    let metadata = tokio::fs::metadata(file).await.with_context(cannot)?;
    ensure!(metadata.is_file(), "{} is not a file", file.display());
    ensure!(metadata.len() <= equitri_config::LARGEST_FILE, "{} is larger than any link takes", file.display());
    let mut bytes = tokio::fs::read(file).await.with_context(cannot)?;
    let id = id.map_or_else(|| reference_to(&bytes).sha256()[..16].to_owned(), |id| id.to_string());
    about["size"] = bytes.len().into();

    let upload = client.post(&task.path(&["attachments", &id, "upload"]), Some(about.clone())).await?;
    if let Some(url) = upload["url"].as_str() {
        client.upload(url, std::mem::take(&mut bytes)).await?;
    }
    let query = [("name", about["name"].as_str()), ("upload", upload["upload"].as_str())];
    let content_type = about["contentType"].as_str().unwrap_or("application/octet-stream");
    let mut operation = client.put_file(&task.path(&["attachments", &id]), &query, content_type, bytes).await?;
    operation["attachmentId"] = id.into();
    Ok(operation)
}
