//! What an operator sees of a backend and does to it, by the API and on the command line.

use reqwest::Method;
use serde_json::json;

use super::{BACKEND, COMMENTS, FILES, OURS, Site, THEIRS};
use crate::harness::Reply;
use crate::operate::{Shell, shows};

impl Site {
    /// The backend has not taken the crew `south` for any of them.
    async fn with_differences(config: &str, tasks: usize) -> Self {
        let site = Self::start(config).await;
        site.erp.at_each_save(|record| record["crew"] = "pool".into());
        for id in 1..=tasks {
            site.arrives(&format!("T{id}"), json!({"crew": "south"})).await;
        }
        site.erp.at_each_save(|_| {});
        site
    }
}

#[tokio::test]
async fn a_choice_is_for_the_differences_that_were_seen_and_needs_operate() {
    let site = Site::with_differences(BACKEND, 1).await;
    let (path, keep) = (format!("/v1/tasks/{OURS}/records/erp/resolve"), json!({"keep": "task"}));
    let seen = site.record().await["etag"].take();
    site.planner_sets(json!({"crew": "east"})).await;

    let stale = site.send(Method::POST, &path, &[("If-Match", seen.as_str().unwrap())], &keep).await;
    assert_eq!(stale.problem(), (412, "precondition_failed"));
    assert_eq!(site.with_key("writer").post(&path, &keep).await.status, 403);
    assert_eq!(site.post(&path, json!({"keep": "both"})).await.status, 400);
    assert_eq!(site.post(&path.replace("erp", "crm"), &keep).await.problem(), (404, "unknown_backend"));
    assert_eq!(site.resolve(json!({"keep": "task", "paths": ["/remark"]})).await.problem(), (409, "not_out_of_step"));

    // Nor does a choice overwrite an edit that we have not read yet.
    site.erp.save(1, &json!({"crew": "west"}));
    site.resolve(keep).await.ok();
    assert_eq!(site.shown("out_of_step").await, json!([["/crew", "south", "west"]]));
}

#[tokio::test]
async fn a_key_for_other_links_sees_no_record() {
    let key = "[api.keys.other]\nsecret = 'plain:other'\naccess = 'operate'\nlinks = ['hub']";
    let site = Site::with_differences(&format!("{BACKEND}{key}"), 1).await;
    let other = site.with_key("other");
    assert_eq!(other.list("/v1/backends/erp/differences").await.len(), 0);
    assert_eq!(site.list("/v1/backends/erp/differences").await.len(), 1);
    let records = format!("/v1/tasks/{OURS}/records");
    assert_eq!(other.get(&records).await.status, 404);
    assert_eq!(other.post(&format!("{records}/erp/resolve"), json!({"keep": "task"})).await.status, 404);
    assert_eq!(other.post("/v1/backends/erp/pause", "").await.status, 403);
}

#[tokio::test]
async fn the_command_line_shows_the_differences_and_settles_one_or_all() {
    let site = Site::with_differences(BACKEND, 3).await;
    let shell = Shell::at(&site.url);
    shows(&shell.ok("backends").await, &["erp ok 0 3"]);
    shows(&shell.ok("backends differences erp").await, &[r#"contractor/ORG/T2 2 /crew "south" "pool""#]);
    shows(&shell.ok(&format!("tasks records {OURS}")).await, &[r#"/crew out_of_step "south" "pool""#]);

    shell.ok(&format!("tasks resolve {OURS} erp --keep record")).await;
    shows(&shell.ok("backends resolve erp --keep task --path /crew").await, &["Settled 2."]);
    site.advance(30).await;
    assert_eq!([&site.task(THEIRS).await["crew"], &site.erp.record(2)["crew"]], ["pool", "south"]);
    shows(&shell.ok("backends differences erp").await, &["Every record is in step."]);
    shows(&shell.ok("backends pause erp").await, &["paused"]);
}

#[tokio::test]
async fn a_trial_says_what_the_backend_keeps_changes_and_ignores() {
    let site = Site::start(&format!("{BACKEND}{COMMENTS}{FILES}")).await;
    let shell = Shell::at(&site.url);
    assert!(shell.error("backends try erp").await.contains("--yes") && site.erp.records().all.is_empty());
    shows(
        &shell.ok("backends try erp --yes").await,
        &[
            "ok find finds the record by our key",
            "ok changed lists the record",
            "ok /remark keeps 2000 characters",
            "ok /status CANCELLED, sent as \"Void\", is kept",
            "ok comments ours is added",
            "ok files ours is downloaded whole",
            "warn comments `public` asks for item.private",
        ],
    );

    site.erp.at_each_save(|record| {
        record["text"] = record["text"].as_str().map(|text| &text[..20]).into();
        record["crew"] = "pool".into();
        if record["state"] == "Scheduled" {
            record["state"] = "Assigned".into();
        }
    });
    site.erp.intercept(|request, records| {
        request.path.contains("external").then(|| Reply::json(200, json!({"value": records.all})))
    });
    let ran = shell.run("backends try erp --yes").await;
    shows(
        &ran.out,
        &[
            "warn find also gives records with other keys",
            "warn /remark /text cuts",
            "fail /crew was sent as",
            "keeps 20 of 2000",
            r#"advances = { "Scheduled" = ["Assigned"] }"#,
        ],
    );
    assert_eq!(ran.code, 1);
}
