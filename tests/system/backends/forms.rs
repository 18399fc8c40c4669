//! What a backend makes of our values never reaches the master, and a planner's edit arrives in the task's own form.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::{ASBESTOS, BACKEND, OURS, Site, THEIRS, assert_says};
use crate::harness::Reply;

fn rewrite(record: &mut Value, name: &str, form: fn(&str) -> String) {
    record[name] = record[name].as_str().map(form).into();
}

fn cut_to_40(record: &mut Value) {
    rewrite(record, "text", |text| text.chars().take(40).collect());
}

#[tokio::test]
async fn the_master_keeps_what_the_backend_cuts_rounds_capitalises_or_wraps() {
    let site = Site::start(&format!("{BACKEND}'/access' = '/access'")).await;
    site.erp.at_each_save(|record| {
        cut_to_40(record);
        rewrite(record, "crew", str::to_uppercase);
        rewrite(record, "access", |text| {
            if text.starts_with("<p>") { text.into() } else { format!("<p>{}</p>", text.replace('&', "&amp;")) }
        });
        record["depth"] = record["depth"].as_f64().map(|depth| (depth * 100.0).round() / 100.0).into();
    });
    site.arrives("T1", json!({"remark": ASBESTOS, "crew": "Straße", "depth": 0.626, "access": "Smith & Sons"})).await;
    site.peer_sets(json!({"remark": format!("New: {ASBESTOS}"), "crew": "north", "depth": 1.004, "access": "A & B"}))
        .await;
    let before = site.task(THEIRS).await;
    site.advance(3600).await;

    assert_eq!(site.task(THEIRS).await, before);
    assert_eq!(site.list(&format!("/v1/tasks/{OURS}/operations")).await, [] as [Value; 0]);
    site.assert_needs_nobody().await;
    let record = site.record().await;
    let adjusted = record["adjustments"].as_array().unwrap().iter().map(|it| json!([it["path"], it["record"]]));
    let cut = "New: Enter by the back door, key at numb";
    assert_eq!(
        Value::from_iter(adjusted),
        json!([["/remark", cut], ["/crew", "NORTH"], ["/depth", 1.0], ["/access", "<p>A &amp; B</p>"]])
    );

    site.planner_sets(json!({"access": "<p>Ring twice &amp; wait</p>"})).await;
    assert_eq!(site.task(THEIRS).await["access"], "Ring twice & wait");
}

