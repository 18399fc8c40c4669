//! A follower's offers, and its rebase on whatever the master makes of them.

use super::*;

#[test]
fn a_write_after_the_fetch_stays_pending_and_goes_out_next() {
    let mut us = follower();
    let first = us.write(json!({"crew": "A"}));
    let (_, offer) = us.offer();
    let second = us.write(json!({"crew": "B"}));
    assert_eq!(us.serve(), Some((5, offer.clone())), "an offer is frozen");
    us.sync(5);
    assert_eq!(us.ending(&first), "pending", "a SYNC alone proves nothing");
    us.fetch(version(5, offer));
    assert_eq!((us.ending(&first), us.ending(&second)), ("confirmed", "pending"));
    assert_eq!(us.deliver(), (6, task(json!({"crew": "B"}))));
    assert!(us.outcome(&second).verified);
}

#[test]
fn quick_writes_never_outrun_the_master() {
    let (mut us, mut hub) = (follower(), master());
    hub.write(json!({"note": "gate code 12"}));
    let writes = [us.write(json!({"crew": "A"})), us.write(json!({"date": "May"}))];
    assert_eq!(us.serve().unwrap().0, 5);
    converse(&mut us, &mut hub);
    assert_eq!(us.view(), task(json!({"note": "gate code 12", "crew": "A", "date": "May"})));
    assert_eq!(writes.map(|write| us.ending(&write)), ["confirmed"; 2]);
}

#[test]
fn an_offer_stops_before_a_second_change_of_status() {
    let mut us = follower();
    for members in [json!({"note": "1"}), json!({"status": "A"}), json!({"crew": "A"}), json!({"status": "B"})] {
        us.write(members);
    }
    us.deliver();
    assert_eq!(us.deliver().1, task(json!({"note": "1", "status": "A", "crew": "A"})));
    assert_eq!(us.deliver().1["status"], "B");
}

#[test]
fn the_look_before_a_repeat_finds_that_the_master_has_moved_on() {
    let mut us = follower();
    us.write(json!({"crew": "A"}));
    us.indicate();
    assert_eq!(us.fetch(version(6, task(json!({"note": "moved"})))), None);
    assert_eq!(us.offer(), (7, task(json!({"note": "moved", "crew": "A"}))));
}

#[test]
fn comments_made_on_both_sides_during_an_outage_both_survive() {
    let (mut us, mut hub) = (follower(), master());
    let ours = us.write(json!({"comments": comments(&[1])}));
    us.indicate();
    hub.write(json!({"comments": comments(&[2])}));
    us.history.clear();
    hub.call(&mut us);
    converse(&mut us, &mut hub);
    let first = |kind| us.history.iter().position(|entry| entry.kind == kind).unwrap();
    assert!(first(EntryKind::SyncSent) < first(EntryKind::IndicationSent));
    assert_eq!((&hub.view()["comments"], us.ending(&ours)), (&comments(&[1, 2]), "confirmed"));
}

#[test]
fn a_sync_for_an_offer_that_was_never_fetched_answers_nothing_but_brings_a_fetch() {
    let mut us = follower();
    let write = us.write(json!({"crew": "A"}));
    us.indicate();
    us.refuse(5);
    let now = us.now;
    assert_eq!((us.fetch(us.base()), us.now), (None, now));
    assert_eq!((us.ending(&write), us.serve().unwrap().0), ("pending", 5));
}

#[test]
fn a_fetch_that_began_before_the_sync_is_no_read_back() {
    let mut us = follower();
    let write = us.write(json!({"crew": "A"}));
    let (_, offer) = us.offer();
    let (claim, before) = (us.claim(TaskWork::Fetch), us.base());
    us.sync(5);
    us.decide(|decider, contents| decider.fetched(contents, &claim, before));
    us.fetch(version(5, offer));
    assert_eq!((us.ending(&write), us.logged(EntryKind::Offered)), ("confirmed", 1));
}

