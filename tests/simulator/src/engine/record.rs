//! What a run leaves behind: its story, what it has met, and the promises that it has broken.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::{Arguments, Display, Write as _};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};

use equitri_store::Key;
use tokio::time::Instant;
use tracing::Level;
use tracing_subscriber::fmt::writer::OptionalWriter;

use crate::sync::party::{HOUR, MINUTE, Millis, SECOND};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Promise {
    /// No order or file is made twice, and none is made for a task that the backend created.
    MadeOnce,
    /// Each order, change and file arrives, if the desk does what the connector asks of it.
    NothingMissed,
    /// No reference serves two tasks.
    OwnReference,
    /// Each accepted write ends, truthfully, and both copies of the task come to agree.
    WritesEnd,
    /// No edit of a task or of its record is lost in silence.
    NoSilentLoss,
    /// A record gives its task only what somebody has typed there, and in the task's own form.
    OnlyTyped,
    /// No comment or file reaches a side twice, or comes back.
    MemberOnce,
    /// Nothing that is private, and no note to a planner, is in a task or in the table.
    Private,
    /// A calm run needs nobody.
    Calm,
    /// The feed has each event once, and in order.
    Feed,
    /// Erased text is nowhere.
    Erased,
    /// Everything falls quiet, after no more calls and wake-ups than the run's size allows.
    Quiet,
    /// No request gets 500, and nothing panics.
    NoError,
}

/// What a run can meet. The share of runs that meet each shows whether the simulation still reaches it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::VariantArray)]
pub enum Occurrence {
    PeerEdit,
    BackendWrite,
    OverruledWrite,
    RejectedWrite,
    BackendTask,
    PeerFile,
    ReplacedFile,
    BackendFile,
    Order,
    OrderForLine,
    Lookup,
    FollowUp,
    Callback,
    FeedEvent,
    Adoption,
    Backfill,
    Erasure,
    RefreshAfterErasure,
    Retention,
    Rename,
    KeyChange,
    Command,
    Resolution,
    ForeignReference,
    HeldTarget,
    Restore,
    WorkerDeath,
    Stall,
    Crash,
    LostWakeUp,
    RepeatedWakeUp,
    ClockJump,
    UnkindTable,
    UntidyMaster,
    UntidyAnswer,
    Record,
    RecordEdit,
    RecordComment,
    RecordFile,
    /// A comment or a file that the desk was asked about.
    UnpairedMember,
    PlannersTask,
    ReplacedEdit,
    /// An edit that is lost between our read and our update, at a backend without conditional updates.
    BlindOverwrite,
    /// An edit that is lost between the create and the first read, since it passes for the backend's default.
    EditTakenForDefault,
    Conflict,
    RefusedValue,
    OutOfStep,
    Poll,
    Webhook,
    CalmRun,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    pub violations: Vec<(Promise, String)>,
    pub occurrences: BTreeMap<Occurrence, u32>,
    /// Empty unless it was asked for.
    pub story: String,
    /// Those that the connector has made to peers and targets.
    pub calls: u32,
    pub wake_ups: u32,
    /// The calls and the wake-ups of a backend's poll. They go on for ever, so they are in neither of those.
    pub polls: u32,
    /// The key of its record, which names the work that does not come to rest.
    pub last_woken: Option<Key>,
}

/// Clones write to the same run.
#[derive(Clone)]
pub struct Record {
    run: Arc<Mutex<Run>>,
    began: Instant,
    tells_story: bool,
}

impl Record {
    pub fn new(tells_story: bool) -> Self {
        Self { run: Arc::default(), began: Instant::now(), tells_story }
    }

    /// The true time, whatever the connector's clock says.
    pub fn now(&self) -> Millis {
        self.began.elapsed().as_millis() as Millis
    }

    pub fn run(&self) -> MutexGuard<'_, Run> {
        self.run.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn tell(&self, who: &str, line: Arguments) {
        if self.tells_story {
            let now = self.now();
            let (hours, minutes, seconds) = (now / HOUR, now % HOUR / MINUTE, now % MINUTE / SECOND);
            writeln!(self.run().story, "{hours:3}:{minutes:02}:{seconds:02}.{:03} {who:9} {line}", now % SECOND).ok();
        }
    }

    pub fn count(&self, occurrence: Occurrence) {
        *self.run().occurrences.entry(occurrence).or_default() += 1;
    }

    pub fn violate(&self, promise: Promise, how: impl Display) {
        self.tell("VIOLATION", format_args!("{promise:?}: {how}"));
        self.run().violations.push((promise, how.to_string()));
    }

    pub fn finish(&self) -> Run {
        std::mem::take(&mut self.run())
    }
}

/// Puts the warnings and errors that the connector logs on this thread in the record's story.
///
/// The subscriber is global. With one for each thread, `tracing` can mute a line for all because a thread without a
/// subscriber was the first to reach it.
pub fn copy_warnings(record: &Record) {
    thread_local! {
        static CURRENT: RefCell<Option<Record>> = const { RefCell::new(None) };
    }
    static SUBSCRIBED: Once = Once::new();
    SUBSCRIBED.call_once(|| {
        let lines = tracing_subscriber::fmt().with_max_level(Level::WARN).without_time().with_target(false);
        lines.with_writer(|| OptionalWriter::from(CURRENT.with_borrow(Clone::clone))).init();
    });
    CURRENT.set(Some(record.clone()));
}

impl std::io::Write for Record {
    fn write(&mut self, line: &[u8]) -> std::io::Result<usize> {
        self.tell("log", format_args!("{}", String::from_utf8_lossy(line).trim()));
        Ok(line.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
