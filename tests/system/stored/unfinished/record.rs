//! The steps that leave the unfinished work of a full fixture, in the order in which they are taken.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use reqwest::Method;
use serde_json::{Value, json};

use super::{MARKER, named};
use crate::harness::{Api, App, Resting, eventually};
use crate::stored::outside::{Outside, Trouble};

/// The target `audit` begins in shadow mode, so that a backfill has something to send it.
pub fn first_config(config: &str) -> String {
    config.replace("mode = \"live\"", "mode = \"shadow\"")
}

/// The part for which time has to pass.
pub async fn prepare(app: &App, outside: &Outside) {
    outside.trouble("crm", Trouble::Fails);
    let signature = file(BASE64_STANDARD.encode(format!("signed by {MARKER}")));
    for (id, task) in [
        (
            "PHOTO",
            json!({"status": "NEW", "postcode": "1234 AB", "attachments": file(BASE64_STANDARD.encode("a meter"))}),
        ),
        ("VISIT", json!({"status": "NEW", "window": "Monday"})),
        ("ECHO", json!({"status": "NEW", "window": "Monday"})),
        ("SECRET", json!({"status": "STARTED", "customer": MARKER, "attachments": signature})),
        ("DONE", json!({"status": "DELIVERED"})),
        ("MISSED1", json!({"status": "PLANNED"})),
        ("MISSED2", json!({"status": "PLANNED"})),
    ] {
        outside.announce(app, id, task).await;
    }
    app.settle().await;
    assert_eq!(named(app, "targets", "crm").await["health"], "held");

    post_message(app, "first", "VISIT", json!({"window": "Thursday"})).await;
    app.advance(1).await;
    outside.accept(app, "VISIT").await;
    post_message(app, "second", "VISIT", json!({"state": "A word that no map has"})).await;
    app.settle().await;
}

/// Returns while two workers wait for an answer. The caller then ends the connector as a crash does.
pub async fn interrupt(app: &App, outside: &Outside) {
    for window in ["Tuesday", "Wednesday"] {
        outside.announce(app, "ECHO", json!({"status": "NEW", "window": window})).await;
        app.idle().await;
    }
    post_message(app, "late", "ECHO", json!({"window": "Tuesday"})).await;
    app.idle().await;

    for (id, fetch) in [("OLD1", "FETCH OLD1"), ("OLD2", "FETCH OLD2")] {
        outside.hold(id, json!({"status": "NEW"}));
        outside.trouble(fetch, Trouble::Fails);
    }
    adopt(app, "down,ORG,OLD1,LEGACY-1\ndown,ORG,OLD2,").await;
    let both_asked = || outside.heard("FETCH").iter().filter(|id| id.starts_with("OLD")).count() == 2;
    eventually("the adoption's FETCHes", async || both_asked().then_some(())).await;
    app.idle().await;
    assert_eq!(named(app, "links", "down").await["health"], "failing");

    outside.trouble("work CALLED", Trouble::Hangs);
    outside.trouble("FETCH LEASED", Trouble::Hangs);
    for (id, kind) in [("CALLED", "work"), ("LEASED", "FETCH")] {
        outside.announce(app, id, json!({"status": "NEW"})).await;
        eventually(id, async || outside.heard(kind).iter().any(|heard| heard == id).then_some(())).await;
    }
    let is_stored = async || (app.status("field/ORG/CALLED").await["state"] == "in_sync").then_some(());
    eventually("the end of the conversation about CALLED", is_stored).await;
}

/// Leaves work that no worker has looked at. The table must refuse to show an erasure, which stops its sweep.
pub async fn leave_untouched(resting: &Resting, outside: &Outside) {
    // A content without padding is stored as the text that it is, and a worker has to decode it.
    let fresh = json!({"status": "NEW", "attachments": file(BASE64_STANDARD_NO_PAD.encode("a cable"))});
    for (id, task) in [("FRESH", fresh), ("OLD3", json!({"status": "NEW"}))] {
        outside.announce(resting, id, task).await;
        resting.merge("field", id).await;
    }
    adopt(resting, "field,ORG,OLD3,LEGACY-3").await;
    resting.post("/v1/targets/audit/backfill", "").await.ok();
    post_message(resting, "third", "VISIT", json!({"window": "Friday"})).await;
    let erasure = resting.send(Method::DELETE, "/v1/tasks/field/ORG/SECRET", &[], "").await;
    assert!(erasure.status >= 500, "{erasure:?}");
}

/// The paths whose answers show this work.
pub fn paths() -> Vec<String> {
    let lists = ["tasks?link=field", "tasks?link=down", "sources/planning/messages"].map(str::to_owned);
    let parts = ["PHOTO/attachments", "FRESH/attachments", "VISIT/operations", "LEASED/history", "SECRET/status"];
    lists.into_iter().chain(parts.map(|part| format!("tasks/field/ORG/{part}"))).collect()
}

pub async fn post_message(api: &Api, id: &str, task: &str, mut fields: Value) {
    fields["id"] = id.into();
    fields["order"] = format!("WO-{task}").into();
    api.with_key("hook").post("/v1/sources/planning", fields).await.ok();
}

async fn adopt(api: &Api, rows: &str) {
    api.post("/v1/targets/work/adopt", format!("link,orgId,taskId,reference\n{rows}")).await.ok();
}

/// The attachments of a task that has one file.
fn file(content: String) -> Value {
    json!([{"id": "F1", "name": "note.txt", "content": content}])
}
