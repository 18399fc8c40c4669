//! What a target needs to reach an ERP as it is: credentials, a pace, a selection, and fields in its URL.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Instant;

use serde_json::json;

use super::Site;
use crate::harness::{Reply, eventually};

/// Lines that are appended belong to it.
const ORDERS: &str = r#"
[targets.orders]
events = ["task.created"]
url = "{ERP}/{task.region}/orders"
key = "{task.region}-{taskId}"
on_unknown = "manual"
"#;

#[tokio::test]
async fn a_401_brings_one_new_token_and_one_repeat() {
    let auth = "auth.oauth2 = { token_url = '{ERP}/token', client_id = 'us', client_secret = 'plain:secret' }";
    let (site, issued) = (Site::start(&format!("{ORDERS}{auth}")).await, AtomicU32::new(0));
    site.erp.answer(move |request| match (request.path.as_str(), request.header("authorization")) {
        ("/token", _) => {
            let token = format!("t{}", issued.fetch_add(1, Ordering::Relaxed));
            Reply::json(200, json!({"access_token": token, "token_type": "Bearer", "expires_in": 3600}))
        }
        (_, Some("Bearer t1")) => Reply::json(201, json!({"id": "WO-1"})),
        _ => Reply::status(401),
    });
    for task in ["hub/ORG/T1", "hub/ORG/T2"] {
        site.create(task, json!({"region": "a/b"})).await;
        site.idle().await;
    }
    let paths: Vec<_> = site.erp.take().into_iter().map(|request| request.path).collect();
    assert_eq!(paths, ["/token", "/a%2Fb/orders", "/token", "/a%2Fb/orders", "/a%2Fb/orders"]);
    assert_eq!(site.list("/v1/deliveries?state=completed").await.len(), 2);
}

#[tokio::test]
async fn when_selects_tasks_and_the_others_need_nobody() {
    let more = "when = \"task.taskType == 'INSTALL'\"\nauth.basic = { username = 'Aladdin', password = 'plain:open sesame' }\n\
                [targets.updates]\nevents = ['task.updated']\nafter = 'orders'\nurl = '{ERP}/updates'";
    let site = Site::start(&format!("{ORDERS}{more}")).await;
    site.create("hub/ORG/T1", json!({"taskType": "INSTALL", "region": "north"})).await;
    site.create("hub/ORG/T2", json!({"taskType": "REPAIR"})).await;
    site.advance(30).await;
    site.patch("hub/ORG/T2", json!({"crew": "A"})).await;
    site.advance(30).await;
    let [order] = &site.erp.take()[..] else { panic!("one request was due") };
    assert_eq!(order.header("idempotency-key"), Some("north-T1"));
    assert_eq!(order.header("authorization"), Some("Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ=="));
    assert!(site.attention("contractor/ORG/T2").await.is_empty());
}

#[tokio::test]
async fn a_rate_limit_spreads_the_calls() {
    let site = Site::start(&format!("{ORDERS}rate_limit = 2")).await;
    site.post("/v1/targets/orders/pause", "").await.ok();
    for number in 0..6 {
        site.create(&format!("hub/ORG/T{number}"), json!({"region": "north"})).await;
    }
    site.idle().await;
    let start = Instant::now();
    site.post("/v1/targets/orders/resume", "").await.ok();
    eventually("six orders", async || (site.erp.received().len() == 6).then_some(())).await;
    assert!(start.elapsed().as_millis() >= 2450, "{:?}", start.elapsed());
}
