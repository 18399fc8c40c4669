//! `equitri serve`, as a service manager runs it.

use std::io::Write;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::task::JoinHandle;

use super::{Api, FaultyTable, KEYS, PATIENCE, equitri, eventually};

/// It is also its own [`Api`], with the key `operator`.
pub struct Served {
    api: Api,
    child: Child,
    log: PathBuf,
    logging: JoinHandle<()>,
}

impl Served {
    /// Runs in `dir`, which gets its `data` and its `log`. [`KEYS`] are added to `config`.
    pub async fn start(dir: &Path, config: &str, arguments: &[&str]) -> Self {
        Self::run(equitri(), dir, config, arguments, None).await
    }

    /// With any build of the program. With `faults`, its table is the DynamoDB behind them.
    pub async fn run(
        mut command: Command,
        dir: &Path,
        config: &str,
        arguments: &[&str],
        faults: Option<&FaultyTable>,
    ) -> Self {
        std::fs::write(dir.join("equitri.toml"), format!("{config}\n{KEYS}")).unwrap();
        command.current_dir(dir).args([
            "serve",
            "--config",
            "equitri.toml",
            "--data",
            "data",
            "--listen",
            "127.0.0.1:0",
        ]);
        command.args(arguments).args(faults.iter().flat_map(|faults| ["--table-url", &faults.url]));
        let log = dir.join("log");
        let mut file = std::fs::File::options().create(true).append(true).open(&log).unwrap();
        let mut child = command.stderr(file.try_clone().unwrap()).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let url = loop {
            let line = lines.next_line().await.unwrap();
            let line = line.unwrap_or_else(|| panic!("it did not start: {}", std::fs::read_to_string(&log).unwrap()));
            writeln!(file, "{line}").unwrap();
            let line: Value = serde_json::from_str(&line).unwrap();
            if let Some(url) = line["url"].as_str() {
                break url.to_owned();
            }
        };
        let logging = tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_line().await {
                file.write_all((line + "\n").as_bytes()).ok();
            }
        });
        Self { api: Api::new(&url, "operator"), child, log, logging }
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// The most memory that it has held so far, as Linux counts it.
    pub fn peak_megabytes(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id().unwrap())).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        line.trim().trim_end_matches(" kB").parse::<u64>().unwrap() / 1000
    }

    /// Such as `TERM`.
    pub async fn signal(&self, name: &str) {
        let command = format!("kill -{name} {}", self.child.id().unwrap());
        assert!(Command::new("sh").args(["-c", &command]).status().await.unwrap().success());
    }

    pub async fn ended(mut self) -> ExitStatus {
        let status = tokio::time::timeout(PATIENCE, self.child.wait()).await.expect("it did not end").unwrap();
        self.logging.await.unwrap();
        status
    }

    /// By SIGTERM.
    pub async fn stop(self) {
        self.signal("TERM").await;
        assert!(self.ended().await.success());
    }

    /// As `kill -9`.
    pub async fn kill(mut self) {
        self.child.kill().await.unwrap();
    }

    pub async fn logs(&self, words: &str) {
        eventually(words, async || std::fs::read_to_string(&self.log).unwrap().contains(words).then_some(())).await;
    }
}

impl Deref for Served {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}
