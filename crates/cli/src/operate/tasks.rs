//! `equitri tasks`

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::client::{Client, Extent};
use super::layout::Source::{self, Made, Member, Time};
use super::layout::{Field, details, members, table, text};
use super::task_arguments::{Task, Version};
use super::{Report, backends, difference, editing, files, losses};
use crate::terminal::printable;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List tasks, the latest first [default]
    List(Listing),
    /// Show what needs a person, the oldest first, with its cause and its remedy
    Attention(Extent),
    /// Show how a task stands
    Status(Task),
    /// Print a task's document
    Get {
        #[command(flatten)]
        task: Task,
        /// A count, a version from the history, "current", or "remote" for the peer's copy
        #[arg(default_value = "current")]
        version: Version,
    },
    /// Show a task's latest messages, decisions and versions, in their order
    History {
        #[command(flatten)]
        task: Task,
        #[command(flatten)]
        extent: Extent,
    },
    /// Show where two versions of a task differ
    Diff {
        #[command(flatten)]
        task: Task,
        /// A count, a version from the history, "current", or "remote" for the peer's copy
        from: Version,
        /// The version to compare it with, named in the same way
        #[arg(default_value = "current")]
        to: Version,
    },
    /// Adopt the peer's copy of a task
    Refresh(Task),
    /// Announce a task again
    Resend(Task),
    /// Let a halted task go on
    Release(Task),
    /// Clear one of a task's attention codes
    Dismiss {
        #[command(flatten)]
        task: Task,
        /// The attention code, such as refused
        code: String,
        /// The attention's serial as it was shown. Whatever has been raised since then stays
        #[arg(long, value_name = "N")]
        serial: Option<u64>,
    },
    #[command(flatten)]
    Editing(editing::Command),
    #[command(flatten)]
    Files(files::Command),
    #[command(flatten)]
    Backends(backends::OfTask),
    /// Remove all that holds a task's content, for good. Its ids and its orders' references stay
    Erase {
        #[command(flatten)]
        task: Task,
        /// Give up its pending writes, deliveries and messages
        #[arg(long)]
        force: bool,
    },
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
pub struct Filters {
    /// The name of a link
    #[arg(long)]
    link: Option<String>,
    /// in_sync, sending, receiving or halted
    #[arg(long)]
    state: Option<String>,
    /// true, false or one code
    #[arg(long, value_name = "CODE", num_args = 0..=1, default_missing_value = "true")]
    attention: Option<String>,
    /// A date or a time; in UTC, unless it has a zone
    #[arg(long, value_name = "TIME")]
    changed_since: Option<String>,
    /// A part of orgId/taskId, or an order's reference, in any letter case. An order's number alone works if it is
    /// spelled like one of the 30 latest. A page reads up to 10,000 keys
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
    /// The whole reference of a completed action, such as an order's number
    #[arg(long)]
    reference: Option<String>,
    /// The task's own status, in any letter case
    #[arg(long)]
    status: Option<String>,
    /// A whole value of the link's index, as in postcode:1234AB, whatever its letter case and spaces. *:VALUE looks
    /// under every name
    #[arg(long = "where", value_name = "NAME:VALUE")]
    r#where: Option<String>,
}

const COLUMNS: &[Field] = &[
    Field("task", Source::Task),
    Field("state", Member("state")),
    Field("count", Member("updateCount")),
    Field("status", Member("status")),
    Field("changed", Time("changedAt")),
    Field("attention", Made(attention_codes)),
];

const STATUS: &[Field] = &[
    Field("task", Source::Task),
    Field("title", Member("title")),
    Field("orders", Made(losses::orders)),
    Field("etag", Member("etag")),
    Field("state", Member("state")),
    Field("since", Time("stateSince")),
    Field("count", Member("updateCount")),
    Field("status", Member("status")),
    Field("type", Member("taskType")),
    Field("changed", Time("changedAt")),
    Field("index", Made(indexed_values)),
    Field("erased", Time("erasedAt")),
    Field("pending writes", Member("pendingOperations")),
    Field("test", Member("test")),
    Field("waiting", Made(|task| text(&task["waitingBecause"]["message"]))),
    Field("next call", Time("nextCallAt")),
    Field("effect", Member("effect")),
];

const ATTENTION: &[Field] = &[
    Field("  since", Time("since")),
    Field("  what", Member("message")),
    Field("  cause", Member("cause")),
    Field("  remedy", Member("remedy")),
];

const HISTORY: &[Field] = &[
    Field("at", Time("at")),
    Field("what", Member("kind")),
    Field("count", Member("updateCount")),
    Field("actor", Member("actor")),
    Field("version", Member("version")),
    Field("made from", Member("previousVersion")),
    Field("detail", Made(history_detail)),
];

