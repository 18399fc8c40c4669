//! `equitri check`: plays the master against any follower, and says which rules it keeps.

mod edit;
mod link;
mod master;
mod report;
mod rules;
mod sample;
mod scenarios;
mod server;
mod task;

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Context;
use equitri_protocol::Id;
use tokio::net::TcpListener;
use url::Url;

use crate::terminal::{print, printable};
use master::Master;
use rules::RuleResult;

const EXIT_NOT_CHECKED: u8 = 2;

const AFTER_HELP: &str = "\
Environment:
  EQUITRI_CHECK_TOKEN           The token that the follower accepts (required)
  EQUITRI_CHECK_FOLLOWER_TOKEN  The token that the follower must present [default: any]

Exits with 0 if no rule is broken, 1 if one is, and 2 if the check could not be made.";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Options {
    /// The follower's base, such as https://connector.example/equitri/gridsz
    url: Url,
    /// Where the follower calls its master
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8081")]
    listen: String,
    /// A configuration from which to take the paths, fields and headers of --link
    #[arg(long, value_name = "FILE", requires = "link")]
    config: Option<PathBuf>,
    /// A link in --config: the follower's own, or its master's
    #[arg(long, value_name = "NAME", requires = "config")]
    link: Option<Id>,
    /// A task that fits the follower's schema, as JSON; {taskId} in it stands for the id
    #[arg(long, value_name = "FILE")]
    task: Option<PathBuf>,
    /// The organisation of the test tasks
    #[arg(long, value_name = "ID", default_value = "CHECK")]
    org: Id,
    /// Also ask you to edit a task in the follower, and check how it is announced
    #[arg(long)]
    edit: bool,
    /// How long to wait for a message that must come
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..=3600))]
    wait: u64,
    /// How long to watch for one that must not, and the pause between a task's INDICATIONs (10 by the protocol)
    #[arg(long, value_name = "SECONDS", default_value_t = 15, value_parser = clap::value_parser!(u64).range(1..=3600))]
    watch: u64,
    /// Also write the result as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

pub async fn run(options: Options) -> ExitCode {
    check_and_report(&options).await.unwrap_or_else(|error| {
        format!("error: {error:#}").lines().for_each(|line| eprintln!("{}", printable(line)));
        EXIT_NOT_CHECKED.into()
    })
}

async fn check_and_report(options: &Options) -> anyhow::Result<ExitCode> {
    // It is emptied first, so that an earlier run's result cannot pass for this one's.
    let create = |path: &PathBuf| File::create(path).with_context(|| format!("{} cannot be written", path.display()));
    let junit = options.junit.as_ref().map(create).transpose()?;
    let outcome = check(options).await;
    if let Some(mut file) = junit {
        let xml = outcome.as_deref().map_or_else(report::junit_of_error, report::junit);
        file.write_all(xml.as_bytes()).context("the JUnit file cannot be written")?;
    }
    let results = outcome?;
    print(report::text(&results))?;
    let broken = results.iter().any(|(_, result)| matches!(result, RuleResult::Broken(_)));
    Ok(if broken { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

async fn check(options: &Options) -> anyhow::Result<Vec<(&'static str, RuleResult)>> {
    let master = Arc::new(Master::new(options)?);
    let taken = || format!("cannot listen on {}: choose another with --listen", options.listen);
    let listener = TcpListener::bind(&options.listen).await.with_context(taken)?;
    eprintln!("the master listens on http://{}", listener.local_addr()?);
    tokio::spawn(server::serve(listener, master.clone()));
    scenarios::play(&master, options.edit).await?;
    Ok(master.results.all())
}
