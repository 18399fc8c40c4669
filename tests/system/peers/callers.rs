use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use equitri_emulator::Emulator;
use equitri_wire::Clock;
use ring::signature::{Ed25519KeyPair, KeyPair};

use super::*;
use crate::harness::Mock;

const LET_IN: [u16; 3] = [202, 200, 204];

/// The statuses of an INDICATION of another task, and of a FETCH and a SYNC of the one that is held.
async fn statuses(app: &App, token: &str, headers: &[(&str, &str)]) -> [u16; 3] {
    let (caller, address) = (app.with_key(token), "/equitri/gridsz/ORG/tasks/T1");
    let indication = json!({"orgId": "ORG", "systemId": "GRIDSZ", "taskId": "T2", "updateCount": 1});
    [
        caller.send(Method::POST, "/equitri/gridsz/indication", headers, indication).await.status,
        caller.send(Method::GET, address, headers, "").await.status,
        caller.send(Method::PUT, address, headers, json!({"updateCount": 1})).await.status,
    ]
}

fn pair(number: u8) -> Ed25519KeyPair {
    Ed25519KeyPair::from_seed_unchecked(&[number; 32]).unwrap()
}

pub fn key_set(number: u8) -> Value {
    let key = BASE64.encode(pair(number).public_key());
    json!({"keys": [{"kty": "OKP", "crv": "Ed25519", "kid": number.to_string(), "x": key}]})
}

fn jwt(key: u8, audience: &str, expires: u64) -> String {
    let header = json!({"alg": "EdDSA", "kid": key.to_string()});
    let claims = json!({"iss": "issuer", "aud": audience, "exp": expires});
    let signed = [header, claims].map(|part| BASE64.encode(part.to_string())).join(".");
    format!("{signed}.{}", BASE64.encode(pair(key).sign(signed.as_bytes())))
}

#[tokio::test]
async fn a_token_is_rotated_without_a_refused_call() {
    let (peer, table) = (Peer::start().await, Emulator::start().await);
    let accepting =
        async |tokens| App::on(table.url(), Clock::default(), &peer.link().replace("'plain:from-peer'", tokens)).await;
    let app = accepting("'plain:from-peer', 'plain:next'").await;
    announce(&app, &peer, 1, json!({})).await;
    assert_eq!([statuses(&app, "from-peer", &[]).await, statuses(&app, "next", &[]).await], [LET_IN; 2]);

    drop(app);
    let app = accepting("'plain:next'").await;
    assert_eq!([statuses(&app, "from-peer", &[]).await, statuses(&app, "next", &[]).await], [[401; 3], LET_IN]);
}

#[tokio::test]
async fn a_jwt_is_checked_against_the_issuers_keys_as_they_change() {
    let issuer = Mock::start().await;
    issuer.answer(|_| Reply::status(500));
    let settings = format!("accept_jwt = {{ issuer = 'issuer', audience = 'us', keys_url = '{}' }}", issuer.url);
    let (app, _peer) = holding(json!({}), &settings).await;
    let later = app.clock.now().seconds() + 3600;
    assert_eq!(statuses(&app, &jwt(1, "us", later), &[]).await, [503; 3]);

    issuer.answer(|_| Reply::json(200, key_set(1)));
    app.advance(10).await;
    for wrong in [jwt(2, "us", later), jwt(1, "others", later), jwt(1, "us", later - 7200), "a.b.c".to_owned()] {
        assert_eq!(statuses(&app, &wrong, &[]).await, [401; 3]);
    }
    assert_eq!(app.list("/v1/tasks").await.len(), 1);
    assert_eq!(statuses(&app, &jwt(1, "us", later), &[]).await, LET_IN);
    assert_eq!(app.with_key(&jwt(1, "us", later)).get("/v1/tasks").await.status, 401);

    issuer.answer(|_| Reply::json(200, key_set(2)));
    app.advance(10).await;
    assert_eq!(statuses(&app, &jwt(2, "us", later), &[]).await, LET_IN);
    assert_eq!(statuses(&app, &jwt(1, "us", later), &[]).await, [401; 3]);
}

#[tokio::test]
async fn only_a_listed_address_may_call_whatever_its_headers_say() {
    let (app, peer) = holding(json!({}), "accept_from = ['192.0.2.7', '127.0.0.0/8']").await;
    assert_eq!(statuses(&app, "from-peer", &[]).await, LET_IN);
    assert_eq!(statuses(&app, "wrong", &[]).await, [401; 3]);

    let app = App::start(&(peer.link() + "accept_from = ['192.0.2.7']")).await;
    let forwarded = [("x-forwarded-for", "192.0.2.7"), ("forwarded", "for=192.0.2.7")];
    for token in ["from-peer", "wrong"] {
        assert_eq!(statuses(&app, token, &forwarded).await, [403; 3]);
    }
    assert!(app.list("/v1/tasks").await.is_empty());
}
