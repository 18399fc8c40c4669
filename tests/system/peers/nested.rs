use super::*;

const OURS: &str = "contractor/NETWORK/WO-1";
const THEIRS: &str = "network/DIGGERS/WO-1";

/// The example as it is shipped, for [`App::start`].
pub fn example() -> String {
    for_harness(include_str!("../../../examples/nested/equitri.toml"))
}

fn for_harness(example: &str) -> String {
    example.replace("http://127.0.0.1:8080", "{SELF}").replace("\"tasks.yaml", "\"examples/nested/tasks.yaml")
}

fn task() -> Value {
    serde_json::from_str(include_str!("../../../examples/nested/task.json")).unwrap()
}

fn planned() -> Value {
    json!({"status": {"mainStatus": "PLANNED"}, "taskInfo": {"plannedDate": "2026-03-02"}})
}

#[tokio::test]
async fn either_side_of_the_example_can_make_a_task_and_the_other_change_it() {
    for (maker, other) in [(THEIRS, OURS), (OURS, THEIRS)] {
        let app = App::start(&example()).await;
        let made = app.create(maker, task()).await;
        app.settle().await;
        assert_eq!(app.task(other).await, task());

        let changed = app.patch(other, planned()).await;
        app.settle().await;
        assert_eq!(app.task(maker).await["taskInfo"]["plannedDate"], "2026-03-02");
        assert_eq!(app.task(maker).await, app.task(other).await);
        for id in [made, changed] {
            assert_eq!(app.operation(&id).await["state"], "confirmed");
        }
    }
}

#[tokio::test]
async fn the_checks_read_the_nested_fields() {
    let app = App::start(&example()).await;
    app.create(OURS, task()).await;
    for (patch, code) in [
        (json!({"taskInfo": {"popInfo": {"DHid": "DH-18"}}}), "immutable_field"),
        (json!({"taskInfo": {"popInfo": null, "hasInfo": {"DHid": "DH-18"}}}), "immutable_field"),
        (json!({"action": "REPAIR"}), "immutable_field"),
        (json!({"status": {"mainStatus": "DELIVERED"}}), "transition_not_allowed"),
        (json!({"status": {"mainStatus": "PLANNED"}}), "field_required"),
        (json!({"header": {"priority": "HIGH"}}), "invalid_task"),
        (json!({"taskId": 1}), "schema_violation"),
    ] {
        assert_eq!(try_patch(&app, OURS, patch).await.problem(), (422, code));
    }
}

#[tokio::test]
async fn the_creators_example_goes_as_its_comment_says() {
    let app = App::start(&for_harness(include_str!("../../../examples/nested/creator.toml"))).await;
    app.post("/v1/links/intake/pause", "").await.ok();
    let created = app.create("creator/NETWORK/IN-1", include_str!("../../../examples/nested/intask.json")).await;
    app.settle().await;
    assert_eq!(app.operation(&created).await["state"], "pending");

    app.post("/v1/links/intake/resume", "").await.ok();
    app.settle().await;
    assert_eq!(app.operation(&created).await["state"], "confirmed");
    app.patch("intake/PROVIDER/IN-1", json!({"taskId": "T-900"})).await;
    app.settle().await;
    let found = app.list("/v1/tasks?where=taskId:T-900").await;
    assert_eq!(
        Vec::from_iter(found.iter().map(|it| (&it["link"], &it["taskId"]))),
        [(&json!("creator"), &json!("IN-1"))]
    );
}

#[tokio::test]
async fn no_task_is_made_that_our_paths_do_not_lead_to() {
    let settings = "org_id = 'ORG'\nwire.our_paths.fetch = '/{ourOrgId}/tasks/{taskId}'";
    let peer = Peer::start().await;
    let app = App::start(&(peer.link() + settings)).await;
    let refused = app.send(Method::PUT, "/v1/tasks/gridsz/OTHER/T1", &[("If-None-Match", "*")], "{}").await;
    assert_eq!(refused.problem(), (422, "invalid_task"));
    app.create(TASK, json!({"a": 1})).await;
    assert_eq!(peer.fetch(&app).await.ok()["a"], 1);
}

#[tokio::test]
async fn a_link_names_its_own_headers_in_both_directions() {
    let peer = Peer::start().await;
    let names = "wire.headers = { token = 'X-Api-Key', test = 'x-trial', correlation_id = 'x-trace' }\n\
                 headers = { X-Api-Version = '1', X-Subscription = 'plain:hush' }";
    let app = App::start(&(peer.link() + names)).await;
    assert_eq!(peer.fetch(&app).await.status, 401);
    peer.hold(1, json!({}));
    peer.indicate_with(&app, 1, &[("x-api-key", "from-peer"), ("x-trial", "true"), ("x-trace", "c-1")]).await;
    app.idle().await;
    let sent = peer.take();
    assert!(
        sent.iter().all(|it| [it.header("x-api-version"), it.header("x-subscription")] == [Some("1"), Some("hush")])
    );
    let headers =
        sent.iter().map(|it| ["x-api-key", "x-trial", "x-trace", "authorization"].map(|name| it.header(name)));
    assert_eq!(headers.collect::<Vec<_>>(), [[Some("to-peer"), Some("TRUE"), Some("c-1"), None]; 2]);
}
