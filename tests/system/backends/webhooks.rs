//! A source without a template only makes records due, however its sender proves itself.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use futures::future::join_all;
use reqwest::Method;
use ring::hmac;
use serde_json::json;

use super::{BACKEND, Site, THEIRS, without};
use crate::harness::Answer;

#[tokio::test]
async fn a_webhook_is_believed_in_nothing_but_the_records_that_it_names() {
    let site = Site::with_record(&without("changed"), json!({})).await;
    site.arrives("T2", json!({})).await;
    (1..=2).for_each(|id| site.erp.save(id, &json!({"crew": "east"})));

    let hook = site.with_key("hook");
    let receipt = hook.post("/v1/sources/erp", json!({"order": ["2", 1, 77], "crew": "an old value"})).await.ok();
    site.advance(30).await;
    assert_eq!(receipt["due"], 2);
    assert_eq!([&site.task(THEIRS).await["crew"], &site.task("hub/ORG/T2").await["crew"]], ["east", "east"]);

    assert_eq!(hook.post("/v1/sources/erp", json!({"order": 77})).await.ok()["due"], 0);
    let messages = site.list("/v1/sources/erp/messages").await;
    assert_eq!(Vec::from_iter(messages.iter().map(|it| &it["state"])), ["applied", "ignored"]);
}

#[tokio::test]
async fn five_hundred_webhooks_for_one_order_make_a_few_reads() {
    let site = Site::with_record(&without("changed"), json!({})).await;
    site.erp.save(1, &json!({"crew": "east"}));
    site.erp.take();
    let (hook, began) = (site.with_key("hook"), site.clock.now());
    for _ in 0..25 {
        join_all((0..20).map(async |_| hook.post("/v1/sources/erp", json!({"order": 1})).await.ok())).await;
    }
    // While they come, a record that has shown nothing new is read each four seconds.
    let allowed = 10 + site.clock.now().since(began).as_secs() as usize / 4;
    site.advance(30).await;

    assert!(site.erp.received().len() <= allowed, "{} reads", site.erp.received().len());
    assert_eq!(site.task(THEIRS).await["crew"], "east");
}

#[tokio::test]
async fn a_sender_proves_itself_in_the_url_by_basic_in_the_body_or_by_signing_a_time() {
    let verified_by = async |verify| Site::start(&BACKEND.replace(r#"{ token = "plain:hook" }"#, verify)).await;
    let post = async |site: &Site, query: &str, headers: &[(&str, &str)], body: &str| {
        let request =
            reqwest::Client::builder().no_proxy().build().unwrap().post(format!("{}/v1/sources/erp{query}", site.url));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        Answer::of(request.body(body.to_owned())).await.status
    };

    let site = verified_by("{ token = 'plain:a+b', query = 'token' }").await;
    for (query, status) in [("?x=1&token=a+b", 202), ("?token=a%2Bb", 202), ("?token=a", 401), ("", 401)] {
        assert_eq!(post(&site, query, &[], "{}").await, status, "{query}");
    }

    let site = verified_by("{ basic = { username = 'erp', password = 'plain:a:b' } }").await;
    for (pair, status) in [("erp:a:b", 202), ("crm:a:b", 401), ("erp:a", 401)] {
        let basic = format!("Basic {}", STANDARD.encode(pair));
        assert_eq!(post(&site, "", &[("authorization", &basic)], "{}").await, status, "{pair}");
    }

    let site = verified_by("{ token = 'plain:state', body = '/value/0/clientState' }").await;
    for (state, status) in [("state", 202), ("other", 401)] {
        assert_eq!(post(&site, "", &[], &json!({"value": [{"clientState": state}]}).to_string()).await, status);
    }

    let site =
        verified_by("{ hmac = { secret = 'plain:s', header = 'X-Sig', timestamp = 'X-Time', encoding = 'base64' } }")
            .await;
    let (now, old) = (site.clock.now().to_string(), "2020-01-01T00:00:00Z");
    for (signed, sent, status) in [(&*now, &*now, 202), (old, old, 401), (old, &*now, 401)] {
        let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, b"s"), format!("{signed}{{}}").as_bytes());
        assert_eq!(post(&site, "", &[("x-sig", &STANDARD.encode(signature)), ("x-time", sent)], "{}").await, status);
    }
}

#[tokio::test]
async fn a_sender_that_first_wants_a_token_echoed_gets_it_as_plain_text() {
    let site = Site::start(BACKEND).await;
    let answer = site.with_key("none").send(Method::POST, "/v1/sources/erp?validationToken=%3Cb%3E1", &[], "").await;
    assert_eq!((answer.status, &*answer.text), (200, "<b>1"));
    assert!(answer.header("content-type").unwrap().starts_with("text/plain"));
    assert_eq!(site.list("/v1/sources/erp/messages").await.len(), 0);
}
