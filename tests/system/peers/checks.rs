use super::*;
use crate::harness::JOINED;

const CHECKS: &str = "transitions = { NEW = ['PLANNED'], PLANNED = ['DELIVERED'] }\nrequired.PLANNED = ['/date']\n";

#[tokio::test]
async fn a_write_takes_one_allowed_step_with_the_fields_that_it_needs() {
    let (app, _peer) = holding(json!({"status": "NEW"}), CHECKS).await;
    for (patch, code, cause) in [
        (json!({"status": "DELIVERED"}), "transition_not_allowed", "DELIVERED"),
        (json!({"status": null}), "transition_not_allowed", "NEW"),
        (json!({"status": "planned"}), "field_required", "/date"),
    ] {
        let answer = try_patch(&app, TASK, patch).await;
        assert!(answer.problem() == (422, code) && answer.text.contains(cause), "{}", answer.text);
    }
    app.patch(TASK, json!({"status": "PLANNED", "date": "2026-03-01"})).await;
    assert_eq!(try_patch(&app, TASK, json!({"date": null})).await.problem(), (422, "field_required"));
    app.patch(TASK, json!({"status": "DELIVERED"})).await;
}

#[tokio::test]
async fn a_masters_version_may_take_several_steps_but_none_back() {
    let (app, peer) = holding(json!({"status": "NEW"}), CHECKS).await;
    assert_eq!(announce(&app, &peer, 2, json!({"status": "PLANNED"})).await, ["FETCH"]);
    assert!(why_invalid(&app).await.contains("/date is required"));
    assert_eq!(announce(&app, &peer, 3, json!({"status": "DELIVERED"})).await, ["FETCH", "SYNC 3"]);

    let (app, peer) = holding(json!({"status": "PLANNED", "date": "2026-03-01"}), CHECKS).await;
    assert_eq!(announce(&app, &peer, 2, json!({"status": "NEW"})).await, ["FETCH"]);
    assert!(why_invalid(&app).await.contains(r#"cannot go from "PLANNED" to "NEW""#));
    assert_eq!(app.task(TASK).await["status"], "PLANNED");
}

#[tokio::test]
async fn a_master_refuses_a_step_that_its_follower_did_not_know_to_be_wrong() {
    let app = App::start(&JOINED.replace("role = \"master\"", &format!("role = 'master'\n{CHECKS}"))).await;
    app.create("hub/ORG/T1", json!({"status": "NEW"})).await;
    app.settle().await;
    let id = app.patch("contractor/ORG/T1", json!({"status": "DELIVERED"})).await;
    app.settle().await;
    let operation = app.operation(&id).await;
    assert_eq!(operation["state"], "rejected");
    assert!(operation["clarification"].as_str().unwrap().contains("cannot go from"), "{operation}");
    assert_eq!(app.task("contractor/ORG/T1").await, json!({"status": "NEW"}));
}
