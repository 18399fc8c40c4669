//! `equitri init`: a first configuration.

use std::fs::OpenOptions;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use anyhow::{Context, anyhow};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use clap::builder::PossibleValuesParser;
use equitri_config::backend::profile;
use ring::rand::{SystemRandom, generate};

use crate::terminal::print;

#[derive(clap::Args)]
pub struct Options {
    /// The file to create. One that exists is left alone
    #[arg(default_value = "equitri.toml")]
    file: PathBuf,
    /// Begin with a backend that has this profile
    #[arg(long, value_name = "PROFILE", value_parser = profile_names())]
    backend: Option<String>,
}

pub fn profile_names() -> PossibleValuesParser {
    profile::BUILT_IN.iter().map(|profile| profile.name).collect::<Vec<_>>().into()
}

pub fn run(options: &Options) -> anyhow::Result<()> {
    let starter = options.backend.as_deref().and_then(profile::named).map(|profile| profile.starter);
    let text = [include_str!("init.toml"), "\n", starter.unwrap_or(include_str!("init-target.toml"))]
        .concat()
        .replace("@BACKEND_KEY@", &BASE64_URL_SAFE_NO_PAD.encode(random()?))
        .replace("@OPERATOR_KEY@", &BASE64_URL_SAFE_NO_PAD.encode(random()?))
        .replace("@PEER_TOKEN@", &BASE64_URL_SAFE_NO_PAD.encode(random()?))
        .replace("@SIGNING_KEY@", &BASE64_STANDARD.encode(random()?));

    let name = options.file.display();
    let mut opening = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut opening, 0o600);
    let mut file = opening.write(true).create_new(true).open(&options.file).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => anyhow!("{name} exists, and may hold secrets: name another file, or remove it"),
        _ => anyhow!("{name} cannot be created: {error}"),
    })?;
    file.write_all(text.as_bytes()).with_context(|| format!("{name} cannot be written"))?;
    let next = match starter {
        None => format!("Fill in the link's url, system_id and auth, then run: equitri doctor {name}"),
        Some(_) => format!(
            "Fill in the link's url, system_id and auth, and the backend's url, variables, fields and map. Then run:\n  \
             equitri backends try erp --config {name}\n  equitri doctor {name}"
        ),
    };
    print(format!("Wrote {name}. It holds secrets: keep it out of version control.\n{next}\n"))
}

fn random() -> anyhow::Result<[u8; 32]> {
    Ok(generate(&SystemRandom::new()).map_err(|_| anyhow!("the system gave no random numbers"))?.expose())
}
