//! Conversations that are marked as a test.

use super::*;

impl Party {
    fn hear_test(&mut self, number: u32) {
        self.decide(|decider, _| decider.indication(count(number), &Trace { test: true, ..Trace::default() }));
    }

    /// Whether each message that we sent had the mark.
    fn marks(&self) -> Vec<bool> {
        let sent = [EntryKind::IndicationSent, EntryKind::FetchSent, EntryKind::SyncSent];
        self.history.iter().filter(|entry| sent.contains(&entry.kind)).map(|entry| entry.trace.test).collect()
    }
}

#[test]
fn the_mark_is_carried_on_even_when_its_indication_is_dropped() {
    let mut us = Party::new(policy());
    us.hear_test(1);
    us.receive(2, task(json!({})));
    assert_eq!((us.marks(), us.task.is_test(), us.events[0].is_test()), (vec![true; 2], true, true));
}

#[test]
fn a_test_task_stays_one_and_raises_no_alarm_on_a_plain_update() {
    let mut us = Party::new(policy());
    us.put(task(json!({})), true, None).unwrap();
    us.deliver();
    us.receive(2, task(json!({"crew": "A"})));
    assert_eq!((us.task.is_test(), us.attention(), us.peer_changes()[0].test), (true, vec![], true));
}

#[test]
fn a_test_update_of_a_real_task_is_processed_and_raises_the_alarm() {
    for mut us in [follower(), master()] {
        us.hear_test(5);
        us.fetch(version(5, task(json!({"crew": "A"}))));
        assert_eq!(
            (us.attention(), us.task.is_test(), us.peer_changes()[0].test),
            (vec!["test_mismatch"], false, true)
        );
    }
}

#[test]
fn an_offer_never_mixes_test_writes_with_real_ones() {
    let mut us = follower();
    us.write(json!({"note": "first"}));
    us.write(json!({"crew": "A"}));
    us.put(with(us.view(), json!({"date": "May"})), true, None).unwrap();
    assert_eq!(us.attention(), ["test_mismatch"]);
    let dated = [(); 3].map(|()| us.deliver().1.get("date").is_some());
    assert_eq!((dated, us.marks()), ([false, false, true], vec![false, false, false, false, true, true]));
}

#[test]
fn a_master_s_answer_to_a_crossed_test_is_a_test() {
    let mut us = master();
    us.write(json!({"note": "ours"}));
    us.hear_test(5);
    us.fetch(version(5, task(json!({"comments": comments(&[1])}))));
    us.indicate();
    assert_eq!(us.marks(), [true; 3]);
}
