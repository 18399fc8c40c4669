//! Signing in to the console, at stand-ins that have the habits of Keycloak, Okta, Entra and Zitadel.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use equitri_wire::Clock;
use ring::digest::{SHA256, digest};
use ring::signature::{Ed25519KeyPair, KeyPair};
use serde_json::Value;

use super::*;
use crate::harness::{Answer, Api, Dev, Mock, Reply, eventually};

const HOUR: u64 = 3600;
const VERIFIER: &str = "the-browsers-verifier";
const LINK: &str = r#"
[links.idle]
url = "http://127.0.0.1:1"
system_id = "ERP"
accept_tokens = ["plain:from-peer"]
auth = { token = "plain:to-peer" }
"#;

struct Issuer(Mock);

fn pair() -> Ed25519KeyPair {
    Ed25519KeyPair::from_seed_unchecked(&[1; 32]).unwrap()
}

impl Issuer {
    async fn start() -> Self {
        Self(Mock::start().await)
    }

    /// `settings` belong to `[api.jwt]`.
    fn config(&self, settings: &str) -> String {
        let console = "console = { client_id = 'console', client_secret = 'plain:s3cret&more' }";
        let provider = format!("issuer = '{}'\naudience = 'equitri'\nroles.planners.access = 'operate'", self.0.url);
        format!("{LINK}[api.jwt]\n{provider}\n{console}\n{settings}\n")
    }

    /// A token about the planner that lasts five minutes. `changes` take the place of an ID token's claims.
    fn token(&self, changes: Value) -> String {
        let expires = Clock::default().now().seconds() + 300;
        let nonce = BASE64.encode(digest(&SHA256, VERIFIER.as_bytes()));
        let mut claims = json!({"iss": self.0.url, "aud": "console", "sub": "7", "exp": expires, "nonce": nonce});
        claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let signed = [json!({"alg": "EdDSA"}), claims].map(|part| BASE64.encode(part.to_string())).join(".");
        format!("{signed}.{}", BASE64.encode(pair().sign(signed.as_bytes())))
    }

    /// `tokens` is the answer to a code.
    fn answers(&self, tokens: Value, user_info: Value) {
        let url = self.0.url.clone();
        let bearer = format!("Bearer {}", tokens["access_token"].as_str().unwrap_or_default());
        self.0.answer(move |request| match request.path.as_str() {
            "/keys" => {
                let key = json!({"kty": "OKP", "crv": "Ed25519", "x": BASE64.encode(pair().public_key())});
                Reply::json(200, json!({"keys": [key]}))
            }
            "/token" => Reply::json(if tokens["error"].is_null() { 200 } else { 400 }, &tokens),
            "/me" if request.header("authorization") == Some(&bearer) => Reply::json(200, &user_info),
            "/me" => Reply::status(401),
            _ => Reply::json(
                200,
                json!({"issuer": url, "jwks_uri": format!("{url}/keys"), "token_endpoint": format!("{url}/token"),
                    "userinfo_endpoint": format!("{url}/me")}),
            ),
        });
    }

    /// The ID token has these claims, and the access token is opaque.
    fn identifies(&self, claims: Value, user_info: Value) {
        self.answers(json!({"id_token": self.token(claims), "access_token": "opaque"}), user_info);
    }
}

async fn finish(api: &Api) -> Answer {
    let code = json!({"redirect_uri": "https://us.example/console", "code": "c", "code_verifier": VERIFIER});
    api.post("/console/finish-sign-in", code).await
}

async fn sign_in(api: &Api) -> Api {
    let person = api.with_key(finish(api).await.ok()["token"].as_str().unwrap());
    assert_eq!(person.get("/v1/key").await.ok(), json!({"name": "user:planner@example.com", "access": "operate"}));
    person
}

fn planner() -> Value {
    json!({"email": "planner@example.com", "roles": ["planners"]})
}

