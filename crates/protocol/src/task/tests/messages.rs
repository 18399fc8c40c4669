//! INDICATION, FETCH and SYNC: their order, their pace, and what happens when they fail.

use super::*;

#[test]
fn an_announced_task_is_fetched_stored_and_synced() {
    let mut us = Party::new(policy());
    assert_eq!(us.serve(), None);
    let trace = Trace { correlation_id: Some("c1".into()), request_id: Some("r1".into()), ..Trace::default() };
    us.decide(|decider, _| decider.indication(count(1), &trace));
    assert_eq!((us.state(), &us.history[0].trace), (State::Receiving, &trace));
    let reply = us.fetch(version(1, task(json!({})))).unwrap();
    assert_eq!((reply.count, reply.refusal, reply.trace.correlation_id), (count(1), None, Some("c1".into())));
    assert_eq!((us.state(), us.event_names()), (State::InSync, vec!["task.created"]));
    assert_eq!(us.serve(), Some((1, task(json!({})))));
}

#[test]
fn a_higher_version_becomes_the_truth_and_is_not_announced_back() {
    let mut us = follower();
    us.receive(7, task(json!({"status": "PLANNED"})));
    assert_eq!((us.view(), us.busy()), (task(json!({"status": "PLANNED"})), None));
    let [change] = us.peer_changes()[..] else { panic!("one event") };
    assert_eq!((change.previous_status.as_deref(), json!(change.changed)), (Some("NEW"), json!(["/status"])));
}

#[test]
fn a_new_task_has_count_one_and_each_update_the_next() {
    let mut us = Party::new(policy());
    us.write(task(json!({})));
    assert_eq!(us.deliver(), (1, task(json!({}))));
    us.write(json!({"crew": "A"}));
    assert_eq!(us.deliver().0, 2);
    assert_eq!(us.event_names(), ["operation.ended"; 2]);
}

#[test]
fn the_sync_carries_the_fetched_count_and_only_the_highest_announcement_matters() {
    let mut us = follower();
    for number in [5, 7, 6] {
        us.hear(number);
    }
    assert_eq!(us.fetch(version(6, task(json!({"crew": "A"})))).unwrap().count, count(6));
    assert_eq!(us.state(), State::Receiving, "7 is still to come");
    assert_eq!(us.fetch(version(8, task(json!({"crew": "B"})))).unwrap().count, count(8));
    assert_eq!((us.state(), us.busy()), (State::InSync, None));
}

#[test]
fn an_indication_during_a_fetch_gets_a_fetch_of_its_own() {
    let mut us = follower();
    us.hear(5);
    let claim = us.claim(TaskWork::Fetch);
    us.hear(6);
    let reply = us.decide(|decider, contents| decider.fetched(contents, &claim, version(5, task(json!({}))))).unwrap();
    us.decide(|decider, _| decider.synced(&claim, &reply, None));
    assert_eq!(us.busy().map(|next| (next.work, next.at)), Some((TaskWork::Fetch, us.now)));
}

#[test]
fn no_indication_goes_out_while_we_owe_a_sync() {
    let mut us = follower();
    us.write(json!({"crew": "A"}));
    us.hear(4);
    for _ in 0..5 {
        assert_eq!(us.fetch(failure()), None);
    }
    assert!(us.fetch(us.base()).is_some());
    assert_eq!(us.indicate(), 5);
}

#[test]
fn a_failed_sync_is_not_retried_and_the_repeated_indication_brings_another() {
    let (mut us, theirs) = (follower(), task(json!({"crew": "A"})));
    us.hear(5);
    let claim = us.claim(TaskWork::Fetch);
    let reply = us.decide(|decider, contents| decider.fetched(contents, &claim, version(5, theirs.clone()))).unwrap();
    us.decide(|decider, _| decider.synced(&claim, &reply, Some("connection reset")));
    assert!(us.history.last().unwrap().failed);
    assert_eq!(us.busy(), None);

    let revision = us.task.summary().revision;
    assert_eq!(us.receive(5, theirs).unwrap().count, count(5));
    assert_eq!((us.logged(EntryKind::VersionStored), us.events.len(), us.task.summary().revision), (1, 1, revision));
}

