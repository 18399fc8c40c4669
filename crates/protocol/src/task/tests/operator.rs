//! What a person can do about a task.

use super::*;

impl Party {
    pub(super) fn cancel(&mut self, id: &OperationId) -> Result<(), CommandError> {
        self.decide(|decider, contents| decider.cancel(contents, id, "ops"))
    }

    fn dismiss(&mut self, code: AttentionCode) {
        self.decide(|decider, contents| decider.dismiss(contents, code, "ops"));
    }
}

#[test]
fn only_a_write_that_no_offer_carries_can_be_cancelled() {
    let mut us = follower();
    let (offered, waiting) = (us.write(json!({"crew": "A"})), us.write(json!({"date": "May"})));
    assert_eq!((us.cancel(&offered), us.cancel(&waiting)), (Err(CommandError::Offered), Ok(())));
    assert_eq!((us.ending(&waiting), us.view()), ("cancelled", task(json!({"crew": "A"}))));
    assert_eq!(us.cancel(&waiting), Err(CommandError::Ended));
}

#[test]
fn an_unreadable_offer_can_be_cancelled_and_is_replaced_even_by_an_empty_one() {
    let mut us = follower();
    let write = us.write(json!({"crew": "unreadable"}));
    us.be_ignored();
    assert_eq!((us.attention(), us.cancel(&write)), (vec!["unanswered"], Ok(())));
    assert_eq!(us.deliver(), (5, task(json!({}))));
    assert_eq!((us.ending(&write), us.attention(), us.state()), ("cancelled", vec![], State::InSync));
}

#[test]
fn a_cancelled_write_that_the_master_takes_after_all_comes_back_as_the_peer_s_change() {
    let mut us = follower();
    let write = us.write(json!({"crew": "A"}));
    us.be_ignored();
    us.cancel(&write).unwrap();
    us.sync(5);
    us.fetch(version(5, task(json!({"crew": "A"}))));
    assert_eq!(json!(us.peer_changes()[0].changed), json!(["/crew"]));
}

#[test]
fn a_cancelled_offer_is_remembered_since_the_master_may_take_and_undo_it() {
    let mut us = follower();
    us.write(json!({"note": "first"}));
    let (kept, dropped) = (us.write(json!({"crew": "A"})), us.write(json!({"date": "May"})));
    us.deliver();
    us.be_ignored();
    us.cancel(&dropped).unwrap();
    us.receive(7, task(json!({"note": "first"})));
    assert_eq!(us.ending(&kept), "overruled");
}

#[test]
fn a_cancelled_creation_is_looked_for_daily_for_a_week() {
    let mut us = Party::new(policy());
    let write = us.write(task(json!({})));
    us.be_ignored();
    us.cancel(&write).unwrap();
    for _ in 0..7 {
        assert_eq!(us.state(), State::InSync);
        us.fetch(Fetched::Gone("404".into()));
    }
    assert_eq!((us.task.next(), us.attention()), (None, vec![]));
}

#[test]
fn a_task_that_the_peer_no_longer_has_is_not_invalid() {
    let mut us = master();
    us.hear(5);
    us.fetch(Fetched::Invalid("is not valid JSON".into()));
    us.fetch(Fetched::Gone("404".into()));
    us.fetch(Fetched::Gone("404".into()));
    assert_eq!(us.attention(), ["fetch_failing"]);
}

#[test]
fn refresh_adopts_a_lower_count_and_a_copy_that_fails_a_check() {
    let (mut us, theirs) = (follower(), task(json!({"DHid": "DH2"})));
    us.receive(5, theirs.clone());
    us.decide(|decider, _| decider.refresh("ops")).unwrap();
    us.fetch(version(2, theirs.clone()));
    assert_eq!((us.serve(), us.attention(), us.busy()), (Some((2, theirs)), vec![], None));
    assert_eq!(us.receive(1, task(json!({"DHid": "DH2"}))), None, "it adopts once");
}

#[test]
fn resend_announces_as_soon_as_the_gap_allows() {
    let mut us = follower();
    us.decide(|decider, _| decider.resend("ops")).unwrap();
    assert_eq!(us.indicate(), 4);
    let sent = us.now;
    us.decide(|decider, _| decider.resend("ops")).unwrap();
    assert_eq!((us.indicate(), us.now.since(sent)), (4, MIN_INDICATION_GAP));
    assert_eq!(Party::new(policy()).decide(|decider, _| decider.resend("ops")), Err(CommandError::NothingToSend));
}

#[test]
fn release_lets_a_halted_task_go_on_and_is_kept_in_its_history() {
    let mut us = follower();
    assert_eq!(us.decide(|decider, _| decider.release("ops")), Err(CommandError::NotHalted));
    us.receive(499, task(json!({})));
    us.write(json!({"crew": "A"}));
    assert_eq!(us.decide(|decider, _| decider.resend("ops")), Err(CommandError::Halted));
    us.decide(|decider, _| decider.release("ops")).unwrap();
    assert_eq!((us.deliver().0, us.attention(), us.logged(EntryKind::Released)), (500, vec![], 1));
}

#[test]
fn dismissing_a_failing_fetch_gives_up_the_announcement_and_lets_ours_out() {
    let mut us = follower();
    us.hear(9);
    us.write(json!({"crew": "A"}));
    for _ in 0..3 {
        us.fetch(failure());
    }
    us.dismiss(AttentionCode::FetchFailing);
    assert_eq!((us.indicate(), us.attention()), (5, vec![]));
}

#[test]
fn a_dismissed_loss_does_not_keep_a_later_one_from_clearing() {
    let mut us = follower();
    us.write(json!({"crew": "Z"}));
    us.be_refused();
    us.dismiss(AttentionCode::Refused);
    assert!(us.attention().is_empty());
    us.write(json!({"date": "never"}));
    us.be_refused();
    us.write(json!({"date": "May"}));
    us.deliver();
    assert!(us.attention().is_empty());
}

#[test]
fn failing_deliveries_raise_attention_once_and_clear_it() {
    let mut us = follower();
    for message in ["401", "403"] {
        us.decide(|decider, _| decider.deliveries_failing(Some(message)));
    }
    assert_eq!((us.event_names(), us.task.attention()[0].message.as_str()), (vec!["task.attention"], "403"));
    us.decide(|decider, _| decider.deliveries_failing(None));
    assert!(us.attention().is_empty());
}
