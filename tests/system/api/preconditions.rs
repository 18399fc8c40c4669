use futures::future::join_all;

use super::*;

#[tokio::test]
async fn of_32_writes_with_one_etag_exactly_one_wins() {
    let (app, _peer) = holding_a_task().await;
    let etag = etag(&app).await;
    let condition = [("If-Match", etag.as_str())];
    let answers = join_all((0..32).map(|n| patch(&app, &condition, json!({"winner": n})))).await;
    let (won, lost): (Vec<_>, Vec<_>) = answers.iter().enumerate().partition(|(_, answer)| answer.status == 202);
    assert_eq!((won.len(), lost.len()), (1, 31));
    assert!(lost.iter().all(|(_, answer)| answer.problem() == (412, "precondition_failed")));
    assert_eq!(app.task(TASK).await["winner"], won[0].0);
    assert_eq!(operation_count(&app).await, 1);
}

#[tokio::test]
async fn writes_that_accept_any_etag_are_all_kept() {
    let (app, _peer) = holding_a_task().await;
    join_all((0..12).map(|n| app.patch(TASK, json!({format!("field{n}"): n})))).await;
    let task = app.task(TASK).await;
    assert!((0..12).all(|n| task[format!("field{n}")] == n), "{task}");
}

#[tokio::test]
async fn a_write_must_name_what_it_expects() {
    let (app, _peer) = holding_a_task().await;
    let before = etag(&app).await;
    for headers in [&[][..], &[("If-None-Match", "\"x\"")], &[("If-Match", "")]] {
        assert_eq!(put(&app, headers, "{}").await.problem(), (400, "precondition_required"));
    }
    assert_eq!(patch(&app, &[NEW], "{}").await.problem(), (400, "precondition_required"));
    assert_eq!(put(&app, &[NEW], "{}").await.problem(), (412, "precondition_failed"));
    let missing = app.send(Method::PATCH, "/v1/tasks/gridsz/ORG/other", &[ANY], "{}").await;
    assert_eq!(missing.problem(), (412, "precondition_failed"));
    assert_eq!(app.get("/v1/tasks/gridsz/ORG/other/status").await.problem(), (404, "unknown_task"));
    assert_eq!(etag(&app).await, before);
}

#[tokio::test]
async fn the_etag_follows_the_document_and_not_its_confirmation() {
    let (app, peer) = holding_a_task().await;
    let first = etag(&app).await;
    let written = patch(&app, &[("If-Match", &first)], json!({"status": "PLANNED"})).await;
    let second = etag(&app).await;
    assert_eq!(written.header("etag"), Some(second.as_str()));
    assert_ne!(first, second);

    peer.accept(&app).await;
    app.idle().await;
    assert_eq!(app.get(written.header("location").unwrap()).await.ok()["state"], "confirmed");
    assert_eq!(etag(&app).await, second);

    app.patch(TASK, json!({"status": "NEW"})).await;
    assert_ne!(etag(&app).await, first, "the same content at another time is another version");
}

#[tokio::test]
async fn weak_tags_serve_a_read_but_no_write_and_lists_are_searched() {
    let (app, _peer) = holding_a_task().await;
    let etag = etag(&app).await;
    let weak = format!("W/{etag}");
    let unchanged = app.send(Method::GET, PATH, &[("If-None-Match", &weak)], "").await;
    assert_eq!((unchanged.status, unchanged.header("etag")), (304, Some(etag.as_str())));
    assert_eq!(app.send(Method::GET, PATH, &[("If-None-Match", "\"old\"")], "").await.status, 200);

    for (tag, explanation) in [(weak.as_str(), "weak"), (etag.trim_matches('"'), "quotation marks")] {
        let refused = patch(&app, &[("If-Match", tag)], json!({"a": 1})).await;
        assert_eq!(refused.status, 412);
        assert!(refused.text.contains(explanation), "{}", refused.text);
    }
    assert_eq!(patch(&app, &[("If-Match", &format!("\"old\", {etag}"))], json!({"a": 1})).await.status, 202);
}
