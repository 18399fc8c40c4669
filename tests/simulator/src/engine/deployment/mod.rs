//! The connector as AWS would run it, and what can befall a deployment: a new configuration, a crash, a restore, and a
//! clock that jumps.

mod functions;
mod planted;
mod queues;
mod table;

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use axum::Router;
use equitri_config::Config;
use equitri_engine::{Connector, Random, Services};
use equitri_protocol::{TaskKey, Timestamp};
use equitri_store::files::FileStore;
use equitri_table::memory::{Memory, Unkindness};
use equitri_table::{Row, Table};
use equitri_wire::Clock;
use fastrand::Rng;
pub use functions::{Reply, request};
pub use planted::Planted;
pub use queues::{Arrivals, start};
use table::Watched;
use tokio::task::AbortHandle;

use super::record::{Occurrence, Record};
use super::setup::{Edition, LINKS, Setup};
use super::tasks::{ORG, Task};
use super::world::OLD_TABLE_TIME;
use crate::sync::party::Millis;

/// 2026-01-01, where the connector's clock begins.
pub const START_MS: i64 = 1_767_225_600_000;

pub struct Deployment {
    setup: Setup,
    record: Record,
    rng: RefCell<Rng>,
    pub clock: Clock,
    clock_error_ms: Arc<AtomicI64>,
    outbox: Arc<queues::Outbox>,
    table: RefCell<Arc<Watched>>,
    files: FileStore,
    edition: Cell<Edition>,
    /// For how long a rename has been unexplained, up to the latest deployment; and when that was.
    unexplained: Cell<(Millis, Millis)>,
    /// What new requests and wake-ups go to. A function that is running keeps the one that it began with.
    current: RefCell<Option<(Arc<Connector>, Router)>>,
    running: RefCell<Vec<AbortHandle>>,
    backup: RefCell<Option<Memory>>,
    /// Between these two times, all that the connector stored was lost by a restore.
    forgotten: Cell<(Millis, Option<Millis>)>,
    /// When each stall of a function began and ended.
    stalls: RefCell<Vec<(Millis, Millis)>>,
}

impl Deployment {
    pub fn new(setup: &Setup, record: &Record, mut rng: Rng, planted: Option<Planted>) -> (Self, Arrivals) {
        let clock_error_ms = Arc::<AtomicI64>::default();
        let (error, time) = (clock_error_ms.clone(), record.clone());
        let read =
            move || Timestamp::from_millis((START_MS + time.now() as i64 + error.load(Ordering::Relaxed)) as u64);
        let unkindness = if setup.faults.unkind_table { Unkindness::ALL } else { Unkindness::default() };
        if setup.faults.unkind_table {
            record.count(Occurrence::UnkindTable);
        }
        let (outbox, arrivals) = queues::Outbox::new(planted);
        let deployment = Self {
            setup: *setup,
            record: record.clone(),
            clock: Clock::reading(read),
            clock_error_ms,
            outbox,
            table: Watched::new(Memory::unkind(rng.u64(..), unkindness), planted).into(),
            files: FileStore::in_memory(),
            rng: rng.into(),
            edition: Cell::default(),
            unexplained: Cell::default(),
            current: RefCell::default(),
            running: RefCell::default(),
            backup: RefCell::default(),
            forgotten: Cell::default(),
            stalls: RefCell::default(),
        };
        deployment.deploy(Edition::default());
        (deployment, arrivals)
    }

    pub fn edition(&self) -> Edition {
        self.edition.get()
    }

    pub fn deploy(&self, edition: Edition) {
        self.record.tell("deploy", format_args!("{edition:?}"));
        let config = Config::parse(&self.setup.config(edition), ".").unwrap_or_else(|error| panic!("{error}"));
        let services = Services {
            network: Some(self.outbox.clone()),
            random: Random::seeded(self.rng.borrow_mut().u64(..)),
            files: Some(self.files.clone()),
            ..Services::new(self.table.borrow().clone(), self.outbox.clone(), self.clock.clone())
        };
        let connector = Connector::new(config, services);
        let routers = [equitri_http::peer::indication, equitri_http::peer::fetch, equitri_http::peer::sync];
        let api = equitri_http::api::router(connector.clone());
        let router = routers.into_iter().fold(api, |all, router| all.merge(router(connector.clone())));
        self.unexplained.set((self.time_unexplained(), self.record.now()));
        self.edition.set(edition);
        self.current.replace(Some((connector, equitri_http::complete(router))));
    }

    pub fn time_unexplained(&self) -> Millis {
        let (before, deployed) = self.unexplained.get();
        before + if self.edition().rename_is_unexplained { self.record.now() - deployed } else { 0 }
    }

    /// Every function dies where it is.
    pub fn crash(&self) {
        self.record.count(Occurrence::Crash);
        self.record.tell("crash", format_args!("every function dies"));
        self.running.take().iter().for_each(AbortHandle::abort);
        self.deploy(self.edition());
    }

    pub fn back_up(&self) {
        self.record.tell("backup", format_args!("the table is copied"));
        self.backup.replace(Some(self.table.borrow().memory.copy()));
        self.forgotten.set((self.record.now(), None));
    }

    /// As on AWS, the bucket stays as it is, and functions that are running finish on the old table.
    pub fn restore(&self) {
        let Some(backup) = self.backup.take() else { return };
        self.record.count(Occurrence::Restore);
        self.record.tell("restore", format_args!("the backup takes the table's place"));
        self.table.replace_with(|old| old.replaced_by(backup));
        self.forgotten.set((self.forgotten.get().0, Some(self.record.now())));
        self.deploy(self.edition());
    }

    /// When the backup was made, and when it was restored.
    pub fn forgotten(&self) -> Option<(Millis, Millis)> {
        let (backup, restore) = self.forgotten.get();
        Some((backup, restore?))
    }

    pub fn had_two_tables_at(&self, time: Millis) -> bool {
        self.forgotten().is_some_and(|(_, restored)| (restored..=restored + OLD_TABLE_TIME).contains(&time))
    }

    pub fn jump_clock(&self, by_ms: i64) {
        self.record.count(Occurrence::ClockJump);
        self.record.tell("clock", format_args!("jumps by {} s", by_ms / 1000));
        self.clock_error_ms.fetch_add(by_ms, Ordering::Relaxed);
    }

    pub fn set_unkindness(&self, unkindness: Unkindness) {
        self.table.borrow().memory.set_unkindness(unkindness);
    }

    #[cfg(test)]
    pub fn rows_read(&self) -> u64 {
        self.table.borrow().rows_read.load(Ordering::Relaxed)
    }

    pub fn was_stalled_at(&self, time: Millis) -> bool {
        self.stalls.borrow().iter().any(|(from, until)| (*from..=*until).contains(&time))
    }

    /// What anyone with access to the table could read.
    pub async fn rows(&self) -> Vec<Row> {
        let table = self.table.borrow().clone();
        table.scan(None, usize::MAX).await.expect("the table has been healed")
    }

    /// Whether the bucket has these bytes for the task, under any name of its link.
    pub async fn has_file(&self, task: &Task, bytes: &[u8]) -> bool {
        for link in [LINKS[task.link], &self.edition().link(task.link)] {
            let key = TaskKey::parse(&format!("{link}/{ORG}/{}", task.id)).expect("its ids are plain");
            if self.files.has(&key, &equitri_wire::reference_to(bytes)).await.expect("memory does not fail") {
                return true;
            }
        }
        false
    }

    fn current(&self) -> (Arc<Connector>, Router) {
        self.current.borrow().clone().expect("it is deployed from the start")
    }
}
