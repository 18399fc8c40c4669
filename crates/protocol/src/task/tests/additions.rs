//! Comments and attachments, against a master that gives them its own ids and stamps.

use super::*;

fn said(members: Value) -> Value {
    task(json!({"comments": members}))
}

fn stamped(id: u32, text: &str) -> Value {
    json!({"id": id, "text": text, "created": "2026-03-04T08:00:00Z", "author": "API"})
}

/// The comment "dug" is written, and the master fetches it.
fn fetched_comment() -> (Party, OperationId) {
    let mut us = follower();
    let write = us.write(json!({"comments": [{"id": "ours", "text": "dug"}]}));
    us.offer();
    (us, write)
}

#[test]
fn a_comment_is_ours_under_the_master_s_id_time_and_author() {
    for ours in [json!({"text": "dug "}), json!({"id": "a", "text": "dug", "created": "2026-01-01", "author": "Kim"})] {
        let mut us = follower();
        let write = us.write(json!({"comments": [ours]}));
        us.deliver_as(said(json!([stamped(7, "dug")])));
        assert_eq!((us.ending(&write), us.busy(), us.peer_changes().len()), ("confirmed", None, 0));
        assert!(us.adjustments(&write).as_array().unwrap().contains(&json!(["/comments/0/id", ours["id"], 7])));
    }
}

#[test]
fn two_equal_comments_need_two_new_members() {
    let mut us = follower().holding(5, said(json!([stamped(1, "dug")])));
    let write = us.write(json!({"comments": [{"id": "a", "text": "dug"}, {"id": "b", "text": "dug"}]}));
    us.deliver_as(said(json!([stamped(1, "dug"), stamped(2, "dug")])));
    assert_eq!(us.differences(&write), json!([["/comments", {"id": "b", "text": "dug"}, null]]));
}

#[test]
fn a_comment_is_found_although_the_master_has_given_its_id_to_another() {
    let mut us = follower();
    let write = us.write(json!({"comments": [{"id": 1, "text": "dug"}]}));
    us.deliver_as(said(json!([stamped(1, "theirs"), stamped(2, "dug")])));
    assert_eq!((us.ending(&write), json!(us.peer_changes()[0].changed)), ("confirmed", json!(["/comments"])));
}

#[test]
fn the_same_words_from_a_master_that_has_not_fetched_ours_are_its_own() {
    let mut us = follower();
    let write = us.write(json!({"comments": [{"id": "a", "text": "dug"}]}));
    us.receive(5, said(json!([stamped(1, "dug")])));
    assert_eq!((us.ending(&write), us.offer().1["comments"][1]["id"].as_str()), ("pending", Some("a")));
}

#[test]
fn a_backend_that_writes_its_own_form_of_a_comment_again_adds_nothing() {
    let mut us = follower();
    let ours = json!([{"id": "a", "text": "dug"}, {"text": "no answer"}]);
    us.write(json!({"comments": ours}));
    us.deliver_as(said(json!([stamped(1, "dug"), stamped(2, "no answer")])));
    us.write(json!({"comments": ours}));
    assert_eq!(us.view(), said(json!([stamped(1, "dug"), stamped(2, "no answer"), {"text": "no answer"}])));
}

#[test]
fn an_accepted_comment_that_comes_back_in_other_words_is_reported_and_not_repeated() {
    let (mut us, write) = fetched_comment();
    us.sync(5);
    us.fetch(version(5, said(json!([stamped(1, "Contractor: dug")]))));
    let difference = json!([["/comments", {"id": "ours", "text": "dug"}, stamped(1, "Contractor: dug")]]);
    assert_eq!((us.ending(&write), us.differences(&write), us.busy()), ("overruled", difference, None));
}

#[test]
fn without_a_sync_an_unexplained_comment_is_reported_once_the_master_has_had_time_to_show_ours() {
    for (later, ending) in [(vec![], "overruled"), (vec![stamped(2, "dug")], "confirmed")] {
        let (mut us, write) = fetched_comment();
        let theirs = vec![stamped(1, "other words")];
        us.fetch(version(5, said(json!(theirs))));
        assert_eq!((us.ending(&write), us.offer()), ("pending", (5, said(json!(theirs)))), "only the base is shown");
        us.sync(5);
        us.fetch(us.base());
        assert_eq!(us.ending(&write), "pending");
        us.fetch(version(6, said(json!([theirs, later].concat()))));
        assert_eq!((us.ending(&write), us.busy()), (ending, None));
    }
}

