//! The configuration changes while work is stored.

use equitri_emulator::Emulator;
use reqwest::Method;
use serde_json::json;

use super::erp::Fault;
use super::{HOUR, ORDERS, Site, UPDATES, assert_says, bodies, configure, each};

/// `DONE` has its order, and that of `BUSY` waits for its second attempt.
async fn begin(table: &Emulator) -> Site {
    let site = Site::on(table.url(), &format!("{ORDERS}{UPDATES}")).await;
    site.arrives("DONE").await;
    site.erp.suffers([Fault::Refuses(429)]);
    site.arrives("BUSY").await;
    site
}

fn with_target_renamed(extra: &str) -> String {
    ORDERS.replace("targets.orders", "targets.work") + extra + &UPDATES.replace("\"orders\"", "'work'")
}

/// The follower's link is called `fibre`, and its peer is told.
fn with_link_renamed(site: &Site, extra: &str) -> String {
    let config = configure(&format!("{extra}{ORDERS}links = ['fibre']{UPDATES}links = ['fibre']"), &site.erp);
    config.replace("links.contractor", "links.fibre").replace("equitri/contractor", "equitri/fibre")
}

/// Changes both tasks, and brings a third.
async fn carry_on(site: &Site) {
    site.changes("DONE", json!({"step": 1})).await;
    site.changes("BUSY", json!({"step": 1})).await;
    site.arrives("NEW").await;
    site.advance(HOUR).await;
}

#[track_caller]
fn assert_one_order_and_update_each(site: &Site) {
    let mut orders = site.erp.orders();
    let order_of = |key| format!("PUT /orders/WO-{}", orders.iter().position(|it| it == key).unwrap() + 1);
    let mut expected = ["ORG-DONE", "ORG-BUSY"].map(order_of);
    let mut updates: Vec<_> = site.erp.calls().into_iter().filter(|call| call.starts_with("PUT")).collect();
    for list in [&mut orders[..], &mut expected, &mut updates] {
        list.sort();
    }
    assert_eq!(orders, ["ORG-BUSY", "ORG-DONE", "ORG-NEW"]);
    assert_eq!(updates, expected);
}

#[tokio::test]
async fn a_target_that_is_renamed_with_formerly_carries_on_and_keeps_its_pause() {
    let table = Emulator::start().await;
    let site = begin(&table).await;
    site.post("/v1/targets/orders/pause", "").await.ok();
    let site = site.deploy(&table, &with_target_renamed("formerly = ['orders']")).await;
    let target = site.target("work").await;
    assert_eq!((&target["health"], &target["backlog"]), (&json!("paused"), &json!(1)));
    site.post("/v1/targets/work/resume", "").await.ok();
    carry_on(&site).await;
    assert_one_order_and_update_each(&site);
    assert_eq!(each(&site.deliveries("target=work").await, "/target"), json!(["work", "work", "work"]));
}