#[test]
fn a_lower_sync_ends_nothing() {
    for mut us in [follower(), master()] {
        let write = us.write(json!({"crew": "A"}));
        us.offer();
        us.sync(4);
        us.settle();
        assert_eq!((us.ending(&write), us.task.announcing().unwrap().0), ("pending", count(5)));
    }
}

#[test]
fn indications_to_a_peer_that_never_syncs_slow_from_ten_seconds_to_four_hours() {
    let mut us = follower();
    us.policy.retry.interval = MIN_INDICATION_GAP;
    us.write(json!({"crew": "A"}));
    let (mut waits, mut conversations) = (Vec::new(), Vec::new());
    for attempt in 0..40 {
        let claim = us.claim(TaskWork::Indicate);
        us.now = us.now + Duration::from_secs(9);
        us.decide(|decider, _| decider.indicated(&claim, (attempt < 20).then_some("timed out")));
        let ended = us.now;
        us.fetch(if attempt < 20 { failure() } else { us.base() });
        waits.push(us.busy().unwrap().at.since(ended).as_secs());
        conversations.push((claim.count, claim.trace));
    }
    assert!(waits.is_sorted());
    assert_eq!((&waits[..3], waits[39]), (&[10, 20, 40][..], 4 * 3600));
    conversations.dedup();
    assert_eq!((conversations.len(), us.attention()), (1, vec!["unanswered"]));
    us.deliver();
    assert!(us.attention().is_empty());
}

#[test]
fn indications_with_different_counts_are_ten_seconds_apart_too() {
    let mut us = master();
    us.write(json!({"crew": "A"}));
    let claim = us.claim(TaskWork::Indicate);
    us.write(json!({"crew": "B"}));
    us.now = us.now + Duration::from_secs(7);
    us.decide(|decider, _| decider.indicated(&claim, None));
    let ended = us.now;
    assert_eq!((us.indicate(), us.now.since(ended)), (6, MIN_INDICATION_GAP));
}

#[test]
fn a_dead_worker_s_indication_is_taken_to_have_lasted_its_whole_lease() {
    let mut us = follower();
    us.write(json!({"crew": "A"}));
    us.claim(TaskWork::Indicate);
    assert!(us.decide(|decider, _| decider.claim(TaskWork::Indicate)).is_none(), "it is leased");
    us.now = crate::Lease::new(us.policy.longest_call, us.now).end();
    let expired = us.now;
    assert!(us.decide(|decider, _| decider.claim(TaskWork::Indicate)).is_none());
    assert_eq!((us.indicate(), us.now.since(expired)), (5, MIN_INDICATION_GAP));
}

#[test]
fn a_worker_that_has_lost_its_lease_stores_nothing() {
    let mut us = follower();
    us.hear(5);
    let slow = us.claim(TaskWork::Fetch);
    us.now = crate::Lease::new(us.policy.longest_call, us.now).end();
    us.fetch(version(5, task(json!({"crew": "new"}))));
    let reply =
        us.decide(|decider, contents| decider.fetched(contents, &slow, version(5, task(json!({"crew": "old"})))));
    assert_eq!((reply, &us.view()["crew"]), (None, &json!("new")));
}

#[test]
fn a_peer_that_answers_every_version_with_the_next_halts_the_task_before_500() {
    let mut us = Party::new(policy()).holding(496, task(json!({})));
    for ours in [497, 499] {
        us.write(json!({"crew": ours}));
        assert_eq!(us.deliver().0, ours);
        us.receive(ours + 1, task(json!({"note": ours})));
    }
    let write = us.write(json!({"crew": "more"}));
    assert_eq!((us.state(), us.attention(), us.busy()), (State::Halted, vec!["loop_limit"], None));
    assert!(us.receive(501, task(json!({"note": "still fetched"}))).is_some());
    assert_eq!((us.ending(&write), &us.view()["note"], us.busy()), ("pending", &json!("still fetched"), None));
}

