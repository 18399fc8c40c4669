//! `equitri operations`

use std::fmt;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;
use equitri_protocol::Id;
use serde_json::Value;

use super::Report;
use super::client::{Client, Extent};
use super::layout::Source::{self, Made, Member, Time};
use super::layout::{Field, details, members, section, table, text};
use super::task_arguments::Task;
use crate::terminal::printable;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List a task's operations, the latest first
    List {
        #[command(flatten)]
        task: Task,
        #[command(flatten)]
        extent: Extent,
    },
    /// Show an operation, with what did not take
    Show {
        /// The operation's id
        id: Id,
    },
    /// Wait for an operation's end. Exit with 3 if it is not confirmed, and with 4 if it is still pending
    Wait {
        /// The operation's id
        id: Id,
        /// How long to wait
        #[arg(long, value_name = "SECONDS", default_value_t = 300)]
        timeout: u32,
    },
    /// Withdraw an operation that has not been announced, or whose offer is unanswered
    Cancel {
        /// The operation's id
        id: Id,
    },
}

/// The state of an operation that was waited for in vain.
#[derive(Debug)]
pub struct Unconfirmed(String);

const COLUMNS: &[Field] = &[
    Field("operation", Member("id")),
    Field("state", Member("state")),
    Field("actor", Member("actor")),
    Field("created", Time("created")),
    Field("changes", Made(changes)),
    Field("reason", Member("reason")),
];

const DETAILS: &[Field] = &[
    Field("operation", Member("id")),
    Field("task", Source::Task),
    Field("state", Member("state")),
    Field("reason", Member("reason")),
    Field("changes", Made(changes)),
    Field("clarification", Member("clarification")),
    Field("verified", Made(verified)),
    Field("actor", Member("actor")),
    Field("created", Time("created")),
    Field("ended", Time("ended")),
    Field("test", Member("test")),
    Field("effect", Member("effect")),
];

const DIFFERENCES: &[Field] = &[
    Field("path", Member("path")),
    Field("ours", Made(|difference| difference["ours"].to_string())),
    Field("theirs", Made(|difference| difference["theirs"].to_string())),
];

const ADJUSTMENTS: &[Field] = &[
    Field("adjusted", Member("path")),
    Field("ours", Made(|adjustment| adjustment["ours"].to_string())),
    Field("stored as", Made(|adjustment| adjustment["theirs"].to_string())),
];

pub async fn run(client: &Client, command: Command) -> Result<Report> {
    match command {
        Command::List { task, extent } => {
            let list = client.latest(&task.path(&["operations"]), &(), extent).await?;
            Ok(Report::list(list, "No operations.", |operations| table(operations, COLUMNS)))
        }
        Command::Show { id } => client.get(&["operations", id.as_str()]).await.map(show),
        Command::Wait { id, timeout } => wait(client, &id, Duration::from_secs(timeout.into())).await,
        Command::Cancel { id } => client.post(&["operations", id.as_str(), "cancel"], None).await.map(show),
    }
}

/// The API holds each request for as long as it may.
async fn wait(client: &Client, id: &Id, timeout: Duration) -> Result<Report> {
    let start = Instant::now();
    loop {
        let seconds = timeout.saturating_sub(start.elapsed()).as_millis().div_ceil(1000) as u64;
        let operation = client.get_with(&["operations", id.as_str()], &[("wait", seconds)]).await?;
        let state = text(&operation["state"]);
        if state != "pending" || start.elapsed() >= timeout {
            return Ok(show(operation).failing_with((state != "confirmed").then_some(Unconfirmed(state))));
        }
    }
}

pub fn show(operation: Value) -> Report {
    Report::new(operation, |it| {
        let (differences, adjustments) = (members(&it["differences"]), members(&it["adjustments"]));
        [details(it, DETAILS), section(differences, DIFFERENCES), section(adjustments, ADJUSTMENTS)].concat()
    })
}

fn changes(operation: &Value) -> String {
    let change = |it: &Value| format!("{}={}", text(&it["path"]), text(&it["value"]));
    Vec::from_iter(members(&operation["changes"]).iter().map(change)).join(" ")
}

fn verified(operation: &Value) -> String {
    let on_trust = operation["state"] == "confirmed" && operation["verified"] == false;
    if on_trust { "no: only the peer's SYNC says so".to_owned() } else { text(&operation["verified"]) }
}

impl Unconfirmed {
    pub fn exit_code(&self) -> ExitCode {
        ExitCode::from(if self.0 == "pending" { 4 } else { 3 })
    }
}

impl fmt::Display for Unconfirmed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the operation is {}, not confirmed", printable(&self.0))
    }
}

impl std::error::Error for Unconfirmed {}
