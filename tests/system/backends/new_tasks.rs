//! Tasks that a planner starts.

use serde_json::{Value, json};

use super::{BACKEND, COMMENTS, FILES, Site, assert_says, texts};
use crate::operate::{Shell, shows};

const OURS: &str = "contractor/OURS/erp-1";
const THEIRS: &str = "hub/OURS/erp-1";
const NEW_TASKS: &str = r#"
[backends.erp.new_tasks]
link = "contractor"
org_id = "OURS"
when = "record.kind == 'fault'"
fixed = { "/taskType" = "FAULT" }
computed = { "/reporter" = "record.by" }
"#;

fn config(more: &str) -> String {
    format!("{}{COMMENTS}{FILES}{NEW_TASKS}{more}", BACKEND.replace("updated = ", "created = '/created'\nupdated = "))
}

fn fault() -> Value {
    json!({"kind": "fault", "state": "Open", "text": "No light", "by": "Piet"})
}

impl Site {
    async fn tasks(&self) -> Vec<String> {
        texts(&self.list("/v1/tasks?link=hub").await.into(), "taskId")
    }
}

#[tokio::test]
async fn a_record_that_fits_becomes_one_task_and_is_then_a_pair_like_any_other() {
    let site = Site::start(&config("")).await;
    site.erp.save(1, &fault());
    site.erp.records().note(1, json!({"text": "The box is wet"}));
    site.erp.records().attach(1, "box.jpg", b"a box");
    site.erp.save(2, &json!({"kind": "invoice", "state": "Open"}));
    let hook = site.with_key("hook");
    futures::future::join_all((0..5).map(|_| hook.post("/v1/sources/erp", json!({"order": [1, 2]})))).await;
    site.advance(150).await;

    let task = site.task(THEIRS).await;
    assert_eq!(
        ["taskType", "reporter", "status", "remark"].map(|name| &task[name]),
        ["FAULT", "Piet", "NEW", "No light"]
    );
    assert_eq!(
        (texts(&task["comments"], "text"), texts(&task["attachments"], "name")),
        (vec!["The box is wet".into()], vec!["box.jpg".into()])
    );
    assert_eq!(
        [&site.erp.record(1)["external"], &site.erp.record(2)["external"]],
        [&json!("OURS-erp-1"), &Value::Null]
    );

    site.patch(THEIRS, json!({"status": "PLANNED"})).await;
    site.planner_sets(json!({"crew": "north"})).await;
    site.advance(90_000).await;
    assert_eq!([&site.erp.record(1)["state"], &site.task(THEIRS).await["crew"]], ["Scheduled", "north"]);
    assert_eq!((site.tasks().await, site.erp.notes().len()), (vec!["erp-1".into()], 1));
    assert_eq!(site.erp.records().all.len(), 2);
    assert_eq!(site.list("/v1/tasks?reference=1").await[0]["taskId"], "erp-1");
    assert!(site.attention(OURS).await.is_empty());
}

#[tokio::test]
async fn a_record_that_is_not_public_stays_and_any_reference_makes_an_id() {
    let config = config("").replace("created = ", "public = 'not record.secret'\ncreated = ");
    let site = Site::start(&config).await;
    site.erp.save(1, &json!({"kind": "fault", "state": "Open", "secret": true}));
    site.advance(150).await;
    assert!(site.tasks().await.is_empty());

    let config = equitri_config::Config::parse(&site.erp.configure(&config).replace("{SELF}", &site.url), ".").unwrap();
    let new_tasks = config.deliveries.backend("erp").unwrap().1.new_tasks.as_ref().unwrap();
    assert_ne!(new_tasks.task_of("WO/2027/1").unwrap(), new_tasks.task_of("WO/2027/2").unwrap());
}

