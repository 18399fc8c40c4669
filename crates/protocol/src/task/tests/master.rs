//! A link that is the master.

use super::*;

#[test]
fn a_write_is_a_version_at_once_and_any_sync_with_its_count_confirms_it() {
    let mut us = master();
    let writes = [us.write(json!({"crew": "A"})), us.write(json!({"crew": "B"}))];
    assert_eq!(us.offer(), (6, task(json!({"crew": "B"}))));
    us.sync(7);
    us.sync(5);
    us.settle();
    assert_eq!(writes.each_ref().map(|write| us.ending(write)), ["confirmed", "pending"]);
    us.refuse(6);
    assert_eq!((us.busy(), us.ending(&writes[1]), us.attention()), (None, "confirmed", vec!["refused"]));
}

#[test]
fn the_follower_s_reason_is_shown_on_the_writes_that_it_is_about_until_it_accepts_a_version() {
    let mut us = master();
    let writes = [us.write(json!({"crew": "A"})), us.write(json!({"crew": "B"}))];
    us.sync(5);
    us.refuse(6);
    us.sync(5);
    us.settle();
    assert_eq!(writes.map(|write| us.outcome(&write).reason), [None, Some("E42".to_owned())]);
    assert!(us.task.attention()[0].message.ends_with("E42: no such crew"));

    let mended = us.write(json!({"crew": "C"}));
    us.sync(7);
    us.refuse(6);
    us.settle();
    assert_eq!((us.outcome(&mended).reason, us.attention()), (None, vec![]));
}

#[test]
fn a_higher_version_is_taken_whole_and_not_announced_back() {
    let mut us = master();
    assert_eq!(us.receive(5, task(json!({"crew": "A"}))).unwrap().refusal, None);
    assert_eq!((us.serve(), us.task.next()), (Some((5, task(json!({"crew": "A"})))), None));
}

#[test]
fn a_crossed_version_gives_comments_attachments_and_status_and_the_result_is_announced() {
    let mut us = master();
    us.write(json!({"comments": comments(&[1, 3])}));
    let merged = json!({"status": "PLANNED", "attachments": [{"id": "photo"}]});
    let theirs = with(task(merged.clone()), json!({"crew": "A", "comments": comments(&[2])}));
    assert_eq!(us.receive(5, theirs).unwrap().count, count(5));
    assert_eq!(us.offer(), (6, with(task(merged), json!({"comments": comments(&[1, 2, 3])}))));
}

#[test]
fn a_status_that_clashes_is_left_out_and_no_version_is_made() {
    let mut us = master();
    us.write(json!({"status": "ON_HOLD"}));
    us.receive(5, task(json!({"status": "PLANNED"})));
    assert_eq!(us.offer(), (5, task(json!({"status": "ON_HOLD"}))));
}

#[test]
fn an_old_copy_does_not_turn_the_status_back() {
    let mut us = master();
    us.receive(5, task(json!({"status": "PLANNED"})));
    us.receive(4, task(json!({})));
    assert_eq!(us.serve(), Some((5, task(json!({"status": "PLANNED"})))));
}

#[test]
fn a_higher_count_cannot_overwrite_a_write_that_the_follower_has_not_seen() {
    let mut us = master();
    us.write(json!({"note": "ours"}));
    us.receive(9, task(json!({"crew": "A", "comments": comments(&[1])})));
    assert_eq!(us.offer(), (10, task(json!({"note": "ours", "comments": comments(&[1])}))));
}

#[test]
fn a_higher_count_that_holds_our_write_is_taken_although_the_sync_was_lost() {
    let mut us = master();
    let write = us.write(json!({"note": "ours"}));
    us.receive(6, task(json!({"note": "ours", "crew": "A"})));
    assert_eq!((us.serve().unwrap().0, &us.view()["crew"], us.ending(&write)), (6, &json!("A"), "confirmed"));
}

