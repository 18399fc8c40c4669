//! Jobs: work on many tasks, done in bounded steps.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::delivery::DeliveryId;
use crate::{Cursor, Id, Lease, Retry, TaskKey, Timestamp, digest};

const PREFIX: &str = "job_";
/// More are counted, and not listed.
const MAX_LISTED: usize = 1000;
/// For how long a step is leased, by how often it has been tried. One that takes longer may be done twice.
const STEP_TIME: Retry = Retry::exponential(Duration::from_secs(15), Duration::from_secs(120));
const MOST_ROWS_IN_A_STEP: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct JobId(String);

#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub id: JobId,
    pub kind: JobKind,
    /// The target; for an index, the link.
    pub subject: Id,
    /// The links that it keeps to. `None` for a backfill, which may concern any.
    pub links: Option<BTreeSet<Id>>,
    pub dry_run: bool,
    pub actor: String,
    pub created: Timestamp,
    pub ended: Option<Timestamp>,
    pub state: JobState,
    #[serde(rename = "cursor")]
    pub stage: Stage,
    /// How many rows an adoption has.
    pub rows: Option<usize>,
    pub counts: JobCounts,
    pub failures: Vec<FailedRow>,
    /// The tasks that it has changed, or would.
    #[serde(default)]
    pub touched: Vec<TaskKey>,
    /// Why it waits, or has stopped before its end.
    pub reason: Option<String>,
    /// When the next step may start. While one runs, that is the end of its lease.
    pub due: Option<Timestamp>,
    /// How many steps it has stored.
    #[serde(default)]
    steps: u64,
    /// How often the next has been begun.
    #[serde(default)]
    tries: u32,
    pub expires: Option<Timestamp>,
    /// A digest of what was asked for, by which the same command finds the job again.
    pub request: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobKind {
    Adopt,
    Backfill,
    Index,
    /// Has the records of a backend read, when their agreements may no longer hold.
    Reread,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    Running,
    Completed,
    /// A row has failed, or the job could not go on.
    Failed,
    Cancelled,
}

/// How far a job has come.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// An adoption records the orders from this row on. Its target waits meanwhile.
    Recording { next: usize },
    /// It brings in the tasks from this row on, and has asked for the `awaited`.
    Fetching { next: usize, awaited: Vec<AwaitedTask> },
    /// It visits the stored tasks.
    Walking { after: Option<Cursor> },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct AwaitedTask {
    pub row: usize,
    pub task: TaskKey,
    pub asked: Timestamp,
    #[serde(default)]
    pub reference: Option<String>,
    #[serde(default)]
    pub item: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct JobCounts {
    pub changed: usize,
    pub unchanged: usize,
    pub failed: usize,
    /// For the dry run of an adoption by a backend: those of the changed and unchanged whose records differ.
    #[serde(default)]
    pub differing: usize,
    /// Orders that the target has, and that the job has put on record.
    #[serde(default)]
    pub recorded: usize,
    /// Tasks for which the target is to make a new order.
    #[serde(default)]
    pub made: usize,
    /// Tasks that a target in shadow mode is only shown.
    #[serde(default)]
    pub shown: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct FailedRow {
    /// As a spreadsheet numbers it. `None` if the job has no file.
    pub row: Option<usize>,
    pub task: TaskKey,
    pub cause: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub item: Option<String>,
    /// The action by which its order is on record for a task that does not exist. A person can withdraw it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stray: Option<DeliveryId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AdoptionRow {
    /// As a spreadsheet numbers it.
    pub row: usize,
    pub task: TaskKey,
    /// The id of an element of the target's `for_each`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub item: Option<String>,
    pub reference: Option<String>,
}

/// What a job has done about one row, or one task.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RowOutcome {
    Changed,
    Unchanged,
    /// The cause quotes nothing of the task, since erasing that does not reach a job.
    Failed(String),
}

/// What follows a step.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Then {
    GoOn {
        after: Duration,
    },
    End,
    /// It cannot go on, for this reason.
    Stop(String),
}