#[test]
fn a_change_that_a_merge_left_out_is_offered_again() {
    let mut us = follower();
    let write = us.write(json!({"crew": "A"}));
    us.offer();
    us.sync(5);
    us.fetch(version(5, task(json!({"note": "theirs"}))));
    assert_eq!(us.ending(&write), "pending");
    assert_eq!(us.deliver(), (6, task(json!({"note": "theirs", "crew": "A"}))));
    assert_eq!(json!(us.peer_changes()[0].changed), json!(["/note"]));
}

#[test]
fn a_version_below_the_base_is_stale() {
    let mut us = follower();
    assert_eq!(us.receive(3, task(json!({"crew": "old"}))), None);
    assert_eq!((us.view(), us.busy().unwrap().work), (task(json!({})), TaskWork::Fetch));
}

#[test]
fn a_version_with_the_base_s_count_is_held_and_goes_into_the_offer() {
    let mut us = follower();
    us.write(json!({"crew": "A"}));
    us.offer();
    us.receive(4, task(json!({"comments": comments(&[1])}))).unwrap();
    assert_eq!(us.deliver(), (5, task(json!({"comments": comments(&[1]), "crew": "A"}))));
}

#[test]
fn a_master_that_moves_to_a_pending_value_settles_that_change_and_the_earlier_ones() {
    let mut us = follower();
    let writes = ["A", "B", "C"].map(|crew| us.write(json!({"crew": crew})));
    us.receive(5, task(json!({"crew": "B"})));
    assert_eq!(writes.map(|write| us.ending(&write)), ["confirmed", "confirmed", "pending"]);
}

#[test]
fn the_master_wins_a_path_and_the_rest_of_the_operation_is_withheld_but_for_its_comments() {
    let mut us = follower();
    let write = us.write(json!({"crew": "A", "note": "ours", "comments": comments(&[1])}));
    us.receive(5, task(json!({"crew": "B"})));
    assert_eq!((us.ending(&write), us.attention()), ("overruled", vec!["overruled"]));
    assert_eq!(us.differences(&write), json!([["/crew", "A", "B"], ["/note", "ours", ""]]));
    assert_eq!(us.deliver().1, task(json!({"crew": "B", "comments": comments(&[1])})));
    assert_eq!((us.ending(&write), us.state()), ("overruled", State::InSync));
}

#[test]
fn both_sides_can_change_one_object_but_not_one_array() {
    let mut us = Party::new(policy()).holding(4, json!({"site": {"x": 0}, "ports": [1]}));
    let writes = [us.write(json!({"site": {"x": 0, "y": 1}})), us.write(json!({"ports": [1, 2]}))];
    us.receive(5, json!({"site": {"x": 2}, "ports": [1, 3]}));
    assert_eq!(us.deliver().1, json!({"site": {"x": 2, "y": 1}, "ports": [1, 3]}));
    assert_eq!(writes.map(|write| us.ending(&write)), ["confirmed", "overruled"]);
}

#[test]
fn making_an_empty_object_does_not_empty_one_whose_removal_lost() {
    let mut us = follower().holding(5, task(json!({"site": {"x": 0}})));
    let removal = us.put(task(json!({"note": "ours"})), false, None).unwrap();
    us.write(json!({"site": {}}));
    us.receive(6, task(json!({"note": "theirs", "site": {"x": 0}})));
    assert_eq!((us.ending(&removal), &us.view()["site"]), ("overruled", &json!({"x": 0})));
}

#[test]
fn a_change_is_not_done_while_an_earlier_one_that_would_overwrite_it_stays() {
    let mut us = follower().holding(5, task(json!({"site": {"x": 0, "y": 1}})));
    us.write(json!({"note": "first"}));
    us.put(task(json!({"note": "first"})), false, None).unwrap();
    let write = us.write(json!({"site": {"x": 0}}));
    us.deliver();
    us.receive(7, task(json!({"note": "theirs", "site": {"x": 0, "y": 1}})));
    assert_eq!((us.ending(&write), &us.deliver().1["site"]), ("pending", &json!({"x": 0})));
}