pub async fn run(client: &Client, command: Command) -> Result<Report> {
    let act = async |task: Task, action, body| {
        anyhow::Ok(Report::new(client.post(&task.path(&[action]), body).await?, status))
    };
    match command {
        Command::List(Listing { filters, extent }) => {
            let list = client.latest(&["tasks"], &filters, extent).await?;
            Ok(Report::list(list, "No tasks.", |tasks| table(tasks, COLUMNS)))
        }
        Command::Attention(extent) => {
            let list = client.oldest(&["tasks"], &[("attention", "true")], extent).await?;
            Ok(Report::list(list, "Nothing needs attention.", |tasks| {
                tasks.iter().flat_map(attention).skip(1).collect()
            }))
        }
        Command::Status(task) => Ok(Report::new(client.get(&task.path(&["status"])).await?, status)),
        Command::Get { task, version } => task.read(client, &version).await.map(Report::document),
        Command::History { task, extent } => {
            let mut list = client.latest(&task.path(&["history"]), &(), extent).await?;
            list.items.reverse();
            Ok(Report::list(list, "No history is kept.", |entries| table(entries, HISTORY)))
        }
        Command::Diff { task, from, to } => {
            let (from, to) = tokio::try_join!(task.read(client, &from), task.read(client, &to))?;
            Ok(difference::report(from, to))
        }
        Command::Editing(command) => editing::run(client, command).await,
        Command::Files(command) => files::run(client, command).await,
        Command::Backends(command) => backends::of_task(client, command).await,
        Command::Refresh(task) => act(task, "refresh", None).await,
        Command::Resend(task) => act(task, "resend", None).await,
        Command::Release(task) => act(task, "release", None).await,
        Command::Dismiss { task, code, serial } => {
            act(task, "dismiss", Some(json!({"code": code, "serial": serial}))).await
        }
        Command::Erase { task, force } => {
            let is_gone = client.delete(&task.path(&[]), &[("force", force)]).await?;
            let rest =
                if is_gone { "" } else { " A worker is removing the rest of it: run this again to see when it has." };
            Ok(Report::new(json!({"erased": true, "complete": is_gone}), |_| {
                vec![format!("The task is erased.{rest}")]
            }))
        }
    }
}

fn status(task: &Value) -> Vec<String> {
    [details(task, STATUS), attention(task)].concat()
}

/// A paragraph for each reason, after an empty line.
fn attention(task: &Value) -> Vec<String> {
    let name = shell_word(&Source::Task.of(task));
    let mut lines = Vec::new();
    for entry in members(&task["attention"]) {
        let code = text(&entry["code"]);
        lines.extend([String::new(), format!("{}: {code}", Source::Task.of(task))]);
        lines.extend(details(entry, ATTENTION));
        lines.push(format!("  next    equitri {}", next_step(task, &code)));
        if code == "out_of_step" {
            lines.push(format!("  then    equitri tasks resolve {name} BACKEND --keep task, or --keep record"));
        }
        if !members(&entry["commands"]).is_empty() {
            lines.push(format!("  or      equitri tasks dismiss {name} {code} --serial {}", entry["serial"]));
        }
        if let several @ [_, _, ..] = members(&entry["losses"]) {
            lines.extend(
                several.iter().map(|loss| format!("  {}  {}", text(&loss["id"]), printable(text(&loss["message"])))),
            );
            lines.push(format!("  alone   equitri losses mend COMMAND --task {name} --loss ID"));
        }
    }
    lines
}

/// The command with which the remedy begins.
fn next_step(task: &Value, code: &str) -> String {
    let name = shell_word(&Source::Task.of(task));
    match code {
        "refused" | "overruled" => format!("operations list {name}"),
        "invalid_task" | "peer_behind" | "reopened" => format!("tasks get {name} remote"),
        "loop_limit" => format!("tasks release {name}"),
        "unanswered" => format!("tasks resend {name}"),
        "fetch_failing" | "unverified" => format!("tasks refresh {name}"),
        "delivery_failed" => format!("deliveries list --task-id={}", shell_word(&text(&task["taskId"]))),
        "file_failed" => format!("tasks files {name}"),
        "out_of_step" => format!("tasks records {name}"),
        "source_failed" => "sources".to_owned(),
        _ => format!("tasks history {name}"),
    }
}

/// The peer chooses the ids, and a person will paste them into a shell.
fn shell_word(text: &str) -> String {
    let plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c));
    if plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

fn indexed_values(task: &Value) -> String {
    let values = task["index"].as_object().into_iter().flatten();
    values.map(|(name, value)| format!("{name}:{}", text(value))).collect::<Vec<_>>().join(", ")
}

pub fn attention_codes(task: &Value) -> String {
    members(&task["attention"]).iter().map(|entry| text(&entry["code"])).collect::<Vec<_>>().join(",")
}

fn history_detail(entry: &Value) -> String {
    let marks = ["test", "failed"].into_iter().filter(|mark| entry[mark] == true).map(|mark| format!("[{mark}]"));
    let parts = marks.chain(["operationId", "detail"].map(|name| text(&entry[name])));
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
}
