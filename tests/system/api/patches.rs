use serde_json::Value;

use super::*;

const STEPS: [(&str, &str); 2] = [ANY, ("Content-Type", "Application/JSON-Patch+json; charset=utf-8")];

#[tokio::test]
async fn comments_that_a_write_leaves_out_are_kept() {
    let (app, _peer) = holding_a_task().await;
    app.patch(TASK, json!({"comments": [{"id": 2}]})).await;
    patch(&app, &STEPS, json!([{"op": "replace", "path": "/comments", "value": [{"id": 3}]}])).await.operation();
    put(&app, &[ANY], json!({"DHid": "DH1", "taskType": "FTTH"})).await.operation();
    let comments = json!([{"id": 1, "text": "a"}, {"id": 2}, {"id": 3}]);
    assert_eq!(app.task(TASK).await, json!({"DHid": "DH1", "taskType": "FTTH", "comments": comments}));
}

#[tokio::test]
async fn a_json_patch_takes_its_steps_in_order() {
    let (app, _peer) = holding_a_task().await;
    let steps = r#"[
        {"op": "test", "path": "/comments/0/id", "value": 1.0},
        {"op": "add", "path": "/attachments/-", "value": {"id": "photo"}},
        {"op": "add", "path": "/length", "value": 123456789012345678901234567890},
        {"op": "copy", "from": "/status", "path": "/was"},
        {"op": "remove", "path": "/status"}
    ]"#;
    patch(&app, &STEPS, steps).await.operation();
    let task = app.get(PATH).await;
    assert!(task.text.starts_with(r#"{"DHid":"DH1","taskType":"FTTH","comments":"#), "{}", task.text);
    assert_eq!((&task.json["was"], &task.json["attachments"]), (&json!("NEW"), &json!([{"id": "photo"}])));
    assert_eq!(task.json["length"].to_string(), "123456789012345678901234567890");
}

#[tokio::test]
async fn a_patch_that_fails_changes_nothing() {
    let (app, _peer) = holding_a_task().await;
    let before = etag(&app).await;
    let first = json!({"op": "add", "path": "/a", "value": {}});
    for (step, expected) in [
        (json!({"op": "test", "path": "/status", "value": "OLD"}), (409, "patch_test_failed")),
        (json!({"op": "remove", "path": "/nothing"}), (422, "patch_failed")),
        (json!({"op": "remove", "path": "/comments/0"}), (422, "append_only")),
        (json!({"op": "move", "from": "/comments", "path": "/old"}), (422, "append_only")),
        (json!({"op": "replace", "path": "/comments/0", "value": {"id": 9}}), (422, "append_only")),
        (json!({"op": "replace", "path": "", "value": 1}), (422, "invalid_task")),
        (json!({"op": "paint", "path": "/a"}), (400, "invalid_patch")),
    ] {
        assert_eq!(patch(&app, &STEPS, json!([first, step])).await.problem(), expected, "{step}");
    }
    assert_eq!(patch(&app, &[ANY], json!([first])).await.problem(), (400, "invalid_patch"));
    let form = patch(&app, &[ANY, ("Content-Type", "application/x-www-form-urlencoded")], "{}").await;
    assert_eq!(form.problem(), (415, "unsupported_media_type"));
    assert_eq!(etag(&app).await, before);
}

#[tokio::test]
async fn a_small_patch_cannot_make_a_huge_or_a_deep_task() {
    let (app, _peer) = holding_a_task().await;
    let doubling: Value = (0..60).map(|n| json!({"op": "copy", "from": "", "path": format!("/copy{n}")})).collect();
    let wrap = [
        json!({"op": "add", "path": "/outer", "value": {}}),
        json!({"op": "move", "from": "/status", "path": "/outer/inner"}),
        json!({"op": "move", "from": "/outer", "path": "/status"}),
    ];
    let deepening: Value = wrap.iter().cycle().take(999).cloned().collect();
    for steps in [doubling, deepening] {
        assert_eq!(patch(&app, &STEPS, steps).await.problem(), (422, "patch_failed"));
    }
    assert_eq!(patch(&app, &STEPS, json!(vec![&wrap[0]; 1001])).await.problem(), (400, "invalid_patch"));
}
