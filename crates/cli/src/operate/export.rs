//! `equitri export`: tasks to standard output, a page at a time.

use std::collections::BTreeSet;
use std::io::{ErrorKind, Write};

use anyhow::{Context, Result, bail};
use equitri_engine::jobs::spreadsheet::as_text;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::Value;

use super::client::{Client, Extent, Refused};
use super::layout::{members, text};
use super::tasks::{Filters, attention_codes};

const PAGE: &str = "100";
const DOCUMENTS_AT_ONCE: usize = 4;
/// The columns that hold text from outside, and then those that are ours.
const TEXTS: [&str; 5] = ["link", "orgId", "taskId", "status", "taskType"];
const OURS: [&str; 3] = ["state", "updateCount", "changedAt"];

const AFTER_HELP: &str = "\
It is no snapshot: a task that changes meanwhile can come twice, and the later line counts. It refuses to search by an
index that is still being built, and exits with 1 if it fails halfway.

A CSV is UTF-8 with a byte order mark. An apostrophe stands before whatever a spreadsheet would run as a formula, or
rewrite as a number or a date. `equitri adopt` takes it off again.

The API key is read from EQUITRI_API_KEY.";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Export {
    #[command(flatten)]
    filters: Filters,
    /// How the tasks are written
    #[arg(long, value_enum, default_value_t = Format::Jsonl)]
    format: Format,
    /// Separate a CSV's cells with semicolons, as Excel expects in much of Europe
    #[arg(long)]
    semicolons: bool,
    /// The connector's address, without /v1. If a private authority signed its certificate, EQUITRI_CA names a PEM file
    #[arg(long, env = "EQUITRI_URL", hide_env_values = true, default_value = super::DEFAULT_URL)]
    url: String,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// One line for each task: how it stands, and its content under "task"
    Jsonl,
    /// One row for each task: how it stands, and its indexed values
    Csv,
}

pub async fn run(export: Export) -> Result<()> {
    match export.write(&Client::new(&export.url)?, &mut std::io::stdout()).await {
        // A reader that has seen enough, as `head` does, is no failure.
        Err(error) if error.downcast_ref::<std::io::Error>().is_some_and(|it| it.kind() == ErrorKind::BrokenPipe) => {
            Ok(())
        }
        result => result,
    }
}

impl Export {
    /// The oldest change comes first, so a task that changes meanwhile may come twice, and is never missed.
    async fn write(&self, client: &Client, out: &mut impl Write) -> Result<()> {
        let mut query = serde_json::to_value(&self.filters)?;
        query.as_object_mut().context("the filters are no object")?.retain(|_, value| !value.is_null());
        query["limit"] = PAGE.into();
        let mut page = client.get_patiently(&["tasks"], &query).await?;
        if page["incomplete"] == true {
            bail!("a job is still indexing the tasks, so the export would miss some: see `equitri jobs`");
        }
        let index = if self.format == Format::Csv { self.write_header(client, out).await? } else { Vec::new() };
        loop {
            let tasks = members(&page["items"]);
            match self.format {
                Format::Jsonl => write_lines(client, tasks, out).await?,
                Format::Csv => out.write_all(&self.csv(tasks.iter().map(|task| row(task, &index)))?)?,
            }
            if page["next"].is_null() {
                return Ok(out.flush()?);
            }
            query["cursor"] = page["next"].take();
            page = client.get_patiently(&["tasks"], &query).await.context("the export is not whole")?;
        }
    }

    /// Gives the names of the indexed values.
    async fn write_header(&self, client: &Client, out: &mut impl Write) -> Result<Vec<String>> {
        let links = client.oldest(&["links"], &(), Extent::ALL).await?;
        let index: BTreeSet<_> = links.items.iter().flat_map(|link| members(&link["index"])).map(text).collect();
        let names = TEXTS.into_iter().chain(OURS).chain(["attention"]).chain(index.iter().map(String::as_str));
        // Without the byte order mark, Excel does not read UTF-8.
        out.write_all("\u{feff}".as_bytes())?;
        out.write_all(&self.csv([names.map(|name| as_text(name).into_owned()).collect()])?)?;
        Ok(index.into_iter().collect())
    }

    fn csv(&self, rows: impl IntoIterator<Item = Vec<String>>) -> Result<Vec<u8>> {
        let separator = if self.semicolons { b';' } else { b',' };
        let mut writer =
            csv::WriterBuilder::new().delimiter(separator).terminator(csv::Terminator::CRLF).from_writer(Vec::new());
        rows.into_iter().try_for_each(|row| writer.write_record(row))?;
        Ok(writer.into_inner()?)
    }
}

fn row(task: &Value, index: &[String]) -> Vec<String> {
    let guarded = |value: &Value| as_text(&text(value)).into_owned();
    let own = TEXTS.map(|name| guarded(&task[name])).into_iter().chain(OURS.map(|name| text(&task[name])));
    own.chain([attention_codes(task)]).chain(index.iter().map(|name| guarded(&task["index"][name]))).collect()
}

async fn write_lines(client: &Client, tasks: &[Value], out: &mut impl Write) -> Result<()> {
    let mut lines = stream::iter(tasks).map(|task| line(client, task.clone())).buffered(DOCUMENTS_AT_ONCE);
    while let Some(line) = lines.try_next().await.context("the export is not whole")? {
        out.write_all(line.as_bytes())?;
    }
    Ok(())
}

async fn line(client: &Client, mut task: Value) -> Result<String> {
    let [link, org_id, task_id] = ["link", "orgId", "taskId"].map(|name| text(&task[name]));
    let has_none = |refused: &Refused| ["unknown_task", "task_erased", "unknown_link"].contains(&refused.code.as_str());
    task["task"] = match client.get_patiently(&["tasks", &link, &org_id, &task_id], &()).await {
        Err(error) if error.downcast_ref().is_some_and(has_none) => Value::Null,
        content => content?,
    };
    // What an operator could do to it is of no use in a file.
    task.as_object_mut().context("a task is no object")?.shift_remove("commands");
    Ok(format!("{task}\n"))
}
