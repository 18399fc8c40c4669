//! `equitri links` and `equitri targets`

use std::path::PathBuf;
use std::slice;

use anyhow::Result;
use equitri_protocol::Id;
use serde_json::Value;

use super::client::{Client, Extent};
use super::layout::Source::{Counted, Made, Member, Time};
use super::layout::{FAULTY_ROWS, Field, members, section, table, text};
use super::{Report, jobs};

#[derive(clap::Subcommand)]
pub enum Links {
    /// List the links, with their health [default]
    List,
    /// Stop calling a link's peer. Its messages and the backend's writes are still taken, and wait
    Pause {
        /// The link's name
        name: Id,
    },
    /// Call a link's peer again, also if its Retry-After asked us to wait
    Resume {
        /// The link's name
        name: Id,
    },
}

#[derive(clap::Subcommand)]
pub enum Targets {
    /// List the targets, with their health [default]
    List,
    /// Stop calling a target. Its deliveries wait, and use up no attempts
    Pause {
        /// The target's name
        name: Id,
    },
    /// Call a target again. One that was failing gets a probe first
    Resume {
        /// The target's name
        name: Id,
    },
    /// Retry a target's rejected and exhausted deliveries. No unknown outcome is touched
    Retry {
        /// The target's name
        name: Id,
    },
    /// Resolve its unknown orders by a list of those that it has. Those that the list lacks stay unknown
    Resolve {
        /// The target's name
        name: Id,
        /// A CSV file with each order's key or its task's id, and then its reference
        file: PathBuf,
    },
    /// Send a target the open tasks that it has not had
    Backfill {
        /// The target's name
        name: Id,
        /// Only say how many
        #[arg(long)]
        dry_run: bool,
    },
}

const LINKS: Kind = Kind {
    path: "links",
    columns: &[
        Field("link", Member("name")),
        Field("role", Member("role")),
        Field("health", Member("health")),
        Field("backlog", Counted("backlog")),
        Field("attention", Counted("attention")),
        Field("unanswered since", Time("oldestUnanswered")),
        Field("no call before", Time("notBefore")),
        Field("failing since", Time("failingSince")),
        Field("failure", Member("failure")),
    ],
};

const TARGETS: Kind = Kind {
    path: "targets",
    columns: &[
        Field("target", Member("name")),
        Field("kind", Member("kind")),
        Field("health", Made(health_and_mode)),
        Field("backlog", Counted("backlog")),
        Field("unknown", Counted("unknown")),
        Field("rejected", Counted("rejected")),
        Field("exhausted", Counted("exhausted")),
        Field("oldest", Time("oldestAt")),
        Field("held since", Time("heldSince")),
        Field("next probe", Time("nextProbeAt")),
        Field("failure", Member("failure")),
    ],
};

pub struct Kind {
    pub path: &'static str,
    pub columns: &'static [Field],
}

pub async fn links(client: &Client, command: Links) -> Result<Report> {
    match command {
        Links::List => LINKS.list(client).await,
        Links::Pause { name } => LINKS.act(client, &name, "pause").await,
        Links::Resume { name } => LINKS.act(client, &name, "resume").await,
    }
}

pub async fn targets(client: &Client, command: Targets) -> Result<Report> {
    match command {
        Targets::List => TARGETS.list(client).await,
        Targets::Pause { name } => TARGETS.act(client, &name, "pause").await,
        Targets::Resume { name } => TARGETS.act(client, &name, "resume").await,
        Targets::Backfill { name, dry_run } => jobs::backfill(client, &name, dry_run).await,
        Targets::Resolve { name, file } => {
            let answer =
                client.post_bytes(&["targets", name.as_str(), "resolve"], &(), jobs::read_rows(&file).await?).await?;
            Ok(Report::new(answer, |it| {
                let counts = format!(
                    "Resolved {}; {} are still unknown, and {} rows were not needed.",
                    it["resolved"], it["left"], it["unused"]
                );
                let unmatched = if it["left"] == 0 { &[] } else { members(&it["unmatched"]) };
                [vec![counts], section(&[members(&it["failures"]), unmatched].concat(), FAULTY_ROWS)].concat()
            }))
        }
        Targets::Retry { name } => {
            Ok(Report::new(client.post(&["targets", name.as_str(), "retry"], None).await?, |answer| {
                let more = if answer["more"] == true { " There are more: run this again." } else { "" };
                let failure = |it: &Value| format!("{} was not retried: {}", text(&it["id"]), text(&it["detail"]));
                let failures = members(&answer["failures"]).iter().map(failure);
                std::iter::once(format!("Retried {}.{more}", answer["retried"])).chain(failures).collect()
            }))
        }
    }
}

impl Kind {
    pub async fn list(&self, client: &Client) -> Result<Report> {
        let list = client.oldest(&[self.path], &(), Extent::ALL).await?;
        Ok(Report::list(list, &format!("No {} are configured.", self.path), |items| with_remarks(items, self.columns)))
    }

    pub async fn act(&self, client: &Client, name: &Id, action: &str) -> Result<Report> {
        let item = client.post(&[self.path, name.as_str(), action], None).await?;
        Ok(Report::new(item, |item| with_remarks(slice::from_ref(item), self.columns)))
    }
}

pub fn health_and_mode(item: &Value) -> String {
    text(&item["health"]) + if item["mode"] == "shadow" { " (shadow)" } else { "" }
}

/// The table, and under it the sentences that are too long for a column.
pub fn with_remarks(items: &[Value], columns: &[Field]) -> Vec<String> {
    let remarks = items.iter().flat_map(|item| {
        let pause = item["pausedBy"]["actor"]
            .as_str()
            .map(|by| format!("Paused by {by} at {}.", Time("at").of(&item["pausedBy"])));
        let sentences =
            ["effect", "stranded"].into_iter().filter_map(|it| item[it].as_str().map(str::to_owned)).chain(pause);
        sentences.flat_map(|sentence| [String::new(), format!("{}: {sentence}", text(&item["name"]))])
    });
    table(items, columns).into_iter().chain(remarks).chain(items.iter().flat_map(unread_messages)).collect()
}

fn unread_messages(link: &Value) -> impl Iterator<Item = String> {
    members(&link["unread"]).iter().flat_map(|message| {
        let [at, came, problem, mend] = ["at", "came", "problem", "mend"].map(|member| text(&message[member]));
        let heading = format!("{}: could not read {came}", text(&link["name"]));
        [String::new(), heading, format!("  last at {at}: {problem}"), format!("  mend: {mend}")]
    })
}
