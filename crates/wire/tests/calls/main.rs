//! Calls to and from peers, against servers on loopback that play the peer, its issuer and Secrets Manager.

mod callers;
mod jwt;
mod oauth;
mod peers;
mod secrets;
mod server;

use axum::http::HeaderMap;
use equitri_config::{Config, Link};
use equitri_protocol::TaskKey;
use equitri_wire::{Clock, Internet, Peers, Secrets};

const TASK: &str = r#"{"status":"NEW","updateCount":4}"#;

/// A link to `url`. Its tokens are `theirs` and `ours`, unless `settings` say otherwise.
fn link(url: &str, settings: &str) -> Link {
    let mut text = format!("[links.peer]\nurl = '{url}'\nsystem_id = 'ERP'\n{settings}\n");
    for (key, value) in [("accept_tokens", "['plain:theirs']"), ("auth", "{ token = 'plain:ours' }")] {
        if !settings.lines().any(|line| line.starts_with(key)) {
            text += &format!("{key} = {value}\n");
        }
    }
    Config::parse(&text, ".").unwrap().links.remove("peer").unwrap()
}

fn key() -> TaskKey {
    TaskKey { link: "peer".parse().unwrap(), org_id: "ORG".parse().unwrap(), task_id: "WO 1".parse().unwrap() }
}

fn peers(clock: &Clock) -> Peers {
    Peers::new(Internet::shared(), Secrets::new(clock.clone()), clock.clone())
}

fn header(name: &'static str, value: &str) -> HeaderMap {
    HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())])
}

fn bearer(token: &str) -> HeaderMap {
    header("authorization", &format!("Bearer {token}"))
}
