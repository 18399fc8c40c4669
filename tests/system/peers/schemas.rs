use super::*;

const SCHEMA: &str = "schema = 'tests/system/peers/task.yaml#/components/schemas/Task'\n";

/// Each is a change to a sound task, with the path and the rule that it breaks.
fn violations() -> [(Value, &'static str); 3] {
    [
        (json!({"status": "PRIVATE"}), "/status breaks the schema's rule `enum`"),
        (json!({"status": "NEW", "note": "PRIVATE"}), "/note breaks the schema's rule `maxLength`"),
        (json!({"status": "NEW", "lines": {"a": "PRIVATE"}}), "/lines/a breaks the schema's rule `type`"),
    ]
}

#[tokio::test]
async fn a_fetched_task_that_does_not_fit_is_not_stored_and_gets_no_sync() {
    let sound = json!({"status": "NEW", "note": null, "addedLater": 1});
    for (task, cause) in violations().into_iter().chain([(json!({}), "/status breaks the schema's rule `required`")]) {
        let (app, peer) = holding(sound.clone(), SCHEMA).await;
        assert_eq!(announce(&app, &peer, 2, task).await, ["FETCH"]);
        let why = why_invalid(&app).await;
        assert!(why.contains(cause) && !why.contains("PRIVATE"), "{why}");
        assert_eq!(app.task(TASK).await, sound);

        assert_eq!(announce(&app, &peer, 3, json!({"status": "PLANNED"})).await, ["FETCH", "SYNC 3"]);
        assert!(app.attention(TASK).await.is_empty());
    }
}

#[tokio::test]
async fn a_write_that_does_not_fit_is_refused_and_nothing_is_sent() {
    let (app, peer) = holding(json!({"status": "NEW"}), SCHEMA).await;
    for (task, cause) in violations() {
        let created = app.send(Method::PUT, "/v1/tasks/gridsz/ORG/T2", &[("If-None-Match", "*")], &task).await;
        for answer in [created, try_patch(&app, TASK, task).await] {
            assert_eq!(answer.problem(), (422, "schema_violation"));
            assert!(answer.text.contains(cause), "{}", answer.text);
        }
    }
    app.settle().await;
    assert_eq!((peer.heard().len(), app.list("/v1/tasks").await.len()), (0, 1));
    assert_eq!(app.task(TASK).await, json!({"status": "NEW"}));
}

#[tokio::test]
async fn a_write_needs_no_read_only_field_and_a_fetched_task_no_write_only_one() {
    let (app, peer) = holding(json!({"number": "1"}), &SCHEMA.replace("/Task", "/Ticket")).await;
    assert_eq!(announce(&app, &peer, 2, json!({"pin": "a"})).await, ["FETCH"]);
    assert!(why_invalid(&app).await.contains("/number"));

    let create = async |task| app.send(Method::PUT, "/v1/tasks/gridsz/ORG/T2", &[("If-None-Match", "*")], task).await;
    assert_eq!(create(json!({"number": "2"})).await.problem(), (422, "schema_violation"));
    assert_eq!(create(json!({"pin": "a"})).await.status, 202);
}

#[tokio::test]
async fn a_warning_lets_a_fetched_task_through_until_a_sound_one_clears_it() {
    let (app, peer) = holding(json!({"status": "ODD"}), &format!("{SCHEMA}schema_mode = 'warn'")).await;
    assert_eq!(app.task(TASK).await, json!({"status": "ODD"}));
    assert!(why_invalid(&app).await.contains("/status"));
    announce(&app, &peer, 2, json!({"status": "NEW"})).await;
    assert!(app.attention(TASK).await.is_empty());
}

#[tokio::test]
async fn a_warning_lets_a_write_through() {
    let (app, peer) = holding(json!({"status": "NEW"}), &format!("{SCHEMA}schema_mode = 'warn'")).await;
    let id = app.patch(TASK, json!({"note": "too long"})).await;
    assert!(why_invalid(&app).await.contains("/note"));
    app.idle().await;
    assert_eq!(peer.accept(&app).await["note"], "too long");
    app.idle().await;
    assert_eq!(app.operation(&id).await["state"], "confirmed");
    assert!(why_invalid(&app).await.contains("/note"));
}