#[tokio::test]
async fn an_answer_that_repeats_the_create_or_has_no_body_hides_neither_a_cut_nor_a_default() {
    let by_header = r#"{ request = "POST /orders", reference = "header:X-Id" }"#;
    for has_body in [true, false] {
        let site = Site::start(&BACKEND.replace(r#""POST /orders""#, by_header)).await;
        site.erp.intercept(move |request, records| {
            let echo = (request.method == "POST").then(|| request.json())?;
            records.save(1, &json!({"external": "ORG-T1", "state": "Open", "text": &ASBESTOS[..40], "crew": "pool"}));
            Some(if has_body { Reply::json(201, echo) } else { Reply::status(204) }.header("x-id", "1"))
        });
        site.arrives("T1", json!({"remark": ASBESTOS})).await;
        assert_eq!(site.task(THEIRS).await, json!({"remark": ASBESTOS, "status": "NEW"}));
        site.assert_needs_nobody().await;
    }
}

#[tokio::test]
async fn a_default_is_known_as_one_although_the_first_reads_miss_the_new_record() {
    let site = Site::start(BACKEND).await;
    let reads = AtomicUsize::new(0);
    site.erp.intercept(move |request, records| match (request.method.as_str(), request.path.as_str()) {
        ("POST", _) => {
            records.save(1, &json!({"external": "ORG-T1", "state": "Open", "crew": "pool"}));
            Some(Reply::json(201, json!({"id": 1})))
        }
        ("GET", "/orders/1") if reads.fetch_add(1, Ordering::SeqCst) < 4 => Some(Reply::status(404)),
        _ => None,
    });
    site.arrives("T1", json!({})).await;
    assert_eq!(site.task(THEIRS).await, json!({"status": "NEW"}));
    site.assert_needs_nobody().await;
}

#[tokio::test]
async fn an_update_that_replaces_the_whole_record_removes_nothing_from_the_task() {
    let site = Site::with_record(BACKEND, json!({"remark": ASBESTOS})).await;
    site.erp.at_each_save(|record| record["text"] = Value::Null);
    site.peer_sets(json!({"crew": "north"})).await;
    assert_eq!(site.shown("out_of_step").await, json!([["/remark", ASBESTOS, null]]));
}

#[tokio::test]
async fn an_object_is_edited_member_by_member_and_the_peer_gets_the_orders_number() {
    let config = format!("{BACKEND}'/site' = '/site'\n'/number' = {{ at = '/id', only = 'to_peer' }}");
    let site = Site::with_record(&config, json!({"site": {"town": "Ede", "floor": 2}})).await;
    site.peer_sets(json!({"site": {"floor": null}})).await;
    assert_eq!(site.erp.updates(), [json!({"site": {"town": "Ede", "floor": null}})]);

    site.planner_sets(json!({"site": {"town": "Ede", "floor": false, "door": "b"}})).await;
    let task = site.task(THEIRS).await;
    assert_eq!((&task["site"], &task["number"]), (&json!({"town": "Ede", "door": "b"}), &json!(1)));
}

#[tokio::test]
async fn a_key_that_the_backend_cuts_is_reported() {
    let site = Site::start(BACKEND).await;
    site.erp.at_each_save(|record| record["external"] = "ORG-T".into());
    site.arrives("T1", json!({})).await;
    assert_eq!(site.shown("out_of_step").await, json!([["key", "ORG-T1", "ORG-T"]]));
}

#[tokio::test]
async fn an_edit_of_a_text_that_the_backend_holds_cut_needs_a_person() {
    let site = Site::start(BACKEND).await;
    site.erp.at_each_save(cut_to_40);
    site.arrives("T1", json!({"remark": ASBESTOS})).await;
    site.planner_sets(json!({"text": "Enter by the side door"})).await;
    assert_eq!(site.shown("out_of_step").await, json!([["/remark", ASBESTOS, "Enter by the side door"]]));
    assert_eq!(site.task(THEIRS).await["remark"], ASBESTOS);

    site.resolve(json!({"keep": "record"})).await.ok();
    assert_eq!(site.task(THEIRS).await["remark"], "Enter by the side door");
    assert_eq!(site.list(&format!("/v1/tasks/{OURS}/operations")).await[0]["actor"], "operator");
    site.assert_needs_nobody().await;
}

#[tokio::test]
async fn nothing_is_nothing_however_it_is_shown_and_a_field_that_is_left_out_is_removed() {
    let site = Site::start(BACKEND).await;
    site.erp.at_each_save(|record| {
        for (name, nothing) in [("text", json!(false)), ("depth", json!("")), ("day", json!("01.01.1753"))] {
            record[name] = Some(record[name].take()).filter(|value| !value.is_null()).unwrap_or(nothing);
        }
        record.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    });
    site.arrives("T1", json!({"crew": "north", "remark": "Mind the dog"})).await;
    site.peer_sets(json!({"remark": null})).await;
    site.planner_sets(json!({"crew": null})).await;

    assert_eq!(site.task(THEIRS).await, json!({"status": "NEW"}));
    site.assert_needs_nobody().await;
}

#[tokio::test]
async fn a_new_day_keeps_the_old_hour_and_a_number_stays_one() {
    let day = r#"{ at = "/day", time = "%d-%m-%Y", zone = "Europe/Amsterdam" }"#;
    let task = json!({"planned": "2026-03-04T14:00:00+01:00", "depth": 3});
    let site = Site::with_record(&BACKEND.replace(r#""/day""#, day), task).await;
    assert_eq!(site.erp.record(1)["day"], "04-03-2026");

    site.planner_sets(json!({"day": "02-04-2026", "depth": "4,5"})).await;
    let task = site.task(THEIRS).await;
    assert_eq!((&task["planned"], &task["depth"]), (&json!("2026-04-02T14:00:00+02:00"), &json!(4.5)));
    site.assert_needs_nobody().await;
}

#[tokio::test]
async fn a_status_that_the_backend_does_not_take_is_reported_and_stays_at_the_master() {
    let site = Site::start(BACKEND).await;
    site.erp.at_each_save(|record| record["state"] = "Open".into());
    site.arrives("T1", json!({})).await;
    site.peer_sets(json!({"status": "CANCELLED"})).await;
    site.advance(3600).await;

    assert_eq!(site.shown("out_of_step").await, json!([["/status", "CANCELLED", "Open"]]));
    assert_says(&site.status(OURS).await["attention"][0]["message"], "the backend did not take CANCELLED");
    assert_eq!(site.task(THEIRS).await["status"], "CANCELLED");
    assert_eq!(site.erp.updates().len(), 1);

    site.erp.at_each_save(|_| {});
    site.planner_sets(json!({"state": "Void"})).await;
    assert_eq!((site.attention(OURS).await, site.record().await["state"].take()), (vec![], json!("closed")));
}

#[tokio::test]
async fn a_backend_that_escapes_at_each_save_and_a_mapped_stamp_fall_quiet() {
    let site = Site::start(&format!("{BACKEND}'/saved' = '/updated'")).await;
    site.erp.at_each_save(|record| rewrite(record, "text", |text| text.replace('&', "&amp;")));
    site.arrives("T1", json!({"remark": "Smith & Sons"})).await;
    site.peer_sets(json!({"crew": "north"})).await;
    site.planner_sets(json!({"depth": 2})).await;
    site.advance(600).await;

    let task = site.task(THEIRS).await;
    site.erp.take();
    site.advance(3600).await;
    assert_eq!((site.task(THEIRS).await, site.erp.updates()), (task.clone(), vec![]));
    assert_eq!((&task["remark"], &task["depth"]), (&json!("Smith & Sons"), &json!(2)));
}

#[tokio::test]
async fn a_word_that_the_map_lacks_fails_alone_in_either_direction() {
    let site = Site::with_record(BACKEND, json!({})).await;
    site.planner_sets(json!({"state": "Parked", "crew": "north"})).await;
    assert_eq!(site.shown("out_of_step").await, json!([["/status", "NEW", "Parked"]]));
    assert_eq!(site.task(THEIRS).await["crew"], "north");
    assert_eq!(site.resolve(json!({"keep": "record"})).await.problem(), (409, "unfit_value"));
    site.resolve(json!({"keep": "task"})).await.ok();
    assert_eq!(site.erp.record(1)["state"], "Open");

    site.peer_sets(json!({"status": "ON_HOLD", "crew": "south"})).await;
    assert_eq!(site.shown("out_of_step").await, json!([["/status", "ON_HOLD", "Open"]]));
    assert_eq!(site.erp.record(1)["crew"], "south");
}
