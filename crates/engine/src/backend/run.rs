//! A worker's time with a pair: read, decide and store, send, and read back, until the two are in step.

use std::time::Duration;

use equitri_config::backend::Backend;
use equitri_protocol::Timestamp;
use equitri_protocol::backend::{
    AddOutcome, MOMENT, MemberKind, Next, Pair, ReadFailure, Reading, Round, Terms, Update, UpdateOutcome,
};
use equitri_protocol::delivery::{CallResult, Verdict};
use equitri_store::StoreError;
use equitri_wire::backend::BackendClient;
use futures::FutureExt;
use serde_json::Value;
use tokio::time::Instant;

use super::editor::Editor;
use super::open::{OpenPair, has_task_or_starts_it};
use crate::gate::Gate;
use crate::metrics::Metric;

/// After this, a run leaves the rest to the next worker. A file that it has just begun can take 80 seconds more.
pub(super) const LONGEST_RUN: Duration = Duration::from_secs(20);
const MAX_ROUNDS: usize = 20;
const MAX_CONFLICTS: usize = 3;

pub(super) struct Run<'a> {
    pub open: OpenPair<'a>,
    pub gate: Gate<'a>,
    pub client: BackendClient<'a>,
    /// What each request about the record can name.
    pub names: Value,
    /// See [`Pair::run`].
    pub number: u64,
    /// When it began to store its latest decision.
    pub decided: Instant,
    plan: Plan,
    /// The latest call that saves the record, until the commit that follows it.
    sent: Option<SentCall>,
    /// The latest call that has failed.
    failure: Option<CallResult>,
    /// How many of its updates have met a conflict, and the record at the last that the backend has reported.
    conflicts: (usize, Option<Reading>),
}

/// How the next round begins.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    /// The turn that its read has had covers an update too.
    pub may_send: bool,
    /// No list that takes calls of its own is read. Above all, none may come between a read and its update.
    pub skips_lists: bool,
}

pub(super) struct SentCall {
    effect: Effect,
    before: Reading,
    ended: Timestamp,
}

enum Effect {
    Update(Update, UpdateOutcome),
    Addition(MemberKind, AddOutcome),
}

impl<'a> Run<'a> {
    pub fn new(open: OpenPair<'a>, gate: Gate<'a>, number: u64, plan: Plan) -> Self {
        let OpenPair { target, backend, task, record } = &open;
        let client =
            super::client(task.connector, (target, backend), task.record.task.is_test().then_some(&record.task));
        let mut names = Backend::names(&task.connector.config.shown(&record.task), &record.key);
        names["reference"] = record.pair.reference().into();
        let decided = Instant::now();
        Self { open, gate, client, names, number, decided, plan, sent: None, failure: None, conflicts: (0, None) }
    }

    pub async fn finish(mut self: Box<Self>) -> Result<(), StoreError> {
        if let Some(failure) = self.go_round().await? {
            self.store(|pair, terms, _, _, now| pair.fail(&failure, terms, now)).await?;
            if let ReadFailure::Failed(outcome) = failure {
                self.failure = Some(outcome);
            }
        }
        let (connector, target) = (self.open.task.connector, self.open.target);
        if let Some(failure) = &self.failure {
            tracing::warn!(target = %target.name, verdict = ?failure.verdict, status = failure.status, "a call about a record failed");
            connector.metrics.count(Metric::TargetFailures, target.name.as_str());
        }
        // The system behind a test_url says nothing of the real one.
        if self.open.task.record.task.is_test() {
            return Ok(());
        }
        self.gate.change(|health, now| health.observe_pair(self.failure.as_ref(), &target.rules, now)).await
    }

    /// Gives the failure that has ended it, which is yet to be stored.
    async fn go_round(&mut self) -> Result<Option<ReadFailure>, StoreError> {
        let (began, is_limited) = (Instant::now(), self.open.target.rate_limit.is_some());
        // The first call that has an effect is made however slow the reads are.
        let mut deadline = None;
        for _ in 0..MAX_ROUNDS {
            let reading = match self.client.read(&self.names).await {
                Ok(reading) => reading,
                Err(failure) => return Ok(Some(failure)),
            };
            let read = Instant::now();
            if self.open.record.pair.is_candidate() && !self.judge_candidate(&reading).await? {
                return Ok(None);
            }
            let Some(next) = self.decide(&reading, deadline).await? else { return Ok(None) };
            if !matches!(next, Next::ReadAgain | Next::List) {
                deadline = Some(began + LONGEST_RUN);
            }
            let expects_update = match next {
                Next::Rest => return Ok(None),
                Next::ReadAgain => true,
                Next::List => false,
                Next::Send(update) => self.update(update, reading, read).await,
                Next::Add(addition) => {
                    let effect = Effect::Addition(addition.kind, self.add(&addition, &reading).await?);
                    self.sent = Some(SentCall { effect, before: reading, ended: self.client.clock.now() });
                    false
                }
                Next::Download(member) if self.download(&member).await? => false,
                Next::Download(_) => return Ok(None),
            };

            match self.sent.as_ref().map(|sent| &sent.effect) {
                Some(Effect::Update(_, UpdateOutcome::NotSent(failure))) => {
                    return Ok(Some(ReadFailure::Failed(failure.clone())));
                }
                Some(Effect::Update(_, UpdateOutcome::Lost(failure))) => self.failure = Some(failure.clone()),
                _ if self.conflicts.0 >= MAX_CONFLICTS => {
                    let failure = CallResult::new(Verdict::Unavailable, "the record changes before each update");
                    return Ok(Some(ReadFailure::Failed(failure)));
                }
                _ => {}
            }
            self.plan = Plan { may_send: expects_update || !is_limited, skips_lists: expects_update };
            self.gate.take_two_turns(self.plan.may_send);
            self.gate.admit_reply().await?;
            if self.sent.is_none() && (began.elapsed() > LONGEST_RUN || self.gate.health().is_stopped()) {
                break;
            }
        }
        self.store(|pair, _, _, _, now| pair.interrupt(now)).await.map(|_| None)
    }

