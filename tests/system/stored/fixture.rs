//! The fixtures of tables, and a connector that is opened on a copy of one.

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use equitri_emulator::Emulator;
use equitri_protocol::Timestamp;
use equitri_server::Folder;
use equitri_store::formats::FORMAT;
use equitri_table::{Index, Row, Table};
use equitri_wire::Clock;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tempfile::TempDir;

use super::outside::{Knowledge, Outside};
use super::{config, table, unfinished};
use crate::harness::{App, Mock, Reply, Resting, dynamodb, released_folder};

#[derive(Clone, Copy)]
pub struct Fixture {
    pub format: u64,
    /// A full fixture holds all that a thin one holds, and also the work that [`unfinished`] describes.
    pub is_full: bool,
    pub back_end: BackEnd,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BackEnd {
    DynamoDb,
    /// In a folder, which is converted as it is opened.
    Sqlite,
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
    table: Arc<dyn Table>,
    _emulator: Option<Emulator>,
    files: TempDir,
}

impl Fixture {
    pub const FIRST: Self = Self::on_dynamodb(1, false);
    pub const CURRENT: Self = Self::on_dynamodb(FORMAT, true);

    /// Each as it was recorded.
    pub fn recorded() -> impl Iterator<Item = Self> {
        let full = (2..=FORMAT).map(|format| Self::on_dynamodb(format, true));
        [1, 2].map(|format| Self::on_dynamodb(format, false)).into_iter().chain(full)
    }

    /// Each on both back ends.
    pub fn all() -> impl Iterator<Item = Self> {
        Self::recorded().flat_map(|fixture| [fixture, Self { back_end: BackEnd::Sqlite, ..fixture }])
    }

    pub fn full() -> impl Iterator<Item = Self> {
        Self::all().filter(|fixture| fixture.is_full)
    }

    pub fn dir(self) -> PathBuf {
        fixtures().join(format!("format-{}{}", self.format, if self.is_full { "-full" } else { "" }))
    }

    const fn on_dynamodb(format: u64, is_full: bool) -> Self {
        Self { format, is_full, back_end: BackEnd::DynamoDb }
    }
}

impl fmt::Display for Fixture {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} on {:?}", self.dir().file_name().unwrap().display(), self.back_end)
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
        start: impl AsyncFnOnce(Arc<dyn Table>, &Folder, Clock, &str) -> Connector,
    ) -> Self {
        let dir = fixture.dir();
        let (items, files) = (table::items(&dir.join("items.jsonl")), tempfile::tempdir().unwrap());
        let emulator = match fixture.back_end {
            BackEnd::DynamoDb => Some(Emulator::start().await),
            BackEnd::Sqlite => None,
        };
        match &emulator {
            Some(emulator) => {
                for item in &items {
                    table::put(emulator.url(), item).await;
                }
            }
            None => drop(released_folder::fill(files.path(), &items)),
        }
        let folder = Folder::open(files.path()).await.unwrap();
        let table = emulator.as_ref().map_or_else(|| folder.table(), |emulator| dynamodb(emulator.url()));
        let account: Account = serde_json::from_slice(&fs::read(dir.join("account.json")).unwrap()).unwrap();
        let erp = Mock::start().await;
        erp.answer(|_| Reply::status(200));
        let outside = Outside::start(account.outside.clone()).await;

        let mut config = config(&erp);
        if fixture.is_full {
            copy_files(&dir, files.path());
            config = unfinished::config(&config, &outside);
        }
        let clock = Clock::default();
        clock.skip(account.at.since(clock.now()));
        let app = start(table.clone(), &folder, clock, &edit(config)).await;
        Self { app, erp, outside, account, table, _emulator: emulator, files }
    }

    /// The bodies of all items and the bytes of all files, for a search.
    pub async fn stored_text(&self) -> String {
        let bodies =
            self.rows().await.into_iter().filter(|row| !row.body.is_empty()).map(|row| table::inflate(&row.body));
        let files = files_in(self.files.path()).into_iter().map(|path| fs::read(self.files.path().join(path)).unwrap());
        let bytes: Vec<_> = bodies.chain(files).flatten().collect();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// The kinds of the items that have a due time before this one.
    pub async fn kinds_due_before(&self, time: Timestamp) -> Vec<String> {
        let is_due = |row: &Row| row.place_in(Index::Due).is_some_and(|place| place.at < time);
        table::kinds(self.rows().await.iter().filter(|row| is_due(row)).map(|row| row.key.sk.as_str()))
    }

    async fn rows(&self) -> Vec<Row> {
        self.table.scan(None, 10_000).await.unwrap()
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
