//! A peer's JWTs, against its issuer's keys.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use equitri_config::Link;
use equitri_wire::{Auth, AuthError, Clock, Internet, Secrets};
use ring::hmac;
use ring::signature::{Ed25519KeyPair, KeyPair};
use serde_json::{Value, json};

use crate::server::Server;
use crate::{bearer, link};

struct Issuer {
    server: Server,
    clock: Clock,
    auth: Auth,
    link: Link,
}

impl Issuer {
    async fn publishing(keys: Value) -> Self {
        let (server, clock) = (Server::answering(200, &json!({"keys": keys}).to_string()).await, Clock::default());
        let jwt = format!("issuer = 'issuer', audience = 'us', subject = 'peer', keys_url = '{}'", server.url);
        let link = link("https://peer.example", &format!("accept_jwt = {{ {jwt} }}\naccept_tokens = ['plain:a.b.c']"));
        Self { server, auth: Auth::new(Internet::shared(), Secrets::new(clock.clone()), clock.clone()), clock, link }
    }

    async fn check(&self, token: &str) -> Result<(), AuthError> {
        self.auth.peer(&self.link, &bearer(token), None).await
    }
}

fn pair(number: u8) -> Ed25519KeyPair {
    Ed25519KeyPair::from_seed_unchecked(&[number; 32]).unwrap()
}

fn public_key(number: u8) -> Value {
    json!({"kty": "OKP", "crv": "Ed25519", "kid": number.to_string(), "x": BASE64.encode(pair(number).public_key())})
}

fn claims() -> Value {
    json!({"iss": "issuer", "aud": ["others", "us"], "sub": "peer", "exp": Clock::default().now().seconds() + 86_400})
}

fn token(header: &Value, claims: &Value, sign: impl Fn(&[u8]) -> Vec<u8>) -> String {
    let signed = [header, claims].map(|part| BASE64.encode(part.to_string())).join(".");
    format!("{signed}.{}", BASE64.encode(sign(signed.as_bytes())))
}

fn signed_by(number: u8, claims: &Value) -> String {
    token(&json!({"alg": "EdDSA", "kid": number.to_string()}), claims, |text| pair(number).sign(text).as_ref().to_vec())
}

#[tokio::test]
async fn an_rs256_token_from_another_implementation_is_accepted() {
    let sample: Value = serde_json::from_str(include_str!("rs256.json")).unwrap();
    let issuer = Issuer::publishing(json!([{"kty": "future", "size": 1.5}, sample["keys"][0]])).await;
    assert_eq!(issuer.check(sample["token"].as_str().unwrap()).await, Ok(()));
}

#[tokio::test]
async fn each_claim_is_checked() {
    let issuer = Issuer::publishing(json!([public_key(1)])).await;
    assert_eq!(issuer.check(&signed_by(1, &claims())).await, Ok(()));
    let now = Clock::default().now().seconds();
    for (claim, value, cause) in [
        ("iss", json!("other"), "another issuer"),
        ("aud", json!("others"), "another audience"),
        ("sub", json!("other"), "another subject"),
        ("exp", json!(now - 120), "expired"),
        ("exp", json!(now as f64 - 120.5), "expired"),
        ("exp", json!("never"), "not a number"),
        ("nbf", json!(now + 600), "not valid yet"),
        ("nbf", json!(now as f64 + 600.5), "not valid yet"),
        ("nbf", json!([]), "not a number"),
    ] {
        let mut claims = claims();
        claims[claim] = value;
        assert!(issuer.check(&signed_by(1, &claims)).await.unwrap_err().to_string().contains(cause), "{claim}");
    }
    for claim in ["iss", "aud", "sub", "exp"] {
        let mut claims = claims();
        claims.as_object_mut().unwrap().remove(claim);
        assert!(issuer.check(&signed_by(1, &claims)).await.unwrap_err().to_string().contains("lacks"), "{claim}");
    }
}