    /// After the deadline, the last call still gets its read-back, but no further one is made. `None` as from
    /// [`Self::store`].
    async fn decide(&mut self, reading: &Reading, deadline: Option<Instant>) -> Result<Option<Next>, StoreError> {
        let is_apart = self.open.has_lists_apart();
        let lists = if is_apart && self.plan.skips_lists { None } else { Some(self.list(reading).await?) };
        self.decided = Instant::now();
        let has_time = deadline.is_none_or(|deadline| self.decided <= deadline);
        let may_update = has_time && self.plan.may_send && !(is_apart && lists.is_some());
        let may_add = has_time && !self.gate.health().is_stopped();
        let deciding = self.store(|pair, terms, task, sent, now| {
            let before_our_save = sent.filter(|sent| sent.effect.is_taken()).map(|sent| &sent.before);
            pair.reconcile(
                &Round { reading, lists: lists.as_ref(), before_our_save, may_update, may_add, now },
                terms,
                task,
            )
        });
        deciding.await
    }

    /// `read` is when the reading came. Gives whether a further update is likely.
    async fn update(&mut self, update: Update, before: Reading, read: Instant) -> bool {
        // The longer ago the read, the likelier that the update overwrites an edit.
        let mut outcome = match read.elapsed() > MOMENT {
            true => UpdateOutcome::Conflict(CallResult::new(Verdict::Unavailable, "the read is too old")),
            false => self.client.update(&self.names, &update.fields, &before).await,
        };
        if self.conflicts.1.as_ref() == Some(&before) {
            outcome = outcome.of_unchanged_record();
        }
        if let UpdateOutcome::Conflict(answer) = &outcome {
            self.conflicts = (self.conflicts.0 + 1, answer.status.map(|_| before.clone()));
        }
        let is_followed = update.is_followed || !matches!(outcome, UpdateOutcome::Taken(_));
        self.sent = Some(SentCall { effect: Effect::Update(update, outcome), before, ended: self.client.clock.now() });
        is_followed
    }

    /// Stores the outcome of the latest call, and a decision. `None` if the pair is no longer this worker's.
    pub(super) async fn store<T: Send>(
        &mut self,
        decide: impl Fn(&mut Pair, &Terms, &mut Editor, Option<&SentCall>, Timestamp) -> T + Sync,
    ) -> Result<Option<T>, StoreError> {
        let (connector, number, sent) = (self.open.task.connector, self.number, self.sent.take());
        let storing = connector.transact_from(&mut self.open, async |open, commit| {
            open.task.contents().await?;
            if !open.record.exists() || !open.record.pair.is_run(number) {
                return Ok(None);
            }
            if !has_task_or_starts_it(&open.task.record, Some(&open.record)) {
                commit.delete(&open.record);
                return Ok(None);
            }
            let is_held = open.task.record.task.has_had_test_update();
            let result = open.change(commit, |pair, terms, task| {
                sent.iter().for_each(|sent| match &sent.effect {
                    Effect::Update(update, outcome) => pair.answered(update, outcome, terms, sent.ended),
                    Effect::Addition(kind, outcome) => pair.added(*kind, outcome, terms, sent.ended),
                });
                if is_held {
                    pair.retire();
                }
                (!is_held).then(|| decide(pair, terms, task, sent.as_ref(), connector.clock.now()))
            });
            let result = result.await?;
            if !open.record.pair.is_run(number) {
                commit.wake(&open.record.value);
            }
            Ok(result)
        });
        storing.boxed().await
    }
}

impl Effect {
    fn is_taken(&self) -> bool {
        matches!(self, Self::Update(_, UpdateOutcome::Taken(_)) | Self::Addition(_, AddOutcome::Taken(_)))
    }
}
