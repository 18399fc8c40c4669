//! `equitri losses`

use anyhow::{Result, anyhow, ensure};
use equitri_engine::desk::MAX_MENDED;
use serde_json::{Value, json};

use super::Report;
use super::client::{Client, Extent, List};
use super::layout::Source::{self, Made, Member};
use super::layout::{Field, members, section, table, text};
use super::task_arguments::Task;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the losses by their cause, with the commands that each group takes [default]
    Groups,
    /// List losses, the oldest first
    List {
        /// Only those of this group
        #[arg(long, value_name = "ID")]
        group: Option<String>,
        #[command(flatten)]
        extent: Extent,
    },
    /// Carry out a command on each loss of a group, or on one. Exit with 1 if any stays as it was
    Mend(Mending),
}

#[derive(clap::Args)]
pub struct Mending {
    /// write_again, retry, completed, send, skip, keep_task, keep_record, refresh, resend, release or dismiss
    command: String,
    /// Mend each loss of this group, as `equitri losses` names it
    #[arg(long, value_name = "ID", required_unless_present = "loss", conflicts_with = "loss")]
    group: Option<String>,
    /// The task of --loss
    #[arg(long, value_name = "LINK/ORG/TASK", requires = "loss")]
    task: Option<Task>,
    /// Mend this one loss, as `equitri losses list` names it
    #[arg(long, value_name = "ID", requires = "task")]
    loss: Option<String>,
    /// With completed, for one loss: the target's id for what it has made
    #[arg(long, value_name = "TEXT", conflicts_with = "group")]
    reference: Option<String>,
    /// Your reason, which each task's history keeps
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
}

const GROUPS: &[Field] = &[
    Field("group", Member("id")),
    Field("count", Member("count")),
    Field("whose move", Made(|group| text(&group["first"]["loss"]["whoseMove"]["party"]))),
    Field("commands", Made(|group| joined(&group["first"]["loss"]["commands"], "name"))),
    Field("what happened", Made(|group| text(&group["first"]["loss"]["summary"]))),
];

const LOSSES: &[Field] = &[
    Field("task", Source::Task),
    Field("loss", Made(|item| text(&item["loss"]["id"]))),
    Field("title", Member("title")),
    Field("orders", Made(orders)),
    Field("what happened", Made(|item| text(&item["loss"]["message"]))),
];

const FAILURES: &[Field] =
    &[Field("task", Source::Task), Field("loss", Member("id")), Field("stays, since", Member("detail"))];

pub async fn run(client: &Client, command: Command) -> Result<Report> {
    const NONE: &str = "Nothing needs a person.";
    match command {
        Command::Groups => {
            let groups = client.get(&["losses", "groups"]).await?;
            let list =
                List { items: members(&groups["items"]).to_vec(), more: groups["more"] == true, incomplete: false };
            Ok(Report::list(list, NONE, |groups| table(groups, GROUPS)))
        }
        Command::List { group, extent } => {
            Ok(Report::list(client.oldest(&["losses"], &[("group", group)], extent).await?, NONE, |it| {
                table(it, LOSSES)
            }))
        }
        Command::Mend(mending) => mend(client, mending).await,
    }
}

pub fn orders(task: &Value) -> String {
    joined(&task["orders"], "reference")
}

async fn mend(client: &Client, Mending { command, group, task, loss, reference, note }: Mending) -> Result<Report> {
    let named = |task: &Value, id: &Value, serial: &Value| {
        let [link, org_id, task_id, etag] = ["link", "orgId", "taskId", "etag"].map(|name| &task[name]);
        json!({"link": link, "orgId": org_id, "taskId": task_id, "etag": etag, "id": id, "serial": serial, "reference": reference})
    };
    let losses = match task {
        Some(task) => vec![named(&client.get(&task.path(&["status"])).await?, &json!(loss), &Value::Null)],
        None => {
            let list = client.oldest(&["losses"], &[("group", group)], Extent::ALL).await?;
            list.items.iter().map(|it| named(it, &it["loss"]["id"], &it["loss"]["serial"])).collect()
        }
    };
    ensure!(!losses.is_empty(), "that group has no losses: `equitri losses` shows those that have");

    let (mut done, mut effect, mut failures) = (0, Value::Null, Vec::new());
    for some in losses.chunks(MAX_MENDED) {
        let request = json!({"command": command.replace('-', "_"), "losses": some, "note": note});
        let answer = client.post(&["losses", "mend"], Some(request)).await?;
        done += answer["done"].as_u64().unwrap_or_default();
        effect = if answer["effect"].is_null() { effect } else { answer["effect"].clone() };
        failures.extend_from_slice(members(&answer["failures"]));
    }
    let failure = (!failures.is_empty()).then(|| anyhow!("{} of the losses stay as they were", failures.len()));
    let lines = [vec![format!("Done for {done} of {}. {}", losses.len(), text(&effect))], section(&failures, FAILURES)];
    Ok(Report::new(json!({"done": done, "effect": effect, "failures": failures}), |_| lines.concat())
        .failing_with(failure))
}

fn joined(items: &Value, member: &str) -> String {
    Vec::from_iter(members(items).iter().map(|item| text(&item[member]))).join(",")
}
