//! `equitri check`: plays the master against any follower, and says which rules it keeps. With `--master` it plays
//! the follower, and says which [`habits`] the master has.

mod checker;
mod edit;
mod habits;
mod link;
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
use equitri_protocol::{Id, Role};
use tokio::net::TcpListener;
use url::Url;

use crate::terminal::{print, printable};
use checker::Checker;
use rules::RuleResult;

const EXIT_NOT_CHECKED: u8 = 2;

const AFTER_HELP: &str = "\
Environment:
  EQUITRI_CHECK_TOKEN           The token that the peer accepts, which may be a JWT from its issuer (required)
  EQUITRI_CHECK_FOLLOWER_TOKEN  The fixed token that the follower must present; there is no OAuth [default: any]

Use a test environment. The check leaves about a dozen tasks in a follower, or one in a master, and sends some wrong
messages on purpose. Each has the test header, but a peer that ignores that header will treat them as real work.

Exits with 0 if no rule is broken, 1 if one is, and 2 if the check could not be made. A habit breaks no rule.";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Options {
    /// The peer's base, such as https://connector.example/equitri/gridsz
    url: Url,
    /// The peer is a master: report its habits, and the `compare` settings that fit them. The other options then speak
    /// of the master
    #[arg(long, conflicts_with_all = ["edit", "junit"])]
    master: bool,
    /// Where the peer calls the check, over plain HTTP and with no base path
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8081")]
    listen: String,
    /// A configuration from which to take the paths, fields and headers of --link. No secret and no URL is taken from
    /// it
    #[arg(long, value_name = "FILE", requires = "link")]
    config: Option<PathBuf>,
    /// A link in --config: the follower's own, or its master's
    #[arg(long, value_name = "NAME", requires = "config")]
    link: Option<Id>,
    /// A task that fits the peer's schema, as JSON of up to 256 KiB; {taskId} in it stands for each test task's id
    /// [default: a small made-up task]
    #[arg(long, value_name = "FILE")]
    task: Option<PathBuf>,
    /// The organisation of the test tasks
    #[arg(long, value_name = "ID", default_value = "CHECK")]
    org: Id,
    /// Also ask you to edit a task in the follower, and check how it is announced. It waits ten times --wait for you
    #[arg(long)]
    edit: bool,
    /// How long to wait for a message that must come; four times as long for a repeated INDICATION
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..=3600))]
    wait: u64,
    /// How long to watch for one that must not, and the pause between a task's INDICATIONs (at least 10 by the
    /// protocol). A later message is missed
    #[arg(long, value_name = "SECONDS", default_value_t = 15, value_parser = clap::value_parser!(u64).range(1..=3600))]
    watch: u64,
    /// Also write the result as JUnit XML, with a test case for each rule. One that was not observed is skipped
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

impl Options {
    /// The role that the check plays.
    fn role(&self) -> Role {
        if self.master { Role::Follower } else { Role::Master }
    }
}

pub async fn run(options: Options) -> ExitCode {
    let outcome = if options.master { report_habits(&options).await } else { report_rules(&options).await };
    outcome.unwrap_or_else(|error| {
        format!("error: {error:#}").lines().for_each(|line| eprintln!("{}", printable(line)));
        EXIT_NOT_CHECKED.into()
    })
}

async fn report_habits(options: &Options) -> anyhow::Result<ExitCode> {
    let checker = start(options).await?;
    let habits = habits::observe(&checker, options.task.is_none()).await?;
    print(habits.report(options.link.as_ref().map_or("NAME", Id::as_str)))?;
    Ok(ExitCode::SUCCESS)
}

async fn report_rules(options: &Options) -> anyhow::Result<ExitCode> {
    // It is emptied first, so that an earlier run's result cannot pass for this one's.
    let create = |path: &PathBuf| File::create(path).with_context(|| format!("{} cannot be written", path.display()));
    let junit = options.junit.as_ref().map(create).transpose()?;
    let outcome = check_rules(options).await;
    if let Some(mut file) = junit {
        let xml = outcome.as_deref().map_or_else(report::junit_of_error, report::junit);
        file.write_all(xml.as_bytes()).context("the JUnit file cannot be written")?;
    }
    let results = outcome?;
    print(report::text(&results))?;
    let broken = results.iter().any(|(_, result)| matches!(result, RuleResult::Broken(_)));
    Ok(if broken { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

async fn check_rules(options: &Options) -> anyhow::Result<Vec<(&'static str, RuleResult)>> {
    let checker = start(options).await?;
    scenarios::play(&checker, options.edit).await?;
    Ok(checker.results.all())
}

async fn start(options: &Options) -> anyhow::Result<Arc<Checker>> {
    let checker = Arc::new(Checker::new(options)?);
    let taken = || format!("cannot listen on {}: choose another with --listen", options.listen);
    let listener = TcpListener::bind(&options.listen).await.with_context(taken)?;
    let role = if options.master { "follower" } else { "master" };
    eprintln!("the {role} listens on http://{}", listener.local_addr()?);
    tokio::spawn(server::serve(listener, checker.clone()));
    Ok(checker)
}
