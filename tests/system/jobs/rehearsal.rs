//! What a job says of its orders before and after, and what a person does with its result.

use super::*;
use crate::operate::Shell;

fn orders(job: &Value) -> [u64; 3] {
    ["recorded", "made", "shown"].map(|name| job["counts"][name].as_u64().unwrap())
}

fn path(job: &Value, rest: &str) -> String {
    format!("/v1/jobs/{}/{rest}", job["id"].as_str().unwrap())
}

#[tokio::test]
async fn a_dry_run_counts_the_orders_that_will_be_made_and_is_run_for_real() {
    let site = Site::start(TARGETS).await;
    ["T1", "T2", "T3"].into_iter().for_each(|id| _ = site.peer.holds(id, new()));
    let tried = site.end_of(site.begin_adoption("?dryRun=true", &["T1;OLD-1", "T2;", "T3;"]).await).await;
    site.advance(3600).await;
    assert_eq!((orders(&tried), tried["tasks"].as_array().unwrap().len()), ([1, 2, 0], 3));
    assert!(tried["summary"].as_str().unwrap().ends_with("2 tasks would get a new order."), "{tried}");

    let real = site.end_of(site.post(&path(&tried, "run"), "").await.ok()).await;
    assert_eq!((orders(&real), &real["dryRun"]), ([1, 2, 0], &json!(false)));
    site.settle().await;
    let actions = site.list("/v1/deliveries?kind=action").await;
    assert_eq!(Vec::from_iter(actions.iter().map(|action| &action["state"])), ["completed"; 3]);
    assert_eq!(site.post(&path(&real, "run"), "").await.problem(), (409, "cannot_run"));
}

#[tokio::test]
async fn a_cancelled_adoption_says_that_its_orders_are_on_record() {
    let site = Site::start(TARGETS).await;
    site.post("/v1/links/gridsz/pause", "").await.ok();
    let job = site.begin_adoption("", &["T1;WO-1", "T2;WO-2"]).await;
    site.advance(5).await;
    let before = site.job(&job).await["commands"][0]["effect"].clone();
    let after = site.post(&path(&job, "cancel"), "").await.ok()["summary"].clone();
    assert!([before, after].iter().all(|it| it.as_str().unwrap().contains("It has put 2 existing orders on record")));
}

#[tokio::test]
async fn a_backfill_in_shadow_does_not_say_that_it_has_sent() {
    let site = Site::start("").await;
    site.arrives("T1", new()).await;
    let site = site.deploy(&format!("{TARGETS}mode = \"shadow\"")).await;
    let job = site.backfill("orders").await;
    assert!(orders(&job) == [0, 0, 1] && job["summary"].as_str().unwrap().starts_with("Showed 1 task"), "{job}");
}

#[tokio::test]
async fn the_order_of_a_mistyped_row_is_shown_and_withdrawn() {
    let site = Site::start(TARGETS).await;
    site.peer.holds("T1", new());
    let mistyped = site.adopt(&["T7;=WO-1"]).await;
    let blocked = site.adopt(&["T1;=WO-1"]).await;
    let stray = mistyped["failures"][0]["strayDeliveryId"].as_str().unwrap();
    assert_eq!(
        (&mistyped["failures"][0]["reference"], &blocked["failures"][0]["strayDeliveryId"]),
        (&json!("=WO-1"), &json!(stray))
    );

    let shell = Shell::at(&site.url);
    let rows = shell.ok(&format!("jobs failures {}", mistyped["id"].as_str().unwrap())).await;
    assert!(rows.starts_with("link,orgId,taskId,reference,item,row,cause\ngridsz,ORG,T7,'=WO-1,,2,"), "{rows}");
    shell.ok(&format!("deliveries withdraw {stray}")).await;
    let corrected = site.end_of(site.post("/v1/targets/orders/adopt", rows.replace("T7", "T1")).await.ok()).await;
    assert_eq!((counts(&corrected), site.found("reference==WO-1").await), ([1, 0, 0], vec!["T1".to_owned()]));

    let adopted = site.list("/v1/deliveries?kind=action").await.pop().unwrap();
    assert_eq!(
        site.post(&format!("/v1/deliveries/{}/withdraw", adopted["id"].as_str().unwrap()), "").await.problem().0,
        409
    );
}
