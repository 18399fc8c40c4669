mod answers;
mod changes;
mod operator;

use std::time::Duration;

use super::*;
use crate::health::Health;
use crate::{Retry, RetryMode, TaskKey};

const SECOND: Duration = Duration::from_secs(1);

fn id(task: &str, record: u32) -> DeliveryId {
    let task = TaskKey { link: "l".parse().unwrap(), org_id: "o".parse().unwrap(), task_id: task.parse().unwrap() };
    DeliveryId::new(&task, "orders", EventPosition { record, event: 0, element: 0, time: Timestamp::default() })
}

fn rules(on_unknown: OnUnknown) -> Rules {
    let retry = Retry { mode: RetryMode::Linear, interval: 30 * SECOND, max: 3600 * SECOND };
    Rules { retry, attempts: 3, on_unknown, ..Rules::default() }
}

fn outcome(verdict: Verdict) -> CallResult {
    CallResult { status: Some(200), reference: Some("WO-1".into()), ..CallResult::new(verdict, "") }
}

/// One delivery, and a clock that jumps to whenever it is due.
struct Run {
    delivery: Delivery,
    rules: Rules,
    facts: Facts,
    now: Timestamp,
}

impl Run {
    fn new(once: bool, rules: Rules) -> Self {
        let now = Timestamp::default();
        Self { delivery: Delivery::new(id("t", 1), once, now), rules, facts: Facts::default(), now }
    }

    fn claim(&mut self) -> Option<CallPermit> {
        self.delivery.reported();
        self.now = self.now.max(self.delivery.due().expect("nothing is due"));
        assert_eq!(self.delivery.step(self.now), Step::Claim);
        self.delivery.claim(&self.rules, &self.facts, self.now)
    }

    /// Makes the next call, and gives what it was and at which second.
    fn answer(&mut self, outcome: CallResult) -> (Call, u64) {
        let permit = self.claim().unwrap();
        self.delivery.finish(permit, outcome, &self.rules, self.now);
        (permit.call, self.now.seconds())
    }

    fn call(&mut self, verdict: Verdict) -> (Call, u64) {
        self.answer(outcome(verdict))
    }

    fn stuck_as(&self) -> Option<State> {
        self.delivery.needs_person().then_some(self.delivery.state())
    }

    fn retry(&mut self) -> Result<(), InterventionError> {
        self.delivery.retry(&self.rules, "ann", self.now)
    }
}

#[test]
fn ids_sort_in_order_within_their_sequence() {
    let (first, second) = (id("t", 9), id("t", 16));
    assert!(first < second && first.sequence() == second.sequence());
    let at = EventPosition { record: 1, event: 2, element: 249, time: Timestamp::from_millis(3) };
    let task = TaskKey { link: "l".parse().unwrap(), org_id: "o".parse().unwrap(), task_id: "t".parse().unwrap() };
    assert_eq!(DeliveryId::new(&task, "orders", at).element(), 249);
    assert_eq!(first.group(), DeliveryId::group_of("t"));
    assert_eq!(DeliveryId::parse(first.as_str()), Some(first));
    assert_eq!(DeliveryId::parse(&format!("dlv_{}", "é".repeat(20))), None);
}

#[test]
fn a_notice_is_repeated_until_its_attempts_are_used_and_again_on_request() {
    let mut run = Run::new(false, rules(OnUnknown::Manual));
    assert_eq!([(); 3].map(|()| run.call(Verdict::Unknown).1), [0, 30, 90]);
    assert_eq!((run.stuck_as(), run.delivery.step(run.now)), (Some(State::Exhausted), Step::Report));
    run.retry().unwrap();
    assert_eq!([(); 2].map(|()| run.call(Verdict::Unknown).1), [90, 120]);
    assert_eq!(run.delivery.attempts().len(), 5);
}

#[test]
fn default_retries_last_three_days() {
    let mut run = Run::new(false, Rules::default());
    while run.stuck_as().is_none() {
        run.call(Verdict::Unavailable);
    }
    assert!(run.now.seconds() >= 3 * 24 * 3600);
}

#[test]
fn retry_after_lengthens_a_wait_up_to_the_cap() {
    for (asked, wait) in [(SECOND, 30), (120 * SECOND, 120), (Duration::MAX, 4 * 3600)] {
        let mut run = Run::new(true, rules(OnUnknown::Manual));
        run.answer(CallResult { retry_after: Some(asked), ..outcome(Verdict::Unavailable) });
        assert_eq!(run.call(Verdict::Done), (Call::Send, wait));
    }
}

