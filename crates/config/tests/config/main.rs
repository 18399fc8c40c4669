//! The configuration as users write it, and the wire as peers speak it.

mod declarations;
mod errors;
mod json_schema;
mod mismatches;
mod openapi;
mod properties;
mod proposals;
mod schemas;
mod settings;
mod sources;
mod wire;

use std::path::{Path, PathBuf};

use equitri_config::{Config, Link};
use equitri_protocol::{Count, Document, TaskKey, Timestamp, parse_json};

/// Five lines: what is added after them starts on line 6.
const LINK: &str = r#"[links.peer]
url = "https://peer.example/api"
system_id = "ERP"
accept_tokens = ["env:THEIRS"]
auth = { token = "env:OURS" }
"#;

fn link_with(settings: &str) -> Link {
    link_in(Path::new("."), settings)
}

fn link_in(dir: &Path, settings: &str) -> Link {
    Config::parse(&format!("{LINK}{settings}"), dir).unwrap().links.remove("peer").unwrap()
}

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn nested_link() -> Link {
    Config::load(repository("examples/nested/equitri.toml")).unwrap().links.remove("contractor").unwrap()
}

fn key(link: &Link, task_id: &str) -> TaskKey {
    TaskKey { link: link.name.clone(), org_id: "ORG".parse().unwrap(), task_id: task_id.parse().unwrap() }
}

fn count(value: u64) -> Count {
    Count::new(value).unwrap()
}

fn now() -> Timestamp {
    Timestamp::parse("2026-03-01T10:00:00Z").unwrap()
}

fn document(json: &str) -> Document {
    Document::new(parse_json(json.as_bytes()).unwrap()).unwrap()
}