#[tokio::test]
async fn at_keycloak_the_roles_are_the_access_tokens_and_a_session_outlasts_both_tokens() {
    let issuer = Issuer::start().await;
    let id_token = issuer.token(json!({"azp": "console", "email": "planner@example.com"}));
    let access = json!({"aud": "account", "azp": "console", "realm_access": {"roles": ["offline_access", "planners"]}});
    issuer.answers(json!({"id_token": id_token, "access_token": issuer.token(access)}), json!({"sub": "7"}));
    let app = App::start(&issuer.config("roles_claim = '/realm_access/roles'")).await;
    let person = sign_in(&app).await;

    app.advance(9 * HOUR).await;
    assert_eq!(person.get("/v1/key").await.status, 200);
    app.advance(HOUR + 1).await;
    let ended = person.get("/v1/key").await;
    assert!(ended.status == 401 && ended.text.contains("sign in again"), "{}", ended.text);
}

#[tokio::test]
async fn what_a_person_can_ask_for_in_the_browser_gives_no_role() {
    for (claim, access) in [
        ("scope", json!({"aud": "equitri", "scope": "openid planners"})),
        ("roles", json!({"aud": "payroll", "azp": "console", "roles": ["planners"]})),
    ] {
        let issuer = Issuer::start().await;
        let id_token = issuer.token(json!({"email": "fitter@example.com"}));
        issuer.answers(json!({"id_token": id_token, "access_token": issuer.token(access)}), json!({"sub": "7"}));
        let app = App::start(&issuer.config(&format!("roles_claim = '{claim}'"))).await;
        assert_eq!(finish(&app).await.status, 403, "{claim}");
    }
}

#[tokio::test]
async fn at_okta_the_groups_come_from_userinfo_if_that_is_about_the_same_person() {
    let issuer = Issuer::start().await;
    let app = App::start(&issuer.config("roles_claim = 'groups'")).await;
    let identity = json!({"email": "planner@example.com"});
    issuer.identifies(identity.clone(), json!({"sub": "7", "groups": ["Everyone", "planners"]}));
    sign_in(&app).await;
    issuer.identifies(identity, json!({"sub": "8", "groups": ["planners"]}));
    assert_eq!(finish(&app).await.status, 403);
}

#[tokio::test]
async fn at_zitadel_the_roles_are_the_keys_of_an_object() {
    const CLAIM: &str = "urn:zitadel:iam:org:project:roles";
    let issuer = Issuer::start().await;
    let app = App::start(&issuer.config(&format!("roles_claim = '{CLAIM}'"))).await;
    let identity = |grant| json!({"aud": ["project", "console"], "azp": "console", CLAIM: {"planners": grant}});
    let user_info = json!({"sub": "7", "email": "planner@example.com"});
    issuer.identifies(identity(json!({"1041": "example.com"})), user_info.clone());
    sign_in(&app).await;
    issuer.identifies(identity(json!(false)), user_info);
    assert_eq!(finish(&app).await.status, 403);
}

#[tokio::test]
async fn at_entra_a_program_has_another_issuer_and_each_known_trap_is_named() {
    let issuer = Issuer::start().await;
    issuer.identifies(planner(), json!({}));
    let app = App::start(&issuer.config("other_issuers = ['https://sts.windows.net/ours/']")).await;
    sign_in(&app).await;
    for (tenant, status) in [("ours", 200), ("theirs", 401)] {
        let claims =
            json!({"iss": format!("https://sts.windows.net/{tenant}/"), "aud": "equitri", "roles": ["planners"]});
        assert_eq!(app.with_key(&issuer.token(claims)).get("/v1/key").await.status, status);
    }

    issuer.answers(json!({"error": "invalid_request", "error_description": "AADSTS9002327: Tokens issued"}), json!({}));
    assert!(finish(&app).await.text.contains("register it as a web app"));
    let app = app.restart(&issuer.config("roles_claim = 'groups'")).await;
    issuer.identifies(json!({"_claim_names": {"groups": "src1"}}), json!({"sub": "7"}));
    assert!(finish(&app).await.text.contains("left out the claim groups"));
}