#[test]
fn not_found_counts_only_after_two_settle_times() {
    let mut run = Run::new(true, rules(OnUnknown::Lookup));
    run.call(Verdict::Unknown);
    assert_eq!(run.call(Verdict::NotFound), (Call::Lookup, 0));
    assert_eq!(run.call(Verdict::NotFound), (Call::Lookup, 60));
    assert_eq!(run.call(Verdict::NotFound), (Call::Lookup, 120));
    assert_eq!(run.call(Verdict::Unknown), (Call::Send, 120));
    assert_eq!(run.call(Verdict::Done), (Call::Lookup, 120));
    assert_eq!((run.delivery.state(), run.delivery.reference()), (State::Completed, Some("WO-1")));
}

#[test]
fn a_lookup_that_began_before_the_settle_time_proves_nothing_by_ending_after_it() {
    let mut run = Run::new(true, Rules { settle: SECOND, ..rules(OnUnknown::Lookup) });
    run.call(Verdict::Unknown);
    let permit = run.claim().unwrap();
    run.delivery.finish(permit, outcome(Verdict::NotFound), &run.rules, run.now + 5 * SECOND);
    assert_eq!([(); 2].map(|()| run.call(Verdict::NotFound).0), [Call::Lookup; 2]);
}

#[test]
fn after_a_crash_the_settle_time_runs_from_when_a_live_call_would_have_ended() {
    let mut run = Run::new(true, rules(OnUnknown::Lookup));
    run.claim();
    assert_eq!(run.delivery.step(run.now + 19 * SECOND), Step::Rest);
    run.now = run.now + 20 * SECOND;
    assert_eq!(run.delivery.step(run.now), Step::Recover);
    run.delivery.recover(&run.rules, run.now);
    assert_eq!([(); 2].map(|()| run.call(Verdict::NotFound)), [(Call::Lookup, 20), (Call::Lookup, 100)]);
}

#[test]
fn an_answer_stored_after_the_lease_counts_only_if_it_is_a_success() {
    for (verdict, state) in [(Verdict::Done, State::Completed), (Verdict::Refused, State::Unknown)] {
        let mut run = Run::new(true, rules(OnUnknown::Manual));
        let permit = run.claim().unwrap();
        run.delivery.recover(&run.rules, run.now + 20 * SECOND);
        run.delivery.finish(permit, outcome(verdict), &run.rules, run.now + 21 * SECOND);
        assert_eq!(run.delivery.state(), state);
    }
}

#[test]
fn failing_lookups_leave_the_outcome_unknown_and_a_retry_only_looks_again() {
    let mut run = Run::new(true, rules(OnUnknown::Lookup));
    run.call(Verdict::Unknown);
    assert_eq!([(); 3].map(|()| run.call(Verdict::Unavailable).0), [Call::Lookup; 3]);
    assert_eq!(run.stuck_as(), Some(State::Unknown));
    run.retry().unwrap();
    assert_eq!(run.call(Verdict::Refused).0, Call::Lookup);
    assert_eq!(run.stuck_as(), Some(State::Unknown));
}

#[test]
fn only_a_person_settles_a_manual_target() {
    let mut run = Run::new(true, rules(OnUnknown::Manual));
    run.call(Verdict::Unknown);
    assert_eq!((run.stuck_as(), run.retry()), (Some(State::Unknown), Err(InterventionError::Unsettled)));
    run.delivery.resolve(Resolution::Pending, "ann", run.now).unwrap();
    assert_eq!(run.call(Verdict::Done).0, Call::Send);
    assert_eq!(run.retry(), Err(InterventionError::Finished));
    assert_eq!(run.delivery.resolve(Resolution::Pending, "ann", run.now), Err(InterventionError::Finished));
}

#[test]
fn an_idempotent_target_gets_repeats_only_within_the_lifetime_of_the_key() {
    let mut run = Run::new(true, Rules { attempts: 9, ..rules(OnUnknown::Retry { key_lifetime: 200 * SECOND }) });
    assert_eq!([Verdict::Unknown, Verdict::Unavailable, Verdict::Unknown].map(|it| run.call(it).1), [0, 30, 90]);
    assert_eq!(run.stuck_as(), Some(State::Unknown));
    run.now = run.now + 60 * SECOND;
    assert_eq!(run.retry(), Err(InterventionError::Unsettled));
}

#[test]
fn a_repeat_that_comes_late_or_would_differ_is_not_sent() {
    let late: fn(&mut Run) = |run| run.now = run.now + 3600 * SECOND;
    for spoil in [late, |run| run.facts.request = Some(2)] {
        let mut run = Run::new(true, rules(OnUnknown::Retry { key_lifetime: 3600 * SECOND }));
        run.call(Verdict::Unknown);
        spoil(&mut run);
        assert_eq!((run.claim(), run.stuck_as()), (None, Some(State::Unknown)));
    }
}

