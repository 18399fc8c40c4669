//! A master can take a change and undo it before the follower looks. It must not be made again.

use super::*;

#[test]
fn a_change_that_the_master_may_have_undone_is_not_made_again() {
    let mut us = follower();
    let write = us.write(json!({"crew": "A"}));
    us.offer();
    us.sync(5);
    us.fetch(version(6, task(json!({}))));
    assert_eq!((us.differences(&write), us.busy()), (json!([["/crew", "A", "none"]]), None));
}

#[test]
fn a_master_that_announces_the_offer_s_count_before_its_fetch_can_have_undone_only_the_status() {
    for (members, ending) in [(json!({"crew": "A"}), "pending"), (json!({"status": "PLANNED"}), "overruled")] {
        let mut us = follower();
        let write = us.write(members);
        us.indicate();
        us.hear(5);
        us.serve();
        us.fetch(version(7, task(json!({"note": "theirs"}))));
        assert_eq!(us.ending(&write), ending);
    }
}

#[test]
fn a_master_that_announces_the_offer_s_count_after_its_fetch_may_be_announcing_the_offer() {
    let mut us = follower();
    let write = us.write(json!({"crew": "A"}));
    us.offer();
    us.receive(5, task(json!({}))).unwrap();
    assert_eq!(us.ending(&write), "pending", "its version 5 is not ours");
    us.offer();
    us.hear(6);
    us.fetch(version(7, task(json!({}))));
    assert_eq!(us.ending(&write), "overruled");
}

#[test]
fn a_status_can_be_merged_and_undone_even_after_a_version_without_it() {
    let mut us = follower();
    let write = us.write(json!({"status": "PLANNED"}));
    us.offer();
    us.receive(5, task(json!({"note": "theirs"})));
    assert_eq!(us.ending(&write), "pending");
    us.receive(6, task(json!({"note": "theirs"})));
    assert_eq!(us.ending(&write), "overruled");
}

#[test]
fn a_master_that_returns_to_an_earlier_write_may_have_undone_a_later_one_only_if_it_fetched_that() {
    for (fetched, ending) in [(true, "overruled"), (false, "pending")] {
        let mut us = follower();
        us.write(json!({"note": "first"}));
        let earlier = us.write(json!({"crew": "A"}));
        let together = fetched.then(|| us.write(json!({"crew": "B"})));
        us.deliver();
        let later = together.unwrap_or_else(|| us.write(json!({"crew": "B"})));
        us.offer();
        us.receive(7, task(json!({"note": "first", "crew": "A"})));
        assert_eq!((us.ending(&earlier), us.ending(&later)), ("confirmed", ending));
    }
}

#[test]
fn a_refusal_does_not_prove_that_the_master_left_the_offer_alone() {
    let mut us = follower();
    us.write(json!({"note": "refused"}));
    let writes = [us.write(json!({"crew": "A"})), us.write(json!({"date": "May"}))];
    us.be_refused();
    us.offer();
    // The first refusal arrives again.
    us.refuse(5);
    us.fetch(version(6, task(json!({"date": "May"}))));
    assert_eq!(writes.map(|write| us.ending(&write)), ["overruled", "confirmed"]);
}

#[test]
fn a_write_is_not_confirmed_just_because_a_later_one_sets_its_path_back() {
    let mut us = follower();
    let first = us.write(json!({"crew": "A"}));
    us.offer();
    let second = us.write(json!({"crew": "none"}));
    us.receive(6, task(json!({"note": "theirs"})));
    assert_eq!((us.ending(&first), us.ending(&second)), ("overruled", "confirmed"));
}

#[test]
fn a_status_that_is_set_back_waits_for_its_own_offer_as_the_earlier_one_may_yet_be_merged() {
    for (then, ending) in [("NEW", "confirmed"), ("ON_HOLD", "overruled")] {
        let mut us = follower();
        us.write(json!({"status": "ON_HOLD"}));
        us.offer();
        let back = us.write(json!({"status": "NEW"}));
        us.receive(6, task(json!({"note": "theirs"})));
        assert_eq!((us.ending(&back), us.offer().0), ("pending", 7));
        us.sync(7);
        us.fetch(version(7, task(json!({"note": "theirs", "status": then}))));
        assert_eq!(us.ending(&back), ending);
    }
}

/// The trace in docs/internals/rules.md, "Why a write can be overruled without a clash".
#[test]
fn a_merge_that_drops_a_change_and_a_master_that_undoes_it_look_the_same_on_the_wire() {
    let transcript = |crossed: bool| {
        let (mut us, mut hub) = (follower(), master());
        us.write(json!({"crew": "A", "comments": comments(&[1])}));
        let (number, offer) = us.offer();
        hub.hear(number);
        if crossed {
            hub.write(json!({"note": "gate code 12"}));
        }
        let sync = hub.fetch(version(number, offer)).unwrap();
        if !crossed {
            hub.write(json!({"note": "gate code 12", "crew": "none"}));
        }
        (sync, hub.serve(), hub.indicate())
    };
    assert_eq!(transcript(true), transcript(false));
}

#[test]
fn a_refused_offer_does_not_confirm_a_write_that_only_sets_an_overruled_one_back() {
    let mut us = follower();
    us.write(json!({"status": "PLANNED", "note": "ours"}));
    us.offer();
    let writes = [us.write(json!({"crew": "refused"})), us.write(json!({"status": "NEW"}))];
    us.sync(5);
    // The master has merged the status without raising its count, and its replica does not show that yet.
    us.fetch(version(5, task(json!({"note": "theirs"}))));
    us.be_refused();
    assert_eq!(writes.map(|write| us.ending(&write)), ["pending"; 2]);
}
