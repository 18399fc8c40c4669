//! `equitri config`

use std::path::{Path, PathBuf};

use anyhow::ensure;
use equitri_config::{Config, Consequence, Link, json_schema};

use crate::terminal::{print, printable};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check a file with its schemas, templates and OpenAPI files; read no secret and call no one
    Check {
        /// The configuration
        file: PathBuf,
        /// The file that is deployed: say what the change does to stored work, and exit 1 if some would wait
        #[arg(long, value_name = "OLD")]
        against: Option<PathBuf>,
    },
    /// Print the JSON Schema of the file, by which an editor completes and checks it
    ///
    /// Save it beside the configuration as `equitri.schema.json`, and make `#:schema ./equitri.schema.json` the
    /// configuration's first line. Taplo and Even Better TOML read that line. Save it again after an upgrade.
    Schema,
}

pub fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Check { file, against } => check(&file, against.as_deref()),
        Command::Schema => print(schema_text()),
    }
}

pub fn schema_text() -> String {
    format!("{:#}\n", json_schema())
}

fn check(file: &Path, against: Option<&Path>) -> anyhow::Result<()> {
    let config = Config::load(file)?;
    config.verify()?;
    hold_against_openapi(&config)?;
    print(format!("{} is valid\n", file.display()))?;
    let Some(old) = against else { return Ok(()) };
    let consequences = config.consequences(&Config::load(old)?);
    if consequences.is_empty() {
        return print("The change does nothing to stored work.\n");
    }
    print(consequences.iter().map(line).collect::<String>())?;
    ensure!(consequences.iter().all(|it| !it.waits), "after this change, stored work of these sorts would wait");
    Ok(())
}

/// Fails with every place where a link departs from its peer's OpenAPI file.
pub fn hold_against_openapi(config: &Config) -> anyhow::Result<()> {
    let mismatches = Vec::from_iter(config.links.values().filter_map(Link::mismatches).flatten());
    let listed = Vec::from_iter(mismatches.iter().map(ToString::to_string)).join("\n");
    ensure!(mismatches.is_empty(), "the settings do not fit the peer's OpenAPI file\n{listed}");
    Ok(())
}

fn line(Consequence { setting, waits, text }: &Consequence) -> String {
    format!("{:<5} {}: {}\n", if *waits { "WAITS" } else { "note" }, printable(setting), printable(text))
}
