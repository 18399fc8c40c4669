//! A backend whose API is nothing like the plain one.

use serde_json::{Value, json};

use super::erp::Records;
use super::{Site, THEIRS};
use crate::harness::{Received, Reply};

/// Every call is a POST to one address, in an envelope. The version goes in the body, and a conflict gets 417.
const RPC: &str = r#"
[maps.status]
NEW = 1
PLANNED = 2

[backends.erp]
url = "{ERP}"
links = ["contractor"]
timeout = "50s"
variables = { model = "job" }
fixed = { "/project" = 7 }

[backends.erp.records]
key = "/extra/[id=3]/value"
updated = { at = "/updated", zone = "UTC" }
version = "/revision"
conflict_when = "answer.status == 417"
create = { request = "POST /rpc", body = '{"call": "create", "model": {{ variables.model }}, "values": {{ fields }}}', reference = "/result" }
read = { request = "POST /rpc", body = '{"call": "read", "id": {{ reference }}}', items = "/result" }
update = { request = "POST /rpc", body = '{"call": "write", "revision": {{ version }}, "id": {{ reference }}, "values": {{ dict(fields, by="equitri") }}}' }

[backends.erp.records.changed]
request = "POST /rpc"
body = '{"call": "search", "since": {{ since }}, "after": {{ cursor }}}'
items = "/result"
next = "/token"
time = "seconds"

[backends.erp.fields]
"/status" = { at = "/stage/id", write = "/stage_id", map = "status", default = 9 }
"/remark" = { at = "/text", html = true, nothing = false }
"/customer" = { at = "/customer", only = "create" }

[backends.erp.computed]
"/title" = "task.street ~ ' ' ~ task.number"
"#;

fn answer(request: &Received, records: &mut Records) -> Option<Reply> {
    let (call, revision) = (request.json(), records.all.first().and_then(|it| it["revision"].as_u64()).unwrap_or(0));
    let mut values = call["values"].clone();
    values["revision"] = (revision + 1).into();
    if let Some(stage) = values.get("stage_id").cloned() {
        values["stage"] = json!({"id": stage});
    }
    let result = match call["call"].as_str()? {
        "create" => records.save(1, &values)["id"].clone(),
        "write" if call["revision"].as_str() != Some(&revision.to_string()) => return Some(Reply::status(417)),
        // A planner saves just before the first update.
        "write" if revision == 1 => return Some(records.save(1, &json!({"revision": 2}))).map(|_| Reply::status(417)),
        "write" => records.save(1, &values).is_object().into(),
        "search" if call["after"].is_null() => return Some(Reply::json(200, json!({"result": [], "token": "on"}))),
        _ => Value::from(records.all.clone()),
    };
    Some(Reply::json(200, json!({"result": result})))
}

#[tokio::test]
async fn envelopes_reading_by_post_tokens_and_versions_need_only_settings() {
    let site = Site::start(RPC).await;
    site.erp.intercept(answer);
    site.arrives("T1", json!({"street": "Dam", "number": 1, "customer": "Ada", "remark": "1 < 2\n3"})).await;
    let create = site.erp.take().iter().map(Received::json).find(|call| call["call"] == "create").unwrap();
    let values = json!({
        "customer": "Ada", "stage_id": 1, "text": "1 &lt; 2<br>3", "title": "Dam 1", "project": 7,
        "extra": [{"id": 3, "value": "ORG-T1"}],
    });
    assert_eq!(create, json!({"call": "create", "model": "job", "values": values}));

    site.peer_sets(json!({"status": "ON_HOLD", "number": 2, "customer": "Bo", "remark": null})).await;
    let record = site.erp.record(1);
    let held = ["stage", "title", "customer", "text", "by"].map(|name| &record[name]);
    assert_eq!(json!(held), json!([{"id": 9}, "Dam 2", "Ada", false, "equitri"]));

    site.planner_sets(json!({"stage": {"id": 2}, "text": "<p>One</p><p>Two</p>"})).await;
    let task = site.task(THEIRS).await;
    assert_eq!([&task["status"], &task["remark"]], ["PLANNED", "One\nTwo"]);
    assert!(site.erp.take().iter().map(Received::json).all(|call| call["call"] != "search" || call["since"].is_u64()));
    site.assert_needs_nobody().await;
}