#[test]
fn a_refused_repeat_does_not_prove_that_the_first_request_failed() {
    let mut run = Run::new(true, rules(OnUnknown::Retry { key_lifetime: 3600 * SECOND }));
    run.call(Verdict::Unknown);
    run.call(Verdict::Refused);
    assert_eq!(run.stuck_as(), Some(State::Unknown));
}

#[test]
fn an_obsolete_create_is_looked_up_but_not_sent() {
    let mut run = Run::new(true, Rules { lookup_first: true, ..rules(OnUnknown::Lookup) });
    run.facts.obsolete = true;
    assert_eq!(run.call(Verdict::NotFound).0, Call::Lookup);
    assert_eq!((run.claim(), run.delivery.state(), run.delivery.holds_key()), (None, State::Skipped, false));
}

#[test]
fn a_skip_frees_the_key_only_if_nothing_can_have_been_made() {
    for (verdict, holds_key) in [(Verdict::Unknown, true), (Verdict::Refused, false)] {
        let mut run = Run::new(true, rules(OnUnknown::Manual));
        run.call(verdict);
        run.delivery.resolve(Resolution::Skipped, "ann", run.now).unwrap();
        assert_eq!((run.delivery.state(), run.delivery.holds_key()), (State::Skipped, holds_key));
    }
}

#[test]
fn a_request_from_before_a_restore_is_not_repeated_without_a_word() {
    let mut run = Run::new(true, rules(OnUnknown::Retry { key_lifetime: 36_000 * SECOND }));
    run.call(Verdict::Unknown);
    run.facts.restore =
        Some(crate::restore::Restore { noticed: run.now, backup: None, last_call: run.now, settled: None });
    assert_eq!((run.claim(), run.delivery.awaits_word()), (None, true));

    run.facts.restore = None;
    run.delivery.go_on_after_restore("ann", run.now);
    assert_eq!(run.call(Verdict::Done).0, Call::Send);
}

#[test]
fn probes_use_no_attempts_and_their_log_is_bounded() {
    let mut run = Run::new(false, rules(OnUnknown::Manual));
    run.facts.probe = true;
    for _ in 0..1000 {
        run.call(Verdict::Unavailable);
    }
    let log = run.delivery.attempts();
    assert_eq!((run.delivery.state(), log.len(), log[0].number, log[199].number), (State::Pending, 200, 1, 1000));
}

#[test]
fn skipping_a_delivery_out_of_turn_lets_no_later_one_overtake() {
    let now = Timestamp::default();
    let [mut first, mut second, mut third] = [1, 2, 3].map(|record| Delivery::new(id("t", record), false, now));
    second.follow(&first);
    third.follow(&second);
    third.meet(Some(&mut second), now);
    assert_eq!(third.due(), None);

    second.resolve(Resolution::Skipped, "ann", now).unwrap();
    assert_eq!(second.step(now), Step::Release(third.id().clone()));
    third.resume(now);
    third.meet(Some(&mut second), now);
    assert_eq!(third.step(now), Step::Meet(first.id().clone()));

    first.resolve(Resolution::Completed { reference: None }, "ann", now).unwrap();
    third.meet(Some(&mut first), now);
    assert_eq!(third.step(now), Step::Claim);
}

#[test]
fn what_must_follow_a_skipped_action_is_skipped() {
    let now = Timestamp::default();
    let (mut action, mut update) = (Delivery::new(id("t", 1), true, now), Delivery::new(id("t", 2), false, now));
    update.after(Some(action.id().clone()));
    action.skip("a test", now);
    update.meet(Some(&mut action), now);
    assert_eq!(update.state(), State::Skipped);
}

#[test]
fn five_failing_tasks_in_a_row_hold_a_target_until_a_probe_passes() {
    let (mut health, rules, now) = (Health::default(), rules(OnUnknown::Lookup), Timestamp::default());
    let mut see = |task, call, verdict| {
        health.observe(&id(task, 1), call, &outcome(verdict), &rules, now);
        health.is_open()
    };
    for task in ["a", "b", "c", "d", "a", "a"] {
        assert!(see(task, Call::Send, Verdict::Unknown));
    }
    assert!(see("e", Call::Send, Verdict::Done));
    for task in ["a", "b", "c", "d"] {
        assert!(see(task, Call::Send, Verdict::Unknown) && see(task, Call::Lookup, Verdict::NotFound));
    }
    assert!(!see("e", Call::Send, Verdict::Unavailable));

    let due = now + 30 * SECOND;
    assert_eq!([now, due, due].map(|at| health.claim_probe(&rules, at)), [false, true, false]);
    health.observe(&id("a", 1), Call::Send, &outcome(Verdict::Done), &rules, due);
    assert!(health.is_open());
}
