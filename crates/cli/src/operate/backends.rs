//! `equitri backends`, and the commands about one task's records.

use std::path::{Path, PathBuf};
use std::slice;

use anyhow::{Context, Result, anyhow};
use equitri_config::Config;
use equitri_config::backend::profile::{self, Profile};
use equitri_protocol::{Id, parse_json};
use serde_json::{Value, json};

use super::client::{Client, Extent};
use super::health::Kind;
use super::layout::Source::{self, Counted, Made, Member, Time};
use super::layout::{Field, details, members, section, table, text};
use super::task_arguments::Task;
use super::{Report, jobs};
use crate::doctor;
use crate::init::profile_names;
use crate::terminal::confirm;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the backends, with their health [default]
    List,
    /// Stop calling a backend. The changes of both sides wait
    Pause {
        /// The backend's name
        name: Id,
    },
    /// Call a backend again
    Resume {
        /// The backend's name
        name: Id,
    },
    /// Make a round trip with a test record, which stays in the backend. Exit with 1 if a step fails
    Try {
        /// The backend's name
        name: Id,
        /// Call the backend from here, with this configuration. Otherwise the connector calls it
        #[arg(long, value_name = "FILE")]
        config: Option<PathBuf>,
        /// A task as JSON, to make the record from. Made-up values fill the fields that it lacks
        #[arg(long, value_name = "FILE")]
        task: Option<PathBuf>,
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
    /// Print a built-in profile, to copy and change; or list them
    Profile {
        /// The profile to print
        #[arg(value_parser = profile_names())]
        name: Option<String>,
    },
    /// Make a task from each of these records, although it is older than `new_tasks`. Exit with 1 if one is refused
    Take {
        /// The backend's name
        name: Id,
        /// The records' ids in the backend
        #[arg(required = true)]
        references: Vec<String>,
    },
    /// Make a record for each open task that has none
    Backfill {
        /// The backend's name
        name: Id,
        /// Only say how many
        #[arg(long)]
        dry_run: bool,
    },
    /// List the records that are out of step, with both values
    Differences {
        /// The backend's name
        name: Id,
        #[command(flatten)]
        extent: Extent,
    },
    /// Settle the differences of all of a backend's records. Exit with 1 if one could not be settled
    Resolve {
        /// The backend's name
        name: Id,
        #[command(flatten)]
        choice: Choice,
    },
}

#[derive(clap::Subcommand)]
pub enum OfTask {
    /// Show a task's record in each backend, field by field
    Records(Task),
    /// Choose between the task's value and the record's, where the two are out of step
    Resolve {
        #[command(flatten)]
        task: Task,
        /// The backend's name
        backend: Id,
        #[command(flatten)]
        choice: Choice,
    },
}

#[derive(clap::Args)]
pub struct Choice {
    /// Whose value both sides get
    #[arg(long, value_parser = ["task", "record"])]
    keep: String,
    /// Only for this field, comment or file, as the record names it. It can be given several times
    #[arg(long = "path", value_name = "PATH")]
    paths: Vec<String>,
}

const BACKENDS: Kind = Kind {
    path: "backends",
    columns: &[
        Field("backend", Member("name")),
        Field("health", Made(super::health::health_and_mode)),
        Field("backlog", Counted("backlog")),
        Field("out of step", Counted("outOfStep")),
        Field("failed creates", Made(|it| text(&it["creates"]["attention"]))),
        Field("poll", Member("poll")),
        Field("last poll", Time("lastPollAt")),
        Field("failure", Member("failure")),
    ],
};
const RECORD: &[Field] = &[
    Field("backend", Member("backend")),
    Field("reference", Member("reference")),
    Field("state", Member("state")),
    Field("last read", Time("readAt")),
    Field("comments", Member("comments")),
    Field("files", Member("files")),
    Field(
        "trouble",
        Made(|it| {
            members(&it["differences"]).iter().filter(|it| is_about_whole(it)).map(|it| text(&it["cause"])).collect()
        }),
    ),
    Field("effect", Member("effect")),
];
const FIELDS: &[Field] = &[
    Field("field", Member("path")),
    Field("state", Member("state")),
    Field("task has", Made(|it| it["task"].to_string())),
    Field("record has", Made(|it| it["record"].to_string())),
    Field("cause", Member("cause")),
];
const UNPAIRED: &[Field] = &[
    Field("on one side", Member("path")),
    Field("state", Member("state")),
    Field("is", Member("label")),
    Field("cause", Member("cause")),
];
const DIFFERENCES: &[Field] = &[
    Field("task", Source::Task),
    Field("reference", Member("reference")),
    Field("field", Member("path")),
    Field("task has", Made(|it| it["task"].to_string())),
    Field("record has", Made(|it| it["record"].to_string())),
    Field("cause", Member("cause")),
];

pub async fn run(url: &str, command: Command) -> Result<Report> {
    if let Command::Try { name, yes: false, .. } = &command {
        confirm(&format!("This makes a test record in {name}, with a comment and a file. The record stays there."))?;
    }
    match &command {
        Command::Try { name, config: Some(config), task, .. } => {
            return Ok(trial(doctor::round_trip(&Config::load(config)?, name, &sample(task.as_deref())?).await?));
        }
        Command::Profile { name } => return Ok(profiles(name.as_deref())),
        _ => {}
    }
    let client = &Client::new(url)?;
    match command {
        Command::List => BACKENDS.list(client).await,
        Command::Pause { name } => BACKENDS.act(client, &name, "pause").await,
        Command::Resume { name } => BACKENDS.act(client, &name, "resume").await,
        Command::Backfill { name, dry_run } => jobs::backfill(client, &name, dry_run).await,
        Command::Try { name, task, .. } => {
            let body = json!({"task": sample(task.as_deref())?});
            client.post(&["backends", name.as_str(), "try"], Some(body)).await.map(trial)
        }
        Command::Differences { name, extent } => {
            let list = client.oldest(&["backends", name.as_str(), "differences"], &(), extent).await?;
            Ok(Report::list(list, "Every record is in step.", |records| {
                table(&Vec::from_iter(records.iter().flat_map(rows)), DIFFERENCES)
            }))
        }
        Command::Resolve { name, choice } => resolve_all(client, &name, &choice).await,
        Command::Take { name, references } => take(client, &name, &references).await,
        Command::Profile { .. } => unreachable!("it needs no client"),
    }
}

