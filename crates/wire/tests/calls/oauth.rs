//! Our token, from OAuth 2.0 client credentials.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use equitri_config::Link;
use equitri_protocol::{Count, Trace};
use equitri_wire::{Clock, Internet, PeerFailure, Peers};
use futures::future::join_all;

use crate::secrets::Vault;
use crate::server::{Server, reply};
use crate::{key, link, peers};

fn oauth_link(peer: &Server, issuer: &Server, secret: &str) -> Link {
    let settings = format!("token_url = '{}', client_id = 'me', client_secret = '{secret}', scope = 'a b'", issuer.url);
    link(&peer.url, &format!("auth.oauth2 = {{ {settings} }}"))
}

async fn call(peers: &Peers, link: &Link) -> Result<(), PeerFailure> {
    peers.indicate(link, &key(), Count::FIRST, &Trace::default()).await
}

/// Grants the tokens `t1`, `t2`, and so on.
async fn counting_issuer() -> Server {
    let mut numbers = 1..;
    Server::start(move |_| reply(200, format!(r#"{{"access_token":"t{}"}}"#, numbers.next().unwrap()))).await
}

#[tokio::test]
async fn a_token_is_kept_for_its_lifetime_however_that_is_spelled() {
    for (members, kept_for, expired_at) in [
        (r#","expires_in":"900","token_type":"bearer""#, 860, 900),
        (r#","expires_in":3599.5,"token_type":"Bearer""#, 3560, 3599),
        (r#","expires_in":20"#, 5, 20),
        (r#","expires_in":" 60.0","token_type":"BearerToken""#, 20, 60),
        (r#","expires_in":-1,"token_type":"BEARER""#, 260, 300),
        (r#","expires_in":0,"token_type":null,"error":null"#, 260, 300),
        (r#","expires_in":"never","refresh_token":7,"scope":["a"]"#, 260, 300),
        ("", 260, 300),
    ] {
        let issuer = Server::answering(200, &format!("\u{feff}{{\"access_token\":\"t\"{members}}}")).await;
        let (peer, clock) = (Server::answering(202, "").await, Clock::default());
        let (peers, link) = (peers(&clock), oauth_link(&peer, &issuer, "plain:s"));
        for (skipped, tokens) in [(0, 1), (kept_for, 1), (expired_at - kept_for, 2)] {
            clock.skip(Duration::from_secs(skipped));
            call(&peers, &link).await.unwrap();
            assert_eq!(issuer.requests().len(), tokens, "{members}");
        }
        assert_eq!(peer.requests()[0].header("authorization"), Some("Bearer t"));
    }
}

#[tokio::test]
async fn the_credentials_go_in_the_form_and_trying_them_leaves_the_peer_alone() {
    let (peer, issuer) = (Server::answering(202, "").await, counting_issuer().await);
    peers(&Clock::default()).try_token(&oauth_link(&peer, &issuer, "plain:a+b/c=d%e:f")).await.unwrap();
    let form = "grant_type=client_credentials&client_id=me&client_secret=a%2Bb%2Fc%3Dd%25e%3Af&scope=a+b";
    assert_eq!(issuer.requests()[0].body, form);
    assert!(peer.requests().is_empty());
}

#[tokio::test]
async fn the_credentials_can_go_in_a_basic_header_and_the_form_can_have_more() {
    for (client_auth, credentials) in [("basic", "m%3Ae:a%2Bb+c"), ("basic_unencoded", "m:e:a+b c")] {
        let issuer = counting_issuer().await;
        let settings = format!(
            "auth.oauth2 = {{ token_url = '{}', client_id = 'm:e', client_secret = 'plain:a+b c', \
             client_auth = '{client_auth}', parameters = {{ audience = 'https://a/?b&c', grant_type = 'own' }} }}",
            issuer.url
        );
        peers(&Clock::default()).try_token(&link("https://peer.example", &settings)).await.unwrap();
        let request = issuer.requests().remove(0);
        assert_eq!(request.header("authorization").unwrap(), format!("Basic {}", BASE64_STANDARD.encode(credentials)));
        assert_eq!(request.body, "grant_type=own&audience=https%3A%2F%2Fa%2F%3Fb%26c");
    }
}

#[tokio::test]
async fn an_answer_may_be_a_form() {
    let issuer = Server::answering(200, "access_token=a%2Bb&token_type=bearer&expires_in=900\r\n").await;
    let (peer, clock) = (Server::answering(202, "").await, Clock::default());
    let (peers, link) = (peers(&clock), oauth_link(&peer, &issuer, "plain:s"));
    call(&peers, &link).await.unwrap();
    clock.skip(Duration::from_secs(800));
    call(&peers, &link).await.unwrap();
    assert_eq!((peer.requests()[1].header("authorization"), issuer.requests().len()), (Some("Bearer a+b"), 1));
}

#[tokio::test]
async fn a_403_is_not_repeated_but_the_next_call_has_a_new_token() {
    let refuses_t1 = |token: Option<&str>| if token == Some("Bearer t1") { 403 } else { 404 };
    let peer = Server::start(move |request| reply(refuses_t1(request.header("authorization")), "")).await;
    let (peers, link) = (peers(&Clock::default()), oauth_link(&peer, &counting_issuer().await, "plain:s"));
    for _ in 0..3 {
        peers.fetch(&link, &key(), &Trace::default()).await;
    }
    let tokens: Vec<_> = peer.requests().iter().map(|it| it.header("authorization").unwrap().to_owned()).collect();
    assert_eq!(tokens, ["Bearer t1", "Bearer t2", "Bearer t2"]);
}

#[tokio::test]
async fn a_401_brings_one_new_token_and_one_repeat() {
    let (peer, issuer) = (Server::answering(401, "").await, counting_issuer().await);
    let failure = call(&peers(&Clock::default()), &oauth_link(&peer, &issuer, "plain:s")).await.unwrap_err();
    assert!(failure.credentials_refused);
    let [first, repeat] = &peer.requests()[..] else { panic!() };
    assert_eq!([first, repeat].map(|request| request.header("authorization")), ["Bearer t1", "Bearer t2"].map(Some));
    assert_eq!(issuer.requests().len(), 2);
}

#[tokio::test]
async fn simultaneous_calls_share_a_token_and_its_replacement() {
    let takes_t2 = |token: Option<&str>| if token == Some("Bearer t2") { 202 } else { 401 };
    let peer = Server::start(move |request| reply(takes_t2(request.header("authorization")), "")).await;
    let issuer = counting_issuer().await;
    let (peers, link) = (peers(&Clock::default()), oauth_link(&peer, &issuer, "plain:s"));
    assert!(join_all((0..8).map(|_| call(&peers, &link))).await.iter().all(Result::is_ok));
    assert_eq!(issuer.requests().len(), 2);
}

#[tokio::test]
async fn a_failing_endpoint_is_reported_without_its_text() {
    let peer = Server::answering(202, "").await;
    for (status, body, cause, refused) in [
        (400, r#"{"error":"invalid_client","error_description":"not hunter2"}"#, "(invalid_client)", true),
        (401, r#"{"error":"hunter2"}"#, "401", true),
        (503, "hunter2", "503", false),
        (200, r#"{"error":"invalid_client"}"#, "200 OK with an error (invalid_client)", true),
        (200, "error=invalid_scope&error_description=hunter2", "(invalid_scope)", true),
        (200, r#"{"error":{"message":"hunter2"}}"#, "with an error", true),
        (200, r#"{"error":"temporarily_unavailable"}"#, "(temporarily_unavailable)", false),
        (403, r#"{"error":"access_denied","access_token":"hunter2"}"#, "(access_denied)", true),
        (200, "<a href='/login?a&access_token=hunter2'>Sign in</a>", "no access_token", false),
        (200, "[]", "no access_token", false),
        (200, r#"{"access_token":"hunter2","token_type":"mac"}"#, "not Bearer", false),
        (200, r#"{"access_token":"hunter2\nx"}"#, "a header cannot carry", false),
    ] {
        let issuer = Server::answering(status, body).await;
        let failure = call(&peers(&Clock::default()), &oauth_link(&peer, &issuer, "plain:hunter2")).await.unwrap_err();
        assert!(failure.cause.contains(cause) && !failure.cause.contains("hunter2"), "{failure}");
        assert_eq!((failure.credentials_refused, issuer.requests().len()), (refused, 1), "{failure}");
    }
    assert!(peer.requests().is_empty());
}

#[tokio::test]
async fn a_rotated_client_secret_costs_no_attempt() {
    let issuer = Server::start(|request| match request.body.contains("client_secret=new") {
        true => reply(200, r#"{"access_token":"t"}"#),
        false => reply(401, ""),
    });
    let (issuer, peer, vault) = (issuer.await, Server::answering(202, "").await, Vault::holding("old").await);
    let link = oauth_link(&peer, &issuer, "secretsmanager:id");
    vault.rotate_after_a_read("new").await;
    assert_eq!(call(&Peers::new(Internet::shared(), vault.secrets.clone(), vault.clock.clone()), &link).await, Ok(()));
}
