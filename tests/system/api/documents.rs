//! A task comes back as it went in, and what cannot be a task is refused.

use super::*;
use crate::harness::JOINED;

const MIB: usize = 1024 * 1024;

#[tokio::test]
async fn every_digit_and_the_order_of_keys_survive_both_directions() {
    let app = App::start(JOINED).await;
    let deep = format!("{}1{}", r#"{"d":"#.repeat(40), "}".repeat(40));
    let members = format!(
        r#""z":1.10,"a":9007199254740993,"big":1234567890123456789012345678901234567890123,"e":"","n":null,"deep":{deep},"nul":"\u0000""#
    );
    app.create("hub/ORG/T1", format!(r#"{{"gone":1,{members}}}"#)).await;
    app.settle().await;
    app.patch("contractor/ORG/T1", r#"{"gone":null,"y":2.50}"#).await;
    app.settle().await;
    for link in ["hub", "contractor"] {
        assert_eq!(app.get(&format!("/v1/tasks/{link}/ORG/T1")).await.text, format!(r#"{{{members},"y":2.50}}"#));
    }
}

#[tokio::test]
async fn a_task_of_nearly_the_limit_travels_and_a_larger_one_is_refused() {
    let app = App::start(JOINED).await;
    let mut random = fastrand::Rng::with_seed(1);
    let noise: String = (0..2 * MIB - 100).map(|_| random.alphanumeric()).collect();
    app.create("contractor/ORG/T1", json!({"photo": noise})).await;
    app.settle().await;
    assert!(app.task("hub/ORG/T1").await["photo"] == noise);

    let grown = app.send(Method::PATCH, "/v1/tasks/hub/ORG/T1", &[ANY], json!({"more": "x".repeat(200)})).await;
    assert_eq!(grown.problem(), (413, "too_large"));
    for size in [2 * MIB, 5 * MIB] {
        let answer = app.send(Method::PUT, "/v1/tasks/hub/ORG/T2", &[NEW], json!({"a": "x".repeat(size)})).await;
        assert_eq!(answer.problem(), (413, "too_large"));
    }
}

#[tokio::test]
async fn what_is_no_task_is_refused_with_its_cause_and_nothing_is_stored() {
    let peer = Peer::start().await;
    let app = App::start(&peer.link()).await;
    let nested = |levels| format!(r#"{{"a":{}{}}}"#, "[".repeat(levels), "]".repeat(levels));
    for (body, expected, cause) in [
        (String::new(), (400, "invalid_json"), "not valid JSON"),
        (r#"{"a":"#.to_owned(), (400, "invalid_json"), "line 1"),
        (r#"{"comments":[{"text":"\ud83d"}]}"#.to_owned(), (400, "invalid_json"), "escape"),
        (nested(64), (400, "invalid_json"), "64 levels"),
        (nested(100_000), (400, "invalid_json"), "64 levels"),
        (json!({"a": vec![0; 199_999]}).to_string(), (413, "too_large"), "200000 values"),
        (json!({"a": vec![0; 1_000_000]}).to_string(), (413, "too_large"), "200000 values"),
        ("[]".to_owned(), (422, "invalid_task"), "object"),
        (r#"{"comments":"none"}"#.to_owned(), (422, "invalid_task"), "/comments"),
    ] {
        let answer = put(&app, &[NEW], body).await;
        assert_eq!(answer.problem(), expected);
        assert!(answer.text.contains(cause), "{}", answer.text);
    }
    assert_eq!(app.list("/v1/tasks").await.len(), 0);
    assert_eq!(put(&app, &[NEW], "\u{feff}{\r\n\"updateCount\": 7, \"a\": 1\r\n}\r\n").await.status, 202);
    assert_eq!(app.task(TASK).await, json!({"a": 1}));
}

#[tokio::test]
async fn an_odd_id_is_a_task_of_its_own_or_is_refused() {
    let app = App::start(JOINED).await;
    let good = [("WO%2012", "WO 12"), ("WO+12", "WO+12"), ("Zo%C3%AB", "Zoë"), ("a%3Bb%26c%3D", "a;b&c=")];
    for (escaped, id) in good {
        app.create(&format!("hub/ORG/{escaped}"), json!({"id": id})).await;
    }
    app.settle().await;
    for (escaped, id) in good {
        assert_eq!(app.task(&format!("contractor/ORG/{escaped}")).await, json!({"id": id}));
    }
    for escaped in ["WO%2F12", "WO%252F12", "WO%2312", "%EF%BF%BF", "%00", "%FF", &"x".repeat(129)] {
        let answer = app.send(Method::PUT, &format!("/v1/tasks/hub/ORG/{escaped}"), &[NEW], "{}").await;
        assert_eq!(answer.problem(), (400, "invalid_id"), "{escaped}");
    }
}

#[tokio::test]
async fn a_write_cannot_change_what_the_protocol_fixes() {
    let (app, _peer) = holding_a_task().await;
    for (body, code) in [
        (json!({"DHid": "DH2"}), "immutable_field"),
        (json!({"taskType": null}), "immutable_field"),
        (json!({"comments": [{"id": 1, "text": "edited"}]}), "append_only"),
        (json!({"comments": null}), "append_only"),
    ] {
        assert_eq!(patch(&app, &[ANY], body).await.problem(), (422, code));
    }
    app.patch(TASK, json!({"status": "DELIVERED"})).await;
    assert_eq!(patch(&app, &[ANY], json!({"status": "NEW"})).await.problem(), (422, "task_final"));
    assert_eq!(operation_count(&app).await, 1);
}