pub async fn of_task(client: &Client, command: OfTask) -> Result<Report> {
    Ok(match command {
        OfTask::Records(task) => {
            Report::new(client.get(&task.path(&["records"])).await?, |answer| records(members(&answer["items"])))
        }
        OfTask::Resolve { task, backend, choice } => {
            let record =
                client.post(&task.path(&["records", backend.as_str(), "resolve"]), Some(choice.body())).await?;
            Report::new(record, |record| records(slice::from_ref(record)))
        }
    })
}

async fn resolve_all(client: &Client, backend: &Id, choice: &Choice) -> Result<Report> {
    let list = client.oldest(&["backends", backend.as_str(), "differences"], &(), Extent::ALL).await?;
    let is_meant = |difference: &Value| choice.paths.is_empty() || choice.paths.contains(&text(&difference["path"]));
    let (mut settled, mut failures) = (0, Vec::new());
    for record in list.items.iter().filter(|record| members(&record["differences"]).iter().any(is_meant)) {
        let ids = ["link", "orgId", "taskId"].map(|name| text(&record[name]));
        let path = ["tasks", &ids[0], &ids[1], &ids[2], "records", backend.as_str(), "resolve"];
        match client.post_if(&path, choice.body(), Some(text(&record["etag"]))).await {
            Ok(_) => settled += 1,
            Err(error) => failures.push(format!("{} was not settled: {error:#}", Source::Task.of(record))),
        }
    }
    let failure = (!failures.is_empty()).then(|| anyhow!("{} of the records were not settled", failures.len()));
    let lines = [vec![format!("Settled {settled}.")], failures.clone()].concat();
    Ok(Report::new(json!({"settled": settled, "failures": failures}), |_| lines).failing_with(failure))
}

async fn take(client: &Client, backend: &Id, references: &[String]) -> Result<Report> {
    let (mut tasks, mut failures, mut lines) = (Vec::new(), Vec::new(), Vec::new());
    for reference in references {
        match client.post(&["backends", backend.as_str(), "records", reference, "take"], None).await {
            Ok(task) => {
                lines.push(format!("{reference} becomes {}", Source::Task.of(&task)));
                tasks.push(task);
            }
            Err(error) => failures.push(format!("{reference} was not taken: {error:#}")),
        }
    }
    let failure = (!failures.is_empty()).then(|| anyhow!("{} of the records were not taken", failures.len()));
    lines.extend(failures.clone());
    Ok(Report::new(json!({"tasks": tasks, "failures": failures}), |_| lines).failing_with(failure))
}

fn profiles(name: Option<&str>) -> Report {
    match name.and_then(profile::named) {
        Some(Profile { name, text, .. }) => {
            Report::new(json!({"name": name, "text": text}), |_| text.lines().map(str::to_owned).collect())
        }
        None => {
            let summary = |it: &Profile| it.text.lines().next().unwrap_or_default().trim_start_matches("# ").to_owned();
            let all = Vec::from_iter(profile::BUILT_IN.iter().map(|it| json!({"name": it.name, "for": summary(it)})));
            let columns = [Field("profile", Member("name")), Field("for", Member("for"))];
            Report::new(json!({"items": all}), |_| table(&all, &columns))
        }
    }
}

impl Choice {
    fn body(&self) -> Value {
        json!({"keep": self.keep, "paths": Some(&self.paths).filter(|paths| !paths.is_empty())})
    }
}

fn records(records: &[Value]) -> Vec<String> {
    let lines = |record: &Value| {
        let (fields, unpaired) = (members(&record["fields"]), members(&record["unpaired"]));
        [vec![String::new()], details(record, RECORD), section(fields, FIELDS), section(unpaired, UNPAIRED)].concat()
    };
    if records.is_empty() {
        vec!["No backend serves its link.".to_owned()]
    } else {
        records.iter().flat_map(lines).skip(1).collect()
    }
}

/// Whether it is trouble with the record, or with one of its lists.
fn is_about_whole(difference: &Value) -> bool {
    ["", "comments", "files"].contains(&difference["path"].as_str().unwrap_or_default())
}

/// One for each difference, with the record's own members beside it.
fn rows(record: &Value) -> impl Iterator<Item = Value> {
    members(&record["differences"])
        .iter()
        .map(move |it| [record, it].into_iter().filter_map(Value::as_object).flat_map(Clone::clone).collect())
}

fn sample(file: Option<&Path>) -> Result<Value> {
    let Some(file) = file else { return Ok(Value::Null) };
    let bytes = std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    parse_json(&bytes).map_err(|error| anyhow!("{} {error}", file.display()))
}

fn trial(answer: Value) -> Report {
    let failed = members(&answer["findings"]).iter().filter(|finding| finding["grade"] == "fail").count();
    let columns =
        [Field("result", Member("grade")), Field("of", Member("subject")), Field("finding", Member("message"))];
    let report = Report::new(answer, |answer| table(members(&answer["findings"]), &columns));
    report.failing_with((failed > 0).then(|| anyhow!("{failed} of the steps failed")))
}
