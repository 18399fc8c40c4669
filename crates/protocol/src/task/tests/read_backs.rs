//! Read-backs that meet a lagging replica, a passing 404 or a stale token.

use super::*;

/// The write `crew = A` has had its accepting SYNC.
fn accepted() -> (Party, OperationId) {
    let mut us = follower();
    let write = us.write(json!({"crew": "A"}));
    us.offer();
    us.sync(5);
    (us, write)
}

/// Gives this answer until the write ends, and says how many seconds that took.
fn seconds_until_end(us: &mut Party, write: &OperationId, answer: &Fetched) -> u64 {
    let began = us.now;
    for _ in 0..100 {
        us.fetch(answer.clone());
        if us.ending(write) != "pending" {
            return us.now.since(began).as_secs();
        }
    }
    panic!("the write never ends");
}

#[test]
fn a_404_after_a_crossing_does_not_confirm_what_the_merge_dropped() {
    let (mut us, write) = accepted();
    let synced = us.now;
    us.fetch(gone());
    assert_eq!((us.ending(&write), us.busy().unwrap().at.since(synced).as_secs()), ("pending", 1));
    us.fetch(version(5, task(json!({"note": "theirs"}))));
    assert_eq!(us.deliver().1, task(json!({"note": "theirs", "crew": "A"})));
    assert!(us.outcome(&write).verified);
}

#[test]
fn a_write_and_its_undoing_both_hold_against_a_lagging_replica() {
    let (mut us, first) = accepted();
    let second = us.write(json!({"crew": "none"}));
    for _ in 0..5 {
        us.fetch(us.base());
    }
    assert_eq!((us.ending(&first), us.attention()), ("pending", vec![]));
    us.fetch(version(5, task(json!({"crew": "A"}))));
    us.offer();
    us.sync(6);
    us.fetch(us.base());
    us.fetch(version(6, task(json!({}))));
    assert_eq!([first, second].map(|write| us.ending(&write)), ["confirmed"; 2]);
}

#[test]
fn only_after_the_patience_does_the_sync_decide_and_a_person_is_called() {
    for answer in [gone(), version(4, task(json!({}))), Fetched::Invalid("too large".into())] {
        let (mut us, write) = accepted();
        assert!((900..960).contains(&seconds_until_end(&mut us, &write, &answer)));
        assert_eq!((us.ending(&write), us.outcome(&write).verified), ("confirmed", false));
        assert!(us.attention().contains(&"unverified"));
        assert_eq!(us.busy().is_some(), matches!(answer, Fetched::Invalid(_)), "only an invalid copy is read again");
    }
}

#[test]
fn a_patience_of_seconds_still_allows_three_read_backs() {
    for seconds in [1, 3] {
        let (mut us, write) = accepted();
        us.policy.read_back_patience = Duration::from_secs(seconds);
        assert_eq!(seconds_until_end(&mut us, &write, &gone()), 1 + 2);
    }
}

#[test]
fn an_outage_does_not_use_up_the_patience() {
    let (mut us, write) = accepted();
    for answer in [gone(), gone(), failure(), failure(), failure(), failure(), failure(), gone()] {
        us.fetch(answer);
    }
    assert_eq!((us.ending(&write), us.attention()), ("pending", vec!["fetch_failing"]));
    us.decide(|decider, contents| decider.cancel(contents, &write, "kim")).unwrap();
    assert_eq!(us.ending(&write), "cancelled");
}

#[test]
fn unverified_ends_by_itself_only_if_the_master_turns_out_to_hold_the_offer() {
    for (crew, attention) in [("A", vec![]), ("none", vec!["unverified"])] {
        let (mut us, write) = accepted();
        seconds_until_end(&mut us, &write, &gone());
        us.receive(5, task(json!({"crew": crew})));
        assert_eq!(us.attention(), attention);
    }
}

#[test]
fn a_refusal_needs_no_copy_and_no_attention_beyond_its_own() {
    for answer in [gone(), Fetched::Invalid("too large".into())] {
        let mut us = follower();
        let write = us.write(json!({"crew": "A"}));
        us.offer();
        us.refuse(5);
        let seconds = seconds_until_end(&mut us, &write, &answer);
        assert_eq!((us.ending(&write), seconds == 0), ("rejected", matches!(answer, Fetched::Gone(_))));
        assert!(!us.attention().contains(&"unverified"));
    }
}

#[test]
fn an_outdated_copy_gets_no_sync() {
    let (mut us, write) = accepted();
    assert_eq!(us.receive(4, task(json!({"note": "old"}))), None);
    seconds_until_end(&mut us, &write, &gone());
    assert_eq!(us.busy().unwrap().work, TaskWork::Fetch, "the INDICATION is still owed its FETCH");
}

#[test]
fn a_404_after_an_invalid_copy_leaves_no_stale_attention_and_the_task_is_read_again() {
    let mut us = follower();
    us.fetch(Fetched::Invalid("not JSON".into()));
    us.fetch(gone());
    assert_eq!((us.attention(), us.busy().unwrap().work), (vec![], TaskWork::Fetch));
}

#[test]
fn neither_a_pause_nor_a_burst_of_indications_uses_up_the_patience() {
    let (mut us, write) = accepted();
    for _ in 0..5 {
        us.fetch(gone());
        us.now = us.now + HOUR;
    }
    assert_eq!(us.ending(&write), "pending");

    let (mut us, write) = accepted();
    for _ in 0..50 {
        us.hear(5);
        us.fetch(gone());
    }
    assert_eq!(us.ending(&write), "pending");
}
