//! A target whose orders fail all night.

use serde_json::json;

use super::{HOUR, ORDERS, Site, assert_says};
use crate::harness::Reply;

const TASKS: usize = 12;
const NIGHT: u64 = 3 * HOUR;

fn manual() -> String {
    let kept = ORDERS.lines().filter(|line| !line.starts_with("lookup_url"));
    Vec::from_iter(kept).join("\n").replace(r#""lookup""#, r#""manual""#)
}

async fn held(config: &str, answer: fn(&str) -> u16) -> Site {
    let site = Site::start(config).await;
    site.erp.answer(move |request| Reply::status(answer(request.method.as_str())));
    for number in 0..TASKS {
        site.arrives(&format!("T{number}")).await;
    }
    site.advance(NIGHT).await;
    assert_eq!(site.target("orders").await["health"], "held");
    site
}

/// How many different orders it has been sent.
fn orders_sent(site: &Site) -> usize {
    let requests = site.erp.received();
    let sent = requests.iter().filter(|request| request.method == "POST").map(|it| it.header("idempotency-key"));
    std::collections::BTreeSet::from_iter(sent).len()
}

#[tokio::test]
async fn no_probe_spends_an_order_and_the_backlog_drains_by_itself() {
    for config in [manual(), ORDERS.to_owned()] {
        let site = held(&config, |_| 502).await;
        assert_eq!((orders_sent(&site), &site.target("orders").await["stranded"]), (5, &json!(null)));
        assert!(site.erp.received().len() > 30, "it is probed every five minutes");
        site.erp.recover();
        site.advance(2 * HOUR).await;
        assert_eq!(site.target("orders").await["health"], "ok");
        assert!(site.erp.orders().len() >= TASKS - 5, "{:?}", site.erp.orders());
    }
}

#[tokio::test]
async fn if_only_orders_fail_two_more_are_tried_and_then_a_person_is_asked() {
    for config in [manual(), ORDERS.to_owned()] {
        let site = held(&config, |method| if method == "POST" { 502 } else { 404 }).await;
        assert_eq!(orders_sent(&site), 7);
        assert_says(&site.target("orders").await["stranded"], "until a person resumes it");
        assert_says(&site.delivery("taskId=T11").await["waitingBecause"]["message"], "until a person resumes");

        site.erp.recover();
        site.post("/v1/targets/orders/resume", "").await.ok();
        site.advance(2 * HOUR).await;
        assert_eq!(
            (site.target("orders").await["health"].as_str(), site.states("taskId=T11").await),
            (Some("ok"), json!(["completed"]))
        );
    }
}