impl Job {
    /// `rows` are those of an adoption.
    pub fn new(
        id: JobId,
        kind: JobKind,
        subject: &Id,
        dry_run: bool,
        rows: &[AdoptionRow],
        actor: &str,
        now: Timestamp,
    ) -> Self {
        let stage = match kind {
            JobKind::Adopt if dry_run => Stage::Fetching { next: 0, awaited: Vec::new() },
            JobKind::Adopt => Stage::Recording { next: 0 },
            JobKind::Backfill | JobKind::Index | JobKind::Reread => Stage::Walking { after: None },
        };
        let links = match kind {
            JobKind::Adopt => Some(rows.iter().map(|row| row.task.link.clone()).collect()),
            JobKind::Backfill | JobKind::Reread => None,
            JobKind::Index => Some([subject.clone()].into()),
        };
        Self {
            id,
            kind,
            subject: subject.clone(),
            links,
            dry_run,
            actor: actor.to_owned(),
            created: now,
            ended: None,
            state: JobState::Running,
            stage,
            rows: (kind == JobKind::Adopt).then_some(rows.len()),
            counts: JobCounts::default(),
            failures: Vec::new(),
            touched: Vec::new(),
            reason: None,
            due: Some(now),
            steps: 0,
            tries: 0,
            expires: None,
            request: digest(&format!("{kind:?} {subject} {dry_run} {rows:?}")),
        }
    }

    /// Takes the next step for one worker. Store the job before doing it.
    pub fn claim(&mut self, now: Timestamp) {
        self.tries = self.tries.saturating_add(1);
        self.due = Some(Lease::new(STEP_TIME.wait(self.tries), now).end());
    }

    /// A step that has not ended is tried again with half as many, so that it comes to fit the life of a worker.
    pub fn rows_in_step(&self) -> usize {
        MOST_ROWS_IN_A_STEP.checked_shr(self.tries.saturating_sub(1)).unwrap_or(0).max(1)
    }

    /// Whether `result` is the first to end the step that this job is at, even if its lease has passed to another worker.
    pub fn lacks_step_of(&self, result: &Self) -> bool {
        self.state == JobState::Running && self.steps + 1 == result.steps
    }

    /// Gives the entry of a failure that is listed.
    pub fn count(&mut self, row: Option<usize>, task: &TaskKey, outcome: RowOutcome) -> Option<&mut FailedRow> {
        match outcome {
            RowOutcome::Changed => {
                self.counts.changed += 1;
                self.touched.extend((self.touched.len() < MAX_LISTED).then(|| task.clone()));
            }
            RowOutcome::Unchanged => self.counts.unchanged += 1,
            RowOutcome::Failed(cause) => {
                self.counts.failed += 1;
                if self.failures.len() < MAX_LISTED {
                    let (reference, item, stray) = Default::default();
                    self.failures.push(FailedRow { row, task: task.clone(), cause, reference, item, stray });
                    return self.failures.last_mut();
                }
            }
        }
        None
    }

    /// Counts a task that its target gets as a new one.
    pub fn count_sent(&mut self, makes_orders: bool, is_shadow: bool) {
        self.counts.shown += usize::from(is_shadow);
        self.counts.made += usize::from(makes_orders && !is_shadow);
    }

    /// The counts, in a sentence or two.
    pub fn summary(&self) -> String {
        let JobCounts { changed, unchanged, failed, differing, made, shown, .. } = self.counts;
        let did = match (self.kind, self.dry_run, &self.stage) {
            (_, _, Stage::Recording { next }) => return format!("Recording the orders: {next} rows so far."),
            (JobKind::Adopt, false, _) => "Adopted",
            (JobKind::Adopt, true, _) => "Would adopt",
            (JobKind::Backfill, false, _) if shown > 0 => "Showed",
            (JobKind::Backfill, true, _) if shown > 0 => "Would show",
            (JobKind::Backfill, false, _) => "Sent",
            (JobKind::Backfill, true, _) => "Would send",
            (JobKind::Index, ..) => "Indexed",
            (JobKind::Reread, ..) => "Asked to read the records of",
        };
        let things = counted(changed, if self.kind == JobKind::Adopt { "row" } else { "task" });
        let will = if self.dry_run { "would" } else { "will" };
        let sentences = [
            Some(format!("{did} {things}; {unchanged} needed nothing, and {failed} failed.")),
            self.recorded_orders(),
            (made > 0).then(|| match self.dry_run {
                true => format!("{} would get a new order.", counted(made, "task")),
                false => format!("It has asked for a new order for {}.", counted(made, "task")),
            }),
            (shown > 0).then(|| format!("The target is in shadow mode, so nothing {will} be sent for {shown}.")),
            (differing > 0).then(|| format!("The records of {differing} would be out of step.")),
        ];
        Vec::from_iter(sentences.into_iter().flatten()).join(" ")
    }

