use futures::future::join_all;

use super::*;

const KEY: (&str, &str) = ("Idempotency-Key", "order-17");

#[tokio::test]
async fn twenty_parallel_creates_with_one_key_make_one_task_and_one_operation() {
    let peer = Peer::start().await;
    let app = App::start(&peer.link()).await;
    let answers = join_all((0..20).map(|_| put(&app, &[NEW, KEY], json!({"status": "NEW"})))).await;
    assert!(answers.iter().all(|answer| answer.operation() == answers[0].operation()));
    assert_eq!(answers.iter().filter(|answer| answer.header("idempotent-replayed").is_none()).count(), 1);
    assert_eq!(operation_count(&app).await, 1);
}

#[tokio::test]
async fn the_same_request_gets_the_first_answer_and_another_is_refused() {
    let (app, peer) = holding_a_task().await;
    let etag = etag(&app).await;
    let headers = [("If-Match", etag.as_str()), KEY];
    let first = patch(&app, &headers, r#"{"a": 1, "b": 2}"#).await;
    peer.accept(&app).await;
    app.advance(24 * 3600).await;

    for body in [r#"{"a": 1, "b": 2}"#, r#"{"b":2,"a":1}"#] {
        let again = patch(&app, &headers, body).await;
        assert_eq!((again.status, &again.text, again.header("idempotent-replayed")), (202, &first.text, Some("true")));
        assert_eq!(
            ["etag", "location"].map(|name| again.header(name)),
            ["etag", "location"].map(|name| first.header(name))
        );
    }
    let reused = (422, "idempotency_key_reused");
    assert_eq!(patch(&app, &headers, r#"{"a": 1, "b": 3}"#).await.problem(), reused);
    assert_eq!(put(&app, &headers, r#"{"a": 1, "b": 2}"#).await.problem(), reused);
    let elsewhere = app.send(Method::PATCH, "/v1/tasks/gridsz/ORG/T2", &headers, r#"{"a": 1, "b": 2}"#).await;
    assert_eq!(elsewhere.problem(), reused);
    assert_eq!(operation_count(&app).await, 1);
}

#[tokio::test]
async fn a_key_belongs_to_its_api_key_and_a_refusal_does_not_use_it_up() {
    let (app, _peer) = holding_a_task().await;
    assert_eq!(patch(&app, &[("If-Match", "\"old\""), KEY], json!({"a": 1})).await.status, 412);
    let ours = patch(&app, &[ANY, KEY], json!({"a": 2})).await.operation();
    let theirs = app.with_key("writer").send(Method::PATCH, PATH, &[ANY, KEY], json!({"a": 3})).await.operation();
    assert_ne!(ours, theirs);
    for key in ["", &"k".repeat(256)] {
        assert_eq!(
            patch(&app, &[ANY, ("Idempotency-Key", key)], "{}").await.problem(),
            (400, "invalid_idempotency_key")
        );
    }
}
