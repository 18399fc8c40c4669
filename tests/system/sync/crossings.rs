//! Both sides change one task at once.

use super::*;
use crate::harness::{Api, Dev, JOINED, eventually};

const HUB: &str = "hub/ORG/T1";
const CONTRACTOR: &str = "contractor/ORG/T1";

/// What the hub and the contractor write, how the contractor's writes must end, and the task in the end.
struct Crossing {
    hub: Vec<Value>,
    contractor: Vec<(Value, &'static str)>,
    result: Value,
}

fn crossings() -> Vec<Crossing> {
    let comment = |id: &str, day| json!({"id": id, "created": format!("2026-01-0{day}T10:00:00Z")});
    vec![
        Crossing {
            hub: vec![json!({"address": "12b"})],
            contractor: vec![(json!({"date": "Monday"}), "confirmed")],
            result: json!({"status": "NEW", "address": "12b", "date": "Monday"}),
        },
        // Followed to the letter, the second write outruns the master's count and overwrites its change.
        Crossing {
            hub: vec![json!({"address": "12b"})],
            contractor: vec![(json!({"status": "PLANNED"}), "confirmed"), (json!({"crew": 4}), "confirmed")],
            result: json!({"status": "PLANNED", "address": "12b", "crew": 4}),
        },
        Crossing {
            hub: vec![json!({"comments": [comment("theirs", 2)]})],
            contractor: vec![(json!({"comments": [comment("ours", 1)]}), "confirmed")],
            result: json!({"status": "NEW", "comments": [comment("ours", 1), comment("theirs", 2)]}),
        },
        Crossing {
            hub: vec![json!({"date": "Friday"}), json!({"address": "12b"})],
            contractor: vec![(json!({"date": "Monday", "crew": 4, "comments": [comment("why", 1)]}), "overruled")],
            result: json!({"status": "NEW", "date": "Friday", "address": "12b", "comments": [comment("why", 1)]}),
        },
    ]
}

async fn links(api: &Api, order: [&str; 2], command: &str) {
    for link in order {
        api.post(&format!("/v1/links/{link}/{command}"), "").await.ok();
    }
}

async fn write(api: &Api, task: &str, crossing: &Crossing) -> Vec<(String, &'static str)> {
    let mut operations = Vec::new();
    for patch in &crossing.hub {
        operations.push((api.patch(&format!("hub/ORG/{task}"), patch).await, "confirmed"));
    }
    for (patch, ending) in &crossing.contractor {
        operations.push((api.patch(&format!("contractor/ORG/{task}"), patch).await, *ending));
    }
    operations
}

async fn check(api: &Api, task: &str, crossing: &Crossing, operations: &[(String, &str)]) {
    for link in ["hub", "contractor"] {
        assert_eq!(api.task(&format!("{link}/ORG/{task}")).await, crossing.result, "{link}");
    }
    for (id, ending) in operations {
        let operation = api.operation(id).await;
        assert_eq!(operation["state"], *ending, "{operation}");
    }
}

#[tokio::test]
async fn no_edit_is_lost_whichever_side_is_heard_first() {
    for crossing in crossings() {
        for order in [["hub", "contractor"], ["contractor", "hub"]] {
            let app = App::start(JOINED).await;
            app.create(HUB, json!({"status": "NEW"})).await;
            app.advance(20).await;
            links(&app, order, "pause").await;
            let operations = write(&app, "T1", &crossing).await;
            for link in order {
                app.post(&format!("/v1/links/{link}/resume"), "").await.ok();
                app.idle().await;
            }
            app.settle().await;
            check(&app, "T1", &crossing, &operations).await;
        }
    }
}

#[tokio::test]
async fn the_same_crossings_pass_against_the_dev_command_on_real_time() {
    let dir = tempfile::tempdir().unwrap();
    let (dev, crossings) = (Dev::start(dir.path(), None).await, crossings());
    let rest = async || {
        let in_sync = async || dev.list("/v1/tasks?state=in_sync").await.len() == 2 * crossings.len();
        eventually("both sides to be in sync", async || (in_sync().await && in_sync().await).then_some(())).await;
    };
    for n in 0..crossings.len() {
        dev.create(&format!("hub/ORG/T{n}"), json!({"status": "NEW"})).await;
    }
    rest().await;
    links(&dev, ["hub", "contractor"], "pause").await;
    let mut operations = Vec::new();
    for (n, crossing) in crossings.iter().enumerate() {
        operations.push(write(&dev, &format!("T{n}"), crossing).await);
    }
    links(&dev, ["hub", "contractor"], "resume").await;
    rest().await;
    for (n, crossing) in crossings.iter().enumerate() {
        check(&dev, &format!("T{n}"), crossing, &operations[n]).await;
    }
}

#[tokio::test]
async fn an_overruled_write_names_each_path_with_both_values() {
    let (app, peer) = in_sync_at(1, json!({"date": "none"}), "").await;
    let id = app.patch(TASK, json!({"date": "Monday", "crew": 4})).await;
    peer.hold(2, json!({"date": "Friday"}));
    peer.indicate(&app, 2).await;
    app.idle().await;
    let differences =
        json!([{"path": "/date", "ours": "Monday", "theirs": "Friday"}, {"path": "/crew", "ours": 4, "theirs": null}]);
    assert_eq!(app.operation(&id).await["differences"], differences);
    assert_eq!(app.attention(TASK).await, ["overruled"]);
    assert_eq!(command(&app, "dismiss?code=overruled", "").await.ok()["attention"], json!([]));
}

#[tokio::test]
async fn a_peer_that_returns_with_its_own_version_gets_our_sync_before_our_indication() {
    let (app, peer) = in_sync_at(4, json!({}), "").await;
    peer.misbehave(|_| Some(Reply::reset()));
    let id = app.patch(TASK, json!({"comments": [{"id": "ours"}]})).await;
    app.advance(30).await;
    peer.heard();

    peer.misbehave(|_| None);
    peer.hold(5, json!({"comments": [{"id": "theirs"}]}));
    peer.indicate(&app, 5).await;
    app.advance(15).await;
    assert_eq!(peer.heard(), ["FETCH", "SYNC 5", "INDICATION 6"]);
    assert_eq!(peer.accept(&app).await["comments"], json!([{"id": "theirs"}, {"id": "ours"}]));
    app.idle().await;
    assert_eq!(app.operation(&id).await["state"], "confirmed");
}

#[tokio::test]
async fn a_refusal_reaches_the_writer_and_a_good_comment_is_not_lost_to_it() {
    let strict = JOINED.replace("role = \"master\"", "role = 'master'\ntransitions = { NEW = ['PLANNED'] }");
    let app = App::start(&strict).await;
    app.create(HUB, json!({"status": "NEW"})).await;
    app.settle().await;
    links(&app, ["hub", "contractor"], "pause").await;
    app.patch(CONTRACTOR, json!({"crew": 4})).await;
    let comment = app.patch(CONTRACTOR, json!({"comments": [{"id": "c1"}]})).await;
    let status = app.patch(CONTRACTOR, json!({"status": "BUILT"})).await;
    links(&app, ["hub", "contractor"], "resume").await;
    app.settle().await;

    let refused = app.operation(&status).await;
    assert!(refused["state"] == "rejected" && refused["reason"].is_string(), "{refused}");
    assert!(refused["clarification"].as_str().unwrap().contains("BUILT"));
    assert_eq!(app.operation(&comment).await["state"], "confirmed");
    assert_eq!(app.attention(CONTRACTOR).await, ["refused"]);
    for task in [HUB, CONTRACTOR] {
        assert_eq!(app.task(task).await, json!({"status": "NEW", "crew": 4, "comments": [{"id": "c1"}]}));
    }
}
