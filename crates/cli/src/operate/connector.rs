//! `equitri health` and `equitri restore`

use anyhow::Result;
use equitri_protocol::Id;
use serde_json::Value;

use super::Report;
use super::client::Client;
use super::layout::Source::{Member, Time};
use super::layout::{Field, details, members, section, table, text};
use crate::terminal::confirm;

#[derive(clap::Subcommand)]
pub enum Health {
    /// Show whether a restore has to be settled, which background work keeps failing, and how alerts go [default]
    Show,
    /// Have the running connector send a test message through a channel of alerts
    TestAlert {
        /// A name under [alerts]
        name: Id,
    },
}

#[derive(clap::Subcommand)]
pub enum Restore {
    /// Show the table's latest restore from a backup [default]
    Show,
    /// Give your word that every order from after the backup is on record. The actions that waited are then sent
    Settle {
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
}

const RESTORE: &[Field] = &[
    Field("restore", Member("state")),
    Field("backup made", Time("backupAt")),
    Field("noticed", Time("noticedAt")),
    Field("settled", Time("settledAt")),
    Field("settled by", Member("settledBy")),
];

const FAILING_WORK: &[Field] = &[Field("failing work", Member("record")), Field("next try", Time("nextTryAt"))];

const ALERTS: &[Field] = &[
    Field("alert", Member("name")),
    Field("format", Member("format")),
    Field("health", Member("health")),
    Field("last sent", Time("lastSentAt")),
    Field("failure", Member("failure")),
];

pub async fn health(client: &Client, command: Health) -> Result<Report> {
    if let Health::TestAlert { name } = command {
        return client.post(&["alerts", name.as_str(), "test"], None).await.map(Report::effect);
    }
    Ok(Report::new(client.get(&["health"]).await?, |health| {
        let failing = match members(&health["failingWork"]) {
            [] => vec!["No background work is failing.".to_owned()],
            failing => table(failing, FAILING_WORK),
        };
        [of_restore(&health["restore"]), vec![String::new()], failing, section(members(&health["alerts"]), ALERTS)]
            .concat()
    }))
}

pub async fn restore(client: &Client, command: Restore) -> Result<Report> {
    let mut health = match command {
        Restore::Show => client.get(&["health"]).await?,
        Restore::Settle { yes } => {
            if !yes {
                confirm(
                    "The orders that wait will be sent. One that exists, and is not on record, is then made twice.",
                )?;
            }
            client.post(&["restore", "settle"], None).await?
        }
    };
    Ok(Report::new(health["restore"].take(), of_restore))
}

fn of_restore(restore: &Value) -> Vec<String> {
    if restore.is_null() {
        return vec!["The table has not been restored from a backup.".to_owned()];
    }
    let offered =
        members(&restore["commands"]).iter().map(|it| format!("equitri restore settle: {}", text(&it["effect"])));
    let sentences = std::iter::once(text(&restore["message"])).chain(offered).flat_map(|it| [String::new(), it]);
    details(restore, RESTORE).into_iter().chain(sentences).collect()
}
