//! What `tests/fuzz/run` feeds. A target fails by panicking.

mod api;
mod inline;
mod sources;

use std::fmt::{Debug, Display};
use std::str::FromStr;
use std::sync::LazyLock;

use equitri_config::{Config, SecretRef};
use equitri_engine::jobs::{adoption_file, spreadsheet};
use equitri_engine::work::{self, Queue, Work};
use equitri_protocol::delivery::DeliveryId;
use equitri_protocol::files::FileRef;
use equitri_protocol::{Count, Document, DocumentRef, Id, OperationId, Pointer, TaskKey, Timestamp, feed, retry_after};

pub type Target = fn(&[u8]);

const NESTED: &str = include_str!("../../../examples/nested/equitri.toml");

/// Nothing can listen on port 0.
const LINK: &str = r#"
[links.plain]
url = "http://127.0.0.1:0"
system_id = "ERP"
accept_tokens = ["plain:theirs"]
auth = { token = "plain:ours" }
"#;

pub fn target(name: &str) -> Option<Target> {
    let targets: [(&str, Target); 8] = [
        ("adoption", adoption),
        ("api", api::request),
        ("config", config),
        ("inline", inline::extraction),
        ("messages", messages),
        ("schema", schema),
        ("sources", sources::messages),
        ("texts", texts),
    ];
    targets.into_iter().find(|(known, _)| *known == name).map(|(_, target)| target)
}

/// The file of an adoption. Each of its values survives the guard that an export puts on it.
fn adoption(bytes: &[u8]) {
    let Ok(rows) = adoption_file::read(bytes) else { return };
    assert!(rows.is_sorted_by(|row, next| row.row < next.row));
    for text in rows.iter().flat_map(|row| [row.task.task_id.as_str(), row.reference.as_deref().unwrap_or_default()]) {
        assert_eq!(spreadsheet::from_text(&spreadsheet::as_text(text)), text);
    }
}

/// A configuration, with its durations, patterns, layouts and templates.
fn config(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    // A schema could name any file.
    let verify = |config: Config| {
        if config.links.values().any(|link| link.schema.is_some()) { Ok(()) } else { config.verify() }
    };
    if let Err(error) = Config::parse(&text, "").and_then(verify) {
        assert!(error.place.line.is_none_or(|line| line <= text.split('\n').count()), "{error}");
    }
}

/// A path on the first line and then a body, as each message in two layouts.
fn messages(bytes: &[u8]) {
    static CONFIG: LazyLock<Config> = LazyLock::new(|| Config::parse(&format!("{NESTED}{LINK}"), "").unwrap());
    let (path, body) = first_line(bytes);
    for link in CONFIG.links.values() {
        drop((link.read_indication(&path, body), link.read_fetch(&path), link.read_sync(&path, body)));
        for message in equitri_config::Message::ALL {
            link.unread_call(message, &path, body, &equitri_config::WireError::NoSuchPath);
        }
        if let Ok((count, task)) = link.read_task(body) {
            let sent = link.task_body(&key(&link.name), &task, count, Timestamp::default());
            assert_eq!(link.read_task(sent.to_string().as_bytes()), Ok((count, task)));
        }
    }
}

/// An OpenAPI file, against which a task is then checked.
fn schema(bytes: &[u8]) {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("peer.yaml"), bytes).unwrap();
    let config = Config::parse(&format!("{LINK}schema = 'peer.yaml#/components/schemas/Task'"), dir.path()).unwrap();
    let task = Document::new(serde_json::from_str(include_str!("../../../examples/nested/task.json")).unwrap());
    let link = &config.links["plain"];
    let checked = link.check_schema(&key(&link.name), &task.unwrap(), Count::MAX, Timestamp::default());
    assert!(config.verify().is_ok() || checked.is_err(), "a schema that cannot be used took a task");
}

/// Ids, cursors, times and the other values that fit on a line.
fn texts(bytes: &[u8]) {
    fn reads_back<T: FromStr + Display + PartialEq + Debug>(text: &str) {
        if let Ok(value) = text.parse::<T>() {
            assert_eq!(value.to_string().parse().ok(), Some(value));
        }
    }
    let Ok(text) = str::from_utf8(bytes) else { return };
    reads_back::<Id>(text);
    reads_back::<FileRef>(text);
    reads_back::<Pointer>(text);
    if let Some(position) = equitri_table::Position::parse(text) {
        assert_eq!(equitri_table::Position::parse(&position.to_string()), Some(position));
    }
    if let Some(position) = feed::Position::parse(text) {
        assert_eq!(feed::Position::parse(&position.to_string()), Some(position));
    }
    for work in Queue::ALL.into_iter().filter_map(|queue| work::in_message(text, queue)) {
        assert_eq!(Work::from_key(&work.key(), work.queue()), Some(work));
    }
    drop((DocumentRef::parse(text), OperationId::parse(text), SecretRef::parse(text)));
    if let Some(id) = DeliveryId::parse(text) {
        assert!(id.sequence().starts_with(id.group()));
    }
    if let Some(time) = Timestamp::parse(text) {
        assert_eq!(Timestamp::parse(&time.to_string()), Some(time));
    }
    assert!(retry_after(text, Timestamp::default()).is_none_or(|wait| !wait.is_zero()));
}

fn first_line(bytes: &[u8]) -> (String, &[u8]) {
    let mut parts = bytes.splitn(2, |byte| *byte == b'\n');
    (String::from_utf8_lossy(parts.next().unwrap_or_default()).into_owned(), parts.next().unwrap_or_default())
}

fn key(link: &Id) -> TaskKey {
    TaskKey { link: link.clone(), org_id: link.clone(), task_id: link.clone() }
}