#[test]
fn a_change_is_given_up_after_three_accepted_offers() {
    let mut us = follower();
    let write = us.write(json!({"readOnly": true}));
    for number in 5..8 {
        assert_eq!((us.ending(&write), us.offer().0), ("pending", number));
        us.sync(number);
        us.fetch(version(number, task(json!({}))));
    }
    assert_eq!((us.ending(&write), us.busy()), ("overruled", None));
}

#[test]
fn a_final_status_overrules_all_that_is_pending() {
    let mut us = follower();
    let writes = [us.write(json!({"crew": "A"})), us.write(json!({"comments": comments(&[1])}))];
    us.receive(5, task(json!({"status": "DELIVERED"})));
    assert_eq!(us.differences(&writes[1]), json!([["/comments", comments(&[1])[0], null]]));
    assert_eq!((writes.map(|write| us.ending(&write)), us.busy()), (["overruled"; 2], None));
}

#[test]
fn an_echo_of_our_comment_is_no_change_and_the_same_text_under_another_id_is_one() {
    let mut us = follower();
    us.write(json!({"comments": [{"id": "a", "text": "dug"}]}));
    us.deliver();
    us.receive(6, task(json!({"comments": [{"text": "dug", "id": "a"}]})));
    assert_eq!((us.busy(), us.peer_changes().len()), (None, 0));
    us.write(json!({"comments": [{"id": "b", "text": "dug"}]}));
    assert_eq!(us.deliver().1["comments"], json!([{"id": "a", "text": "dug"}, {"id": "b", "text": "dug"}]));
}

#[test]
fn a_comment_is_held_if_the_master_adds_to_it_but_not_if_its_id_has_other_text() {
    let mut us = follower();
    let writes = [1, 2].map(|id| us.write(json!({"comments": [{"id": id, "text": "dug", "created": "then"}]})));
    let theirs = json!([{"id": 1, "text": "dug", "created": "now", "by": "hub"}, {"id": 2, "text": "spliced"}]);
    us.receive(5, task(json!({"comments": theirs})));
    assert_eq!((writes.map(|write| us.ending(&write)), us.busy()), (["confirmed", "overruled"], None));
}

#[test]
fn indications_go_on_until_a_sync_when_an_offer_ends_without_one() {
    let mut us = follower();
    us.write(json!({"crew": "A"}));
    us.indicate();
    us.receive(5, task(json!({"crew": "B"})));
    assert_eq!((us.state(), us.offer()), (State::Sending, (5, task(json!({"crew": "B"})))));
    us.sync(5);
    assert_eq!((us.state(), us.busy()), (State::InSync, None));
}

#[test]
fn tasks_created_on_both_sides_at_once_are_merged() {
    let (mut us, mut hub) = (Party::new(policy()), Party::new(Policy { role: Role::Master, ..policy() }));
    let write = us.write(task(json!({"date": "May"})));
    hub.write(task(json!({"port": 3})));
    converse(&mut us, &mut hub);
    assert_eq!((hub.view(), us.ending(&write)), (task(json!({"date": "May", "port": 3})), "confirmed"));
}

#[test]
fn no_offer_is_made_while_a_later_version_of_the_master_is_waiting_to_be_fetched() {
    for (announced, served) in [(3, 5), (4, 5), (5, 4), (6, 4)] {
        let mut us = follower();
        us.hear(announced);
        us.write(json!({"crew": "A"}));
        assert_eq!(us.serve().unwrap().0, served);
    }
}

#[test]
fn an_offer_s_conversation_is_known_by_its_first_operation() {
    let mut us = follower();
    let write = us.write(json!({"crew": "A"}));
    assert_eq!(us.claim(TaskWork::Indicate).trace.correlation_id, Some(write.to_string()));
}

#[test]
fn a_sync_for_an_earlier_count_does_not_end_a_conversation_that_has_no_offer() {
    let mut us = follower();
    us.decide(|decider, _| decider.resend("kim")).unwrap();
    us.sync(3);
    assert_eq!(us.indicate(), 4);
}
