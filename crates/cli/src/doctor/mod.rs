//! `equitri doctor`: tries all that a configuration names, and changes nothing.

mod account;
mod alerts;
mod backends;
mod bus;
mod company;
mod links;
mod secrets;
mod targets;
mod wire;

use std::fmt::{self, Display};
use std::path::PathBuf;

use anyhow::ensure;
use equitri_config::Config;
use equitri_protocol::{Id, TaskKey};
use equitri_wire::{Auth, Clock, Internet, Peers};
use futures::future::join_all;

use crate::terminal::{print, printable};

pub use backends::round_trip;
pub use secrets::readable_secrets;

const DETAILS: &str = "\
It makes every check in one run, and exits with 1 if one fails. A `warn` does not change the exit code, and neither
does a `note`, which says what was not tried. No secret's value is shown.

It reads each secret, and warns of a token that lets callers in and is under 16 characters or is used twice. For
Secrets Manager it uses the AWS credentials in your environment or profile, which may use single sign-on or
`credential_process`.

For each link, it checks the settings against `wire.openapi`, compiles the schema, reads the issuer's keys, gets a
token, and fetches a task that does not exist, with the test header. It sends no INDICATION and no SYNC, so only
`wire.openapi` checks their paths. A wrong path for the FETCH also answers 404, so name a real task with `--task` to
prove that path.

For each target, it sends HEAD to the root of the host, and looks up a key that does not exist, which must count as
not found. It never calls the target's `url` itself.

It asks EventBridge whether the bus exists. If the file names a bus or Secrets Manager, it also asks Lambda for the
account's concurrency. It warns under 600, which a stack with the default parameters can use; a new account may have
only 10.

It calls from where you run it, so a peer that admits only the connector's address will refuse it elsewhere.";

#[derive(clap::Args)]
#[command(after_long_help = DETAILS)]
pub struct Options {
    /// The configuration
    #[arg(default_value = "equitri.toml")]
    file: PathBuf,
    /// Also fetch this real task, to prove a link's paths, layout and schema. It can be given several times
    #[arg(long = "task", value_name = "LINK/ORG/TASK", value_parser = task_key)]
    tasks: Vec<TaskKey>,
    /// Also send a test message through each channel of alerts
    #[arg(long)]
    test_alerts: bool,
}

/// The result of one check.
struct Finding {
    subject: String,
    diagnosis: Diagnosis,
}

enum Diagnosis {
    Sound(String),
    /// What the doctor cannot try, and how else to prove it.
    Untried {
        what: String,
        mend: String,
    },
    /// It works, but deserves a look.
    Doubtful {
        problem: String,
        mend: String,
    },
    Failed {
        problem: String,
        mend: String,
    },
}

pub async fn run(Options { file, tasks, test_alerts }: Options) -> anyhow::Result<()> {
    let config = Config::load(&file)?;
    ensure!(!config.links.is_empty(), "{} has no link: `equitri init` writes an example", file.display());
    for task in &tasks {
        ensure!(config.links.contains_key(&task.link), "{} has no link {}", file.display(), task.link);
    }
    let (secrets, clock) = (secrets::reader(&config).await, Clock::default());
    let network = Internet::with(&config.network, &secrets);
    let (auth, peers) = (
        Auth::new(network.clone(), secrets.clone(), clock.clone()),
        Peers::new(network.clone(), secrets.clone(), clock),
    );
    let (of_secrets, of_company, of_links, of_targets, of_bus) = tokio::join!(
        secrets::examine(&config, &secrets),
        company::examine(&config, &auth),
        join_all(config.links.values().map(|link| links::examine(link, &auth, &peers, &tasks))),
        targets::examine(&config, &secrets),
        bus::examine(&config),
    );
    let findings: Vec<_> = of_secrets
        .into_iter()
        .chain(of_company)
        .chain(of_links.into_iter().flatten())
        .chain(of_targets)
        .chain(of_bus)
        .chain(alerts::examine(&config, &secrets, test_alerts).await)
        .chain(account::examine(&config, &*Internet::shared()).await)
        .collect();
    print(findings.iter().map(|finding| format!("{finding}\n")).collect::<String>())?;

    let failed = findings.iter().filter(|finding| matches!(finding.diagnosis, Diagnosis::Failed { .. })).count();
    let checks = findings.iter().filter(|finding| !matches!(finding.diagnosis, Diagnosis::Untried { .. })).count();
    ensure!(failed == 0, "{failed} of {checks} checks failed");
    print(format!("\nNone of {checks} checks failed.\n"))
}

impl Diagnosis {
    fn sound(what: impl Display) -> Self {
        Self::Sound(what.to_string())
    }

    fn doubtful(problem: impl Display, mend: impl Display) -> Self {
        Self::Doubtful { problem: problem.to_string(), mend: mend.to_string() }
    }

    fn failed(problem: impl Display, mend: impl Display) -> Self {
        Self::Failed { problem: problem.to_string(), mend: mend.to_string() }
    }

    fn about(self, subject: impl Display) -> Finding {
        Finding { subject: subject.to_string(), diagnosis: self }
    }
}

impl Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (label, text, mend) = match &self.diagnosis {
            Diagnosis::Sound(what) => ("ok", what, None),
            Diagnosis::Untried { what, mend } => ("note", what, Some(mend)),
            Diagnosis::Doubtful { problem, mend } => ("warn", problem, Some(mend)),
            Diagnosis::Failed { problem, mend } => ("FAIL", problem, Some(mend)),
        };
        // A schema's violation can name a key that the peer chose.
        write!(f, "{label:<5} {}: {}", printable(&self.subject), printable(text))?;
        mend.map_or(Ok(()), |mend| write!(f, "\n      mend: {}", printable(mend)))
    }
}

/// A task that nobody has.
fn unknown_task(link: &Id, org_id: Option<&Id>) -> TaskKey {
    let task_id: Id = uuid::Uuid::new_v4().to_string().parse().expect("a UUID is a safe id");
    TaskKey { link: link.clone(), org_id: org_id.unwrap_or(&task_id).clone(), task_id }
}

fn task_key(text: &str) -> Result<TaskKey, String> {
    let ids =
        text.split('/').map(str::parse).collect::<Result<Vec<Id>, _>>().map_err(|error| format!("each id {error}"))?;
    let [link, org_id, task_id] = ids.try_into().map_err(|_| "it needs three parts: LINK/ORG/TASK")?;
    Ok(TaskKey { link, org_id, task_id })
}