#[tokio::test]
async fn times_may_have_fractions() {
    let (issuer, mut claims) = (Issuer::publishing(json!([public_key(1)])).await, claims());
    let now = issuer.clock.now().seconds() as f64;
    (claims["iat"], claims["nbf"], claims["exp"]) = (json!(now - 0.25), json!(now - 0.25), json!(now + 600.5));
    assert_eq!(issuer.check(&signed_by(1, &claims)).await, Ok(()));
    issuer.clock.skip(Duration::from_secs(700));
    assert_eq!(issuer.check(&signed_by(1, &claims)).await, Err(AuthError::Unauthenticated("the JWT has expired")));
}

#[tokio::test]
async fn a_link_can_name_the_claim_that_holds_the_audience() {
    let mut issuer = Issuer::publishing(json!([public_key(1)])).await;
    let cognito =
        |client| signed_by(1, &json!({"iss": "issuer", "sub": "peer", "client_id": client, "exp": claims()["exp"]}));
    assert!(issuer.check(&cognito("us")).await.unwrap_err().to_string().contains("audience_claim"));

    let jwt =
        format!("issuer = 'issuer', audience = 'us', audience_claim = 'client_id', keys_url = '{}'", issuer.server.url);
    issuer.link = link("https://peer.example", &format!("accept_jwt = {{ {jwt} }}"));
    assert_eq!(issuer.check(&cognito("us")).await, Ok(()));
    assert!(issuer.check(&cognito("other")).await.unwrap_err().to_string().contains("another audience"));
    assert!(issuer.check(&signed_by(1, &claims())).await.is_err(), "aud no longer stands in for it");
}

#[tokio::test]
async fn only_the_issuers_private_key_can_sign() {
    let shared = json!({"kty": "oct", "kid": "shared", "k": BASE64.encode("public")});
    let issuer = Issuer::publishing(json!([public_key(1), shared])).await;
    let mac = |text: &[u8]| hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, b"public"), text).as_ref().to_vec();
    for forged in [
        token(&json!({"alg": "none", "kid": "1"}), &claims(), |_| Vec::new()),
        token(&json!({"alg": "HS256", "kid": "shared"}), &claims(), mac),
        token(&json!({"alg": "EdDSA", "kid": "1"}), &claims(), |text| pair(2).sign(text).as_ref().to_vec()),
        token(&json!({"alg": "EdDSA"}), &claims(), |_| vec![1]),
        "..".to_owned(),
    ] {
        assert_eq!(issuer.check(&forged).await.unwrap_err().status(), 401, "{forged}");
    }
}

#[tokio::test]
async fn a_new_key_is_fetched_but_unknown_ones_are_not_chased() {
    let issuer = Issuer::publishing(json!([public_key(1)])).await;
    for number in 2..20 {
        assert_eq!(issuer.check(&signed_by(number, &claims())).await.unwrap_err().status(), 401);
    }
    assert_eq!(issuer.server.requests().len(), 1);

    issuer.server.answer(200, &json!({"keys": [public_key(2)]}).to_string());
    issuer.clock.skip(Duration::from_secs(10));
    assert_eq!(issuer.check(&signed_by(2, &claims())).await, Ok(()));
    assert!(issuer.check(&signed_by(1, &claims())).await.is_err());
}

#[tokio::test]
async fn an_issuer_that_is_down_matters_only_until_we_have_its_keys() {
    let (issuer, token) = (Issuer::publishing(Value::Null).await, signed_by(1, &claims()));
    assert_eq!(issuer.check(&token).await, Err(AuthError::Unavailable));
    assert_eq!(issuer.check("a.b.c").await, Ok(()), "a fixed token needs no issuer");

    for (status, skipped) in [(200, 1), (500, 3600)] {
        issuer.server.answer(status, &json!({"keys": [public_key(1)]}).to_string());
        issuer.clock.skip(Duration::from_secs(skipped));
        assert_eq!(issuer.check(&token).await, Ok(()));
    }
    assert_eq!(issuer.server.requests().len(), 3);
}
