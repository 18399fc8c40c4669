use std::sync::atomic::{AtomicU32, Ordering};

use super::*;
use crate::harness::{Dev, Mock, eventually};

/// It grants `granted-1`, `granted-2` and so on, each for 15 minutes.
fn grant(endpoint: &Mock) {
    let granted = AtomicU32::new(1);
    endpoint.answer(move |_| {
        let token = format!("granted-{}", granted.fetch_add(1, Ordering::SeqCst));
        Reply::json(
            200,
            format!("\u{feff}{}", json!({"access_token": token, "token_type": "bearer", "expires_in": "900"})),
        )
    });
}

async fn parties() -> (Peer, Mock, String) {
    let (peer, endpoint) = (Peer::start().await, Mock::start().await);
    grant(&endpoint);
    let client = "client_id = 'erp', client_secret = 'plain:a+b/c=d%e:f', scope = 'api.read api.write'";
    let oauth = format!("oauth2 = {{ token_url = '{}', {client} }}", endpoint.url);
    let config = peer.link().replace("token = 'plain:to-peer'", &oauth);
    (peer, endpoint, config)
}

/// The tokens on the calls that one more version brings.
async fn tokens_for(app: &App, peer: &Peer, count: u32) -> Vec<String> {
    peer.hold(count, json!({"n": count}));
    peer.indicate(app, count).await;
    app.idle().await;
    peer.take().iter().map(|call| call.header("authorization").unwrap().replace("Bearer ", "")).collect()
}

#[tokio::test]
async fn one_token_serves_until_it_expires_or_is_refused() {
    let (peer, endpoint, config) = parties().await;
    let app = App::start(&config).await;
    for count in 1..=2 {
        assert_eq!(tokens_for(&app, &peer, count).await, ["granted-1"; 2]);
    }
    let form =
        "grant_type=client_credentials&client_id=erp&client_secret=a%2Bb%2Fc%3Dd%25e%3Af&scope=api.read+api.write";
    assert_eq!(endpoint.take().into_iter().map(|request| request.body).collect::<Vec<_>>(), [form]);

    app.advance(900).await;
    assert_eq!(tokens_for(&app, &peer, 3).await, ["granted-2"; 2]);

    peer.misbehave(|call| (call.header("authorization") == Some("Bearer granted-2")).then(|| Reply::status(401)));
    assert_eq!(tokens_for(&app, &peer, 4).await, ["granted-2", "granted-3", "granted-3"]);
    assert_eq!(app.task(TASK).await, json!({"n": 4}));

    peer.misbehave(|_| Some(Reply::status(401)));
    assert_eq!(tokens_for(&app, &peer, 5).await, ["granted-3", "granted-4"]);
}

#[tokio::test]
async fn refused_credentials_show_on_the_link_and_lose_no_write() {
    let (peer, endpoint, config) = parties().await;
    endpoint.answer(|_| Reply::json(400, json!({"error": "invalid_client"})));
    let app = App::start(&config).await;
    app.create(TASK, json!({"a": 1})).await;
    app.idle().await;
    assert_eq!(the_link(&app).await["failure"], "the token endpoint answered 400 Bad Request (invalid_client)");
    assert!(peer.heard().is_empty());

    grant(&endpoint);
    app.advance(90).await;
    assert_eq!(peer.heard().last().unwrap(), "INDICATION 1");
    assert_eq!(the_link(&app).await["health"], "ok");
}

#[tokio::test]
async fn no_secret_reaches_the_log_or_the_history_even_of_a_failing_test() {
    let ((peer, _endpoint, config), dir) = (parties().await, tempfile::tempdir().unwrap());
    let dev = Dev::start(dir.path(), Some(&config)).await;
    peer.hold(1, json!({}));
    peer.misbehave(|call| (call.method == Method::PUT).then(|| Reply::json(401, format!("{:?}", call.headers))));
    peer.indicate_with(&dev, 1, &[("x-gridsz-test", "TRUE")]).await;
    let history = eventually("the failed SYNC", async || {
        Some(dev.get(&format!("/v1/tasks/{TASK}/history")).await.text).filter(|text| text.contains("401 Unauthorized"))
    });
    let shown = history.await + &dev.get("/v1/links").await.text;
    let log = std::fs::read_to_string(dir.path().join("log")).unwrap();
    assert!(log.contains("a call to the peer failed"), "{log}");
    for secret in ["granted-", "a+b", "a%2Bb", "from-peer"] {
        assert!(!log.contains(secret) && !shown.contains(secret), "{secret} is in {log}{shown}");
    }
}
