//! Writes under which something changes while they wait, and writes that end in their thousands.

use super::*;

fn megabytes(tenths: usize) -> String {
    "x".repeat(tenths * MAX_DOCUMENT_BYTES / 20)
}

#[test]
fn a_write_that_no_longer_fits_beside_the_master_s_copy_is_rejected_and_the_others_flow() {
    let mut us = follower();
    let writes =
        [json!({"crew": "A"}), json!({"date": "May"}), json!({"ours": megabytes(12)}), json!({"note": "later"})];
    let writes = writes.map(|members| us.write(members));
    us.receive(5, task(json!({"theirs": megabytes(12)})));
    us.deliver();
    us.deliver();
    assert!(us.outcome(&writes[2]).reason.unwrap().contains("the task is larger than"));
    assert_eq!(writes.map(|write| us.ending(&write)), ["confirmed", "confirmed", "rejected", "confirmed"]);
    assert_eq!((us.attention(), us.busy()), (vec!["refused"], None));
}

#[test]
fn an_offer_that_breaks_a_tightened_schema_is_withdrawn_at_the_next_look() {
    let mut us = follower();
    let writes = [us.write(json!({"legacy": 1})), us.write(json!({"crew": "A"}))];
    us.indicate();
    us.forbidden = Some("legacy");
    us.fetch(us.base());
    assert_eq!(us.deliver().1, task(json!({"crew": "A"})));
    assert!(us.outcome(&writes[0]).reason.unwrap().ends_with("/legacy is not allowed"));
}

#[test]
fn many_unfit_writes_end_over_several_decisions() {
    let mut us = follower();
    let writes: Vec<_> = (0..50).map(|n| us.write(json!({"legacy": n}))).collect();
    us.forbidden = Some("legacy");
    us.receive(5, task(json!({"note": "theirs"})));
    assert_eq!((us.busy(), us.state()), (None, State::InSync));
    assert!(writes.iter().all(|write| us.ending(write) == "rejected"));
}

#[test]
fn a_copy_that_breaks_the_schema_is_taken_only_if_it_holds_nothing_new() {
    for (theirs, ending) in [(json!({"legacy": 1}), "confirmed"), (json!({"legacy": 2}), "pending")] {
        let mut us = follower();
        let write = us.write(json!({"legacy": 1}));
        us.offer();
        us.sync(5);
        us.fetch(Fetched::Unfit {
            count: count(5),
            document: Document::new(task(theirs)).unwrap(),
            cause: "no".into(),
        });
        assert_eq!((us.ending(&write), us.attention()), (ending, vec!["invalid_task"]));
    }
}

#[test]
fn a_large_value_that_many_writes_lose_to_is_kept_once() {
    let mut us = follower();
    let writes: Vec<_> = (0..100).map(|n| us.write(json!({"note": n}))).collect();
    us.receive(5, task(json!({"note": megabytes(2)})));
    us.settle();
    let [first, last] = [0, 99].map(|index| us.outcome(&writes[index]).differences.remove(0));
    assert_eq!((first.theirs, first.theirs_in), (json!(megabytes(2)).into(), None));
    assert_eq!((last.theirs, last.theirs_in.as_ref()), (json!("x".repeat(200) + "…").into(), Some(&writes[0])));
}

#[test]
fn large_endings_are_spread_over_several_decisions() {
    let mut us = follower();
    for n in 0..5 {
        us.write(json!({"note": format!("{n}{}", megabytes(3))}));
    }
    us.hear(5);
    let (claim, ended) = (us.claim(TaskWork::Fetch), |us: &Party| {
        us.event_names().iter().filter(|it| **it == "operation.ended").count()
    });
    us.decide(|decider, contents| decider.fetched(contents, &claim, version(5, task(json!({"note": "theirs"})))));
    assert_eq!(ended(&us), 2);
    us.settle();
    assert_eq!(ended(&us), 5);
}

#[test]
fn an_offer_without_writes_is_made_and_kept_although_the_base_breaks_the_schema() {
    let mut us = Party::new(policy()).holding(4, json!({"legacy": 1}));
    let write = us.write(json!({"crew": "A"}));
    us.be_ignored();
    us.forbidden = Some("legacy");
    us.decide(|decider, contents| decider.cancel(contents, &write, "kim")).unwrap();
    us.indicate();
    let offers = us.logged(EntryKind::Offered);
    us.fetch(us.base());
    assert_eq!((us.offer(), us.logged(EntryKind::Offered)), ((5, json!({"legacy": 1})), offers));
}
