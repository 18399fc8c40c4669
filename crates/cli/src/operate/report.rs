//! What a command has to say, to a person and to a script.

use std::io::Write;

use anyhow::Result;
use serde_json::{Value, json};

use super::client::List;
use crate::terminal::{self, printable};

pub struct Report {
    json: Value,
    /// Not yet made printable.
    lines: Vec<String>,
    /// For standard error, so that it is seen although the output is piped.
    note: Option<String>,
    failure: Option<anyhow::Error>,
}

impl Report {
    pub fn new(json: Value, lines: impl FnOnce(&Value) -> Vec<String>) -> Self {
        Self { lines: lines(&json), json, note: None, failure: None }
    }

    /// A document is JSON for people too.
    pub fn document(json: Value) -> Self {
        Self::new(json, pretty)
    }

    /// For an answer that is only a sentence.
    pub fn effect(json: Value) -> Self {
        Self::new(json, |answer| Vec::from_iter(answer["effect"].as_str().map(str::to_owned)))
    }

    pub fn list(list: List, when_empty: &str, lines: impl FnOnce(&[Value]) -> Vec<String>) -> Self {
        let List { items, more, incomplete } = list;
        let lines = if items.is_empty() { vec![when_empty.to_owned()] } else { lines(&items) };
        let note = more.then(|| format!("The list was cut at {}: --limit or --all shows more.", items.len()));
        let mut json = json!({"items": [], "more": more});
        json["items"] = items.into();
        if incomplete {
            json["incomplete"] = true.into();
        }
        let note = incomplete.then(|| "The list is incomplete: a job is still indexing the tasks.".to_owned()).or(note);
        Self { json, lines, note, failure: None }
    }

    /// It is printed all the same.
    pub fn failing_with(self, failure: Option<impl Into<anyhow::Error>>) -> Self {
        Self { failure: failure.map(Into::into), ..self }
    }

    /// Every line of every command passes here, so that no text from outside reaches the terminal as it is.
    pub fn print(self, as_json: bool) -> Result<()> {
        let lines = if as_json { pretty(&self.json) } else { self.lines };
        terminal::print(lines.iter().map(|line| printable(line) + "\n").collect::<String>())?;
        if let Some(note) = self.note.filter(|_| !as_json) {
            writeln!(std::io::stderr(), "{note}").ok();
        }
        self.failure.map_or(Ok(()), Err)
    }
}

fn pretty(json: &Value) -> Vec<String> {
    format!("{json:#}").lines().map(str::to_owned).collect()
}
