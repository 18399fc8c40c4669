//! One invocation of a function. It can die or stall at any await, and is killed when its time is up.

use std::future::poll_fn;
use std::pin::pin;
use std::rc::Rc;
use std::task::Poll;
use std::time::Duration;

use axum::body::{Body, Bytes, to_bytes};
use axum::http::Request;
use serde_json::Value;
use tower::ServiceExt;

use crate::engine::record::{Occurrence, Promise};
use crate::engine::world::{World, sleep};
use crate::sync::party::{Millis, SECOND};

const REQUEST_TIME: Millis = 30 * SECOND;

/// A status of 0 stands for no answer.
#[derive(Clone, Default)]
pub struct Reply {
    pub status: u16,
    pub bytes: Bytes,
    pub json: Value,
}

/// Calls the connector through its routes. The function goes on if the caller stops waiting.
pub async fn request(world: &Rc<World>, request: Request<Body>) -> Reply {
    let line = format!("{} {}", request.method(), request.uri());
    let router = world.deployment.current().1;
    let handling = async move {
        let Ok(response) = router.oneshot(request).await;
        let status = response.status().as_u16();
        let bytes = to_bytes(response.into_body(), usize::MAX).await.ok()?;
        Some(Reply { status, json: serde_json::from_slice(&bytes).unwrap_or_default(), bytes })
    };
    let reply = invoke(world, line.clone(), REQUEST_TIME, handling).await.flatten().unwrap_or_default();
    if reply.status == 500 {
        world.record.violate(Promise::NoError, format_args!("{line} got 500: {}", reply.json["detail"]));
    }
    reply
}

/// `None` if the function has died.
pub async fn invoke<T: 'static>(
    world: &Rc<World>,
    name: String,
    longest: Millis,
    function: impl Future<Output = T> + 'static,
) -> Option<T> {
    let limited = tokio::time::timeout(Duration::from_millis(longest), live(world.clone(), name, function));
    let handle = tokio::task::spawn_local(limited);
    world.deployment.running.borrow_mut().retain(|other| !other.is_finished());
    world.deployment.running.borrow_mut().push(handle.abort_handle());
    handle.await.ok()?.ok()?
}

async fn live<T>(world: Rc<World>, name: String, function: impl Future<Output = T>) -> Option<T> {
    let faults = world.faults.get();
    let dies = world.happens(faults.deaths);
    let mut function = pin!(function);
    if !dies && !world.happens(faults.stalls) {
        return Some(function.await);
    }
    // Most functions are short, so an early await is the likeliest.
    let awaits = world.draw(..4 << world.draw(..7));
    let mut polls = 0;
    let up_to_that_await = poll_fn(|context| match function.as_mut().poll(context) {
        Poll::Pending if polls < awaits => {
            polls += 1;
            Poll::Pending
        }
        Poll::Pending => Poll::Ready(None),
        Poll::Ready(result) => Poll::Ready(Some(result)),
    });
    if let Some(result) = up_to_that_await.await {
        return Some(result);
    }
    if dies {
        world.record.count(Occurrence::WorkerDeath);
        world.record.tell("function", format_args!("dies at await {awaits} of {name}"));
        return None;
    }
    let time = world.draw(1..*world.pick(&[SECOND, 10 * SECOND, 100 * SECOND]));
    world.record.count(Occurrence::Stall);
    world.record.tell("function", format_args!("stalls for {time} ms at await {awaits} of {name}"));
    world.deployment.stalls.borrow_mut().push((world.now(), world.now() + time));
    sleep(time).await;
    Some(function.await)
}
