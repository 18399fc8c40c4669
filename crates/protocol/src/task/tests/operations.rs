//! Which writes are taken, and how they end.

use super::*;

#[test]
fn a_write_that_changes_nothing_is_confirmed_at_once() {
    let mut us = follower();
    let (revision, write) = (us.task.summary().revision, us.write(json!({"crew": "none"})));
    assert_eq!((us.ending(&write), us.task.summary().revision, us.busy()), ("confirmed", revision, None));
}

#[test]
fn a_write_that_breaks_a_rule_is_turned_away() {
    let mut us = follower().holding(5, task(json!({"comments": comments(&[1])})));
    us.policy.transitions = [("NEW".into(), vec!["PLANNED".into()])].into();
    us.policy.required = [("planned".into(), vec![Pointer::new(["date"])])].into();
    for (members, message) in [
        (json!({"DHid": "DH2"}), "/DHid must never change"),
        (json!({"taskType": "DSL"}), "/taskType must never change"),
        (json!({"status": "DELIVERED"}), r#"the status cannot go from "NEW" to "DELIVERED""#),
        (json!({"status": "PLANNED"}), r#"/date is required in the status "PLANNED""#),
        (json!({"comments": "hello"}), "/comments must be an array"),
        (json!({"comments": [{"id": 1}]}), "/comments only grows: a member cannot be edited"),
        (json!({"attachments": [{"id": 1}, {"id": 1, "name": "b"}]}), "/attachments only grows"),
    ] {
        let error = us.try_write(members).unwrap_err().to_string();
        assert!(error.starts_with(message), "{error}");
    }
    let removal = us.decide(|decider, contents| decider.draft(contents, task(json!({})), Omitted::Removed));
    assert!(matches!(removal, Err(WriteError::MemberRemoved(_))));
    us.receive(6, task(json!({"status": "PLANNED", "date": "May"})));
    us.write(json!({"status": "delivered"}));
    assert!(matches!(us.try_write(json!({"crew": "A"})), Err(WriteError::Breach(Breach::Final(_)))));
}

#[test]
fn a_refusal_rejects_the_operation_and_its_count_is_used_again() {
    let mut us = follower();
    let write = us.write(json!({"crew": "Z"}));
    us.be_refused();
    let Outcome { state, reason, clarification, .. } = us.outcome(&write);
    assert_eq!(
        (state.as_str(), reason.unwrap(), clarification.unwrap()),
        ("rejected", "E42".into(), "no such crew".into())
    );
    assert_eq!((us.view(), us.attention(), us.busy()), (task(json!({})), vec!["refused"], None));

    us.write(json!({"note": "unrelated"}));
    assert_eq!((us.deliver().0, us.attention()), (5, vec!["refused"]));
    us.write(json!({"crew": "A"}));
    us.deliver();
    assert!(us.attention().is_empty());
}

#[test]
fn a_good_comment_is_not_lost_to_a_bad_status_in_the_same_offer() {
    let mut us = follower();
    us.write(json!({"note": "first"}));
    let writes = [us.write(json!({"status": "WRONG"})), us.write(json!({"comments": comments(&[1])}))];
    us.deliver();
    us.be_refused();
    assert_eq!(us.be_refused().1, task(json!({"note": "first", "status": "WRONG"})));
    assert_eq!(us.deliver().1, task(json!({"note": "first", "comments": comments(&[1])})));
    assert_eq!(writes.map(|write| us.ending(&write)), ["rejected", "confirmed"]);
}

#[test]
fn a_link_that_skips_refused_counts_looks_before_it_announces() {
    let mut us = follower();
    us.policy.skip_refused_counts = true;
    us.write(json!({"crew": "Z"}));
    us.be_refused();
    us.write(json!({"crew": "A"}));
    us.fetch(us.base());
    assert_eq!(us.deliver().0, 6);
}

#[test]
fn a_refused_creation_leaves_no_task_and_cancels_what_built_on_it() {
    let mut us = Party::new(policy());
    let writes = [us.write(task(json!({}))), us.write(json!({"crew": "A"}))];
    us.offer();
    us.refuse(1);
    us.fetch(Fetched::Gone("404".into()));
    assert_eq!(writes.map(|write| us.ending(&write)), ["rejected", "cancelled"]);
    assert_eq!((us.serve(), us.contents.view.clone(), us.busy()), (None, None, None));
}

#[test]
fn a_later_confirmed_write_to_the_path_clears_overruled() {
    let mut us = follower();
    us.write(json!({"crew": "A"}));
    us.receive(5, task(json!({"crew": "B"})));
    us.write(json!({"crew": "A"}));
    assert_eq!(us.attention(), ["overruled"]);
    us.deliver();
    assert!(us.attention().is_empty());
}

#[test]
fn with_read_back_off_the_sync_decides() {
    let mut us = follower();
    us.policy.read_back = false;
    let writes = [us.write(json!({"crew": "A"})), us.write(json!({"crew": "Z"}))];
    us.offer();
    us.sync(5);
    assert_eq!(us.offer().0, 6);
    us.refuse(6);
    assert_eq!((us.busy(), us.view()), (None, task(json!({"crew": "A"}))));
    let outcomes = writes.map(|write| (us.ending(&write), us.outcome(&write).verified));
    assert_eq!(outcomes, [("confirmed", false), ("rejected", false)]);
}

#[test]
fn an_unverified_base_gives_way_to_the_master_s_version_with_that_count() {
    let mut us = follower();
    us.policy.read_back = false;
    us.write(json!({"crew": "A"}));
    us.write(json!({"date": "May"}));
    us.offer();
    us.sync(5);
    us.settle();
    us.receive(5, task(json!({"note": "theirs"})));
    assert_eq!(us.offer(), (6, task(json!({"note": "theirs", "date": "May"}))));
}

#[test]
fn where_the_peer_hides_the_task_the_sync_decides_and_the_next_offer_waits_for_a_fetch() {
    let mut us = follower();
    let write = us.write(json!({"crew": "A"}));
    us.offer();
    us.sync(5);
    us.policy.read_back_patience = Duration::ZERO;
    for _ in 0..3 {
        us.fetch(Fetched::Gone("403".into()));
    }
    assert_eq!((us.ending(&write), us.outcome(&write).verified, us.busy()), ("confirmed", false, None));
    us.write(json!({"crew": "B"}));
    us.fetch(Fetched::Gone("403".into()));
    assert_eq!(us.offer().0, 6);
}

#[test]
fn a_dependent_write_waits_for_its_dependency_and_shares_its_failure() {
    for (refused, ending) in [(false, "pending"), (true, "cancelled")] {
        let mut us = follower();
        us.write(json!({"note": "first"}));
        let first = us.write(json!({"crew": "A"}));
        let second = us.put(with(us.view(), json!({"date": "May"})), false, Some(&first)).unwrap();
        let third = us.put(with(us.view(), json!({"port": 3})), false, Some(&second)).unwrap();
        us.deliver();
        let (_, offer) = if refused { us.be_refused() } else { us.deliver() };
        assert_eq!((offer.get("date"), us.ending(&second), us.ending(&third)), (None, ending, ending));
        assert_eq!(us.serve().unwrap().1.get("date").is_none(), refused);

        let late = us.put(with(us.view(), json!({"late": true})), false, Some(&first)).unwrap();
        assert_eq!((us.ending(&late), us.view().get("late").is_none()), (ending, refused));
    }
}

#[test]
fn more_endings_than_a_transaction_holds_are_told_over_several_turns() {
    let mut us = follower();
    let writes: Vec<_> = (0..200).map(|n| us.write(json!({"crew": n}))).collect();
    us.hear(5);
    let claim = us.claim(TaskWork::Fetch);
    us.decide(|decider, contents| decider.fetched(contents, &claim, version(5, task(json!({"crew": "B"})))));
    // Seventy endings, and the reversal.
    assert_eq!(us.events.len(), 71);
    assert!(writes.iter().all(|write| us.ending(write) == "overruled"));
    us.settle();
    assert_eq!(us.event_names().iter().filter(|name| **name == "operation.ended").count(), 200);
}

#[test]
fn the_backlog_of_a_task_is_bounded() {
    let mut us = follower();
    us.write(json!({"crew": "A"}));
    let operations = &mut us.contents.pending.operations;
    operations.resize(MAX_PENDING_OPERATIONS, operations[0].clone());
    assert!(matches!(us.try_write(json!({"crew": "B"})), Err(WriteError::Backlog)));
}
