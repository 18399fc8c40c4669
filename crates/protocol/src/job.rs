//! Jobs: work on many tasks, done in bounded steps.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Cursor, Id, Lease, Retry, TaskKey, Timestamp, digest};

const PREFIX: &str = "job_";
/// More are counted, and not listed.
const MAX_FAILURES: usize = 1000;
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
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct JobCounts {
    pub changed: usize,
    pub unchanged: usize,
    pub failed: usize,
    /// For the dry run of an adoption by a backend: those of the changed and unchanged whose records differ.
    #[serde(default)]
    pub differing: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct FailedRow {
    /// As a spreadsheet numbers it. `None` if the job has no file.
    pub row: Option<usize>,
    pub task: TaskKey,
    pub cause: String,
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

    pub fn count(&mut self, row: Option<usize>, task: &TaskKey, outcome: RowOutcome) {
        match outcome {
            RowOutcome::Changed => self.counts.changed += 1,
            RowOutcome::Unchanged => self.counts.unchanged += 1,
            RowOutcome::Failed(cause) => {
                self.counts.failed += 1;
                let is_listed = self.failures.len() < MAX_FAILURES;
                self.failures.extend(is_listed.then(|| FailedRow { row, task: task.clone(), cause }));
            }
        }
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
