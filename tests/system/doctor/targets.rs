use serde_json::json;
use standardwebhooks::Webhook;

use super::*;
use crate::harness::{Mock, Reply};

const SECRET: &str = "whsec_c2lnbmluZy1rZXktZm9yLXRoZS1kb2N0b3I=";

#[tokio::test]
async fn a_lookup_must_tell_that_an_order_was_not_made_and_no_order_is() {
    let (peer, erp) = (Mock::start().await, Mock::start().await);
    peer.answer(|_| Reply::status(404));
    erp.answer(|request| {
        let signed = Webhook::new(SECRET).unwrap().verify(&request.body, &request.headers).is_ok();
        match request.path.split('/').nth(1).unwrap() {
            "guarded" if !signed || request.header("x-api-key") != Some("erp-key") => Reply::status(401),
            "any" => Reply::json(200, json!({"id": 1})),
            "search" => Reply::json(200, json!({"results": []})),
            _ => Reply::status(404),
        }
    });
    let action = |name: &str, lookup: &str, more: &str| {
        format!(
            "[targets.{name}]\nevents = ['task.created']\nurl = '{0}/orders?code=1'\non_unknown = 'lookup'\n\
             lookup_url = '{0}/{lookup}'\n{more}\n",
            erp.url
        )
    };
    let key = "key = '{taskId}'";
    let config = [
        link("peer", &peer.url) + "auth.token = 'plain:ours'\n",
        action(
            "sound",
            "guarded/{key}",
            &format!("{key}\nsecrets = ['plain:{SECRET}']\nheaders.x-api-key = 'erp-key'"),
        ),
        action("lines", "lines/{item.line.id}", "key = '{item.line.id}'\nfor_each = '/lines'"),
        action("empty", "search/{key}", &format!("{key}\nlookup_found = '/results'")),
        action("always", "any/{key}", key),
        action("mistyped", "search/{key}", &format!("{key}\nlookup_found = '/result'")),
        action("stranger", "guarded/{key}", key),
        "[targets.down]\nevents = ['task.updated']\nurl = 'http://127.0.0.1:0/hook'".to_owned(),
    ];
    let examined = doctor(&config.concat(), &[], &[]).await;

    for name in ["sound", "lines", "empty"] {
        examined.assert("ok", &format!("targets.{name}.lookup_url"), &["counts as not found"]);
    }
    examined.assert("FAIL", "targets.always.lookup_url", &["would pass for done", "set lookup_found"]);
    examined.assert("FAIL", "targets.mistyped.lookup_url", &["correct lookup_found"]);
    examined.assert("FAIL", "targets.stranger.lookup_url", &["401", "headers"]);
    examined.assert("FAIL", "targets.down.url", &["could not connect", "running"]);
    examined.assert_failures(4);
    for request in erp.received() {
        let harmless = (request.method == "HEAD" && request.path == "/") || request.method == "GET";
        assert!(harmless && !request.path.starts_with("/orders"), "{request:?}");
    }
}

#[tokio::test]
async fn a_bus_that_does_not_exist_is_a_failure() {
    let events = Mock::start().await;
    let config = link("peer", &events.url) + "auth = { token = 'plain:t' }\n[bus]\nname = 'work'";
    for (status, answer, label, words) in [
        (200, r#"{"Name": "work"}"#, "ok", "exists"),
        (400, r#"{"__type": "ResourceNotFoundException"}"#, "FAIL", "no such bus"),
        (400, r#"{"__type": "AccessDeniedException", "message": "denied"}"#, "warn", "DescribeEventBus"),
    ] {
        events.answer(move |_| Reply::json(status, answer));
        doctor(&config, &[], &[("AWS_ENDPOINT_URL", &events.url)]).await.assert(label, "bus.name", &[words]);
    }
}
