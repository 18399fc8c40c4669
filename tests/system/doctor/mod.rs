//! `equitri doctor` and `equitri init`, as a user runs them.

mod account;
mod init;
mod links;
mod secrets;
mod targets;

use std::path::Path;

use crate::harness::equitri;

struct Examined {
    code: i32,
    /// Standard output, then standard error.
    text: String,
}

async fn doctor(config: &str, arguments: &[&str], environment: &[(&str, &str)]) -> Examined {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("equitri.toml"), config).unwrap();
    run(dir.path(), &[&["doctor"], arguments].concat(), environment).await
}

async fn run(dir: &Path, arguments: &[&str], environment: &[(&str, &str)]) -> Examined {
    let output = equitri().current_dir(dir).args(arguments).envs(environment.iter().copied()).output().await.unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    Examined { code: output.status.code().unwrap(), text }
}

/// Lines that are appended belong to it.
fn link(name: &str, url: &str) -> String {
    format!("\n[links.{name}]\nurl = '{url}'\nsystem_id = 'ERP'\naccept_tokens = ['plain:a-long-token-for-{name}']\n")
}

impl Examined {
    /// `label` is `ok`, `warn` or `FAIL`. Each of `words` is in the finding or in its mend.
    #[track_caller]
    fn assert(&self, label: &str, subject: &str, words: &[&str]) {
        let text = self.text.replace("\n      mend:", " mend:");
        let line = text.lines().find(|line| line.starts_with(&format!("{label:<5} {subject}: ")));
        let fits =
            |line: &str| words.iter().all(|word| line.contains(word)) && line.contains("mend:") == (label != "ok");
        assert!(line.is_some_and(fits), "no {label} for {subject} with {words:?} in:\n{}", self.text);
    }

    #[track_caller]
    fn assert_failures(&self, count: usize) {
        let failures = self.text.lines().filter(|line| line.starts_with("FAIL")).count();
        assert_eq!((failures, self.code), (count, i32::from(count > 0)), "{}", self.text);
    }
}
