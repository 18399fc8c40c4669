//! What a person sees and does.

use super::*;

#[test]
fn the_latest_task_is_sent_only_where_nothing_can_have_had_an_effect() {
    for (once, answers, allowed) in [
        (true, &[Verdict::Refused][..], true),
        (true, &[Verdict::Unknown], false),
        (true, &[Verdict::Unknown, Verdict::NotFound, Verdict::NotFound, Verdict::Refused], false),
        (true, &[Verdict::Unknown, Verdict::NotFound, Verdict::NotFound, Verdict::NotFound, Verdict::Refused], true),
        (false, &[Verdict::Unavailable, Verdict::Refused], true),
        (false, &[Verdict::Unknown, Verdict::Refused], false),
    ] {
        let mut run = Run::new(once, rules(OnUnknown::Lookup));
        for answer in answers {
            run.call(*answer);
        }
        let expected = if allowed { Ok(()) } else { Err(InterventionError::MayHaveActed) };
        assert_eq!(run.delivery.retry_latest("ann", run.now), expected, "{answers:?}");
    }
}

#[test]
fn the_etag_moves_with_each_attempt_and_command_and_not_with_bookkeeping() {
    let mut run = Run::new(true, rules(OnUnknown::Manual));
    run.call(Verdict::Unknown);
    let seen = run.delivery.etag();
    run.delivery.reported();
    assert_eq!(run.delivery.etag(), seen);
    run.delivery.resolve(Resolution::Pending, "ann", run.now).unwrap();
    run.call(Verdict::Unknown);
    assert_ne!(run.delivery.etag(), seen);
}

#[test]
fn calls_are_counted_past_the_end_of_the_log() {
    let mut run = Run::new(true, Rules { lookup_first: true, ..rules(OnUnknown::Lookup) });
    run.facts.probe = true;
    run.call(Verdict::NotFound);
    for _ in 0..300 {
        run.call(Verdict::Unavailable);
    }
    assert_eq!([Call::Send, Call::Lookup].map(|call| run.delivery.count(call)), [300, 1]);
}

#[test]
fn a_dead_worker_is_the_cause_as_soon_as_its_lease_has_run_out() {
    let mut run = Run::new(true, rules(OnUnknown::Manual));
    run.claim();
    assert_eq!(run.delivery.last_cause(run.now), None);
    assert!(run.delivery.last_cause(run.now + 20 * SECOND).unwrap().contains("worker stopped"));
}
