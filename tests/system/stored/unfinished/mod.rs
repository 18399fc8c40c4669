//! A full fixture has unfinished work of every kind that has a due time. Today's code must finish each of them.
//!
//! | Task | Was left with |
//! |---|---|
//! | `LEASED` | The lease of a worker that died during its FETCH |
//! | `CALLED` | A delivery whose worker died after the backend had made the order |
//! | `FRESH` | An event that is not fanned out, and a file that is still to be taken |
//! | `PHOTO` | A stored file |
//! | `VISIT` | A source's messages: one applied, one failed and one pending |
//! | `ECHO` | A message with a value that the peer had replaced. In format 2, its mirror is due for review |
//! | `SECRET` | An erasure that has swept nothing yet |
//! | `DONE` | A planned expiry |
//! | `MISSED1`, `MISSED2` | A backfill for the target `audit` that has not begun |
//! | `OLD1`, `OLD2` | An adoption that waits for the link `down`, which is failing and has a rate limit |
//! | `OLD3` | An event that would make an order, and an adoption that has yet to record the order that exists |
//!
//! The target `crm` is held and its probe is due. The target `work` has a rate limit.

pub mod record;

use std::time::Duration;

use serde_json::{Value, json};

use super::fixture::{Fixture, Opened};
use super::outside::Outside;
use super::table;
use crate::harness::Api;

/// It occurs only in the task `SECRET` and in its file.
const MARKER: &str = "Wilhelmina Vergeten";

/// Adds the links, targets and source of a full fixture to the configuration of a thin one.
pub fn config(thin: &str, outside: &Outside) -> String {
    thin.replace("[retention]", "[retention]\ntasks = '30d'") + &outside.fill_in(include_str!("equitri.toml"))
}

#[test]
fn a_full_fixture_has_every_kind_of_item_and_of_due_work() {
    let every_kind = "action answer dlv doc entry erasure event expiry failed-messages files head health index job \
                      link log message mirror news operation pace pending plan register rows task turn ~spill";
    for fixture in Fixture::recorded().filter(|fixture| fixture.is_full) {
        let items = table::items(&fixture.dir().join("items.jsonl"));
        let every_due_kind = "dlv erasure event expiry files health job mirror task turn";
        // From format 3 on, a target's pace is part of its health, and a message is judged at once. A job's
        // start is on record.
        let expected = match fixture.format {
            2 => [every_kind, every_due_kind].map(str::to_owned),
            _ => [
                every_kind.replace(" news", "").replace(" pace", "").replace(" rows", " rows start"),
                every_due_kind.replace(" mirror", ""),
            ],
        };
        let due = items.iter().filter(|item| item.get("due_sk").is_some());
        let found = [table::kinds(items.iter().map(table::sort_key)), table::kinds(due.map(table::sort_key))];
        assert_eq!(found.map(|kinds| kinds.join(" ")), expected, "{fixture}");
    }
}

#[tokio::test]
async fn each_task_gets_one_order_and_each_target_what_it_is_owed() {
    for fixture in Fixture::full() {
        let Opened { app, outside, .. } = &settled(fixture).await;
        assert_eq!(outside.heard("work"), ["FRESH", "LEASED", "OLD2"]);
        assert_eq!(outside.heard("lookup"), ["CALLED"]);
        let once = ["CALLED", "ECHO", "FRESH", "LEASED", "MISSED1", "MISSED2", "OLD2", "PHOTO", "SECRET", "VISIT"];
        assert_eq!(outside.orders(), once);
        for (id, reference) in [("CALLED", "WO-CALLED"), ("OLD1", "LEGACY-1"), ("OLD3", "LEGACY-3")] {
            let orders = app.list(&format!("/v1/deliveries?target=work&taskId={id}&state=completed")).await;
            assert_eq!(column(&orders, "reference"), [reference]);
        }

        let told = ["CALLED", "ECHO", "FRESH", "LEASED", "MISSED1", "MISSED2", "OLD3", "PHOTO", "VISIT"];
        assert_eq!(outside.heard("crm"), told);
        assert_eq!(outside.heard("audit"), ["MISSED1", "MISSED2"]);
        for name in ["audit", "crm", "work"] {
            let target = named(app, "targets", name).await;
            assert_eq!((&target["health"], &target["backlog"]), (&json!("ok"), &json!(0)), "{target}");
        }
    }
}

#[tokio::test]
async fn the_jobs_end_and_the_tasks_that_were_awaited_come() {
    for fixture in Fixture::full() {
        let opened = settled(fixture).await;
        let Opened { app, outside, account, .. } = &opened;
        let jobs = account.answers["/v1/jobs"]["items"].as_array().unwrap();
        let mut ended = Vec::new();
        for job in jobs.iter().filter(|job| job["state"] == "running") {
            let job = app.get(&format!("/v1/jobs/{}", job["id"].as_str().unwrap())).await.ok();
            ended.push(json!([job["kind"], job["state"], job["counts"]["changed"]]));
        }
        ended.sort_by_key(Value::to_string);
        assert_eq!(
            json!(ended),
            json!([["adopt", "completed", 1], ["adopt", "completed", 2], ["backfill", "completed", 2]])
        );

        // The FETCH of VISIT reads back the write that its pending message made.
        assert_eq!(outside.heard("FETCH"), ["LEASED", "OLD1", "OLD2", "VISIT"]);
        assert_eq!(outside.heard("SYNC"), ["LEASED"]);
        for task in ["field/ORG/LEASED", "down/ORG/OLD1", "down/ORG/OLD2"] {
            assert_eq!(app.task(task).await, json!({"status": "NEW"}));
        }
        assert_eq!(named(app, "links", "down").await["health"], "ok");
        // Only the tasks of the paused links and the deliveries of the paused target are still overdue.
        assert_eq!(opened.kinds_due_before(app.clock.now()).await, ["dlv", "task"]);
    }
}

