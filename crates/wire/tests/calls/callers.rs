//! API keys, a link's tokens and its allow-list.

use axum::http::HeaderMap;
use equitri_config::{Access, Config};
use equitri_wire::{Auth, Clock, Internet, Secrets};

use crate::secrets::Vault;
use crate::{bearer, header, link};

fn auth() -> Auth {
    Auth::new(Internet::shared(), Secrets::new(Clock::default()), Clock::default())
}

async fn status(auth: &Auth, settings: &str, headers: HeaderMap, source: &str) -> u16 {
    let outcome = auth.peer(&link("https://peer.example", settings), &headers, source.parse().ok()).await;
    outcome.map_or_else(|error| error.status().as_u16(), |()| 200)
}

#[tokio::test]
async fn an_api_key_gives_its_name_and_no_more_than_its_access() {
    let keys = "[api.keys]
        erp = { secret = 'plain:one', access = 'write' }
        admin = { secret = 'plain:shared', access = 'operate' }
        viewer = { secret = 'plain:shared', access = 'read' }";
    let config = Config::parse(keys, ".").unwrap();
    let caller = async |token, needed| auth().backend(&config, &bearer(token), needed).await;

    for needed in [Access::Read, Access::Write] {
        assert_eq!(caller("one", needed).await.unwrap().name, "erp");
    }
    assert_eq!(caller("one", Access::Operate).await.unwrap_err().status(), 403);
    assert_eq!(caller("shared", Access::Read).await.unwrap().access, Access::Read);
    assert_eq!(caller("two", Access::Read).await.unwrap_err().status(), 401);
}

#[tokio::test]
async fn a_peer_may_present_any_of_its_tokens_and_nothing_else() {
    let tokens = "accept_tokens = ['plain:old', 'plain:new']";
    for (value, expected) in [
        ("Bearer old", 200),
        ("bearer  new", 200),
        ("Bearer ne", 401),
        ("Bearer NEW", 401),
        ("Bearer ", 401),
        ("Basic new", 401),
        ("new", 401),
    ] {
        assert_eq!(status(&auth(), tokens, header("authorization", value), "").await, expected, "{value}");
    }
    assert_eq!(status(&auth(), tokens, HeaderMap::new(), "").await, 401);
}

#[tokio::test]
async fn a_token_can_come_in_another_header() {
    let settings = "wire.headers.token = 'X-Api-Key'";
    assert_eq!(status(&auth(), settings, header("x-api-key", "theirs"), "").await, 200);
    assert_eq!(status(&auth(), settings, bearer("theirs"), "").await, 401);
}

#[tokio::test]
async fn an_unlisted_address_learns_nothing_about_its_token() {
    for (token, source, expected) in [
        ("theirs", "192.0.2.7", 200),
        ("wrong", "192.0.2.7", 401),
        ("theirs", "198.51.100.7", 403),
        ("wrong", "198.51.100.7", 403),
        ("theirs", "unknown", 403),
    ] {
        assert_eq!(status(&auth(), "accept_from = ['192.0.2.0/24']", bearer(token), source).await, expected);
    }
}

#[tokio::test]
async fn a_secret_that_cannot_be_read_is_our_fault_and_spoils_no_other() {
    let tokens = "accept_tokens = ['env:EQUITRI_UNSET', 'plain:theirs']";
    assert_eq!(status(&auth(), tokens, bearer("theirs"), "").await, 200);
    assert_eq!(status(&auth(), tokens, bearer("other"), "").await, 503);
}

#[tokio::test]
async fn a_rotated_token_works_at_once_and_wrong_ones_cause_no_more_reads() {
    let (vault, tokens) = (Vault::holding("old").await, "accept_tokens = ['secretsmanager:id']");
    let auth = Auth::new(Internet::shared(), vault.secrets.clone(), vault.clock.clone());
    vault.rotate_after_a_read("new").await;
    assert_eq!(status(&auth, tokens, bearer("new"), "").await, 200);
    for _ in 0..20 {
        assert_eq!(status(&auth, tokens, bearer("old"), "").await, 401);
    }
    assert_eq!(vault.server.requests().len(), 2);
}
