//! A proposed link against a master that holds it to the file.

use reqwest::Method;

use super::*;

fn example(json: &str) -> Value {
    serde_json::from_str(json).unwrap()
}

async fn joined(api: &str, edit: impl Fn(String) -> String) -> (App, StrictMaster, Setup) {
    let file = file_for(api);
    let master = StrictMaster::start(&file).await;
    let setup = Setup::new(&file, &master.url).await;
    assert_eq!(run(setup.dir.path(), "config check equitri.toml").await, (0, "equitri.toml is valid\n".to_owned()));
    (App::start(&edit(setup.for_harness())).await, master, setup)
}

#[tokio::test]
async fn a_contractor_syncs_both_ways() {
    let (app, master, setup) = joined("contractor", |text| text).await;
    let (us, ours) = (app.with_key(setup.peer_token()), "gridsz/NETWORK/WO-1");
    let (tasks, address) =
        ("/equitri/gridsz/contractor/NETWORK/tasks", "/equitri/gridsz/contractor/NETWORK/tasks/WO-1");
    let mut task = example(include_str!("../../../examples/nested/task.json"));
    master.hold(1, task.clone());
    master.indicate(&us, tasks, 1, json!({"taskId": "WO-1"})).await;
    app.idle().await;
    assert_eq!(app.task(ours).await, task);
    let sync = master.heard(Method::PUT).remove(0);
    assert_eq!(sync["status"], json!({"mainStatus": "NEW"}));
    assert_eq!(sync["header"]["from"], json!({"orgId": "DIGGERS", "systemId": "OUR-ERP"}));

    // The master changes the task while our write waits. Our SYNC must not show the status that is only on offer.
    let write = app.patch(ours, json!({"status": {"mainStatus": "PLANNED"}})).await;
    app.idle().await;
    task["taskInfo"]["plannedDate"] = "2026-03-02".into();
    master.hold(2, task);
    master.indicate(&us, tasks, 2, json!({"taskId": "WO-1"})).await;
    app.idle().await;
    assert_eq!(master.heard(Method::PUT).pop().unwrap()["status"], json!({"mainStatus": "NEW"}));

    app.advance(60).await;
    assert_eq!(master.heard(Method::POST).pop().unwrap()["header"]["updateCount"], 3);
    let offer = master.fetch(&us, address, "Task").await;
    assert_eq!(
        (&offer["status"]["mainStatus"], &offer["taskInfo"]["plannedDate"]),
        (&json!("PLANNED"), &json!("2026-03-02"))
    );
    master.hold(3, offer.clone());
    master.sync(&us, address, 3, offer["status"].clone()).await;
    app.settle().await;
    assert_eq!(app.operation(&write).await["state"], "confirmed");
    assert_eq!((master.refusals(), app.attention(ours).await), (vec![], vec![]));
}

#[tokio::test]
async fn a_creator_waits_for_a_late_sync_and_finds_its_task_by_the_masters_id() {
    let (app, master, setup) = joined("ActiveOperator", |text| text).await;
    let (us, ours) = (app.with_key(setup.peer_token()), "gridsz/NETWORK/IN-1");
    let tasks = "/equitri/gridsz/ActiveOperator/NETWORK/tasks/";
    let address = &format!("{tasks}IN-1");
    let created = app.create(ours, example(include_str!("../../../examples/nested/intask.json"))).await;
    app.idle().await;
    assert_eq!(master.heard(Method::POST)[0]["inId"], "IN-1");
    let mut task = master.fetch(&us, address, "InTask").await;

    // During its network check the master answers 204 to a FETCH, and sends no SYNC.
    app.advance(1800).await;
    assert_eq!(app.operation(&created).await["state"], "pending");
    assert!(!master.heard(Method::POST).is_empty());
    assert_eq!(app.attention(ours).await, ["unanswered"]);

    task["taskId"] = "T-900".into();
    master.hold(1, task.clone());
    master.sync(&us, address, 1, json!({"mainStatus": "NEW"})).await;
    app.settle().await;
    assert_eq!(app.operation(&created).await["state"], "confirmed");
    let found = app.list("/v1/tasks?where=taskId:T-900").await;
    assert_eq!(Vec::from_iter(found.iter().map(|task| &task["taskId"])), ["IN-1"]);

    task["status"]["mainStatus"] = "CONFIRMED".into();
    master.hold(2, task);
    master.indicate(&us, tasks, 2, json!({"inId": "IN-1"})).await;
    app.idle().await;
    assert_eq!(master.heard(Method::PUT).pop().unwrap()["status"]["mainStatus"], "CONFIRMED");

    let cancelled = app.patch(ours, json!({"status": {"mainStatus": "CANCELLED"}})).await;
    app.advance(60).await;
    assert_eq!(master.fetch(&us, address, "InTask").await["taskId"], "T-900");
    master.sync(&us, address, 3, json!({"mainStatus": "CONFIRMED", "reason": "UNDER_WAY"})).await;
    app.settle().await;
    assert_eq!(app.operation(&cancelled).await["reason"], "UNDER_WAY");
    assert_eq!(master.refusals(), [""; 0]);
    assert_eq!(app.list("/v1/tasks").await.len(), 1);
}

#[tokio::test]
async fn the_master_refuses_a_link_that_lacks_any_one_of_these_settings() {
    for (setting, without, refusal) in [
        ("\n\"/header/priority\" =", "\n# ", "\"priority\" is a required property"),
        ("\nheaders =", "\n# ", "a header is missing"),
        ("{ourOrgId}", "{orgId}", "no such path"),
        ("clarification\"\nstatus =", "clarification\"\n# ", "\"status\" is a required property"),
    ] {
        // With a schema, the connector itself would stop the task before the master could.
        let edit = |text: String| text.replace(setting, without).replace("\nschema =", "\n# ");
        let (app, master, setup) = joined("contractor", edit).await;
        master.hold(1, example(include_str!("../../../examples/nested/task.json")));
        let us = app.with_key(setup.peer_token());
        master.indicate(&us, "/equitri/gridsz/contractor/NETWORK/tasks", 1, json!({"taskId": "WO-1"})).await;
        app.idle().await;
        assert!(master.refusals().iter().any(|it| it.contains(refusal)), "{setting}: {:?}", master.refusals());
    }
}
