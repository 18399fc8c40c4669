//! One run of `equitri check`.

use std::process::Stdio;

use axum::response::IntoResponse;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStderr};
use tokio::sync::watch;

use crate::harness::{Mock, Reply, equitri};

pub const MASTERS_TOKEN: &str = "from-master";
pub const FOLLOWERS_TOKEN: &str = "from-follower";

/// A follower must know its master's address before the check has chosen a free port. This one passes all on.
pub struct Relay {
    pub mock: Mock,
    check: watch::Sender<String>,
}

pub struct Run {
    child: Child,
    progress: Lines<BufReader<ChildStderr>>,
    dir: TempDir,
}

#[derive(Debug)]
pub struct Report {
    pub code: i32,
    pub text: String,
    pub progress: String,
    pub xml: String,
}

impl Relay {
    pub async fn start() -> Self {
        let (mock, check) = (Mock::start().await, watch::Sender::new(String::new()));
        let (address, client) = (check.subscribe(), reqwest::Client::builder().no_proxy().build().unwrap());
        mock.answer_later(move |request| {
            let (mut address, client) = (address.clone(), client.clone());
            async move {
                let url = address.wait_for(|url| !url.is_empty()).await.unwrap().clone() + &request.path;
                let passed = client.request(request.method, url).headers(request.headers).body(request.body).send();
                let Ok(answer) = passed.await else { return Reply::reset() };
                Reply((answer.status(), answer.bytes().await.unwrap_or_default()).into_response())
            }
        });
        Self { mock, check }
    }

    pub async fn check(&self, follower: &str, arguments: &[&str]) -> Run {
        let dir = tempfile::tempdir().unwrap();
        let junit = dir.path().join("junit.xml");
        self.run(dir, &[&[follower, "--junit", junit.to_str().unwrap()], arguments].concat(), "the master listens on")
            .await
    }

    pub async fn check_master(&self, master: &str, arguments: &[&str]) -> Report {
        let arguments = [&[master, "--master"], arguments].concat();
        self.run(tempfile::tempdir().unwrap(), &arguments, "the follower listens on").await.report().await
    }

    /// Passes all on to `url` from now on.
    pub fn lead_to(&self, url: String) {
        self.check.send_replace(url);
    }

    /// It watches for one second, and looks for files from the root of the repository.
    async fn run(&self, dir: TempDir, arguments: &[&str], greeting: &str) -> Run {
        let mut command = equitri();
        command.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."));
        command.envs([("EQUITRI_CHECK_TOKEN", MASTERS_TOKEN), ("EQUITRI_CHECK_FOLLOWER_TOKEN", FOLLOWERS_TOKEN)]);
        command.args(["check", "--listen", "127.0.0.1:0", "--watch", "1"]).args(arguments);
        self.lead_to(String::new());
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut run = Run { progress: BufReader::new(child.stderr.take().unwrap()).lines(), child, dir };
        self.lead_to(run.last_word_of(greeting).await);
        run
    }
}

impl Run {
    /// `orgId/taskId`
    pub async fn task_to_edit(&mut self) -> String {
        self.last_word_of("edit this task").await
    }

    pub async fn report(mut self) -> Report {
        let mut progress = String::new();
        while let Some(line) = self.progress.next_line().await.unwrap() {
            progress += &(line + "\n");
        }
        let output = self.child.wait_with_output().await.unwrap();
        let xml = std::fs::read_to_string(self.dir.path().join("junit.xml")).unwrap_or_default();
        Report { code: output.status.code().unwrap(), text: String::from_utf8(output.stdout).unwrap(), progress, xml }
    }

    async fn last_word_of(&mut self, start: &str) -> String {
        let mut seen = Vec::new();
        while let Some(line) = self.progress.next_line().await.unwrap() {
            if line.starts_with(start) {
                return line.rsplit(' ').next().unwrap().to_owned();
            }
            seen.push(line);
        }
        panic!("the check never said {start:?}: {seen:#?}");
    }
}

impl Report {
    /// The rules that have this mark in the text. The same must have `element` in the XML.
    fn rules(&self, mark: &str, element: &str) -> Vec<&str> {
        let lines = self.text.lines().filter_map(|line| line.strip_prefix(mark));
        let rules: Vec<_> = lines.map(|line| line.trim().split(" (not observed").next().unwrap()).collect();
        let cases = self.xml.lines().filter_map(|line| line.split_once(r#" name=""#)?.1.split_once(r#"">"#));
        let in_xml: Vec<_> = cases.filter(|(_, rest)| rest.starts_with(element)).map(|(name, _)| name).collect();
        assert_eq!(rules, in_xml, "{}", self.xml);
        rules
    }

    pub fn kept(&self) -> Vec<&str> {
        self.rules("ok ", "</testcase>")
    }

    pub fn broken(&self) -> Vec<&str> {
        self.rules("FAIL ", "<failure ")
    }

    pub fn not_observed(&self) -> Vec<&str> {
        self.rules("- ", "<skipped ")
    }
}
