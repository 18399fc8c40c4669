use super::*;

const OURS: &str = "contractor/ORG/WO-1";
const THEIRS: &str = "network/ORG/WO-1";

/// The example as it is shipped, for [`App::start`].
pub fn example() -> String {
    include_str!("../../../examples/nested/equitri.toml")
        .replace("http://127.0.0.1:8080", "{SELF}")
        .replace("\"tasks.yaml", "\"examples/nested/tasks.yaml")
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
        (json!({"taskInfo": {"connection": {"DHid": "DH-18"}}}), "immutable_field"),
        (json!({"status": {"mainStatus": "DELIVERED"}}), "transition_not_allowed"),
        (json!({"status": {"mainStatus": "PLANNED"}}), "field_required"),
        (json!({"inId": 1}), "schema_violation"),
    ] {
        assert_eq!(try_patch(&app, OURS, patch).await.problem(), (422, code));
    }
}

/// Two links with one misreading of the layout would agree with each other, so here the peer is played by hand.
#[tokio::test]
async fn each_message_has_the_nested_form_on_the_wire_in_both_directions() {
    let peer = Peer::start().await;
    let app = App::start(&example().replace("{SELF}/equitri/network", &peer.url)).await;
    let (as_peer, address) = (app.with_key("example-network-token"), "/equitri/contractor/ORG/intasks/WO-1");
    let header =
        |org: &str, system: &str, count: u32| json!({"from": {"orgId": org, "systemId": system}, "updateCount": count});
    let theirs = |count, mut body: Value| {
        body["header"] = header("NETWORK", "HUB", count);
        body["header"]["created"] = "2026-03-01T10:00:00.1234567".into();
        body
    };
    let undated = |mut body: Value| {
        assert!(body["header"].as_object_mut().unwrap().shift_remove("created").unwrap().is_string());
        body
    };
    let last_sent = || {
        let request = peer.take().pop().unwrap();
        assert_eq!(request.path, "/ORG/intasks/WO-1");
        (request.method.clone(), undated(request.json()))
    };

    peer.serve(theirs(1, task()));
    as_peer.post(address, theirs(1, json!({"inId": "WO-1"}))).await.ok();
    app.idle().await;
    assert_eq!(last_sent(), (Method::PUT, json!({"header": header("DIGGERS", "ERP", 1), "inId": "WO-1"})));
    assert_eq!(app.task(OURS).await, task());

    let id = app.patch(OURS, planned()).await;
    app.idle().await;
    assert_eq!(last_sent(), (Method::POST, json!({"header": header("DIGGERS", "ERP", 2), "inId": "WO-1"})));
    let offer = undated(as_peer.get(address).await.ok());
    assert_eq!((&offer["header"], &offer["status"]["mainStatus"]), (&header("DIGGERS", "ERP", 2), &json!("PLANNED")));

    let refusal = json!({"inId": "WO-1", "status": {"reason": "NO_PERMIT", "clarification": "Ask the council."}});
    as_peer.send(Method::PUT, address, &[], theirs(2, refusal)).await.ok();
    app.idle().await;
    let operation = app.operation(&id).await;
    let outcome = ["state", "reason", "clarification"].map(|key| operation[key].as_str().unwrap());
    assert_eq!(outcome, ["rejected", "NO_PERMIT", "Ask the council."]);
}

#[tokio::test]
async fn a_link_names_its_own_headers_in_both_directions() {
    let peer = Peer::start().await;
    let names = "wire.headers = { token = 'X-Api-Key', test = 'x-trial', correlation_id = 'x-trace' }";
    let app = App::start(&(peer.link() + names)).await;
    assert_eq!(peer.fetch(&app).await.status, 401);
    peer.hold(1, json!({}));
    peer.indicate_with(&app, 1, &[("x-api-key", "from-peer"), ("x-trial", "true"), ("x-trace", "c-1")]).await;
    app.idle().await;
    let sent = peer.take();
    let headers =
        sent.iter().map(|it| ["x-api-key", "x-trial", "x-trace", "authorization"].map(|name| it.header(name)));
    assert_eq!(headers.collect::<Vec<_>>(), [[Some("to-peer"), Some("TRUE"), Some("c-1"), None]; 2]);
}
