//! The connector on one machine: `serve`, `backup` and `move`, as a user runs them.

mod backups;
mod conversion;
mod entrance;
mod monitoring;
mod moving;
mod restoring;
mod retention;
mod starting;
mod stopping;
mod strangers;

use std::path::Path;

use serde_json::{Value, json};

use crate::harness::{Api, Mock, Peer, Reply, equitri, eventually};

/// A master, and a backend that makes an order for every request.
struct Outside {
    peer: Peer,
    erp: Mock,
}

impl Outside {
    async fn start() -> Self {
        let outside = Self { peer: Peer::start().await, erp: Mock::start().await };
        outside.peer.hold(1, json!({"status": "NEW"}));
        outside.erp.answer(|_| Reply::json(201, json!({"id": "WO-1"})));
        outside
    }

    /// Lines that are appended belong to the link.
    fn config(&self) -> String {
        let target = "events = ['task.created']\nkey = '{taskId}'\non_unknown = 'manual'\ntimeout = '50s'";
        format!("[targets.orders]\nurl = '{}'\n{target}\n{}timeout = '25s'\n", self.erp.url, self.peer.link())
    }
}

/// Waits for the one delivery to be in this state.
async fn delivery(api: &Api, state: &str) -> Value {
    let found = async || api.list("/v1/deliveries").await.pop().filter(|delivery| delivery["state"] == state);
    eventually(&format!("a delivery that is {state}"), found).await
}

/// What a command prints, or else its error.
async fn command(dir: &Path, arguments: &str) -> Result<String, String> {
    let output = equitri().current_dir(dir).args(arguments.split(' ')).output().await.unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

async fn refused(dir: &Path, arguments: &str, words: &str) {
    let error = command(dir, arguments).await.unwrap_err();
    assert!(error.contains(words), "{arguments}: {error}");
}
