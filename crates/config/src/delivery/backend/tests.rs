use serde_json::json;

use crate::{Config, ConfigError};

const PLAIN: &str = r#"[backends.erp]
url = "https://erp.example/api"
[backends.erp.records]
key = "/external"
updated = "/updated"
create = "POST /orders"
read = "GET /orders/{reference}"
update = "PATCH /orders/{reference}"
find = { request = "GET /orders?external={key}", items = "/value" }
changed = { request = "GET /orders?since={since}", items = "/value" }
[backends.erp.fields]
"/address" = "/subject"
"#;

fn load(text: &str) -> Result<Config, ConfigError> {
    let config = Config::parse(text, "")?;
    config.verify().map(|()| config)
}

#[test]
fn each_mistake_is_shown_with_its_key_and_its_mend() {
    let (with, other) = (|line: &str| format!("{PLAIN}{line}"), PLAIN.replace("backends.erp", "backends.crm"));
    let source =
        |lines: &str| with(&format!("[templates]\nt = '{{}}'\n[sources.s]\nverify.token = 'plain:x'\n{lines}"));
    for (text, key, words) in [
        (PLAIN.replace("/api", "/api?x=1"), "url", "in each request"),
        (PLAIN.replace("create =", "#"), "records.create", "POST /orders"),
        (PLAIN.replace("POST /orders", "/orders"), "records.create", "a method and a path"),
        (PLAIN.replace("POST /orders", "POST https://other.example/"), "records.create", "with a slash"),
        (PLAIN.replace("POST /orders", "GET /orders"), "records.create", "POST, PUT or PATCH"),
        (PLAIN.replace("GET /orders/{reference}", "GET /orders"), "records.read", "{reference}"),
        (PLAIN.replace("GET /orders/{reference}", "GET /orders/{refrence}"), "records.read", "`reference`"),
        (
            PLAIN.replace("\"PATCH /orders/{reference}\"", "{ request = 'PUT /{reference}', body = '{}' }"),
            "records.update",
            "{{ fields }}",
        ),
        (PLAIN.replace("PATCH /orders/{reference}", "PUT /{reference}/{version}"), "records.version", "header:ETag"),
        (PLAIN.replace("key = ", "#"), "records.find", "key = "),
        (PLAIN.replace("={key}", "=1"), "records.find", "{key}"),
        (PLAIN.replace("updated = ", "#"), "records.changed", "updated = "),
        (PLAIN.replace("{since}", "{since}&after={cursor}"), "records.changed.next", "next = "),
        (PLAIN.replace("update = ", "#"), "/address", "update = "),
        (PLAIN.replace("\"/address\"", "#"), "fields", "a place in the task"),
        (with("address = '/a'"), "address", "a slash"),
        (with("'/a' = 'a'"), "/a", "a slash"),
        (with("'/a' = '/subject/line'"), "/a", "a place of its own"),
        (with("'/a' = '/id'"), "/a", "to_peer"),
        (with("'/a' = { at = '/a', map = 'nope' }"), "map", "maps"),
        (with("'/a' = { at = '/a', default = 1 }"), "default", "add the map"),
        (with("'/a' = { at = '/a', time = '%Y-%m-%d %H:%M' }"), "time", "needs a zone"),
        (with("'/a' = { at = '/a', time = '%Y-%m-%d', zone = 'Mars' }"), "zone", "Europe/Amsterdam"),
        (with("'/a' = { at = '/a', time = '%Y-%m-%d %H:%m:%S', zone = 'UTC' }"), "time", "%M"),
        (with("'/a' = { at = '/a', only = 'tobackend' }"), "only", "to_backend"),
        (with("[backends.erp.computed]\n'/title' = 'tsk.street'"), "/title", "`task`"),
        (with(&other), "backends", "to_backend"),
        (source("task = { backend = 'erp', reference = 'body.id' }\ntemplate = 't'"), "template", "the record is read"),
        (source("task = { backend = 'erp', reference = 'body.id' }\norder = 'body.n'"), "order", "remove it"),
    ] {
        let error = load(&text).err().unwrap_or_else(|| panic!("no error for {key} in\n{text}"));
        assert!(error.place.key.contains(key) && error.to_string().contains(words), "{key}, {words}: {error}");
    }
}

#[test]
fn a_plain_api_gets_each_value_at_its_place_and_text_stays_text() {
    let config = load(PLAIN).unwrap();
    let (_, backend) = config.deliveries.backend("erp").unwrap();
    let task = equitri_protocol::TaskKey::parse("gridsz/ORG/T1").unwrap();
    let create = backend.create(&task, "ORG-T1", &json!({"address": "\"Dam\" 1"}), false).unwrap();
    assert_eq!((create.method, create.url.as_str()), ("POST", "https://erp.example/api/orders"));
    assert_eq!(create.body, json!({"subject": "\"Dam\" 1", "external": "ORG-T1"}).to_string());

    let read = backend.prepare(&backend.records.read, &json!({"reference": "../a?b"}), false).unwrap();
    assert_eq!(read.url.as_str(), "https://erp.example/api/orders/..%2Fa%3Fb");
}

#[test]
fn a_change_says_which_fields_lose_their_agreements() {
    let changed = load(&PLAIN.replace("/subject", "/title")).unwrap().consequences(&load(PLAIN).unwrap());
    assert_eq!(Vec::from_iter(changed.iter().map(|it| (&*it.setting, it.waits))), [("backends.erp.fields", true)]);
    assert_eq!(load(PLAIN).unwrap().consequences(&load(PLAIN).unwrap()).len(), 0);
}