#[test]
fn a_version_that_cannot_be_accepted_is_refused_with_a_reason() {
    let cases = [
        ("DELIVERED", json!({"status": "NEW"}), "task_final"),
        ("NEW", json!({"DHid": "DH2"}), "immutable_field"),
        ("NEW", json!({"status": "DELIVERED"}), "transition_not_allowed"),
        ("NEW", json!({"status": "PLANNED"}), "field_required"),
    ];
    for (status, members, reason) in cases {
        let mut us = master().holding(5, task(json!({"status": status})));
        us.policy.transitions = [("NEW".into(), vec!["PLANNED".into()])].into();
        us.policy.required = [("PLANNED".into(), vec![Pointer::new(["date"])])].into();
        let refusal = us.receive(6, task(members)).unwrap().refusal.unwrap();
        assert_eq!((refusal.reason.as_str(), refusal.clarification.is_some()), (reason, true));
        assert_eq!((us.serve(), us.events.len()), (Some((5, task(json!({"status": status})))), 0));
    }
}

#[test]
fn a_master_halts_at_500_too() {
    let mut us = master().holding(499, task(json!({})));
    us.write(json!({"crew": "A"}));
    assert_eq!((us.attention(), us.busy()), (vec!["loop_limit"], None));
}

#[test]
fn a_master_s_copy_cannot_be_refreshed_nor_its_write_cancelled() {
    let mut us = master();
    let write = us.write(json!({"crew": "A"}));
    assert_eq!(us.decide(|decider, _| decider.refresh("ops")), Err(CommandError::Master));
    assert_eq!(us.decide(|decider, contents| decider.cancel(contents, &write, "ops")), Err(CommandError::Master));
}

#[test]
fn a_sync_that_has_nothing_to_confirm_leaves_no_work() {
    let mut us = master();
    us.sync(4);
    assert_eq!(us.task.next(), None);
}

#[test]
fn a_dismissed_objection_returns_only_for_another_version_or_another_reason() {
    for (number, reason, attention) in [(5, "E42", vec![]), (6, "E42", vec!["refused"]), (5, "E7", vec!["refused"])] {
        let mut us = master();
        let writes = [us.write(json!({"crew": "A"})), us.write(json!({"crew": "B"}))];
        us.refuse(5);
        us.decide(|decider, contents| {
            decider.dismiss(contents, Chosen::Code(AttentionCode::Refused, None), "kim", None)
        })
        .unwrap();
        assert_eq!(us.outcome(&writes[0]).clarification.as_deref(), Some("no such crew"));
        let refusal = Refusal::new(Some(reason), Some("no such crew"));
        us.decide(|decider, _| decider.sync(count(number), refusal, &Trace::default()));
        assert_eq!(us.attention(), attention);
    }
}

#[test]
fn only_a_current_copy_with_another_status_is_refused_for_reopening_a_final_task() {
    for (number, status, refused) in [(5, "NEW", true), (4, "NEW", false), (5, "DELIVERED", false)] {
        let mut us = master().holding(5, task(json!({"status": "DELIVERED"})));
        assert_eq!(us.receive(number, task(json!({"status": status}))).unwrap().refusal.is_some(), refused);
    }
}

#[test]
fn a_copy_with_the_current_count_is_only_merged_even_if_no_write_is_pending() {
    let mut us = master().holding(5, task(json!({"status": "PLANNED"})));
    us.receive(5, task(json!({"status": "ON_HOLD", "crew": "A"})));
    assert_eq!((us.serve(), us.busy()), (Some((5, task(json!({"status": "PLANNED"})))), None));
}

#[test]
fn a_version_of_ours_is_announced_again_only_to_a_follower_that_shows_something_else() {
    for (crew, announced) in [("A", false), ("other", true)] {
        let mut us = master();
        us.write(json!({"crew": "A"}));
        us.offer();
        us.sync(5);
        us.settle();
        us.receive(5, task(json!({"crew": crew})));
        assert_eq!(us.busy().is_some(), announced);
    }
}

#[test]
fn a_copy_that_brings_nothing_does_not_start_an_open_conversation_anew() {
    let mut us = master();
    us.write(json!({"crew": "A"}));
    us.offer();
    let repeat = us.busy();
    us.receive(4, task(json!({})));
    assert_eq!(us.busy(), repeat);
}
