//! The `equitri` program, as a user runs it.

use std::ffi::OsStr;
use std::io::Write;
use std::ops::Deref;
use std::path::Path;
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use super::Api;

/// A running `equitri dev`, which is also its own [`Api`].
pub struct Dev {
    api: Api,
    child: Child,
}

pub fn equitri() -> Command {
    isolated(env!("CARGO_BIN_EXE_equitri"))
}

/// Whatever this machine's settings are, the program can reach no AWS account.
pub fn isolated(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().kill_on_drop(true).stdin(Stdio::null()).envs([
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("AWS_ACCESS_KEY_ID", "test"),
        ("AWS_SECRET_ACCESS_KEY", "test"),
        ("AWS_REGION", "eu-west-1"),
        ("AWS_ENDPOINT_URL", "http://127.0.0.1:0"),
    ]);
    command
}

impl Dev {
    /// Runs in `dir`, which gets its data and its `log`. Without a `config` it has the built-in links; with one,
    /// [`super::KEYS`] are added to it.
    pub async fn start(dir: &Path, config: Option<&str>) -> Self {
        Self::run(equitri(), dir, config).await
    }

    /// With any build of the program.
    pub async fn run(mut command: Command, dir: &Path, config: Option<&str>) -> Self {
        command.current_dir(dir).args(["dev", "--listen", "127.0.0.1:0"]);
        if let Some(config) = config {
            std::fs::write(dir.join("equitri.toml"), format!("{config}\n{}", super::KEYS)).unwrap();
            command.args(["--config", "equitri.toml"]);
        }
        let mut log = std::fs::File::options().create(true).append(true).open(dir.join("log")).unwrap();
        let mut child = command.stdout(log.try_clone().unwrap()).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
        let first = lines.next_line().await.unwrap().unwrap_or_default();
        let url = first.strip_prefix("listening on ").unwrap_or_else(|| panic!("{first}"));
        tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_line().await {
                writeln!(log, "{line}").ok();
            }
        });
        Self { api: Api::new(url, if config.is_some() { "operator" } else { "dev" }), child }
    }

    /// As `kill -9`.
    pub async fn kill(mut self) {
        self.child.kill().await.unwrap();
    }
}

impl Deref for Dev {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}
