//! `equitri template`

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use equitri_config::{Config, MAX_TASK_BYTES};
use equitri_protocol::parse_json;
use serde_json::{Map, Value};

use crate::terminal::{print, printable};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what a template gives, with no connector running
    Render {
        /// The configuration
        file: PathBuf,
        /// A name under [templates]
        name: String,
        /// The template's values, such as {"task": {…}} or {"body": {…}}; an event; or a source's message alone
        #[arg(long, value_name = "JSON_FILE")]
        input: PathBuf,
    },
}

pub fn run(Command::Render { file, name, input }: Command) -> Result<()> {
    let config = Config::load(&file)?;
    let templates = &config.deliveries.templates;
    ensure!(
        templates.names().contains(&name.as_str()),
        "there is no such template: use one of {:?}",
        templates.names()
    );
    let mut values = read(&input).with_context(|| format!("{} cannot be used", input.display()))?;
    let has_body = values.contains_key("body") && values.keys().all(|key| key == "body" || key == "headers");
    let output = if has_body || config.sources.values().any(|source| source.template.as_ref() == Some(&name)) {
        let headers = values.get("headers").and_then(Value::as_object).filter(|_| has_body).into_iter().flatten();
        let headers = headers.map(|(name, value)| (name.to_ascii_lowercase(), value.clone())).collect();
        let body = if has_body { values["body"].take() } else { values.into() };
        templates.render_patch(&name, &templates.message_context(body, headers)).map(|patch| patch.value)
    } else {
        if let Some(Value::Object(data)) = values.remove("data") {
            values.extend(data);
        }
        templates.render(&name, values).and_then(|text| Ok(serde_json::from_str(&text)?))
    };
    let output = output.map_err(|error| anyhow!("the template {name} {}", printable(error)))?;
    print(format!("{output:#}").lines().map(|line| printable(line) + "\n").collect::<String>())
}

fn read(path: &Path) -> Result<Map<String, Value>> {
    let (mut bytes, limit) = (Vec::new(), 2 * MAX_TASK_BYTES);
    std::fs::File::open(path)?.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= limit, "it is larger than {limit} bytes");
    match parse_json(&bytes).map_err(|error| anyhow!("it {error}"))? {
        Value::Object(values) => Ok(values),
        _ => bail!("it is not a JSON object"),
    }
}
