use super::*;

#[tokio::test]
async fn a_long_poll_ends_with_its_operation_or_with_its_time() {
    let (app, peer) = holding_a_task().await;
    let id = app.patch(TASK, json!({"status": "PLANNED"})).await;
    assert_eq!(app.get(&format!("/v1/operations/{id}?wait=1")).await.ok()["state"], "pending");

    let path = format!("/v1/operations/{id}?wait=99999");
    let (polled, _) = tokio::join!(app.get(&path), peer.accept(&app));
    let polled = polled.ok();
    assert_eq!(
        (&polled["state"], &polled["verified"], &polled["actor"]),
        (&json!("confirmed"), &json!(true), &json!("operator"))
    );

    assert_eq!(app.get(&format!("/v1/operations/{id}?wait=soon")).await.problem(), (400, "invalid_query"));
    assert_eq!(app.get("/v1/operations/op_1").await.problem(), (404, "unknown_operation"));
}

#[tokio::test]
async fn a_write_that_changes_nothing_is_confirmed_at_once() {
    let (app, peer) = holding_a_task().await;
    let before = etag(&app).await;
    peer.heard();
    let answer = patch(&app, &[ANY], json!({"status": "NEW"})).await;
    assert_eq!(
        (answer.status, &answer.json["state"], answer.header("etag")),
        (202, &json!("confirmed"), Some(before.as_str()))
    );
    app.settle().await;
    assert_eq!(peer.heard(), [""; 0]);
}

#[tokio::test]
async fn an_operation_can_be_cancelled_before_its_offer_or_once_that_is_unanswered() {
    let (app, _peer) = holding_a_task().await;
    let (offered, waiting) = (app.patch(TASK, json!({"a": 1})).await, app.patch(TASK, json!({"b": 2})).await);
    app.idle().await;
    let cancel = async |id| app.post(&format!("/v1/operations/{id}/cancel"), "").await;
    assert_eq!(cancel(&offered).await.problem(), (409, "operation_offered"));
    assert_eq!(cancel(&waiting).await.ok()["state"], "cancelled");
    assert_eq!(cancel(&waiting).await.problem(), (409, "operation_ended"));

    app.settle().await;
    assert_eq!(app.attention(TASK).await, ["unanswered"]);
    assert_eq!(cancel(&offered).await.ok()["state"], "cancelled");
    let task = app.task(TASK).await;
    assert!(task.get("a").is_none() && task.get("b").is_none(), "{task}");
}

#[tokio::test]
async fn a_dependent_write_goes_only_if_the_earlier_one_is_confirmed() {
    let (app, peer) = holding_a_task().await;
    let after = async |earlier: &str, body| patch(&app, &[ANY, ("Depends-On", earlier)], body).await;
    let planned = app.patch(TASK, json!({"status": "PLANNED"})).await;
    let dated = after(&planned, json!({"date": "Monday"})).await.operation();
    let elsewhere = app.send(Method::PUT, "/v1/tasks/gridsz/ORG/T2", &[NEW, ("Depends-On", &planned)], "{}").await;
    assert_eq!(elsewhere.problem(), (422, "invalid_dependency"));
    assert_eq!(after("op_1", json!({})).await.problem(), (422, "invalid_dependency"));

    peer.fetch(&app).await;
    peer.sync(&app, json!({"updateCount": 2, "reason": "TOO_EARLY"})).await;
    app.idle().await;
    assert_eq!(app.operation(&dated).await["state"], "cancelled");
    assert_eq!(after(&planned, json!({"crew": 4})).await.json["state"], "cancelled");

    let noted = app.patch(TASK, json!({"note": "x"})).await;
    let crewed = after(&noted, json!({"crew": 5})).await.operation();
    for _ in 0..2 {
        app.advance(15).await;
        peer.accept(&app).await;
    }
    app.idle().await;
    assert_eq!(app.operation(&crewed).await["state"], "confirmed");
}

#[tokio::test]
async fn finished_records_expire_and_open_work_does_not() {
    let peer = Peer::start().await;
    let app = App::start(&format!("{}[retention]\nrecords = '24h'", peer.link())).await;
    let ended = app.create(TASK, json!({"a": 1})).await;
    peer.accept(&app).await;
    app.idle().await;
    let open = app.patch(TASK, json!({"a": 2})).await;
    app.advance(25 * 3600).await;
    assert_eq!(app.get(&format!("/v1/operations/{ended}")).await.problem(), (404, "unknown_operation"));
    assert_eq!(app.operation(&open).await["state"], "pending");
}