#[tokio::test]
async fn a_sources_messages_go_on_and_its_mirror_is_reviewed() {
    for fixture in Fixture::full() {
        let Opened { app, .. } = &settled(fixture).await;
        assert_eq!(app.task("field/ORG/VISIT").await["window"], "Friday");
        assert_eq!(column(&app.list("/v1/tasks/field/ORG/VISIT/operations").await, "state"), ["confirmed"; 2]);
        assert_eq!(app.attention("field/ORG/VISIT").await, ["source_failed"]);

        // A message that has come before is known by its id.
        record::post_message(app, "first", "VISIT", json!({"window": "Sunday"})).await;
        app.idle().await;
        assert_eq!(open_messages(app).await, (4, vec!["failed".to_owned()]));

        let reviews = app.list("/v1/tasks/field/ORG/ECHO/operations").await;
        assert_eq!(column(&reviews, "state"), ["overruled"]);
        assert_eq!(reviews[0]["differences"], json!([{"path": "/window", "ours": "Tuesday", "theirs": "Wednesday"}]));
    }
}

/// The step of the changelog, for a source that stood beside follow-ups.
#[tokio::test]
async fn a_backend_takes_over_the_orders_the_messages_and_the_follow_ups() {
    let backend = r#"
        [backends.planning]
        formerly = ["work", "updates"]
        links = ["field", "down"]
        url = "{OUTSIDE}"
        key = "{taskId}"
        records = { create = "POST /work/{key}", read = "GET /record/{reference}", update = "PATCH /update/{reference}" }
        fields = { "/window" = "/window" }

        [sources.planning]
        verify = { token = "plain:hook" }
        task = { backend = "planning", reference = "body.order" }
    "#;
    let changed = |config: String| {
        let outside = config.split_once("/master").unwrap().0.rsplit_once('"').unwrap().1;
        let is_replaced = |section: &&str| {
            ["targets.work]", "targets.updates]", "sources.planning]"].iter().any(|it| section.starts_with(it))
        };
        Vec::from_iter(config.split("\n[").filter(|section| !is_replaced(section))).join("\n[")
            + &backend.replace("{OUTSIDE}", outside)
    };
    for fixture in Fixture::full() {
        let Opened { app, outside, .. } = &Opened::with(fixture, changed).await;
        app.advance(300).await;
        assert_eq!(outside.heard("work"), ["FRESH", "LEASED", "OLD2"], "{fixture}");
        assert!(outside.heard("updates").is_empty() && outside.heard("record").contains(&"WO-VISIT".to_owned()));

        // The record shows what the pending message had, and no agreement says who has changed it.
        let mut attention = app.attention("field/ORG/VISIT").await;
        attention.sort();
        assert_eq!(attention, ["out_of_step", "source_failed"], "{fixture}");
        assert_eq!(open_messages(app).await, (4, vec!["failed".to_owned()]), "{fixture}");
    }
}

#[tokio::test]
async fn files_are_taken_and_served_and_the_index_needs_no_job() {
    for fixture in Fixture::full() {
        let found = Opened::resting(fixture).await.app.get("/v1/tasks?link=field&where=postcode:1234AB").await.ok();
        assert_eq!(column(found["items"].as_array().unwrap(), "taskId"), ["PHOTO"]);
        assert_eq!(found.get("incomplete"), None);

        let Opened { app, outside, .. } = &settled(fixture).await;
        assert_eq!(app.get("/v1/tasks/field/ORG/PHOTO/attachments/F1").await.text, "a meter");
        assert_eq!(app.get("/v1/tasks/field/ORG/FRESH/attachments/F1").await.text, "a cable");
        assert_eq!(outside.heard("photos"), ["FRESH"]);
    }
}

#[tokio::test]
async fn the_erasure_is_swept_and_the_expiry_comes_in_its_time() {
    for fixture in Fixture::full() {
        let before = Opened::resting(fixture).await.stored_text().await;
        assert!(before.contains(&format!("\"{MARKER}\"")) && before.contains(&format!("signed by {MARKER}")));
        let opened = settled(fixture).await;
        assert!(!opened.stored_text().await.contains(MARKER));
        let app = &opened.app;
        assert_eq!(app.get("/v1/tasks/field/ORG/SECRET").await.problem(), (410, "task_erased"));

        for (days, status) in [(29, 200), (1, 410)] {
            app.clock.skip(Duration::from_secs(days * 24 * 3600));
            app.advance(1).await;
            assert_eq!(app.get("/v1/tasks/field/ORG/DONE").await.status, status);
        }
    }
}

/// The master has accepted the one write that comes of the work, and enough time has passed for the rest.
async fn settled(fixture: Fixture) -> Opened {
    let opened = Opened::from(fixture).await;
    opened.outside.accept(&opened.app, "VISIT").await;
    opened.app.settle().await;
    opened
}

/// How many messages there are, and the states of those that have not been dealt with.
async fn open_messages(api: &Api) -> (usize, Vec<String>) {
    let messages = api.list("/v1/sources/planning/messages").await;
    let states = column(&messages, "state").into_iter().filter(|state| !["applied", "ignored"].contains(state));
    (messages.len(), states.map(str::to_owned).collect())
}

/// One of the `links` or `targets`.
async fn named(api: &Api, list: &str, name: &str) -> Value {
    api.list(&format!("/v1/{list}")).await.into_iter().find(|item| item["name"] == name).unwrap()
}

fn column<'a>(items: &'a [Value], name: &str) -> Vec<&'a str> {
    items.iter().map(|item| item[name].as_str().unwrap()).collect()
}