#[test]
fn a_conversation_below_500_is_finished_although_the_next_offer_is_halted() {
    let mut us = Party::new(policy()).holding(498, task(json!({})));
    us.write(json!({"crew": "A"}));
    us.indicate();
    us.receive(499, task(json!({"note": "theirs"})));
    assert_eq!((us.state(), us.indicate()), (State::Halted, 499));
    us.sync(499);
    assert_eq!((us.state(), us.busy()), (State::Halted, None));
}

#[test]
fn failed_fetches_back_off_raise_attention_and_are_retried_at_once_on_an_indication() {
    let mut us = follower();
    us.hear(5);
    let mut waits = Vec::new();
    for _ in 0..3 {
        assert!(us.attention().is_empty());
        us.fetch(Fetched::Gone("404".into()));
        waits.push(us.busy().unwrap().at.since(us.now).as_secs());
    }
    assert_eq!((waits, us.attention()), (vec![60, 120, 240], vec!["fetch_failing"]));
    let now = us.now;
    us.receive(5, task(json!({})));
    assert_eq!((us.now, us.attention()), (now, vec![]));
}

#[test]
fn an_invalid_task_is_not_stored_and_gets_no_sync() {
    let bad = [
        Fetched::Invalid("is not valid JSON".into()),
        version(5, task(json!({"DHid": "DH2"}))),
        version(5, task(json!({"taskType": null}))),
        version(5, task(json!({"status": "DELIVERED"}))),
        version(5, task(json!({"status": "PLANNED"}))),
    ];
    for fetched in bad {
        let mut us = follower();
        us.policy.transitions = [("NEW".into(), vec!["PLANNED".into()]), ("PLANNED".into(), vec![])].into();
        us.policy.required = [("PLANNED".into(), vec![Pointer::new(["date"])])].into();
        us.hear(5);
        assert_eq!(us.fetch(fetched), None);
        assert_eq!((us.view(), us.attention()), (task(json!({})), vec!["invalid_task"]));
        assert!(us.receive(6, task(json!({"status": "PLANNED", "date": "May"}))).is_some());
        assert!(us.attention().is_empty());
    }
}

#[test]
fn a_follower_allows_for_statuses_that_it_never_saw() {
    let mut us = follower();
    us.policy.transitions =
        [("NEW".into(), vec!["PLANNED".into()]), ("PLANNED".into(), vec!["DELIVERED".into()])].into();
    assert!(us.receive(6, task(json!({"status": "DELIVERED"}))).is_some());
}

#[test]
fn a_schema_warning_stores_the_task_and_raises_attention() {
    let mut us = follower();
    us.hear(5);
    let document = Document::new(task(json!({"crew": 7}))).unwrap();
    assert!(us.fetch(Fetched::Version { count: count(5), document, warning: Some("/crew".into()) }).is_some());
    assert_eq!((&us.view()["crew"], us.attention()), (&json!(7), vec!["invalid_task"]));
}

#[test]
fn a_quiet_task_is_fetched_daily_until_it_is_final() {
    let mut us = follower();
    let start = us.now;
    assert_eq!(us.fetch(version(5, task(json!({"status": "DELIVERED"})))), None);
    assert_eq!((us.now.since(start), us.task.is_finished(), us.task.next()), (24 * HOUR, true, None));
}

#[test]
fn a_postponed_call_waits() {
    let mut us = follower();
    us.write(json!({"crew": "A"}));
    let until = us.now + HOUR;
    us.decide(|decider, _| decider.postpone(until));
    assert_eq!((us.indicate(), us.now), (5, until));
}
