//! What a person can do about a task.

use super::*;

impl Party {
    pub(super) fn cancel(&mut self, id: &OperationId) -> Result<(), CommandError> {
        self.decide(|decider, contents| decider.cancel(contents, id, "ops")).map(drop)
    }

    fn dismiss(&mut self, code: AttentionCode) {
        self.dismiss_as_seen(code, None).unwrap();
    }

    fn dismiss_as_seen(&mut self, code: AttentionCode, seen: Option<u64>) -> Result<&'static str, CommandError> {
        self.decide(|decider, contents| decider.dismiss(contents, Chosen::Code(code, seen), "ops", None))
    }

    fn lose(&mut self, members: Value) -> String {
        let write = self.write(members);
        self.be_refused();
        write.to_string()
    }

    fn card(&self) -> Attention {
        self.task.attention()[0].clone()
    }
}

#[test]
fn only_a_write_that_was_not_announced_can_be_cancelled() {
    let mut us = follower();
    let (offered, waiting) = (us.write(json!({"crew": "A"})), us.write(json!({"date": "May"})));
    us.indicate();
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
        let loss = crate::Loss::new(AttentionCode::DeliveryFailed, crate::Subject::Task, message);
        us.decide(|decider, _| decider.deliveries_failing(vec![loss]));
    }
    assert_eq!((us.event_names(), us.task.attention()[0].message.as_str()), (vec!["task.attention"], "403"));
    us.decide(|decider, _| decider.deliveries_failing(Vec::new()));
    assert!(us.attention().is_empty());
}

#[test]
fn an_offer_that_was_never_announced_is_cancelled_without_a_word_to_the_peer() {
    let mut us = follower();
    let write = us.write(json!({"crew": "A"}));
    assert_eq!((us.task.waiting(), us.cancel(&write)), (Some(TaskWait::Indication), Ok(())));
    assert_eq!((us.task.waiting(), us.busy(), us.serve()), (None, None, Some((4, task(json!({}))))));
}

#[test]
fn an_offer_cannot_be_cancelled_once_it_is_fetched_or_its_indication_is_under_way() {
    let steps: [fn(&mut Party); 2] = [|us| drop(us.serve()), |us| drop(us.claim(TaskWork::Indicate))];
    for step in steps {
        let mut us = follower();
        let write = us.write(json!({"crew": "A"}));
        step(&mut us);
        assert_eq!(us.cancel(&write), Err(CommandError::Offered));
    }
}

#[test]
fn cancelling_says_how_many_writes_go_with_it_and_whether_the_peer_may_still_take_it() {
    let mut us = follower();
    let first = us.write(json!({"crew": "A"}));
    let second = us.put(with(us.view(), json!({"date": "May"})), false, Some(&first)).unwrap();
    let third = us.put(with(us.view(), json!({"hour": 9})), false, Some(&second)).unwrap();
    let other = us.write(json!({"note": "stays"}));
    us.be_ignored();
    let effect = us.decide(|decider, contents| decider.cancel(contents, &first, "ops")).unwrap();
    assert!(effect.ends_with("So are 2 writes that depend on it. The peer has fetched it, and may still take it."));
    assert_eq!([second, third, other].map(|write| us.ending(&write)), ["cancelled", "cancelled", "pending"]);
}

#[test]
fn the_attention_names_each_write_that_is_still_lost_and_no_other() {
    let mut us = follower();
    let (first, second) = (us.lose(json!({"crew": "Z"})), us.lose(json!({"date": "never"})));
    assert!(us.card().message.contains(&first) && us.card().message.contains(&second));
    us.write(json!({"date": "May"}));
    us.deliver();
    assert_eq!(us.card().message, format!("The write {first} to /crew was rejected: E42: no such crew"));
}

#[test]
fn a_loss_for_which_there_is_no_room_keeps_the_attention_raised() {
    let mut us = follower();
    us.lose(json!({"crew": "Z"}));
    for number in 0..100 {
        us.lose(json!({"date": number}));
    }
    assert!(us.card().message.ends_with("and earlier ones.)"));
    us.write(json!({"date": "May"}));
    us.deliver();
    assert_eq!(us.attention(), ["refused"]);
}

#[test]
fn dismissing_leaves_what_was_raised_after_the_person_looked() {
    let mut us = follower();
    let first = us.lose(json!({"crew": "Z"}));
    let seen = Some(us.card().serial);
    let second = us.lose(json!({"date": "never"}));
    us.dismiss_as_seen(AttentionCode::Refused, seen).unwrap();
    assert!(us.card().message.contains(&second) && !us.card().message.contains(&first));
    assert_eq!(us.dismiss_as_seen(AttentionCode::Refused, seen), Err(CommandError::AttentionChanged));
    us.dismiss_as_seen(AttentionCode::Refused, Some(us.card().serial)).unwrap();
    assert!(us.attention().is_empty());
}

#[test]
fn a_fetch_that_fails_once_more_is_no_news_but_a_later_version_is() {
    let mut us = follower();
    us.hear(9);
    for _ in 0..3 {
        us.fetch(failure());
    }
    let seen = us.card().serial;
    us.fetch(failure());
    assert_eq!(us.card().serial, seen);
    us.hear(10);
    us.fetch(failure());
    assert_eq!(us.dismiss_as_seen(AttentionCode::FetchFailing, Some(seen)), Err(CommandError::AttentionChanged));
}

#[test]
fn a_halted_task_keeps_its_attention() {
    let mut us = follower().holding(499, task(json!({})));
    us.write(json!({"crew": "A"}));
    us.dismiss(AttentionCode::LoopLimit);
    assert_eq!((us.attention(), us.event_names()), (vec!["loop_limit"], vec!["task.attention"]));
}

#[test]
fn a_peer_that_stays_silent_is_reported_again() {
    let mut us = follower();
    us.write(json!({"crew": "A"}));
    us.be_ignored();
    us.dismiss(AttentionCode::Unanswered);
    assert_eq!((us.attention(), us.task.waiting()), (vec![], Some(TaskWait::Sync)));
    us.fetch(failure());
    us.indicate();
    assert_eq!(us.attention(), ["unanswered"]);
}

#[test]
fn the_history_says_what_each_version_was_made_from() {
    let mut us = Party::new(policy());
    us.receive(4, task(json!({})));
    us.lose(json!({"crew": "Z"}));
    us.write(json!({"date": "May"}));
    let versions: Vec<_> = us.history.iter().filter(|entry| entry.document.is_some()).collect();
    assert!(versions[0].creates);
    assert_eq!(versions.len(), 5);
    assert!(versions[1..].iter().all(|entry| !entry.creates && entry.previous == versions[0].document));
}
