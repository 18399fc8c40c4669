//! `equitri sources`

use anyhow::Result;
use equitri_protocol::Id;
use serde_json::Value;

use super::Report;
use super::client::{Client, Extent};
use super::health::with_remarks;
use super::layout::Source::{self, Counted, Made, Member, Time};
use super::layout::{Field, details, table};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the sources, with their health [default]
    List,
    /// List a source's messages, the latest first
    Messages {
        /// The source's name
        source: Id,
        /// Only the messages in this state
        #[arg(long, value_parser = ["pending", "applied", "ignored", "failed"])]
        state: Option<String>,
        #[command(flatten)]
        extent: Extent,
    },
    /// Show a message, with its body
    Show {
        /// The source's name
        source: Id,
        /// The message's id
        message: Id,
    },
    /// Apply a failed message again, or all of a source's, with the configuration as it is now
    Retry {
        /// The source's name
        source: Id,
        /// The message's id. Without it, each message that has failed is retried
        message: Option<Id>,
    },
    /// Give a failed message up
    Ignore {
        /// The source's name
        source: Id,
        /// The message's id
        message: Id,
    },
}

const SOURCES: &[Field] = &[
    Field("source", Member("name")),
    Field("health", Member("health")),
    Field("backlog", Counted("backlog")),
    Field("failed", Counted("failed")),
    Field("oldest", Time("oldestAt")),
    Field("last message", Time("lastMessageAt")),
];

const MESSAGE: &[Field] = &[
    Field("message", Member("id")),
    Field("task", Made(|message| if message["taskId"].is_null() { String::new() } else { Source::Task.of(message) })),
    Field("state", Member("state")),
    Field("received", Time("receivedAt")),
    Field("operation", Member("operation")),
    Field("outcome", Member("operationState")),
    Field(
        "cause",
        Made(|it| super::layout::text(&it[if it["cause"].is_null() { "operationReason" } else { "cause" }])),
    ),
];

pub async fn run(client: &Client, command: Command) -> Result<Report> {
    let act = async |source: &Id, message: &Id, verb| {
        client.post(&["sources", source.as_str(), "messages", message.as_str(), verb], None).await.map(report)
    };
    match command {
        Command::List => {
            let list = client.oldest(&["sources"], &(), Extent::ALL).await?;
            Ok(Report::list(list, "No sources are configured.", |items| with_remarks(items, SOURCES)))
        }
        Command::Messages { source, state, extent } => {
            let list = client.latest(&["sources", source.as_str(), "messages"], &[("state", state)], extent).await?;
            Ok(Report::list(list, "No messages.", |items| table(items, MESSAGE)))
        }
        Command::Show { source, message } => {
            client.get(&["sources", source.as_str(), "messages", message.as_str()]).await.map(report)
        }
        Command::Retry { source, message: Some(message) } => act(&source, &message, "retry").await,
        Command::Retry { source, message: None } => {
            Ok(Report::new(client.post(&["sources", source.as_str(), "retry"], None).await?, |answer| {
                let more = if answer["more"] == true { " There are more: run this again." } else { "" };
                vec![format!("Retried {}.{more}", answer["retried"])]
            }))
        }
        Command::Ignore { source, message } => act(&source, &message, "ignore").await,
    }
}

fn report(message: Value) -> Report {
    Report::new(message, |message| {
        let body = message.get("body").map(|body| format!("\n{body:#}")).unwrap_or_default();
        details(message, MESSAGE).into_iter().chain(body.lines().map(str::to_owned)).collect()
    })
}
