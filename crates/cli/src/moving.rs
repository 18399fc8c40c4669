//! `equitri move`: from one machine to a stack.
//!
//! It fills a new table, and not a stack's own. That stack's schedule would start on work of which only a part had
//! arrived, such as an event without the key of its action.

mod copy;
mod pace;

use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use aws_config::SdkConfig;
use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::config::ProvideCredentials;
use equitri_server::Folder;
use equitri_store::files::{BucketAccess, FileStore};
use equitri_table::dynamodb::DynamoDb;
use serde::{Deserialize, Serialize};

use self::copy::{Copied, copy_rows};
use crate::aws::sdk_config;
use crate::terminal::print;

#[derive(clap::Args)]
#[command(after_help = "The region and the credentials are read from the environment or your AWS profile.")]
pub struct Options {
    /// The folder of a connector that has stopped. It is not opened again afterwards
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// The name of the table to make
    #[arg(long, value_name = "NAME")]
    table: String,
    /// The stack's output BucketName, if the folder holds files
    #[arg(long, value_name = "NAME")]
    bucket: Option<String>,
}

/// How far a move has come. While the folder holds this, nothing else opens it, so what was copied stays true.
#[derive(Serialize, Deserialize)]
struct Progress {
    table: String,
    /// Random, and also a tag of the table. A name would not do: another account or region can have the same.
    id: String,
    files: usize,
    copied: Copied,
}

pub async fn run(Options { data, table: name, bucket }: Options) -> anyhow::Result<()> {
    let folder = Folder::open_existing(&data).await?;
    let sdk = sdk_config().await;
    let region = sdk.region().context("set AWS_REGION to the stack's region")?.to_string();
    let table = DynamoDb::new(Client::new(&sdk), &name).without_patience();
    let unfinished = find_unfinished(&folder, &table, &name).await?;

    let mut files = 0;
    if !folder.files()?.is_empty().await? {
        let name = bucket.context("the folder holds files: give the stack's output BucketName as --bucket")?;
        let bucket = FileStore::in_bucket(access(&sdk, region, name).await?)?;
        files = folder.files()?.copy_to(&bucket).await.context("the files were not all copied: run this again")?;
    }

    let mut progress = match unfinished {
        Some(progress) => progress,
        None => begin(&folder, &table, &name).await?,
    };
    progress.files = progress.files.saturating_add(files);
    let filled = fill(&folder, &table, &mut progress).await;
    filled.with_context(|| format!("{name} is not complete: run this again, and it goes on where it stopped"))?;
    let (items, files) = (progress.copied.rows, progress.files);
    print(format!("Moved {items} items and {files} files. Now deploy the stack with ExistingTable={name}.\n"))
}

/// `None` if there is no such table. One that this folder's unfinished move did not make is refused.
async fn find_unfinished(folder: &Folder, table: &DynamoDb, name: &str) -> anyhow::Result<Option<Progress>> {
    if !table.exists().await.with_context(|| format!("cannot make {name}"))? {
        return Ok(None);
    }
    let progress = folder.unfinished_move()?.and_then(|json| serde_json::from_slice::<Progress>(&json).ok());
    match progress {
        Some(progress) if progress.table == name && is_ours(table, &progress).await? => Ok(Some(progress)),
        _ => bail!(exists(name)),
    }
}

/// The id is on the disk before the table is made, so that no crash leaves a table which cannot be told as ours.
async fn begin(folder: &Folder, table: &DynamoDb, name: &str) -> anyhow::Result<Progress> {
    let id = uuid::Uuid::new_v4().to_string();
    let progress = Progress { table: name.to_owned(), id, files: 0, copied: Copied::default() };
    save(folder, &progress)?;
    let is_new = table.create_as(&progress.id).await.with_context(|| format!("cannot make {name}"))?;
    // If an answer was lost, the SDK has asked twice and was told that the table exists.
    ensure!(is_new || is_ours(table, &progress).await?, exists(name));
    Ok(progress)
}

async fn fill(folder: &Folder, table: &DynamoDb, progress: &mut Progress) -> anyhow::Result<()> {
    table.await_ready().await?;
    copy_rows(&*folder.table(), table, progress.copied.clone(), |copied| {
        progress.copied = copied.clone();
        save(folder, progress)
    })
    .await?;
    table.protect().await?;
    Ok(folder.mark_moved(&progress.table)?)
}

async fn is_ours(table: &DynamoDb, progress: &Progress) -> anyhow::Result<bool> {
    table.await_ready().await?;
    Ok(table.was_made_by(&progress.id).await?)
}

fn save(folder: &Folder, progress: &Progress) -> anyhow::Result<()> {
    folder.mark_moving(&serde_json::to_vec(progress)?).context("cannot note in the folder how far the move has come")
}

fn exists(name: &str) -> String {
    format!("the table {name} exists, and may be in use: name a new one")
}

async fn access(sdk: &SdkConfig, region: String, name: String) -> anyhow::Result<BucketAccess> {
    let missing =
        "neither the environment nor your profile gives AWS credentials: with single sign-on, run `aws sso login`";
    let credentials = sdk.credentials_provider().context(missing)?.provide_credentials().await.context(missing)?;
    Ok(BucketAccess {
        name,
        region,
        endpoint: sdk.endpoint_url().map(str::to_owned),
        key_id: credentials.access_key_id().to_owned(),
        secret: credentials.secret_access_key().to_owned(),
        token: credentials.session_token().map(str::to_owned),
    })
}
