//! A worker's time with a pair: read, decide and store, send, and read back, until the two are in step.

use std::time::Duration;

use equitri_config::backend::Backend;
use equitri_protocol::Timestamp;
use equitri_protocol::backend::{MOMENT, Next, Pair, ReadFailure, Reading, Terms, Update, UpdateOutcome};
use equitri_protocol::delivery::{CallResult, Verdict};
use equitri_store::StoreError;
use futures::FutureExt;
use tokio::time::Instant;

use super::editor::{Editor, OpenPair};
use crate::gate::Gate;
use crate::metrics::Metric;

/// After this, a run leaves the rest to the next worker.
const LONGEST_RUN: Duration = Duration::from_secs(45);
const MAX_ROUNDS: usize = 20;
const MAX_CONFLICTS: usize = 3;

pub(super) struct Run<'a> {
    open: OpenPair<'a>,
    gate: Gate<'a>,
    /// See [`Pair::run`].
    number: u64,
    /// The turn that the next read has had covers an update too.
    may_send: bool,
    /// The latest update, until the commit that follows it.
    sent: Option<SentUpdate>,
    /// The latest call that has failed.
    failure: Option<CallResult>,
}

struct SentUpdate {
    update: Update,
    before: Reading,
    outcome: UpdateOutcome,
    ended: Timestamp,
}

impl<'a> Run<'a> {
    pub fn new(open: OpenPair<'a>, gate: Gate<'a>, number: u64, may_send: bool) -> Self {
        Self { open, gate, number, may_send, sent: None, failure: None }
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
        let (OpenPair { target, backend, task, record }, began) = (&self.open, Instant::now());
        let (connector, is_limited) = (task.connector, target.rate_limit.is_some());
        let client = super::client(connector, (target, backend), task.record.task.is_test().then_some(&record.task));
        let mut names = Backend::names(&connector.config.shown(&record.task), &record.key);
        names["reference"] = record.pair.reference().into();
        let (mut conflicts, mut at_last_conflict) = (0, None);
        for _ in 0..MAX_ROUNDS {
            let reading = match client.read(&names).await {
                Ok(reading) => reading,
                Err(failure) => return Ok(Some(failure)),
            };
            let (read, may_send) = (Instant::now(), self.may_send);
            let next = self.store(|pair, terms, task, sent, now| {
                let taken = sent.filter(|sent| matches!(sent.outcome, UpdateOutcome::Taken(_)));
                pair.reconcile(&reading, taken.map(|it| &it.before), may_send, terms, task, now)
            });
            self.may_send = match next.await? {
                None | Some(Next::Rest) => return Ok(None),
                Some(Next::ReadAgain) => true,
                Some(Next::Send(update)) => {
                    // The longer ago the read, the likelier that the update overwrites an edit.
                    let mut outcome = match read.elapsed() > MOMENT {
                        true => UpdateOutcome::Conflict(CallResult::new(Verdict::Unavailable, "the read is too old")),
                        false => client.update(&names, &update.fields, &reading).await,
                    };
                    if at_last_conflict.as_ref() == Some(&reading) {
                        outcome = outcome.of_unchanged_record();
                    }
                    if let UpdateOutcome::Conflict(answer) = &outcome {
                        conflicts += 1;
                        at_last_conflict = answer.status.map(|_| reading.clone());
                    }
                    let is_followed = update.is_followed || !matches!(outcome, UpdateOutcome::Taken(_));
                    self.sent = Some(SentUpdate { update, before: reading, outcome, ended: connector.clock.now() });
                    is_followed || !is_limited
                }
            };
            match self.sent.as_ref().map(|sent| &sent.outcome) {
                Some(UpdateOutcome::NotSent(failure)) => return Ok(Some(ReadFailure::Failed(failure.clone()))),
                Some(UpdateOutcome::Lost(failure)) => self.failure = Some(failure.clone()),
                _ if conflicts >= MAX_CONFLICTS => {
                    let failure = CallResult::new(Verdict::Unavailable, "the record changes before each update");
                    return Ok(Some(ReadFailure::Failed(failure)));
                }
                _ => {}
            }
            self.gate.take_two_turns(self.may_send);
            self.gate.admit_reply().await?;
            if self.sent.is_none() && (began.elapsed() > LONGEST_RUN || self.gate.health().is_stopped()) {
                break;
            }
            // The last update still gets its read-back, but no further one is sent.
            self.may_send &= began.elapsed() <= LONGEST_RUN;
        }
        self.store(|pair, _, _, _, now| pair.interrupt(now)).await.map(|_| None)
    }

    /// Stores the outcome of the latest update, and a decision. `None` if the pair is no longer this worker's.
    async fn store<T: Send>(
        &mut self,
        decide: impl Fn(&mut Pair, &Terms, &mut Editor, Option<&SentUpdate>, Timestamp) -> T + Sync,
    ) -> Result<Option<T>, StoreError> {
        let (connector, number, sent) = (self.open.task.connector, self.number, self.sent.take());
        let storing = connector.transact_from(&mut self.open, async |open, commit| {
            let has_task = open.task.contents().await?.view.is_some();
            if !open.record.exists() || !open.record.pair.is_run(number) {
                return Ok(None);
            }
            if !has_task {
                commit.delete(&open.record);
                return Ok(None);
            }
            let is_held = open.task.record.task.has_had_test_update();
            let result = open.change(commit, |pair, terms, task| {
                sent.iter().for_each(|it| pair.answered(&it.update, &it.outcome, terms, it.ended));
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
