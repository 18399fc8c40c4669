use super::*;

const NOW: u64 = 1_000_000_000;
const LIMITS: Limits = Limits { per_second: Some(2), timeout: Duration::from_secs(16), is_double: false };

fn at(millis: u64) -> Timestamp {
    Timestamp::from_millis(NOW + millis)
}

#[test]
fn turns_are_a_gap_apart_and_only_a_sync_takes_one_that_is_far_off() {
    let mut health = Health::default();
    let turns = [(); 4].map(|()| health.admit(LIMITS, at(0)));
    assert_eq!(turns, [Ok(at(0)), Ok(at(500)), Ok(at(1000)), Err(Denial::NextTurn(at(1500)))]);
    assert_eq!(health.admit_reply(LIMITS, at(0)), Ok(at(1500)));
}

#[test]
fn without_a_rate_limit_an_admission_changes_nothing() {
    let mut health = Health::default();
    assert_eq!(health.admit(Limits::default(), at(0)), Ok(at(0)));
    assert_eq!(health, Health::default());
}

#[test]
fn a_clock_that_has_gone_back_does_not_stop_the_calls() {
    let mut health = Health::default();
    health.admit(LIMITS, at(3_600_000)).unwrap();
    assert_eq!(health.admit(LIMITS, at(0)), Ok(at(0)));
}

#[test]
fn a_peer_that_hangs_gets_eight_calls_in_a_timeout_until_it_answers_one() {
    let mut health = Health::default();
    let ended = |was_answered| PeerCall { failure: None, retry_after: None, was_late: true, was_answered };
    (0..3).for_each(|_| health.count_late_call(at(0)));
    let turns = [0, 1999, 2000].map(|millis| health.admit(LIMITS, at(millis)));
    assert_eq!(turns, [Ok(at(0)), Err(Denial::Hanging), Ok(at(2000))]);

    health.observe_peer(ended(false), at(2000));
    assert!(health.hangs());
    health.observe_peer(ended(true), at(2000));
    (0..3).for_each(|_| health.count_late_call(at(3000)));
    assert!(!health.hangs(), "a peer that has answered a late call is only slow");
}

#[test]
fn work_that_is_woken_twice_uses_one_turn_or_one_place_in_line() {
    let (mut health, now) = (Health::default(), Timestamp::from_millis(NOW));
    let answers = ["a", "a", "b", "c", "b", "d", "e", "d"].map(|call| match health.admit_or_queue(call, LIMITS, now) {
        Ok(turn) => Ok(turn.since(now).as_millis()),
        Err(Denial::NextTurn(turn)) => Err(turn.since(now).as_millis()),
        Err(other) => panic!("{other:?}"),
    });
    assert_eq!(answers, [Ok(0), Ok(0), Ok(500), Ok(1000), Ok(500), Err(1500), Err(2000), Err(1500)]);
}