#[tokio::test]
async fn a_target_that_is_renamed_without_it_waits_and_says_why() {
    let table = Emulator::start().await;
    let site = begin(&table).await.deploy(&table, &with_target_renamed("")).await;
    carry_on(&site).await;
    assert_eq!(site.erp.orders(), ["ORG-DONE"]);
    let (old, new) = (site.target("orders").await, site.target("work").await);
    assert_eq!([&old["health"], &old["backlog"], &new["health"]], [&json!("gone"), &json!(1), &json!("blocked")]);
    assert_says(&new["stranded"], r#"formerly = ["orders"]"#);
    let waiting = site.deliveries("kind=action&state=pending").await;
    let reasons = json!(["target_gone", "name_unaccounted", "name_unaccounted", "name_unaccounted"]);
    assert_eq!(each(&waiting, "/waitingBecause/code"), reasons);

    let site = site.deploy(&table, &with_target_renamed("formerly = ['orders']")).await;
    site.advance(HOUR).await;
    assert_one_order_and_update_each(&site);
    assert_eq!(each(&site.list("/v1/targets").await, "/health"), json!(["ok", "ok"]));
}

#[tokio::test]
async fn a_link_that_is_renamed_with_formerly_keeps_its_tasks_writes_and_keys() {
    let table = Emulator::start().await;
    let site = begin(&table).await;
    site.post("/v1/links/contractor/pause", "").await.ok();
    let write = async |site: &Site, link: &str| {
        let headers = [("If-Match", "*"), ("Idempotency-Key", "once")];
        site.send(Method::PATCH, &format!("/v1/tasks/{link}/ORG/DONE"), &headers, json!({"crew": "A"}))
            .await
            .operation()
    };
    let operation = write(&site, "contractor").await;
    let config = with_link_renamed(&site, "formerly = ['contractor']");
    let site = site.deploy_whole(&table, &config).await;
    assert_eq!(write(&site, "fibre").await, operation);
    assert_eq!(site.list("/v1/links").await[0]["health"], "paused");

    site.post("/v1/links/fibre/resume", "").await.ok();
    site.settle().await;
    let ended = site.operation(&operation).await;
    assert_eq!([&ended["state"], &ended["link"]], ["confirmed", "fibre"]);
    carry_on(&site).await;
    assert_one_order_and_update_each(&site);
    assert_eq!(each(&site.list("/v1/tasks?link=fibre").await, "/link"), json!(["fibre", "fibre", "fibre"]));
    assert_eq!(bodies(&site.erp.received()).last().unwrap()["data"]["link"], "fibre");
}

#[tokio::test]
async fn a_link_that_is_renamed_without_it_shows_as_gone_until_that_is_mended() {
    let table = Emulator::start().await;
    let site = begin(&table).await;
    site.post("/v1/links/contractor/pause", "").await.ok();
    let operation = site.patch("contractor/ORG/DONE", json!({"crew": "A"})).await;
    let config = with_link_renamed(&site, "");
    let site = site.deploy_whole(&table, &config).await;
    carry_on(&site).await;
    assert_eq!(site.erp.orders(), ["ORG-DONE", "ORG-BUSY"], "only what was under the old name has gone out");
    let links = site.list("/v1/links").await;
    assert_eq!(each(&links, "/health"), json!(["gone", "blocked", "ok"]));
    assert_eq!((&links[0]["backlog"], &site.target("orders").await["health"]), (&json!(1), &json!("blocked")));
    assert_eq!(each(&site.list("/v1/tasks?state=sending").await, "/link"), json!(["contractor"]));

    let config = with_link_renamed(&site, "formerly = ['contractor']");
    let site = site.deploy_whole(&table, &config).await;
    site.post("/v1/links/fibre/resume", "").await.ok();
    site.advance(HOUR).await;
    assert_eq!(site.erp.orders().len(), 3);
    assert_eq!(site.operation(&operation).await["state"], "confirmed");
    assert_eq!(site.task("hub/ORG/DONE").await["crew"], "A");
    assert_eq!(site.task("fibre/ORG/DONE").await, site.task("hub/ORG/DONE").await);
}

#[tokio::test]
async fn a_name_that_is_retired_holds_nothing_and_one_that_was_beside_it_never_waited() {
    let table = Emulator::start().await;
    let pilot = ORDERS.replace("targets.orders", "targets.pilot").replace("/orders\"", "/pilot\"");
    let site = Site::on(table.url(), &format!("{ORDERS}{pilot}")).await;
    site.arrives("T1").await;
    let site = site.deploy(&table, ORDERS).await;
    site.arrives("T2").await;
    assert_eq!(site.erp.orders(), ["ORG-T1", "ORG-T2"]);
    assert_eq!(each(&site.list("/v1/targets").await, "/health"), json!(["ok", "gone"]));

    let invoices = pilot.replace("pilot", "invoices");
    let site = site.deploy(&table, &format!("{invoices}[retired]\ntargets = ['pilot', 'orders']")).await;
    site.arrives("T3").await;
    assert_eq!((site.states("").await, site.list("/v1/targets").await.len()), (json!(["completed"]), 1));
}

#[tokio::test]
async fn a_new_key_makes_no_second_order_for_a_task_or_a_line() {
    let lines = |key| ORDERS.replace("{orgId}-{taskId}", key) + "for_each = '/lines'";
    for (before, after, expected) in [
        (ORDERS.to_owned(), ORDERS.replace("{orgId}-", "wo-"), &["ORG-T1"][..]),
        (ORDERS.to_owned(), lines("{taskId}-{item.id}"), &["ORG-T1"]),
        (lines("{taskId}-{item.id}"), lines("{item.code}"), &["T1-1", "b"]),
    ] {
        let table = Emulator::start().await;
        let site = Site::on(table.url(), &before).await;
        site.arrives_as("T1", json!({"lines": [{"id": 1}]})).await;
        let site = site.deploy(&table, &after).await;
        site.changes("T1", json!({"lines": [{"id": 1, "code": "a"}, {"id": 2, "code": "b"}]})).await;
        assert_eq!(site.erp.orders(), expected);
    }
}

#[tokio::test]
async fn an_unknown_action_whose_target_has_moved_waits_for_a_person() {
    let table = Emulator::start().await;
    let site = Site::on(table.url(), ORDERS).await;
    site.erp.suffers([Fault::Refuses(504)]);
    site.arrives("T1").await;
    let moved = super::Erp::start().await;
    let site = site.deploy(&table, &ORDERS.replace("{ERP}", &moved.url)).await;
    site.advance(3 * HOUR).await;
    assert_eq!(moved.calls(), ["GET /orders/by-key/ORG-T1"]);
    assert_says(&site.delivery("state=unknown").await["reason"], "the old system may have it");
    assert!(site.needs_person("T1").await);

    site.command(&site.delivery("").await, "resolve", json!({"state": "pending"})).await.ok();
    assert_eq!(moved.orders(), ["ORG-T1"]);
}

#[tokio::test]
async fn a_follow_up_without_an_order_raises_attention_unless_none_was_meant() {
    let table = Emulator::start().await;
    let site = Site::on(table.url(), "").await;
    site.arrives("EARLY").await;
    site.arrives_as("OTHER", json!({"status": "SURVEY"})).await;
    let orders = ORDERS.replace(r#", "task.updated""#, "") + "statuses = ['NEW']";
    let site = site.deploy(&table, &format!("{orders}{UPDATES}")).await;
    site.create("contractor/ORG/OURS", json!({"status": "NEW"})).await;
    site.settle().await;
    for (task, meant) in [("EARLY", true), ("OTHER", false), ("OURS", false)] {
        site.changes(task, json!({"step": 1})).await;
        assert_eq!(site.states(&format!("taskId={task}&target=updates")).await, json!(["skipped"]));
        assert_eq!(site.needs_person(task).await, meant, "{task}");
    }
}

#[tokio::test]
async fn a_shorter_retention_leaves_no_gap_in_the_feed() {
    let table = Emulator::start().await;
    let site = Site::on(table.url(), "").await;
    site.arrives("T1").await;
    let site = site.deploy(&table, "[retention]\nrecords = '24h'").await;
    site.changes("T1", json!({"step": 1})).await;
    site.clock.skip(std::time::Duration::from_secs(48 * HOUR));
    let next = site.get("/v1/events").await.ok()["next"].as_str().unwrap().to_owned();
    assert_eq!(site.get(&format!("/v1/events?after={next}")).await.ok()["items"], json!([]));
}
