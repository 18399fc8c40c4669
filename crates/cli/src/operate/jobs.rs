//! `equitri jobs`, and the commands that start one.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use equitri_engine::jobs::adoption_file::MAX_FILE_BYTES;
use equitri_protocol::Id;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;

use super::client::{Client, Extent, List};
use super::layout::Source::{self, Made, Member, Time};
use super::layout::{Field, details, members, section, table, text};
use super::{Connection, Report};
use crate::terminal::printable;

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

#[derive(clap::Subcommand)]
pub enum Command {
    /// List jobs, the latest first [default]
    List(Extent),
    /// Show a job, with the rows that failed
    Show {
        /// The job's id
        id: Id,
    },
    /// Follow a job to its end. Exit with 1 unless it has completed
    Wait {
        /// The job's id
        id: Id,
    },
    /// Run a dry run for real, and follow it
    Run {
        /// The job's id
        id: Id,
    },
    /// List the first 1,000 tasks that a job has changed, or would
    Tasks {
        /// The job's id
        id: Id,
    },
    /// Print the rows that failed as CSV, to correct and adopt them
    Failures {
        /// The job's id
        id: Id,
    },
    /// Stop a job. What it has done stays
    Cancel {
        /// The job's id
        id: Id,
    },
}

#[derive(clap::Args)]
#[command(after_help = "The API key is read from EQUITRI_API_KEY.")]
pub struct Adoption {
    /// A CSV file with the columns link, orgId, taskId and, where an order exists, reference
    file: PathBuf,
    /// The backend, or the target that makes the orders
    #[arg(long, value_name = "NAME")]
    target: Id,
    /// Check the file against what is stored, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    connection: Connection,
}

const COLUMNS: &[Field] = &[
    Field("job", Member("id")),
    Field("kind", Member("kind")),
    Field("for", Made(|job| text(&job["target"]) + &text(&job["link"]))),
    Field("state", Member("state")),
    Field("started", Time("createdAt")),
    Field("result", Member("summary")),
];

const DETAILS: &[Field] = &[
    Field("job", Member("id")),
    Field("kind", Member("kind")),
    Field("target", Member("target")),
    Field("link", Member("link")),
    Field("dry run", Member("dryRun")),
    Field("state", Member("state")),
    Field("actor", Member("actor")),
    Field("started", Time("createdAt")),
    Field("ended", Time("endedAt")),
    Field("result", Member("summary")),
    Field("reason", Member("reason")),
];

const FAILURES: &[Field] = &[
    Field("row", Member("row")),
    Field("task", Source::Task),
    Field("reference", Member("reference")),
    Field("cause", Member("cause")),
    Field("to withdraw", Member("strayDeliveryId")),
];

pub async fn run(client: &Client, command: Command) -> Result<Report> {
    match command {
        Command::List(extent) => {
            Ok(Report::list(client.latest(&["jobs"], &(), extent).await?, "No jobs.", |jobs| table(jobs, COLUMNS)))
        }
        Command::Show { id } => client.get(&["jobs", id.as_str()]).await.map(show),
        Command::Wait { id } => follow(client, client.get(&["jobs", id.as_str()]).await?).await,
        Command::Run { id } => follow(client, client.post(&["jobs", id.as_str(), "run"], None).await?).await,
        Command::Tasks { id } => {
            let items = members(&client.get(&["jobs", id.as_str()]).await?["tasks"]).to_vec();
            Ok(Report::list(List { items, ..List::default() }, "No tasks.", |it| {
                table(it, &[Field("task", Source::Task)])
            }))
        }
        Command::Failures { id } => {
            let rows = String::from_utf8(client.download(&["jobs", id.as_str(), "failures"]).await?)?;
            let rows = rows.trim_start_matches('\u{feff}');
            Ok(Report::new(json!({"csv": rows}), |_| rows.lines().map(str::to_owned).collect()))
        }
        Command::Cancel { id } => client.post(&["jobs", id.as_str(), "cancel"], None).await.map(show),
    }
}

pub async fn adopt(Adoption { file, target, dry_run, connection }: Adoption) -> Result<()> {
    let bytes = read_rows(&file).await?;
    let client = Client::new(&connection.url)?;
    let job = client.post_bytes(&["targets", target.as_str(), "adopt"], &[("dryRun", dry_run)], bytes).await?;
    follow(&client, job).await?.print(connection.json)
}

pub async fn read_rows(file: &Path) -> Result<Vec<u8>> {
    let (cannot, mut bytes) = (|| format!("cannot read {}", file.display()), Vec::new());
    let opened = tokio::fs::File::open(file).await.with_context(cannot)?;
    opened.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes).await.with_context(cannot)?;
    ensure!(bytes.len() <= MAX_FILE_BYTES, "{} is larger than 4 MB: split it, or remove other columns", file.display());
    Ok(bytes)
}

pub async fn backfill(client: &Client, target: &Id, dry_run: bool) -> Result<Report> {
    let job = client.post_bytes(&["targets", target.as_str(), "backfill"], &[("dryRun", dry_run)], Vec::new()).await?;
    follow(client, job).await
}

/// The job runs in the connector, so this can be left at any time. The bar is drawn on a terminal only.
async fn follow(client: &Client, mut job: Value) -> Result<Report> {
    let id = text(&job["id"]);
    let rejoin = format!("the job goes on: follow it with `equitri jobs wait {}`", printable(&id));
    let bar = match job["counts"]["total"].as_u64() {
        Some(total) => {
            ProgressBar::new(total).with_style(ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}")?)
        }
        None => ProgressBar::new_spinner(),
    };
    bar.println(format!("If you leave, {rejoin}."));
    let mut pause = FIRST_PAUSE;
    while job["state"] == "running" {
        bar.set_position(job["counts"]["done"].as_u64().unwrap_or_default());
        bar.set_message(printable(format!("{} {}", text(&job["summary"]), text(&job["reason"]))));
        tokio::time::sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 3 / 2);
        job = client.get_patiently(&["jobs", &id], &()).await.with_context(|| rejoin.clone())?;
    }
    bar.finish_and_clear();
    let failure = match (job["state"].as_str(), job["counts"]["failed"].as_u64()) {
        (Some("completed"), _) => None,
        (Some("failed"), Some(failed @ 1..)) => Some(anyhow!("{failed} of the job's rows failed")),
        _ => Some(anyhow!("the job has stopped before its end")),
    };
    Ok(show(job).failing_with(failure))
}

fn show(job: Value) -> Report {
    Report::new(job, |job| [details(job, DETAILS), section(members(&job["failures"]), FAILURES)].concat())
}