#[test]
fn a_comment_in_a_version_that_the_master_announces_as_its_own_is_not_ours_in_other_words() {
    for (announced, ending) in [(5, "pending"), (6, "overruled")] {
        let (mut us, write) = fetched_comment();
        us.receive(announced, said(json!([stamped(1, "theirs")])));
        us.sync(announced);
        us.fetch(us.base());
        us.fetch(us.base());
        assert_eq!(us.ending(&write), ending);
    }
}

#[test]
fn after_a_crossing_a_missing_comment_is_offered_again_only_when_a_replica_would_have_caught_up() {
    let (mut us, write) = fetched_comment();
    us.sync(5);
    let synced = us.now;
    us.fetch(version(5, task(json!({"note": "theirs"}))));
    assert_eq!(us.serve().unwrap().0, 5);
    us.receive(5, task(json!({"note": "theirs"})));
    assert_eq!((us.serve().unwrap().0, us.busy().unwrap().at.since(synced).as_secs()), (5, 60));
    us.fetch(us.base());
    assert_eq!((us.deliver().0, us.ending(&write)), (6, "confirmed"));
}

#[test]
fn a_later_version_or_an_early_indication_shows_a_crossing_too() {
    for early in [false, true] {
        let mut us = follower();
        let write = us.write(json!({"comments": comments(&[1])}));
        us.indicate();
        if early {
            us.hear(5);
        }
        us.serve();
        us.sync(5);
        us.fetch(version(if early { 5 } else { 6 }, task(json!({}))));
        assert_eq!(us.ending(&write), "pending");
    }
}

#[test]
fn a_look_that_finds_no_task_does_not_settle_the_doubt() {
    let (mut us, _) = fetched_comment();
    us.sync(5);
    us.fetch(version(5, task(json!({"note": "theirs"}))));
    for _ in 0..3 {
        us.fetch(gone());
    }
    assert_eq!((us.serve().unwrap().0, us.attention()), (5, vec!["fetch_failing"]));
}

#[test]
fn comments_of_a_refused_offer_go_out_again_at_once() {
    let mut us = follower();
    us.write(json!({"note": "first"}));
    us.write(json!({"comments": comments(&[1])}));
    us.write(json!({"crew": "refused"}));
    us.deliver();
    us.be_refused();
    assert_eq!(us.offer().1["comments"], comments(&[1]));
}

#[test]
fn a_comment_that_outlives_its_overruled_write_ends_visibly() {
    let endings: [fn(&mut Party, Value); 4] = [
        |us, theirs| drop(us.receive(6, with(theirs, json!({"status": "DELIVERED"})))),
        |us, theirs| drop(us.deliver_as(theirs)),
        |us, _| drop(us.be_refused()),
        |us, _| {
            us.be_ignored();
            us.decide(|decider, contents| decider.cancel(contents, &OperationId::new(1), "kim")).unwrap();
        },
    ];
    for end in endings {
        let mut us = follower();
        let write = us.write(json!({"crew": "A", "comments": comments(&[1])}));
        let theirs = task(json!({"crew": "B"}));
        us.receive(5, theirs.clone());
        us.events.clear();
        end(&mut us, theirs);
        let [LateDifferences { operation, differences }] = us.late_differences.as_slice() else {
            panic!("{:?}", us.late_differences)
        };
        assert_eq!((operation, &*differences[0].ours, differences.len()), (&write, &comments(&[1])[0], 1));
        let told =
            |event: &&Event| matches!(event, Event::TaskAttention { message, .. } if message.contains(write.as_str()));
        assert_eq!((us.events.iter().filter(told).count(), us.view()["comments"].clone()), (1, json!([])));
    }
}

#[test]
fn no_offer_repeats_a_comment_while_the_master_has_yet_to_sync_the_one_that_had_it() {
    let (mut us, _) = fetched_comment();
    us.receive(5, task(json!({"note": "theirs"})));
    for _ in 0..4 {
        assert_eq!(us.offer(), (5, task(json!({"note": "theirs"}))));
    }
}

#[test]
fn a_refusal_settles_the_doubt_only_if_the_master_has_made_no_version_since() {
    for (number, waits) in [(5, false), (6, true)] {
        let mut us = follower();
        us.write(json!({"note": "first"}));
        us.write(json!({"comments": comments(&[1])}));
        us.write(json!({"crew": "refused"}));
        us.deliver();
        us.offer();
        us.refuse(6);
        us.fetch(version(number, task(json!({"note": "first"}))));
        assert_eq!(us.busy().unwrap().work == TaskWork::Fetch, waits);
    }
}

#[test]
fn a_comment_stays_in_doubt_when_an_unanswered_offer_is_made_anew_under_its_count() {
    let (mut us, _) = fetched_comment();
    us.receive(4, task(json!({"note": "without a new count"})));
    assert_eq!(us.serve().unwrap().0, 4);
}
