//! A reference belongs to one task.

use serde_json::{Value, json};

use super::{Site, TARGETS, counts, new};
use crate::deliveries::erp::Fault;
use crate::harness::{Answer, Api, Reply};

async fn action(site: &Site, task_id: &str) -> Value {
    site.list(&format!("/v1/deliveries?kind=action&taskId={task_id}")).await.remove(0)
}

async fn resolve(api: &Api, action: &Value, reference: &str) -> Answer {
    let path = format!("/v1/deliveries/{}/resolve", action["id"].as_str().unwrap());
    api.post(&path, json!({"state": "completed", "reference": reference})).await
}

#[tokio::test]
async fn a_person_cannot_give_a_task_the_order_of_another_and_learns_only_what_their_key_may_see() {
    let other = super::LINK.replace("gridsz", "other");
    let key = "[api.keys.other]\nsecret = 'plain:other'\naccess = 'operate'\nlinks = ['other']";
    let site = Site::start(&format!("{TARGETS}{other}{key}")).await;
    site.arrives("T1", new()).await;
    site.erp.suffers([Fault::Refuses(422)]);
    site.peer.holds("T2", new());
    site.post("/v1/tasks/other/ORG/T2/refresh", "").await.ok();
    site.idle().await;
    let rejected = action(&site, "T2").await;

    let (full, limited) =
        (resolve(&site, &rejected, "WO-1").await, resolve(&site.with_key("other"), &rejected, "WO-1").await);
    assert_eq!([full.problem(), limited.problem()], [(409, "reference_taken"); 2]);
    assert_eq!([&full, &limited].map(|answer| answer.text.contains("gridsz/ORG/T1")), [true, false]);
    assert_eq!(action(&site, "T2").await, rejected);

    // A correction gives the old reference up.
    resolve(&site, &action(&site, "T1").await, "WO-9").await.ok();
    assert_eq!(resolve(&site, &rejected, "WO-9").await.status, 409);
    resolve(&site, &rejected, "WO-1").await.ok();
}

#[tokio::test]
async fn a_lookup_that_finds_the_order_of_another_task_calls_a_person_unless_orders_are_shared() {
    for (setting, expected) in
        [("", json!(["unknown", null])), ("shared_references = true", json!(["completed", "WO-1"]))]
    {
        let site = Site::start(&format!("{TARGETS}{setting}")).await;
        site.arrives("T1", new()).await;
        site.erp.answer(|request| {
            if request.method == "GET" { Reply::json(200, json!({"id": "WO-1"})) } else { Reply::status(502) }
        });
        site.arrives("T2", new()).await;
        site.settle().await;
        let found = action(&site, "T2").await;
        assert_eq!(json!([found["state"], found["reference"]]), expected);
        assert_eq!(site.attention("gridsz/ORG/T2").await.is_empty(), !setting.is_empty());
        assert!([r#""T1""#, "-T1", "/T1"].iter().all(|name| !found.to_string().contains(name)), "{found}");
    }
}

#[tokio::test]
async fn an_adoption_gives_no_order_to_two_tasks() {
    let site = Site::start(TARGETS).await;
    site.arrives("T1", new()).await;
    let twice = "link;orgId;taskId;reference\ngridsz;ORG;T2;OLD-1\ngridsz;ORG;T3;OLD-1";
    let refused = site.post("/v1/targets/orders/adopt", twice).await;
    assert_eq!(refused.problem(), (422, "invalid_adoption_file"));
    assert!(refused.text.contains("row 3 has the reference of row 2"), "{}", refused.text);

    site.peer.holds("T2", new());
    for query in ["?dryRun=true", ""] {
        let job = site.end_of(site.begin_adoption(query, &["T2;WO-1"]).await).await;
        assert_eq!(counts(&job), [0, 0, 1]);
        assert!(job["failures"][0]["cause"].as_str().unwrap().starts_with("another task holds its reference"));
    }
    assert_eq!(site.found("reference=WO-1").await, ["T1"]);
}

#[tokio::test]
async fn a_mistyped_reference_is_noticed_when_the_target_gives_it_to_another_task() {
    let site = Site::start(TARGETS).await;
    site.peer.holds("T1", new());
    site.adopt(&["T1;WO-1"]).await;
    site.arrives("T2", new()).await;
    site.arrives("T2", json!({"status": "CANCELLED"})).await;
    site.settle().await;
    assert_eq!(site.erp.calls(), ["POST /orders"]);
    assert_eq!(site.attention("gridsz/ORG/T2").await, ["delivery_failed"]);
}
