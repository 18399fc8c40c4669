//! The three messages, in the default layout and in the nested one.

use equitri_config::{MAX_MESSAGE_BYTES, Message, WireError};
use equitri_protocol::MAX_DOCUMENT_BYTES;
use equitri_protocol::Refusal;
use serde_json::{Value, json};

use crate::{count, document, key, link_with, nested_link, now};

fn bytes(value: &Value) -> Vec<u8> {
    value.to_string().into_bytes()
}

#[test]
fn the_default_layout_is_flat() {
    let link = link_with("");
    let key = key(&link, "WO 1+é");
    let url = |message| link.url_for(message, &key).to_string();
    assert_eq!(url(Message::Indication), "https://peer.example/api/indication");
    assert_eq!(url(Message::Fetch), "https://peer.example/api/ORG/tasks/WO%201%2B%C3%A9");
    assert_eq!(url(Message::Sync), url(Message::Fetch));

    let mut body = json!({"orgId": "ORG", "systemId": "ERP", "taskId": "WO 1+é", "updateCount": 3});
    assert_eq!(link.indication_body(&key, count(3), now()), body);
    assert_eq!(link.sync_body(&key, count(3), None, None, now()), body);
    (body["reason"], body["clarification"]) = (json!("FINAL"), json!("It is closed."));
    assert_eq!(
        link.sync_body(&key, count(3), None, Refusal::new(Some("FINAL"), Some("It is closed.")).as_ref(), now()),
        body
    );
    assert_eq!(link.task_body(&key, &document(r#"{"a":1}"#), count(3), now()), json!({"a": 1, "updateCount": 3}));
}

#[test]
fn the_nested_layout_names_its_sender_in_each_path_and_message() {
    let link = nested_link();
    let key = key(&link, "WO-1");
    let from = json!({"orgId": "DIGGERS", "systemId": "ERP"});
    let header = json!({"from": from, "updateCount": 3, "created": "2026-03-01T10:00:00.000Z", "priority": "NORMAL"});
    let paths =
        Message::ALL.map(|message| link.url_for(message, &key).path().replace("/equitri/network/contractor", ""));
    assert_eq!(paths, ["/DIGGERS/tasks", "/DIGGERS/tasks/WO-1", "/DIGGERS/tasks/WO-1"]);
    assert_eq!(link.indication_body(&key, count(3), now()), json!({"header": header, "taskId": "WO-1"}));
    assert_eq!(
        link.sync_body(&key, count(3), Some(&json!("NEW")), Refusal::new(Some("FINAL"), None).as_ref(), now()),
        json!({"header": header, "status": {"mainStatus": "NEW", "reason": "FINAL"}})
    );
    assert_eq!(link.task_body(&key, &document(r#"{"a":1}"#), count(3), now()), json!({"a": 1, "header": header}));
}

#[test]
fn the_organisation_of_a_nested_indication_is_in_its_path_and_not_its_sender() {
    let link = nested_link();
    let body = json!({"header": {"from": {"orgId": "NETWORK", "systemId": "HUB"}, "updateCount": 7}, "taskId": "WO-1"});
    let indication = link.read_indication("contractor/ORG/tasks", &bytes(&body)).unwrap();
    assert_eq!((indication.key, indication.count), (key(&link, "WO-1"), count(7)));
    assert_eq!(link.read_indication("indication", &bytes(&body)), Err(WireError::NoSuchPath));
}

#[test]
fn where_our_paths_name_only_us_every_task_is_under_our_organisation() {
    let link = link_with("org_id = 'ORG'\nwire.our_paths.fetch = '/{ourOrgId}/tasks/{taskId}'");
    assert_eq!(link.read_fetch("/ORG/tasks/1"), Ok(key(&link, "1")));
    assert_eq!(link.read_fetch("/OTHER/tasks/1"), Err(WireError::NoSuchPath));
    let body = br#"{"orgId":"OTHER","systemId":"HUB","taskId":"1","updateCount":1}"#;
    assert_eq!(link.read_indication("/indication", body).unwrap().key, key(&link, "1"));
}

#[test]
fn the_masters_id_in_a_task_is_not_taken_for_another_tasks() {
    let in_paths = "wire.paths.indication = '/{taskId}'\nwire.indication.task_id = false\nwire.sync.task_id = false\n";
    let check = |settings: &str| {
        let link = link_with(settings);
        link.check_task_id(&key(&link, "IN-1"), &document(r#"{"inId":"IN-1","taskId":"T-900"}"#), None).is_ok()
    };
    let indexed = format!("{in_paths}index.taskId = '/taskId'");
    assert_eq!(["wire.indication.task_id = '/inId'", &indexed, in_paths, ""].map(check), [true, true, false, false]);
}

#[test]
fn a_setting_of_the_wire_that_cannot_work_is_refused() {
    for (settings, problem) in [
        ("wire.paths.fetch = '/{ourOrgId}/{taskId}'", "has {ourOrgId}, but the link has no org_id"),
        ("wire.constants = { '/updateCount' = 1 }", "overlaps update_count"),
        ("wire.constants = { '/status/kind' = 1 }", "overlaps status"),
        ("wire.constants = { '/a' = 1, '/a/b' = 2 }", "overlaps another constant"),
        ("wire.constants = { priority = 1 }", "is not the place of a field"),
        (&format!("wire.constants = {{ '/a' = '{}' }}", "x".repeat(5000)), "takes the constants past 4096 bytes"),
        ("wire.openapi = 'https://peer.example/api.yaml'", "does not name a local file"),
        ("headers = { Authorization = 'x' }", "names a header that is sent already"),
        ("headers = { 'a b' = 'x' }", "is not a header name"),
        ("fields.connection = []", "is empty"),
        ("fields.comment_constants = { '/text' = 'x' }", "overlaps comment_text"),
    ] {
        let error = equitri_config::Config::parse(&format!("{}{settings}", crate::LINK), "").unwrap_err();
        assert_eq!((error.problem.as_str(), error.place.line), (problem, Some(6)));
    }
}

#[test]
fn our_paths_can_differ_from_the_peers() {
    let link = link_with(
        r#"wire.paths = { indication = "", fetch = "/v2/{taskId}/of/{orgId}/" }
           wire.our_paths = { sync = "/done/{orgId}/{taskId}" }"#,
    );
    let key = key(&link, "1");
    assert_eq!(link.url_for(Message::Indication, &key).path(), "/api");
    assert_eq!(link.url_for(Message::Sync, &key).path(), "/api/v2/1/of/ORG/");
    assert_eq!(link.read_fetch("/v2/1/of/ORG"), Ok(key.clone()));
    assert_eq!(link.read_sync("/done/ORG/1", br#"{"updateCount":1}"#).unwrap().key, key);
}

#[test]
fn a_path_means_the_same_encoded_or_decoded() {
    let link = link_with("");
    for path in ["/ORG/tasks/WO%201%2B%C3%A9", "ORG/tasks/WO 1+é", "ORG/tasks/WO 1+é/"] {
        assert_eq!(link.read_fetch(path), Ok(key(&link, "WO 1+é")), "{path}");
    }
    for id in ["WO%2F12", "WO%252F12", "WO%2312", "..", "%2e%2E", "%ff", "%00", "%EF%BF%BF", "100%"] {
        let error = link.read_fetch(&format!("ORG/tasks/{id}")).unwrap_err();
        assert!(error.to_string().starts_with("taskId in the path "), "{id}: {error}");
    }
    for path in ["", "indication", "ORG/tasks", "ORG/jobs/1", "ORG/tasks/WO/12"] {
        assert_eq!(link.read_fetch(path), Err(WireError::NoSuchPath), "{path}");
    }
}

#[test]
fn a_bad_indication_is_told_its_field_and_the_cause() {
    let link = link_with("");
    let refusal = |body: &[u8]| link.read_indication("indication", body).unwrap_err().to_string();
    let with = |field: &str, value: Value| {
        let mut body = json!({"orgId": "ORG", "systemId": "HUB", "taskId": "1", "updateCount": 1});
        body[field] = value;
        refusal(&bytes(&body))
    };
    for count in [json!(0), json!(-1), json!(1.5), json!("1"), json!(2_147_483_648_u64), json!(1e300)] {
        assert_eq!(with("updateCount", count), "/updateCount must be an integer from 1 to 2147483647");
    }
    for field in ["orgId", "systemId", "taskId", "updateCount"] {
        assert_eq!(with(field, Value::Null), format!("/{field} is missing"));
    }
    assert_eq!(with("taskId", json!(12)), "/taskId must be a string");
    assert_eq!(with("orgId", json!("a/b")), "/orgId must not contain '/'");
    assert_eq!(with("pad", json!("x".repeat(MAX_MESSAGE_BYTES))), "the body is larger than 65536 bytes");
    assert_eq!(refusal(b"[]"), "the body is not a JSON object");
    assert!(refusal(b"{").starts_with("the body is not valid JSON"));
    assert!(refusal("[".repeat(60_000).as_bytes()).starts_with("the body is"));
}

#[test]
fn only_a_reason_with_something_in_it_refuses() {
    let link = link_with("");
    let refusal = |reason: Value| {
        let body = json!({"updateCount": 2, "reason": reason, "clarification": "why"});
        link.read_sync("ORG/tasks/1", &bytes(&body)).unwrap().refusal
    };
    assert_eq!([json!(null), json!(""), json!(" ")].map(refusal), [None, None, None]);
    assert_eq!(refusal(json!(409)), Some(Refusal { reason: "409".into(), clarification: Some("why".into()) }));
    assert_eq!(refusal(json!("é".repeat(3000))).unwrap().reason, format!("{}…", "é".repeat(2000)));
}

#[test]
fn a_sync_whose_body_names_another_task_confirms_nothing() {
    let error = link_with("").read_sync("ORG/tasks/1", br#"{"taskId":"2","updateCount":1}"#).unwrap_err();
    assert_eq!(error.to_string(), "/taskId differs from the taskId in the path");
}

#[test]
fn a_task_keeps_every_digit_and_its_order() {
    let text = r#"{"z":1.10,"header":{"to":"x"},"a":9007199254740993,"big":1234567890123456789012345678901234567890123,"e":"","n":null}"#;
    for link in [link_with(""), nested_link()] {
        let sent = link.task_body(&key(&link, "1"), &document(text), count(4), now());
        let (fetched_count, fetched) = link.read_task(format!("\u{feff}{sent}").as_bytes()).unwrap();
        assert_eq!((fetched_count, fetched.value().to_string().as_str()), (count(4), text));
    }
}

#[test]
fn the_largest_document_can_be_fetched_back() {
    let link = nested_link();
    let task = |length| format!(r#"{{"a":"{}"}}"#, "x".repeat(length - 8));
    let sent = link.task_body(&key(&link, "1"), &document(&task(MAX_DOCUMENT_BYTES)), count(1), now());
    assert!(link.read_task(&bytes(&sent)).is_ok());
    let too_large = sent.to_string().replacen("x", "xx", 1);
    assert_eq!(link.read_task(too_large.as_bytes()), Err(WireError::TooLarge { limit: MAX_DOCUMENT_BYTES }));
}

#[test]
fn a_write_loses_its_envelope_and_nothing_else() {
    let link = nested_link();
    let bare = link.bare(json!({"header": {"updateCount": 9, "from": {"orgId": "X"}}, "a": {}, "updateCount": 1}));
    assert_eq!(bare, Ok(json!({"a": {}, "updateCount": 1})));
    let in_the_way = link.bare(json!({"header": "Dear all"})).unwrap_err();
    assert!(in_the_way.to_string().starts_with("/header must be an object"), "{in_the_way}");
}

#[test]
fn the_test_header_counts_in_each_spelling_and_letter_case() {
    let headers = link_with(r#"wire.headers.test = "X-Smoke""#).wire.headers;
    assert_eq!(headers.test, "x-smoke");
    let marks = |(name, value): (&str, &str)| headers.mark_test([(name, value.as_bytes())]);
    assert_eq!([("x-gridsz-test", "TRUE"), ("X-Gridz-Test", "true"), ("x-smoke", "TRUE, True")].map(marks), [true; 3]);
    assert_eq!([("x-gridsz-test", "FALSE"), ("x-gridsz-test", ""), ("x-other", "TRUE")].map(marks), [false; 3]);
}
