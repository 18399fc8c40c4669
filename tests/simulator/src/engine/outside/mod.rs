//! All that the connector calls. A request that has left it arrives, whatever becomes of its sender.

mod answers;
mod erp;
mod ledger;
mod peers;
pub mod records;

use std::rc::Rc;

use equitri_wire::{NoAnswer, Obstacle, Outgoing};
pub use erp::{Erp, Outage};
pub use ledger::{Made, Subject};
pub use peers::{Peers, start_peers};
use reqwest::{Body, Response};

use super::world::{World, sleep};

/// `None` stands for a call that hangs.
type Answered = Option<Result<Response, NoAnswer>>;

pub async fn answer(world: &Rc<World>, request: Outgoing) -> Answered {
    let sent = world.now();
    sleep(world.draw(1..100)).await;
    let answered = match request.url.host_str().and_then(|host| host.strip_suffix(".example")) {
        Some("erp") => erp::answer(world, &request, sent).await,
        Some(link) => peers::answer(world, link, &request),
        None => no_connection(),
    };
    sleep(world.draw(1..100)).await;
    answered
}

pub fn response(status: u16, body: impl Into<Body>) -> Response {
    axum::http::Response::builder().status(status).body(body.into()).expect("the status is valid").into()
}

fn no_connection() -> Answered {
    Some(Err(NoAnswer { obstacle: Obstacle::NoConnection, cause: "connection refused".to_owned() }))
}
