//! From the peer's OpenAPI file to a link that works, and what a user is told when it does not.

mod commands;
mod strict;
mod syncing;
mod unread;

use std::path::Path;

use serde_json::{Value, json};

use crate::harness::{App, equitri};
use strict::StrictMaster;

const FILE: &str = include_str!("../../../examples/nested/tasks.yaml");

/// The example's file, with only the paths that begin with `/{api}`.
fn file_for(api: &str) -> Value {
    let mut file: Value = serde_norway::from_str(FILE).unwrap();
    file["paths"].as_object_mut().unwrap().retain(|path, _| path.starts_with(&format!("/{api}")));
    file
}

/// The exit code, and standard output followed by standard error.
async fn run(dir: &Path, arguments: &str) -> (i32, String) {
    let output = equitri().current_dir(dir).args(arguments.split(' ')).output().await.unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

/// What `init --openapi` has written, after a user has filled in the four lines that it marks as theirs.
struct Setup {
    dir: tempfile::TempDir,
    text: String,
}

impl Setup {
    async fn new(file: &Value, peer_url: &str) -> Self {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("peer.json"), file.to_string()).unwrap();
        let (code, said) = run(dir.path(), "init --openapi peer.json").await;
        assert!(code == 0 && !said.contains("left for you"), "{said}");

        let written = std::fs::read_to_string(dir.path().join("equitri.toml")).unwrap();
        let edit = |line: &str| match line.split(' ').next().filter(|_| line.contains("# yours:")) {
            None => line.to_owned(),
            Some("url") => format!("url = '{peer_url}'"),
            Some("system_id") => "system_id = 'OUR-ERP'".to_owned(),
            Some("org_id") => format!("org_id = '{}'", strict::CALLER),
            Some("auth.token") => format!("auth.token = 'plain:{}'", strict::TOKEN),
            Some(other) => panic!("a user would also have to fill in {other}"),
        };
        let text = Vec::from_iter(written.lines().map(edit)).join("\n");
        assert_eq!(text.lines().zip(written.lines()).filter(|(new, old)| new != old).count(), 4);
        std::fs::write(dir.path().join("equitri.toml"), &text).unwrap();
        Self { dir, text }
    }

    /// The token that the user gives to the peer.
    fn peer_token(&self) -> &str {
        self.text.split("accept_tokens = [\"plain:").nth(1).unwrap().split('"').next().unwrap()
    }

    /// The harness has a key `operator` of its own, and looks for files elsewhere.
    fn for_harness(&self) -> String {
        let file = self.dir.path().join("peer.json");
        self.text.replace("keys.operator", "keys.person").replace("\"peer.json", &format!("\"{}", file.display()))
    }
}
