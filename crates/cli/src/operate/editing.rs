//! `equitri tasks set` and `tasks comment`: a person's own writes.

use anyhow::{Context, Result};
use equitri_protocol::{Pointer, parse_json};
use reqwest::Method;
use serde_json::{Value, json};

use super::client::Client;
use super::deliveries::Seen;
use super::task_arguments::Task;
use super::{Report, operations};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Change fields of a task, in one write
    Set {
        #[command(flatten)]
        task: Task,
        /// As in /status=PLANNED. A number, or true or false, stays one where the task has one. PATH:=JSON gives any
        /// value, and PATH:=null removes the field
        #[arg(value_name = "PATH=VALUE", required = true, value_parser = assignment)]
        assignments: Vec<Assignment>,
        #[command(flatten)]
        seen: Seen,
    },
    /// Add a comment to a task, under the key's name
    Comment {
        #[command(flatten)]
        task: Task,
        /// The comment's words
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
}

#[derive(Clone)]
pub struct Assignment {
    place: Pointer,
    value: Given,
}

#[derive(Clone)]
enum Given {
    Typed(String),
    Json(Value),
}

pub async fn run(client: &Client, command: Command) -> Result<Report> {
    let operation = match command {
        Command::Comment { task, text } => client.post(&task.path(&["comments"]), Some(json!({"text": text}))).await?,
        Command::Set { task, assignments, seen } => {
            // The ETag is read first, so a change in between fails the write and is not overwritten.
            let etag = client.get(&task.path(&["status"])).await?["etag"].as_str().map(str::to_owned);
            let mut document = client.get(&task.path(&[])).await?;
            assignments.iter().try_for_each(|assignment| assignment.apply(&mut document))?;
            client.send_if(Method::PUT, &task.path(&[]), document, seen.etag().or(etag)).await?
        }
    };
    Ok(operations::show(operation))
}

impl Assignment {
    fn apply(&self, task: &mut Value) -> Result<()> {
        let Self { place, value } = self;
        let lacking = || format!("the task has no field {place}, and no place for one");
        let (last, parents) = place.keys().split_last().with_context(lacking)?;
        let parent = parents.iter().try_fold(task, member).with_context(lacking)?;
        let value = match (value, &*member(parent, last).with_context(lacking)?) {
            (Given::Json(Value::Null), _) => {
                parent
                    .as_object_mut()
                    .with_context(|| format!("{place} is in a list, which is set as a whole"))?
                    .shift_remove(last);
                return Ok(());
            }
            (Given::Json(value), _) => value.clone(),
            (Given::Typed(text), Value::Null | Value::String(_)) => text.as_str().into(),
            (Given::Typed(text), held) => {
                let is_alike = |it: &Value| std::mem::discriminant(it) == std::mem::discriminant(held);
                let parsed = parse_json(text.as_bytes()).ok().filter(is_alike);
                parsed.with_context(|| format!("{place} holds no text: write a value of its kind, or {place}:=JSON"))?
            }
        };
        *member(parent, last).with_context(lacking)? = value;
        Ok(())
    }
}

/// An object's member is made if it is missing. `None` where that would replace a value.
fn member<'a>(within: &'a mut Value, key: &String) -> Option<&'a mut Value> {
    match within {
        Value::Array(elements) => elements.get_mut(key.parse::<usize>().ok()?),
        Value::Object(_) | Value::Null => Some(&mut within[key]),
        _ => None,
    }
}

fn assignment(text: &str) -> Result<Assignment, String> {
    let (path, value) = text.split_once('=').ok_or("write it as PATH=VALUE, as in /status=PLANNED")?;
    let (path, value) = match path.strip_suffix(':') {
        Some(path) => (path, Given::Json(parse_json(value.as_bytes()).map_err(|error| format!("the value {error}"))?)),
        None => (path, Given::Typed(value.to_owned())),
    };
    let place = format!("/{}", path.trim_start_matches('/')).parse::<Pointer>().ok();
    let place = place.filter(|place| !place.keys().contains(&String::new())).ok_or("the path names no field")?;
    Ok(Assignment { place, value })
}