#[tokio::test]
async fn another_applications_token_is_not_the_consoles_whatever_its_audience() {
    let issuer = Issuer::start().await;
    issuer.identifies(planner(), json!({}));
    let app = App::start(&issuer.config("")).await;
    for (mut claims, status) in [
        (json!({"aud": ["console", "account"], "azp": "console"}), 200),
        (json!({"aud": ["console"]}), 200),
        (json!({"aud": ["console", "account"], "azp": "payroll"}), 401),
        (json!({"aud": "console", "azp": "payroll"}), 401),
        (json!({"aud": "console", "appid": "payroll"}), 401),
        (json!({"aud": ["console", "payroll"]}), 401),
    ] {
        claims["roles"] = json!(["planners"]);
        let shown = app.with_key(&issuer.token(claims.clone())).get("/v1/key").await;
        assert!(shown.status == status && (status == 200 || shown.text.contains("another application")), "{claims}");
        issuer.identifies(claims.clone(), json!({}));
        assert_eq!(finish(&app).await.status, status, "{claims}");
    }
}

#[tokio::test]
async fn an_id_token_from_another_sign_in_begins_no_session() {
    let issuer = Issuer::start().await;
    let app = App::start(&issuer.config("")).await;
    for nonce in [json!("another"), Value::Null] {
        issuer.identifies(json!({"roles": ["planners"], "nonce": nonce}), json!({}));
        let refused = finish(&app).await;
        assert!(refused.status == 401 && refused.text.contains("not for this sign-in"), "{}", refused.text);
    }
}

#[tokio::test]
async fn a_session_follows_the_configuration_and_ends_with_signing_out() {
    let issuer = Issuer::start().await;
    issuer.identifies(planner(), json!({}));
    let app = App::start(&issuer.config("")).await;
    let [kept, left] =
        [finish(&app).await.ok(), finish(&app).await.ok()].map(|it| it["token"].as_str().unwrap().to_owned());
    app.with_key(&left).post("/console/sign-out", "{}").await.ok();
    assert_eq!(app.with_key(&left).get("/v1/key").await.status, 401);

    let app = app.restart(&issuer.config("").replace("'operate'", "'read'")).await;
    assert_eq!(app.with_key(&kept).get("/v1/key").await.ok()["access"], "read");
    let app = app.restart(&issuer.config("").replace("planners", "others")).await;
    assert_eq!(app.with_key(&kept).get("/v1/key").await.status, 401);
    let app = app.restart(&Issuer::start().await.config("")).await;
    assert_eq!(app.with_key(&kept).get("/v1/key").await.status, 401);
}

#[tokio::test]
async fn the_log_has_what_was_seen_and_what_the_issuer_said_and_no_secret() {
    let (issuer, dir) = (Issuer::start().await, tempfile::tempdir().unwrap());
    let dev = Dev::start(dir.path(), Some(&issuer.config(""))).await;
    issuer.identifies(json!({"roles": ["fitters"]}), json!({}));
    assert_eq!(finish(&dev).await.status, 403);
    let token = issuer.token(json!({"aud": "payroll"}));
    assert_eq!(dev.with_key(&token).get("/v1/key").await.status, 401);
    let refusal = json!({"error": "invalid_client", "error_description": "s3cret&more (s3cret%26more) has expired"});
    issuer.answers(refusal, json!({}));
    assert_eq!(finish(&dev).await.status, 401);

    let read = async || std::fs::read_to_string(dir.path().join("log")).ok().filter(|it| it.contains("invalid_client"));
    let log = eventually("the refusal in the log", read).await;
    for seen in [r#""roles":"fitters""#, r#""aud":"payroll""#, "has expired"] {
        assert!(log.contains(seen), "{seen} is not in {log}");
    }
    assert!(!log.contains("s3cret") && !log.contains(&token), "{log}");
}
