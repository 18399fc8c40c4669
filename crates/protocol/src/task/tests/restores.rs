//! A master that is restored from a backup, and so goes back to an earlier count.

use super::*;

fn restored() -> Value {
    task(json!({"note": "since the restore"}))
}

/// The master has announced version 3, while a write of ours is on offer as version 5.
fn behind() -> (Party, OperationId) {
    let mut us = follower();
    let write = us.write(json!({"crew": "A"}));
    us.indicate();
    assert_eq!(us.receive(3, restored()), None, "a version that we do not hold gets no SYNC");
    (us, write)
}

#[test]
fn nothing_is_offered_or_shown_to_a_master_that_is_behind() {
    let (mut us, write) = behind();
    for _ in 0..5 {
        us.fetch(version(3, restored()));
    }
    assert_eq!((us.attention(), us.serve(), us.ending(&write)), (vec!["peer_behind"], None, "pending"));
    let raised = us.history.iter().find(|entry| entry.kind == EntryKind::AttentionRaised).unwrap();
    assert_eq!(raised.document.as_ref().map(Document::value), Some(&restored()));
}

#[test]
fn the_daily_fetch_finds_it_too_and_holds_back_later_writes() {
    let mut us = follower();
    us.fetch(version(3, restored()));
    us.write(json!({"crew": "A"}));
    assert_eq!((us.attention(), us.logged(EntryKind::Offered)), (vec!["peer_behind"], 0));
}

#[test]
fn the_look_before_a_repeat_finds_it_too() {
    let mut us = follower();
    let write = us.write(json!({"crew": "A"}));
    us.indicate();
    for _ in 0..2 {
        us.fetch(version(3, restored()));
    }
    us.decide(|decider, contents| decider.cancel(contents, &write, "kim")).unwrap();
    assert_eq!(us.ending(&write), "cancelled");
}

#[test]
fn a_master_that_catches_up_is_followed_again() {
    let (mut us, _) = behind();
    us.receive(4, restored()).unwrap();
    assert_eq!((us.attention(), us.deliver()), (vec![], (5, with(restored(), json!({"crew": "A"})))));
}

#[test]
fn refresh_takes_its_copy_and_the_write_goes_on_top() {
    let (mut us, _) = behind();
    us.decide(|decider, _| decider.refresh("kim")).unwrap();
    assert_eq!(us.fetch(version(3, restored())).unwrap().count, count(3));
    assert_eq!((us.attention(), us.deliver()), (vec![], (4, with(restored(), json!({"crew": "A"})))));
}

#[test]
fn resend_insists_on_ours_in_place_of_the_version_that_the_person_saw() {
    let (mut us, write) = behind();
    us.decide(|decider, _| decider.resend("kim")).unwrap();
    assert_eq!(us.fetch(version(2, restored())), None);
    assert_eq!(us.attention(), ["peer_behind"]);
    us.decide(|decider, _| decider.resend("kim")).unwrap();
    assert_eq!(us.fetch(version(2, restored())).unwrap().count, count(2));
    assert_eq!(
        (us.attention(), us.deliver(), us.ending(&write)),
        (vec![], (5, task(json!({"crew": "A"}))), "confirmed")
    );
}

#[test]
fn a_person_s_choice_ends_when_the_master_has_taken_our_copy() {
    for (taken, attention) in [(true, vec!["peer_behind"]), (false, vec![])] {
        let mut us = follower();
        us.receive(3, restored());
        us.decide(|decider, _| decider.resend("kim")).unwrap();
        us.fetch(version(3, restored()));
        assert_eq!(us.offer(), (4, task(json!({}))));
        if taken {
            us.sync(4)
        } else {
            us.refuse(4)
        }
        us.receive(3, restored());
        assert_eq!(us.attention(), attention);
    }
}

#[test]
fn a_fetch_before_the_offer_shows_a_restore_that_the_master_has_not_announced() {
    let mut us = follower();
    us.policy.fetch_before_offer = true;
    us.write(json!({"crew": "A"}));
    assert_eq!(us.serve().unwrap().0, 4);
    us.fetch(version(3, restored()));
    assert_eq!((us.attention(), us.logged(EntryKind::Offered)), (vec!["peer_behind"], 0));
}

#[test]
fn that_fetch_comes_just_before_each_indication_but_not_before_a_creation() {
    let mut us = Party::new(Policy { fetch_before_offer: true, ..policy() });
    us.write(task(json!({})));
    us.write(json!({"crew": "A"}));
    us.deliver();
    let read_back = us.now;
    us.fetch(us.base());
    let looked = us.now;
    assert_eq!((us.offer().0, looked.since(read_back), us.now), (2, MIN_INDICATION_GAP, looked));
}

#[test]
fn without_read_backs_a_replica_may_be_behind_for_a_few_fetches() {
    let mut us = follower();
    us.policy.read_back = false;
    us.write(json!({"crew": "A"}));
    us.offer();
    us.sync(5);
    us.settle();
    us.receive(4, task(json!({})));
    assert_eq!(us.attention(), [""; 0]);
    for _ in 0..3 {
        us.fetch(version(4, task(json!({}))));
    }
    assert_eq!(us.attention(), ["peer_behind"]);
}

#[test]
fn an_offer_from_before_the_restore_does_not_hide_that_the_master_undoes_a_later_one() {
    let mut us = follower();
    us.write(json!({"note": "refused"}));
    us.be_refused();
    us.decide(|decider, _| decider.refresh("kim")).unwrap();
    us.fetch(version(2, restored()));
    let write = us.write(json!({"crew": "A"}));
    us.offer();
    us.sync(3);
    us.fetch(version(4, restored()));
    assert_eq!(us.ending(&write), "overruled");
}

#[test]
fn with_that_setting_a_resend_looks_first_too() {
    for (number, attention) in [(3, vec!["peer_behind"]), (4, vec![])] {
        let mut us = follower();
        us.policy.fetch_before_offer = true;
        us.decide(|decider, _| decider.resend("kim")).unwrap();
        for answer in [failure(), gone(), version(number, task(json!({})))] {
            us.fetch(answer);
        }
        assert_eq!((us.busy().unwrap().work == TaskWork::Indicate, us.attention()), (number == 4, attention));
    }
}

#[test]
fn a_failing_look_holds_back_only_the_first_indication_of_a_resend() {
    let mut us = follower();
    us.policy.fetch_before_offer = true;
    us.decide(|decider, _| decider.resend("kim")).unwrap();
    us.fetch(us.base());
    us.indicate();
    us.decide(|decider, _| decider.resend("kim")).unwrap();
    us.fetch(failure());
    assert_eq!(us.indicate(), 4);

    let mut hub = master();
    hub.policy.fetch_before_offer = true;
    hub.decide(|decider, _| decider.resend("kim")).unwrap();
    assert_eq!(hub.indicate(), 4, "a master has no look to wait for");
}
