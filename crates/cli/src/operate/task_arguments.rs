//! How a command line names a task, and one of its versions.

use std::str::FromStr;

use anyhow::{Context, Result};
use equitri_protocol::{Id, IdError};
use serde_json::Value;

use super::client::{Client, Extent};
use super::layout::text;

#[derive(Clone, clap::Args)]
pub struct Task {
    /// The task: its link's name, its orgId and its taskId
    #[arg(value_name = "LINK/ORG/TASK", value_parser = ids)]
    task: [Id; 3],
}

#[derive(Clone)]
pub enum Version {
    Current,
    Remote,
    Count(u32),
    Named(Id),
}

impl Task {
    /// Its path in the API, followed by `rest`.
    pub fn path<'a>(&'a self, rest: &[&'a str]) -> Vec<&'a str> {
        [&["tasks"][..], &self.task.each_ref().map(Id::as_str), rest].concat()
    }

    pub async fn read(&self, client: &Client, version: &Version) -> Result<Value> {
        let name = match version {
            Version::Current => return client.get(&self.path(&[])).await,
            Version::Remote => return client.get(&self.path(&["remote"])).await,
            Version::Count(count) => self.name_of(client, *count).await?,
            Version::Named(name) => name.to_string(),
        };
        client.get(&self.path(&["versions", &name])).await
    }

    /// An offer has a count too, but that count may have gone to another version.
    async fn name_of(&self, client: &Client, count: u32) -> Result<String> {
        let history = client.latest(&self.path(&["history"]), &(), Extent::ALL).await?;
        let mut stored =
            history.items.iter().filter(|entry| entry["version"].is_string() && entry["kind"] != "offered");
        let entry = stored.find(|entry| entry["updateCount"] == count);
        Ok(text(
            &entry.with_context(|| format!("the task's history has no version with the count {count}"))?["version"],
        ))
    }
}

impl FromStr for Task {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        ids(text).map(|task| Self { task })
    }
}

impl FromStr for Version {
    type Err = IdError;

    fn from_str(text: &str) -> Result<Self, IdError> {
        Ok(match (text, text.parse()) {
            ("current", _) => Self::Current,
            ("remote", _) => Self::Remote,
            (_, Ok(count)) => Self::Count(count),
            (name, Err(_)) => Self::Named(name.parse()?),
        })
    }
}

fn ids(text: &str) -> Result<[Id; 3], String> {
    let ids: Result<Vec<Id>, _> = text.split('/').map(str::parse).collect();
    ids.map_err(|error| format!("an id {error}"))?.try_into().map_err(|_| "write it as link/orgId/taskId".to_owned())
}
