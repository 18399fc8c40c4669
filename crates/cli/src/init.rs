//! `equitri init`: a first configuration.

use std::fs::OpenOptions;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use clap::builder::PossibleValuesParser;
use equitri_config::backend::profile;
use equitri_config::{Config, Proposal};
use ring::rand::{SystemRandom, generate};

use crate::config::{hold_against_openapi, schema_text};
use crate::terminal::{print, printable};

const PEER_TOKEN: &str = "@PEER_TOKEN@";
const SCHEMA_FILE: &str = "equitri.schema.json";

const DETAILS: &str = "\
The file is readable by you alone. It has two API keys, a link and a commented target, with new secrets of 256
random bits. They stand in it as `plain:`, so move them elsewhere before you commit or deploy it.

Beside it goes `equitri.schema.json`, which the file's first line names, so that an editor can complete and check
the settings.

With `--openapi`, a line that no file can know is marked `yours`, and one that the file does not settle is marked
`guess`. Read each of those. The file may be OpenAPI 3.0, 3.1 or Swagger 2.0, as YAML or JSON.";

#[derive(clap::Args)]
#[command(after_long_help = DETAILS)]
pub struct Options {
    /// The file to create. One that exists is left alone
    #[arg(default_value = "equitri.toml")]
    file: PathBuf,
    /// Begin with a backend that has this profile
    #[arg(long, value_name = "PROFILE", value_parser = profile_names())]
    backend: Option<String>,
    /// Propose the link's paths, layout, fields and schema from the peer's OpenAPI file
    #[arg(long, value_name = "FILE")]
    openapi: Option<PathBuf>,
}

pub fn profile_names() -> PossibleValuesParser {
    profile::BUILT_IN.iter().map(|profile| profile.name).collect::<Vec<_>>().into()
}

pub fn run(options: &Options) -> anyhow::Result<()> {
    let starter = options.backend.as_deref().and_then(profile::named).map(|profile| profile.starter);
    let dir = options.file.parent().unwrap_or(Path::new(""));
    let proposal = options.openapi.as_deref().map(|file| propose(file, dir)).transpose()?;
    let links = proposal.as_ref().map_or(include_str!("init-link.toml"), |proposal| &proposal.text);
    let directive = format!("#:schema ./{SCHEMA_FILE}");
    let text = [&directive, include_str!("init.toml"), links, starter.unwrap_or(include_str!("init-target.toml"))]
        .join("\n")
        .replace("@BACKEND_KEY@", &BASE64_URL_SAFE_NO_PAD.encode(random()?))
        .replace("@OPERATOR_KEY@", &BASE64_URL_SAFE_NO_PAD.encode(random()?))
        .replace("@SIGNING_KEY@", &BASE64_STANDARD.encode(random()?));
    let text = with_peer_tokens(text)?;

    let name = options.file.display();
    let mut opening = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut opening, 0o600);
    let mut file = opening.write(true).create_new(true).open(&options.file).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => anyhow!("{name} exists, and may hold secrets: name another file, or remove it"),
        _ => anyhow!("{name} cannot be created: {error}"),
    })?;
    file.write_all(text.as_bytes()).with_context(|| format!("{name} cannot be written"))?;
    let schema = dir.join(SCHEMA_FILE);
    std::fs::write(&schema, schema_text())
        .with_context(|| format!("{name} is written, but {} is not", schema.display()))?;
    let link = match &proposal {
        Some(_) => "the link's lines that are marked `yours`",
        None => "the link's url, system_id and auth",
    };
    let next = match starter {
        None => format!("Fill in {link}, then run: equitri doctor {name}"),
        Some(_) => format!(
            "Fill in {link}, and the backend's url, variables, fields and map. Then run:\n  \
             equitri backends try erp --config {name}\n  equitri doctor {name}"
        ),
    };
    let review = proposal.map(|proposal| review(&proposal, &text, dir)).unwrap_or_default();
    print(format!(
        "Wrote {name}. It holds secrets: keep it out of version control.\n\
         Wrote {}, by which an editor completes and checks it.\n{review}{next}\n",
        schema.display()
    ))
}

/// The settings name the file from `dir`, where they will be, or else by its whole path.
fn propose(file: &Path, dir: &Path) -> anyhow::Result<Proposal> {
    let (whole, dir) = (std::path::absolute(file)?, std::path::absolute(dir.join("."))?);
    let name = whole.strip_prefix(dir).unwrap_or(&whole).to_string_lossy();
    Proposal::from_openapi(file, &name, &format!("plain:{PEER_TOKEN}")).map_err(|problem| {
        let mend = "name the peer's file for its task API, or run `equitri init` without --openapi";
        anyhow!("{} {}\n  mend: {mend}", file.display(), printable(&problem))
    })
}

/// What was guessed, and what `config check` would still say about the file as it was written.
fn review(proposal: &Proposal, text: &str, dir: &Path) -> String {
    let mut lines = vec!["These are guesses, and are marked so in the file:".to_owned()];
    lines.extend(proposal.guesses.iter().map(|guess| format!("  {guess}")));
    let config = Config::parse(text, dir).and_then(|config| config.verify().map(|()| config));
    if let Err(error) = config.map_err(anyhow::Error::from).and_then(|config| hold_against_openapi(&config)) {
        lines.extend(format!("This is left for you to mend: {error}").lines().map(str::to_owned));
    }
    lines.iter().map(|line| format!("{}\n", printable(line))).collect()
}

/// Each link gets a token of its own.
fn with_peer_tokens(mut text: String) -> anyhow::Result<String> {
    while text.contains(PEER_TOKEN) {
        text = text.replacen(PEER_TOKEN, &BASE64_URL_SAFE_NO_PAD.encode(random()?), 1);
    }
    Ok(text)
}

fn random() -> anyhow::Result<[u8; 32]> {
    Ok(generate(&SystemRandom::new()).map_err(|_| anyhow!("the system gave no random numbers"))?.expose())
}
