//! `equitri deliveries`

use anyhow::Result;
use equitri_protocol::Id;
use serde::Serialize;
use serde_json::{Value, json};

use super::Report;
use super::client::{Client, Extent};
use super::layout::Source::{self, Made, Member, Time};
use super::layout::{Field, details, members, section, table, text};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List deliveries, the latest first [default]
    List(Listing),
    /// Show a delivery, with each attempt and lookup
    Show {
        /// The delivery's id
        id: Id,
    },
    /// Start a delivery afresh. An action whose outcome is unknown is never sent blindly
    Retry {
        /// The delivery's id
        id: Id,
        /// Build the request from the task as it is now
        #[arg(long)]
        latest: bool,
        #[command(flatten)]
        seen: Seen,
    },
    /// Record what you found in the target
    Resolve {
        /// The delivery's id
        id: Id,
        /// What you found
        state: Finding,
        /// With completed: the target's name for the result. It also corrects that of a completed action
        #[arg(long, value_name = "TEXT")]
        reference: Option<String>,
        #[command(flatten)]
        seen: Seen,
    },
    /// Send a finished delivery again, with the task as it is now, where that is safe
    SendAgain {
        /// The delivery's id
        id: Id,
        #[command(flatten)]
        seen: Seen,
    },
    /// Take an order off the record that was adopted for a task which does not exist
    Withdraw {
        /// The delivery's id
        id: Id,
    },
}

#[derive(clap::Args)]
pub struct Seen {
    /// The etag that you saw: do nothing if anything has changed since
    #[arg(long, value_name = "ETAG")]
    if_match: Option<String>,
}

#[derive(Default, PartialEq, clap::Args)]
pub struct Listing {
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    extent: Extent,
}

#[derive(Default, PartialEq, clap::Args, Serialize)]
#[serde(rename_all = "camelCase")]
struct Filters {
    /// action, notice, callback or bus
    #[arg(long)]
    kind: Option<String>,
    /// pending, in_progress, completed, unknown, rejected, exhausted or skipped
    #[arg(long)]
    state: Option<String>,
    /// A target's name, callbacks or bus
    #[arg(long)]
    target: Option<String>,
    /// A taskId alone, without its link and orgId
    #[arg(long, value_name = "ID")]
    task_id: Option<String>,
    /// The name of a link
    #[arg(long)]
    link: Option<String>,
    /// An organisation, where several have one taskId
    #[arg(long, value_name = "ID")]
    org_id: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    /// It happened
    Completed,
    /// It did not happen, so send it
    Pending,
    /// Never send it
    Skipped,
}

const COLUMNS: &[Field] = &[
    Field("delivery", Member("id")),
    Field("target", Member("target")),
    Field("task", Source::Task),
    Field("event", Member("event")),
    Field("state", Member("state")),
    Field("created", Time("createdAt")),
    Field("reference", Member("reference")),
    Field("reason", Member("reason")),
];

const DETAILS: &[Field] = &[
    Field("delivery", Member("id")),
    Field("etag", Member("etag")),
    Field("kind", Member("kind")),
    Field("target", Member("target")),
    Field("url", Member("url")),
    Field("task", Source::Task),
    Field("test", Member("test")),
    Field("event", Member("event")),
    Field("operation", Member("operationId")),
    Field("key", Member("key")),
    Field("state", Member("state")),
    Field("reference", Member("reference")),
    Field("reason", Member("reason")),
    Field("attempts", Member("attemptCount")),
    Field("last cause", Member("lastCause")),
    Field("remedy", Member("remedy")),
    Field("effect", Member("effect")),
    Field("waiting", Made(|delivery| text(&delivery["waitingBecause"]["message"]))),
    Field("waits for", Member("waitsFor")),
    Field("next attempt", Time("nextAttemptAt")),
    Field("created", Time("createdAt")),
    Field("changed", Time("changedAt")),
];

const CALLS: &[Field] = &[
    Field("at", Time("at")),
    Field("call", Member("call")),
    Field("probe", Member("probe")),
    Field("outcome", Member("outcome")),
    Field("status", Member("status")),
    Field("detail", Member("detail")),
];

const NOTES: &[Field] = &[Field("at", Time("at")), Field("actor", Member("actor")), Field("did", Member("did"))];

const COMMANDS: &[Field] = &[Field("command", Made(invocation)), Field("effect", Member("effect"))];

pub async fn run(client: &Client, command: Command) -> Result<Report> {
    match command {
        Command::List(Listing { filters, extent }) => {
            let list = client.latest(&["deliveries"], &filters, extent).await?;
            Ok(Report::list(list, "No deliveries.", |deliveries| table(deliveries, COLUMNS)))
        }
        Command::Show { id } => client.get(&["deliveries", id.as_str()]).await.map(show),
        Command::Retry { id, latest, seen } => client
            .post_if(&["deliveries", id.as_str(), "retry"], json!({"latest": latest}), seen.etag())
            .await
            .map(show),
        Command::Resolve { id, state, reference, seen } => {
            let finding = json!({"state": state, "reference": reference});
            client.post_if(&["deliveries", id.as_str(), "resolve"], finding, seen.etag()).await.map(show)
        }
        Command::SendAgain { id, seen } => {
            client.post_if(&["deliveries", id.as_str(), "send-again"], json!({}), seen.etag()).await.map(show)
        }
        Command::Withdraw { id } => {
            client.post(&["deliveries", id.as_str(), "withdraw"], None).await.map(Report::effect)
        }
    }
}

impl Seen {
    /// A shell takes the quotation marks away.
    pub fn etag(&self) -> Option<String> {
        self.if_match.as_ref().map(|etag| format!("\"{}\"", etag.trim().trim_matches('"')))
    }
}

fn show(delivery: Value) -> Report {
    Report::new(delivery, |it| {
        let (notes, commands) = (section(members(&it["notes"]), NOTES), section(members(&it["commands"]), COMMANDS));
        [
            details(it, DETAILS),
            request(&it["request"]),
            request(&it["sentRequest"]),
            section(&calls(it), CALLS),
            notes,
            commands,
        ]
        .concat()
    })
}

/// What a target was sent, or would have been in shadow mode.
fn request(request: &Value) -> Vec<String> {
    let shown = format!("\n{} {}\n{:#}", text(&request["method"]), text(&request["url"]), request["body"]);
    if request.is_null() { Vec::new() } else { shown.lines().map(str::to_owned).collect() }
}

/// Sends and lookups together, in their order.
fn calls(delivery: &Value) -> Vec<Value> {
    let mut calls = Vec::new();
    for (list, name) in [("attempts", "send"), ("lookups", "lookup")] {
        for mut call in members(&delivery[list]).iter().filter_map(Value::as_object).cloned() {
            call.insert("call".to_owned(), name.into());
            calls.push(Value::Object(call));
        }
    }
    calls.sort_by_key(|call| call["number"].as_u64());
    calls
}

/// A command of the API, as it is typed here.
fn invocation(command: &Value) -> String {
    match command["name"].as_str().unwrap_or_default() {
        "retry_latest" => "retry --latest".to_owned(),
        "correct_reference" => "resolve completed --reference".to_owned(),
        "send_again" => "send-again".to_owned(),
        name => name.replace('_', " "),
    }
}