    /// `None` if it cannot be cancelled.
    pub fn cancel_effect(&self) -> Option<String> {
        let recorded = self.recorded_orders().filter(|_| !self.dry_run).map(|it| format!(" {it}")).unwrap_or_default();
        self.cannot_cancel().is_none().then(|| format!("It stops, and what it has done stays.{recorded}"))
    }

    /// What it would do to start this dry run's job for real. `None` unless it is a dry run that has come to its end.
    pub fn run_effect(&self) -> Option<String> {
        let is_through = self.dry_run && self.ended.is_some() && self.reason.is_none();
        is_through.then(|| {
            format!("The same job starts, and this time makes its changes. The dry run found: {}", self.summary())
        })
    }

    fn recorded_orders(&self) -> Option<String> {
        let orders = counted(self.counts.recorded, "existing order");
        let sentence = match self.dry_run {
            true => format!("It would put {orders} on record."),
            false => format!("It has put {orders} on record, so that none is made again."),
        };
        (self.counts.recorded > 0).then_some(sentence)
    }

    pub fn end_step(&mut self, then: Then, now: Timestamp) {
        self.steps += 1;
        self.tries = 0;
        match then {
            Then::GoOn { after } => self.due = Some(now + after),
            Then::End if self.counts.failed == 0 => self.end(JobState::Completed, None, now),
            Then::End => self.end(JobState::Failed, None, now),
            Then::Stop(reason) => self.end(JobState::Failed, Some(reason), now),
        }
    }

    /// Stops it after its current step. What it has done stays. The error is [`Self::cannot_cancel`].
    pub fn cancel(&mut self, actor: &str, now: Timestamp) -> Result<(), &'static str> {
        self.cannot_cancel().map_or(Ok(()), Err)?;
        self.end(JobState::Cancelled, Some(format!("{actor} cancelled it.")), now);
        Ok(())
    }

    pub fn cannot_cancel(&self) -> Option<&'static str> {
        match (self.state, self.kind, &self.stage) {
            (JobState::Running, JobKind::Index, _) => Some("searches are incomplete until it ends"),
            (JobState::Running, _, Stage::Recording { .. }) => Some(
                "it is recording the orders, and those that it left out would be made again: try again when it has",
            ),
            (JobState::Running, ..) => None,
            _ => Some("it has ended"),
        }
    }

    /// For a job that has ended, once its rows have been deleted.
    pub fn retire(&mut self, retention: Duration, now: Timestamp) {
        self.due = None;
        self.expires = Some(now + retention);
    }

    /// It stays due, for a last step that deletes its rows.
    fn end(&mut self, state: JobState, reason: Option<String>, now: Timestamp) {
        self.state = state;
        self.reason = reason;
        self.ended = Some(now);
        self.due = Some(now);
        self.failures.sort_by_key(|failure| failure.row);
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl JobId {
    pub fn new(random: u128) -> Self {
        Self(format!("{PREFIX}{random:032x}"))
    }

    pub fn parse(text: &str) -> Option<Self> {
        let digits = text.strip_prefix(PREFIX)?;
        (digits.len() == 32 && digits.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| Self(text.to_owned()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl RowOutcome {
    pub fn changed_if(has_changed: bool) -> Self {
        if has_changed { Self::Changed } else { Self::Unchanged }
    }
}

impl Then {
    pub const AT_ONCE: Self = Self::GoOn { after: Duration::ZERO };
}
