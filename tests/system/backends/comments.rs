//! Comments, and the notes that tell a planner of a loss.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use serde_json::{Value, json};

use super::{ASBESTOS, BACKEND, COMMENTS, OURS, Site, THEIRS, assert_says, with_settings};
use crate::harness::Reply;

/// The hub refuses the status `STARTED`.
const STRICT_HUB: &str = "[links.hub.required]\nSTARTED = ['/startedBy']\n";

/// With the comments apart, and within the record.
fn both_ways_to_list() -> [String; 2] {
    let within = COMMENTS.replace(r#"{ request = "GET /orders/{reference}/notes", items = "/value" }"#, "'/notes'");
    [COMMENTS, &within].map(|comments| format!("{BACKEND}{comments}{STRICT_HUB}"))
}

impl Site {
    async fn with_comments() -> Self {
        Self::with_record(&both_ways_to_list()[0], json!({})).await
    }

    async fn planner_notes(&self, note: Value) {
        self.erp.records().note(1, note);
        self.advance(150).await;
    }

    /// The next call that adds a note gets this answer. `is_applied` says whether it has its effect all the same.
    fn answer_one_note(&self, status: u16, is_applied: bool) {
        let is_done = AtomicBool::new(false);
        self.erp.intercept(move |request, records| {
            let is_it =
                request.method == "POST" && request.path.ends_with("notes") && !is_done.swap(true, Ordering::Relaxed);
            (is_it && is_applied).then(|| records.answer(request));
            is_it.then(|| Reply::status(status))
        });
    }
}

#[tokio::test]
async fn each_goes_each_way_once_with_its_author_and_a_private_one_never_leaves() {
    for config in both_ways_to_list() {
        let site = Site::with_record(&config, json!({"comments": [{"id": 1, "text": "Mind the dog"}]})).await;
        site.planner_notes(json!({"text": "Called ahead", "author": "Piet"})).await;
        site.planner_notes(json!({"text": "A slow payer", "private": true})).await;
        for crew in ["north", "south", "east"] {
            site.peer_sets(json!({"crew": crew})).await;
        }
        site.peer_says("Thanks").await;
        site.advance(90_000).await;

        assert_eq!(site.peers_comments().await, ["Mind the dog", "Called ahead", "Thanks"]);
        assert_eq!(site.erp.notes(), ["Mind the dog", "Called ahead", "A slow payer", "Thanks"]);
        assert_eq!(site.task(THEIRS).await["comments"][1]["author"], "Piet");
        assert_eq!(site.erp.record(1)["notes"][3]["author"], "Noor");
        assert!(!site.record().await.to_string().contains("payer"));
        site.assert_needs_nobody().await;
    }
}

#[tokio::test]
async fn a_planners_comment_gets_the_fields_that_the_peer_demands() {
    let fields = "[links.contractor.fields]\ncomment_author = '/author/name'\ncomment_constants = { '/party' = 'US' }";
    let [config, ..] = both_ways_to_list();
    let site = Site::with_record(&format!("{config}\n{fields}"), json!({})).await;
    site.planner_notes(json!({"text": "Called ahead", "author": "Piet"})).await;
    site.advance(600).await;
    let comment = &site.task(THEIRS).await["comments"][0];
    assert_eq!((&comment["party"], &comment["author"]), (&json!("US"), &json!({"name": "Piet"})));
}

#[tokio::test]
async fn ours_does_not_come_back_in_whatever_form_and_without_its_id() {
    let forms: [fn(&str) -> String; 4] = [
        |text| format!("<p>{}</p>", text.replace('&', "&amp;")),
        |text| text.chars().take(30).collect(),
        |text| format!("Posted by the API: {text}"),
        str::to_uppercase,
    ];
    for form in forms {
        let site = Site::with_comments().await;
        site.erp.intercept(move |request, records| {
            let text = request.json()["text"].as_str().filter(|_| request.path.ends_with("notes")).map(form)?;
            records.note(1, json!({"text": text}));
            Some(Reply::status(204))
        });
        site.peer_says(ASBESTOS).await;
        site.peer_says("R&D").await;
        site.advance(150).await;
        assert_eq!((site.peers_comments().await, site.erp.notes().len()), (vec![ASBESTOS.into(), "R&D".into()], 2));
        site.assert_needs_nobody().await;
    }
}

#[tokio::test]
async fn a_planners_words_arrive_whole() {
    let link = r#"<p>See <a href="https://maps.example/?a=1&amp;b=2">the plan</a> at <a href="http://x.example">x.example</a></p>"#;
    let site = Site::with_comments().await;
    for text in ["Splice <A> to <B>", "<pre><ont serial='X1'/></pre>", link] {
        site.planner_notes(json!({"text": text})).await;
    }
    let with_address = "See the plan (https://maps.example/?a=1&b=2) at x.example";
    assert_eq!(site.peers_comments().await, ["Splice <A> to <B>", "<pre><ont serial='X1'/></pre>", with_address]);
}

#[tokio::test]
async fn one_that_quotes_our_note_waits_for_a_person() {
    let site = Site::with_comments().await;
    site.planner_notes(json!({"text": "Why? [equitri] The peer said no"})).await;
    assert_eq!(
        site.shown("out_of_step").await,
        json!([["record-comment:100", null, "Why? [equitri] The peer said no"]])
    );
    assert!(site.peers_comments().await.is_empty());
}

#[tokio::test]
async fn one_that_the_master_refuses_is_left_in_the_record() {
    let config = format!("{BACKEND}{COMMENTS}[links.hub.required]\nNEW = ['/crew']");
    let site = Site::with_record(&config, json!({"crew": "north"})).await;
    let site = site.deploy(&config.replace("['/crew']", "['/permit']")).await;
    site.planner_notes(json!({"text": "Called ahead"})).await;
    let (record, attention) = (site.record().await, site.attention(OURS).await);
    let left = &record["unpaired"][0];
    assert_eq!(json!([left["state"], left["label"], attention]), json!(["left", "Called ahead", ["refused"]]));
}

#[tokio::test]
async fn a_late_one_that_no_poll_finds_is_reported_and_the_rereads_end() {
    let site = Site::with_comments().await;
    site.peer_sets(json!({"status": "CANCELLED"})).await;
    site.advance(600).await;
    site.erp.records().all[0]["notes"] = json!([{"id": 1, "text": "One more thing"}]);
    site.advance(900).await;
    assert_eq!(site.shown("out_of_step").await, json!([["record-comment:1", null, "One more thing"]]));

    for days in [8, 8, 30] {
        site.erp.take();
        site.clock.skip(std::time::Duration::from_secs(days * 24 * 3600));
        site.advance(30).await;
    }
    assert!(site.erp.take().iter().all(|request| request.path.contains("since")));
}

#[tokio::test]
async fn two_lists_that_share_an_id_are_reported() {
    let comments =
        COMMENTS.replace(r#"{ request = "GET /orders/{reference}/notes", items = "/value" }"#, "['/notes', '/mails']");
    let site = Site::with_record(&format!("{BACKEND}{comments}"), json!({})).await;
    site.planner_sets(json!({"notes": [{"id": 1, "text": "A note"}], "mails": [{"id": 1, "text": "A mail"}]})).await;
    assert_says(&site.record().await["differences"][0]["cause"], "two of its lists have the id 1");
}

#[tokio::test]
async fn the_same_words_from_both_sides_are_two_comments() {
    let site = Site::with_comments().await;
    site.peer_says("OK").await;
    site.planner_notes(json!({"text": "OK"})).await;
    // This one is saved while ours is on its way.
    site.erp.intercept(|request, records| {
        (request.method == "POST").then(|| records.note(1, json!({"text": "OK"})));
        None
    });
    site.peer_says("OK").await;
    site.advance(150).await;
    assert_eq!((site.peers_comments().await, site.erp.notes()), (vec!["OK".to_owned(); 4], vec!["OK".to_owned(); 4]));
    site.assert_needs_nobody().await;
}

#[tokio::test]
async fn an_edit_arrives_as_a_new_comment_and_so_does_a_note_that_becomes_public() {
    let site = Site::with_comments().await;
    site.planner_notes(json!({"text": "At nine"})).await;
    site.planner_notes(json!({"text": "Bring a ladder", "private": true})).await;
    site.planner_sets(json!({"notes": [{"id": 100, "text": "At ten"}, {"id": 101, "text": "Bring a ladder"}]})).await;
    assert_eq!(site.peers_comments().await, ["At nine", "(edited) At ten", "Bring a ladder"]);
    assert_eq!(site.erp.notes().len(), 2);
}

#[tokio::test]
async fn a_refused_status_takes_no_note_along_and_the_planner_reads_why() {
    for config in both_ways_to_list() {
        let site = Site::with_record(&config, json!({})).await;
        site.erp.records().note(1, json!({"text": "We have begun"}));
        site.planner_sets(json!({"state": "Running"})).await;
        site.advance(90_000).await;

        assert_eq!(site.erp.record(1)["state"], "Open");
        assert_eq!((site.peers_comments().await, site.erp.notes().len()), (vec!["We have begun".to_owned()], 2));
        assert_says(&site.erp.record(1)["notes"][1]["text"], r#"the change of status to "STARTED""#);
        assert_says(&site.erp.record(1)["notes"][1]["text"], "/startedBy is required");
        assert_eq!(site.attention(OURS).await, ["refused"]);
    }
}

#[tokio::test]
async fn a_planner_whose_edit_is_overruled_reads_both_values() {
    let site = Site::with_comments().await;
    site.erp.save(1, &json!({"crew": "north"}));
    site.peer_sets(json!({"crew": "south"})).await;
    site.advance(150).await;
    assert_eq!(
        site.erp.notes(),
        [r#"[equitri] The peer's value, "south", has replaced the change of crew to "north"."#]
    );
    assert!(site.peers_comments().await.is_empty());
}

#[tokio::test]
async fn reading_the_record_settles_a_lost_answer() {
    for (status, is_applied) in [(504, true), (504, false), (503, false)] {
        let site = Site::with_comments().await;
        site.answer_one_note(status, is_applied);
        site.peer_says("First").await;
        site.peer_says("Second").await;
        site.advance(150).await;
        assert_eq!(site.erp.notes(), ["First", "Second"]);
        assert_eq!(site.peers_comments().await, ["First", "Second"]);
        site.assert_needs_nobody().await;
    }
}

#[tokio::test]
async fn what_may_be_ours_after_a_lost_answer_is_left_to_a_person() {
    let site = Site::with_comments().await;
    site.answer_one_note(504, false);
    site.peer_says("OK").await;
    site.planner_notes(json!({"text": "OK, we will"})).await;
    let shown = json!([["task-comment:c0", "OK", null], ["record-comment:100", null, "OK, we will"]]);
    assert_eq!(site.shown("out_of_step").await, shown);

    site.resolve(json!({"keep": "task", "paths": ["task-comment:c0"]})).await.ok();
    site.resolve(json!({"keep": "record"})).await.ok();
    assert_eq!(site.erp.notes(), ["OK, we will", "OK"]);
    assert_eq!(site.peers_comments().await, ["OK", "OK, we will"]);
    site.assert_needs_nobody().await;
}

#[tokio::test]
async fn a_comment_that_is_refused_or_swallowed_is_reported_and_holds_up_nothing() {
    for (status, cause) in [(422, "did not take this comment"), (204, "does not list it")] {
        let site = Site::with_comments().await;
        site.answer_one_note(status, false);
        let comments = json!([{"id": "a", "text": "First"}, {"id": "b", "text": "Second"}]);
        site.peer_sets(json!({"status": "CANCELLED", "comments": comments})).await;
        assert_eq!((site.erp.notes(), &site.erp.record(1)["state"]), (vec!["Second".to_owned()], &json!("Void")));
        assert_says(&site.record().await["unpaired"][0]["cause"], cause);
        assert_eq!(site.shown("out_of_step").await, json!([["task-comment:a", "First", null]]));
    }
}

#[tokio::test]
async fn a_list_that_fails_holds_up_no_field_and_is_reported() {
    let site = Site::with_comments().await;
    site.erp.intercept(|request, _| request.path.ends_with("notes").then(|| Reply::status(500)));
    site.peer_says("Later").await;
    site.peer_sets(json!({"status": "CANCELLED"})).await;
    assert_eq!(site.erp.record(1)["state"], "Void");
    assert_eq!(site.shown("out_of_step").await, json!([["comments", null, null]]));

    site.erp.intercept(|_, _| None);
    site.advance(300).await;
    assert_eq!((site.erp.notes(), site.attention(OURS).await), (vec!["Later".to_owned()], vec![]));
}

#[tokio::test]
async fn a_final_status_goes_last_in_both_directions_and_a_late_comment_is_reported() {
    for config in both_ways_to_list() {
        let site = Site::with_record(&config, json!({})).await;
        site.erp.intercept(|request, records| {
            (request.method != "GET" && records.all[0]["state"] == "Void").then(|| Reply::status(403))
        });
        site.peer_sets(json!({"status": "CANCELLED", "comments": [{"id": 1, "text": "The customer has moved"}]})).await;
        assert_eq!((site.erp.notes().len(), &site.record().await["state"]), (1, &json!("closed")));

        let site = Site::with_record(&config, json!({})).await;
        (0..25).for_each(|number| drop(site.erp.records().note(1, json!({"text": format!("Visit {number}")}))));
        site.planner_sets(json!({"state": "Void"})).await;
        assert_eq!(
            (site.peers_comments().await, &site.task(THEIRS).await["status"]),
            (site.erp.notes(), &json!("CANCELLED"))
        );
        site.planner_notes(json!({"text": "One more thing"})).await;
        assert_eq!(site.shown("out_of_step").await, json!([["record-comment:125", null, "One more thing"]]));
    }
}

#[tokio::test]
async fn a_final_status_waits_for_a_list_that_lags_behind_its_record() {
    let site = Site::with_comments().await;
    let (clock, first_listed) = (site.clock.clone(), OnceLock::new());
    site.erp.intercept(move |request, _| {
        let lags = || clock.now().since(*first_listed.get_or_init(|| clock.now())) < Duration::from_secs(3);
        (request.path.ends_with("/notes") && lags()).then(|| Reply::json(200, json!({"value": []})))
    });
    site.erp.records().note(1, json!({"text": "The customer has moved"}));
    site.planner_sets(json!({"state": "Void"})).await;

    assert_eq!(site.peers_comments().await, ["The customer has moved"]);
    assert_eq!((site.task(THEIRS).await["status"].take(), site.attention(OURS).await), (json!("CANCELLED"), vec![]));
}

#[tokio::test]
async fn a_first_read_that_misses_the_new_record_takes_one_turn_of_the_rate_limit() {
    let site = Site::start(&format!("{}{COMMENTS}", with_settings("rate_limit = 1"))).await;
    let (clock, reads) = (site.clock.clone(), Arc::new(Mutex::new(Vec::new())));
    let noted = reads.clone();
    site.erp.intercept(move |request, _| match (request.method.as_str(), request.path.as_str()) {
        ("POST", _) => Some(Reply::json(201, json!({"id": 1}))),
        ("GET", "/orders/1") => {
            noted.lock().unwrap().push(clock.now());
            Some(Reply::status(404))
        }
        _ => None,
    });
    site.arrives("T1", json!({})).await;
    let reads = reads.lock().unwrap();
    assert!(reads.windows(2).any(|two| two[1].since(two[0]) < Duration::from_millis(1500)), "{reads:?}");
}

#[tokio::test]
async fn what_was_there_before_stays_on_its_side_unless_a_person_asks() {
    let site =
        Site::with_record(BACKEND, json!({"comments": [{"id": 1, "text": "In both"}, {"id": 2, "text": "Ours"}]}))
            .await;
    site.planner_notes(json!({"text": "<p>In both</p>"})).await;
    site.planner_notes(json!({"text": "Theirs"})).await;
    let site = site.deploy(&both_ways_to_list()[0]).await;
    site.advance(150).await;
    let record = site.record().await;
    assert_eq!(
        (super::texts(&record["unpaired"], "state"), &record["comments"]),
        (vec!["left".to_owned(); 2], &json!(1))
    );
    site.assert_needs_nobody().await;

    site.resolve(json!({"keep": "record", "paths": ["record-comment:101"]})).await.ok();
    assert_eq!(
        (site.peers_comments().await, site.erp.notes().len()),
        (vec!["In both".into(), "Ours".into(), "Theirs".into()], 2)
    );
}

#[tokio::test]
async fn after_an_erasure_nothing_is_sent_twice_and_what_was_missed_is_reported() {
    let site = Site::with_comments().await;
    site.peer_says("Mind the dog").await;
    site.planner_sets(json!({"state": "Running"})).await;
    site.planner_notes(json!({"text": "Called ahead"})).await;
    site.send(reqwest::Method::DELETE, &format!("/v1/tasks/{OURS}?force=true"), &[], "").await.ok();
    site.planner_notes(json!({"text": "Meanwhile"})).await;
    site.advance(300).await;
    site.post(&format!("/v1/tasks/{OURS}/refresh"), "").await.ok();
    site.advance(150).await;
    assert_eq!((site.peers_comments().await.len(), site.erp.notes().len()), (2, 4));
    assert_eq!(site.shown("out_of_step").await, json!([["record-comment:103", null, "Meanwhile"]]));
}

#[tokio::test]
async fn a_change_costs_three_calls_where_the_record_holds_its_comments() {
    let site = Site::with_record(&both_ways_to_list()[1], json!({})).await;
    site.advance(150).await;
    site.erp.take();
    site.peer_says("Mind the dog").await;
    site.advance(150).await;
    assert_eq!(site.erp.take().iter().filter(|request| !request.path.contains("since")).count(), 3);
}
