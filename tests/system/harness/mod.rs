//! What the tests run: a connector in this process or as a program, and the servers around it.

mod api;
mod app;
mod authority;
mod faulty_table;
mod mock;
mod peer;
mod profile;
mod program;
pub mod released_folder;
pub mod repository;
mod resting;
mod sent;
mod served;

pub use api::{Answer, Api};
pub use app::{App, dynamodb};
pub use authority::Authority;
pub use faulty_table::{Call, Fault, FaultyTable};
pub use mock::{Mock, Received, Reply};
pub use peer::{Peer, TASK};
pub use profile::{PROFILE_KEY, Profile};
pub use program::{Dev, equitri, isolated};
pub use resting::Resting;
pub use sent::Sent;
pub use served::Served;

use std::time::Duration;

/// Only a test that is failing waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// The API keys `operator`, `writer` and `reader`. Each has its name for its secret.
pub const KEYS: &str = r#"
[api.keys]
operator = { secret = "plain:operator", access = "operate" }
writer = { secret = "plain:writer", access = "write" }
reader = { secret = "plain:reader", access = "read" }
"#;

/// A master `hub` and a follower `contractor`, joined to each other. Lines that are appended belong to `contractor`.
pub const JOINED: &str = r#"
[links.hub]
role = "master"
url = "{SELF}/equitri/contractor"
system_id = "HUB"
accept_tokens = ["plain:from-contractor"]
auth = { token = "plain:from-hub" }
final_statuses = ["DELIVERED", "CANCELLED"]
timeout = "25s"

[links.contractor]
url = "{SELF}/equitri/hub"
system_id = "CONTRACTOR"
accept_tokens = ["plain:from-hub"]
auth = { token = "plain:from-contractor" }
final_statuses = ["DELIVERED", "CANCELLED"]
timeout = "25s"
"#;

/// Asks until the answer is `Some`: for what happens on real time.
pub async fn eventually<T>(what: &str, mut ask: impl AsyncFnMut() -> Option<T>) -> T {
    let asking = async {
        loop {
            match ask().await {
                Some(answer) => return answer,
                None => tokio::time::sleep(Duration::from_millis(25)).await,
            }
        }
    };
    tokio::time::timeout(PATIENCE, asking).await.unwrap_or_else(|_| panic!("waited in vain for {what}"))
}

async fn listen() -> (tokio::net::TcpListener, String) {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    (listener, url)
}