#[tokio::test]
async fn neither_a_record_of_ours_nor_one_of_an_erased_task_becomes_a_task() {
    let site = Site::start(&config("").replace("record.kind == 'fault'", "true")).await;
    site.erp.save(1, &fault());
    site.arrives("T1", json!({})).await;
    site.advance(150).await;
    site.send(reqwest::Method::DELETE, &format!("/v1/tasks/{OURS}?force=true"), &[], "").await.ok();
    site.planner_sets(json!({"external": null, "crew": "north"})).await;
    site.advance(300).await;
    assert_eq!((site.tasks().await.len(), site.erp.records().all.len()), (2, 2));
    assert_eq!(site.task(THEIRS).await.get("crew"), None);
}

#[tokio::test]
async fn a_refused_creation_is_told_once_and_is_tried_again_when_the_planner_has_mended_it() {
    for (link, attention) in [("hub", "refused"), ("contractor", "out_of_step")] {
        let site = Site::start(&config(&format!("[links.{link}.required]\nNEW = ['/crew']"))).await;
        site.erp.save(1, &fault());
        site.erp.records().note(1, json!({"text": "The box is wet"}));
        site.advance(300).await;
        site.advance(90_000).await;
        assert_eq!((site.erp.notes().len(), site.attention(OURS).await), (2, vec![attention.to_owned()]), "{link}");
        assert_says(&site.erp.record(1)["notes"][1]["text"], "this record as a new task");
        assert_says(&site.erp.record(1)["notes"][1]["text"], "/crew is required");

        site.planner_sets(json!({"crew": "north"})).await;
        let task = site.task(THEIRS).await;
        assert_eq!(
            (&task["crew"], texts(&task["comments"], "text")),
            (&json!("north"), vec!["The box is wet".to_owned()])
        );
        assert_eq!((site.erp.notes().len(), site.attention(OURS).await), (2, vec![]), "{link}");
    }
}

#[tokio::test]
async fn our_note_about_a_refused_creation_does_not_bring_one_refusal_after_another() {
    let config =
        config("[links.hub.required]\nNEW = ['/crew']").replace("\"/depth\" = \"/depth\"", "'/saves' = '/saves'");
    let site = Site::start(&config).await;
    site.erp.at_each_save(|record| record["saves"] = (record["saves"].as_u64().unwrap_or(0) + 1).into());
    site.erp.save(1, &fault());
    site.advance(900).await;
    assert_eq!((site.erp.notes().len(), site.attention(OURS).await), (1, vec!["refused".to_owned()]));
}

#[tokio::test]
async fn a_record_that_was_there_before_is_taken_only_when_a_person_asks() {
    let site = Site::start(BACKEND).await;
    site.erp.save(1, &fault());
    site.erp.save(2, &json!({"kind": "invoice"}));
    site.advance(30).await;
    let site = site.deploy(&config("")).await;
    site.advance(150).await;
    site.planner_sets(json!({"crew": "north"})).await;
    site.with_key("hook").post("/v1/sources/erp", json!({"order": 1})).await.ok();
    site.advance(30).await;
    assert!(site.tasks().await.is_empty() && site.backend().await["newTasksSince"].is_string());

    let ran = Shell::at(&site.url).run("backends take erp 1 2 3").await;
    shows(&ran.out, &["1 becomes contractor/OURS/erp-1", "2 was not taken", "`when` does not hold", "no such record"]);
    site.advance(30).await;
    assert_eq!((ran.code, site.tasks().await), (1, vec!["erp-1".to_owned()]));
    assert_eq!(site.post("/v1/backends/erp/records/1/take", "").await.problem(), (409, "record_not_taken"));
    assert_eq!(site.with_key("writer").post("/v1/backends/erp/records/1/take", "").await.status, 403);
}

#[tokio::test]
async fn a_trial_names_a_condition_that_cannot_hold_and_a_word_that_is_ignored() {
    let site = Site::start(&config("")).await;
    site.erp.at_each_save(|record| {
        if record["state"] == "Running" {
            record["state"] = "Scheduled".into();
        }
    });
    let ran = Shell::at(&site.url).run("backends try erp --yes").await;
    shows(&ran.out, &["warn new_tasks asks for record.kind", r#"fail /status STARTED, sent as "Running", is ignored"#]);
    assert_eq!(ran.code, 1);
}
