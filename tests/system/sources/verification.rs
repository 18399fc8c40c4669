//! Which requests a source takes.

use reqwest::Method;
use standardwebhooks::Webhook;

use super::{ERP, Site};

/// The text of test case 2 in RFC 4231, whose key is `Jefe`. It is a form with one field.
const BODY: &str = "what do ya want for nothing?";
const FORM: (&str, &str) = ("content-type", "application/x-www-form-urlencoded");

async fn verified_by(verify: &str) -> Site {
    Site::start(&ERP.replace(r#"{ token = "plain:hook" }"#, verify)).await
}

async fn status(site: &Site, headers: &[(&str, &str)], body: &str) -> u16 {
    site.send(Method::POST, "/v1/sources/erp", &[headers, &[FORM]].concat(), body).await.status
}

#[tokio::test]
async fn a_token_is_the_sources_own_and_a_bad_body_is_refused() {
    let site = Site::start(ERP).await;
    assert_eq!(site.post("/v1/sources/erp", "{}").await.problem(), (401, "unauthenticated"));
    let hook = site.with_key("hook");
    assert_eq!(hook.get("/v1/sources/erp/messages").await.status, 401);
    assert_eq!(hook.post("/v1/sources/crm", "{}").await.problem(), (404, "unknown_source"));
    assert_eq!(hook.post("/v1/sources/erp", "<order/>").await.problem(), (400, "invalid_json"));
    assert_eq!(hook.post("/v1/sources/erp", " ".repeat(1024 * 1024 + 1)).await.problem(), (413, "too_large"));
    assert!(site.list("/v1/sources/erp/messages").await.is_empty());
}

#[tokio::test]
async fn an_hmac_covers_the_body() {
    for (settings, signature) in [
        ("prefix = 'sha256='", "sha256=5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"),
        ("algorithm = 'sha1', encoding = 'base64'", "7/zfauXrL6LSdBbV8YTfnCWafHk="),
    ] {
        let site = verified_by(&format!(
            "{{ hmac = {{ secret = ['plain:old', 'plain:Jefe'], header = 'X-Sig', {settings} }} }}"
        ))
        .await;
        assert_eq!(status(&site, &[("x-sig", signature)], BODY).await, 202);
        assert_eq!(status(&site, &[("x-sig", signature)], "another").await, 401);
        assert_eq!(status(&site, &[], BODY).await, 401);
    }
}

#[tokio::test]
async fn a_standard_webhook_is_fresh_and_taken_once() {
    let secret = "whsec_c2lnbmluZy1zZWNyZXQtb2YtdGhlLXRlc3RzLTAwMDE=";
    let site = verified_by(&format!("{{ standard_webhooks = ['plain:{secret}'] }}")).await;
    for (age, body, expected) in [(0, BODY, 202), (5, BODY, 202), (0, "another", 401), (600, BODY, 401)] {
        let time = site.clock.now().seconds() - age;
        let signature = Webhook::new(secret).unwrap().sign("m1", time as i64, BODY.as_bytes()).unwrap();
        let headers =
            [("webhook-id", "m1"), ("webhook-timestamp", &time.to_string()), ("webhook-signature", &signature)];
        assert_eq!(status(&site, &headers, body).await, expected);
    }
    assert_eq!(site.list("/v1/sources/erp/messages").await.len(), 1);
}
