//! The fixtures of tables, and a connector that is opened on a copy of one.

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};

use equitri_protocol::Timestamp;
use equitri_server::Table;
use equitri_store::FORMAT;
use equitri_wire::Clock;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tempfile::TempDir;

use super::outside::{Knowledge, Outside};
use super::{config, table, unfinished};
use crate::harness::{App, Mock, Reply, Resting};

#[derive(Clone, Copy)]
pub struct Fixture {
    pub format: u64,
    /// A full fixture holds all that a thin one holds, and also the work that [`unfinished`] describes.
    pub is_full: bool,
}

/// What the release that stored the items said of them.
#[derive(Serialize, Deserialize)]
pub struct Account {
    pub at: Timestamp,
    /// By path.
    pub answers: Map<String, Value>,
    /// The operation that [`super::keyed_write`] began.
    pub keyed: String,
    /// The operations that were pending on the links `hub` and `contractor`.
    pub pending: Vec<String>,
    /// A cursor of the feed. The link `contractor` has had one event since, which has no number in the feed yet.
    pub feed_cursor: String,
    /// What the master and the backend of a full fixture held.
    #[serde(default)]
    pub outside: Knowledge,
}

/// A connector on a copy of a fixture. Its clock starts at the time of the recording, unless that has passed.
pub struct Opened<Connector = App> {
    pub app: Connector,
    /// The backend of the link `contractor`.
    pub erp: Mock,
    pub outside: Outside,
    pub account: Account,
    table: Table,
    files: TempDir,
}

impl Fixture {
    pub const FIRST: Self = Self { format: 1, is_full: false };
    pub const CURRENT: Self = Self { format: FORMAT, is_full: true };

    pub fn all() -> impl Iterator<Item = Self> {
        [1, 2].map(|format| Self { format, is_full: false }).into_iter().chain(Self::full())
    }

    pub fn full() -> impl Iterator<Item = Self> {
        (2..=FORMAT).map(|format| Self { format, is_full: true })
    }

    pub fn dir(self) -> PathBuf {
        fixtures().join(self.to_string())
    }
}

impl fmt::Display for Fixture {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "format-{}{}", self.format, if self.is_full { "-full" } else { "" })
    }
}

impl Opened {
    /// The workers have done what was due.
    pub async fn from(fixture: Fixture) -> Self {
        Self::with(fixture, |config| config).await
    }

    /// With a change to the configuration.
    pub async fn with(fixture: Fixture, edit: impl FnOnce(String) -> String) -> Self {
        let opened = Self::open(fixture, edit, App::with_files).await;
        opened.app.advance(1).await;
        opened
    }
}

impl Opened<Resting> {
    /// No work is done, so the API shows the fixture as it was left.
    pub async fn resting(fixture: Fixture) -> Self {
        Self::open(fixture, |config| config, Resting::with_files).await
    }
}

impl<Connector> Opened<Connector> {
    async fn open(
        fixture: Fixture,
        edit: impl FnOnce(String) -> String,
        start: impl AsyncFnOnce(&str, &Path, Clock, &str) -> Connector,
    ) -> Self {
        let dir = fixture.dir();
        let table = Table::in_memory().await.unwrap();
        for item in table::items(&dir.join("items.jsonl")) {
            table::put(table.url(), &item).await;
        }
        let account: Account = serde_json::from_slice(&fs::read(dir.join("account.json")).unwrap()).unwrap();
        let erp = Mock::start().await;
        erp.answer(|_| Reply::status(200));
        let outside = Outside::start(account.outside.clone()).await;

        let files = tempfile::tempdir().unwrap();
        let mut config = config(&erp);
        if fixture.is_full {
            copy_files(&dir, files.path());
            config = unfinished::config(&config, &outside);
        }
        let clock = Clock::default();
        clock.skip(account.at.since(clock.now()));
        let app = start(table.url(), files.path(), clock, &edit(config)).await;
        Self { app, erp, outside, account, table, files }
    }

    /// The bodies of all items and the bytes of all files, for a search.
    pub async fn stored_text(&self) -> String {
        let bodies = table::scan(self.table.url()).await;
        let files = files_in(self.files.path()).into_iter().map(|path| fs::read(self.files.path().join(path)).unwrap());
        let bytes: Vec<_> = bodies.iter().filter_map(table::body).chain(files).flatten().collect();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// The kinds of the items that have a due time before this one.
    pub async fn kinds_due_before(&self, time: Timestamp) -> Vec<String> {
        table::kinds_due_before(&table::scan(self.table.url()).await, time)
    }
}

pub fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures")
}

/// Copies the tree `files` from one directory to another.
pub fn copy_files(from: &Path, to: &Path) {
    for path in files_in(from) {
        fs::create_dir_all(to.join(&path).parent().unwrap()).unwrap();
        fs::copy(from.join(&path), to.join(&path)).unwrap();
    }
}

/// The paths within `dir` of all that is in its tree `files`.
fn files_in(dir: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let mut unread = vec![dir.join("files")];
    while let Some(path) = unread.pop() {
        if path.is_dir() {
            unread.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else {
            found.push(path.strip_prefix(dir).unwrap().to_owned());
        }
    }
    found
}
