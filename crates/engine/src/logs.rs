//! Logs: one JSON object a line.
//!
//! Each request and each wake-up has one span, which a line shows as `span`. The handler fills in its link, task and
//! correlation id as it learns them, so that one query follows a conversation through every function.

use equitri_protocol::TaskKey;
use equitri_store::Key;
use tracing::field::{Empty, display};
use tracing::{Level, Span};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// The target of the only debug lines that are written, and of the only lines that may quote a task.
pub const TEST_CONVERSATIONS: &str = "test_conversation";

/// What is logged. Libraries are kept to warnings, as their other lines may hold a request.
pub fn filter() -> Targets {
    Targets::new()
        .with_default(Level::WARN)
        .with_target("equitri", Level::INFO)
        .with_target(TEST_CONVERSATIONS, Level::DEBUG)
}

/// Sends them to standard output, unless this process already sends them somewhere.
pub fn start() {
    // A line's `target` is a delivery's, so the module's name, which has the same key, is left out.
    let json = tracing_subscriber::fmt::layer().json().flatten_event(true).with_target(false);
    let json = json.with_span_list(false);
    tracing_subscriber::registry().with(json).with(filter()).try_init().ok();
}

/// `route` is the pattern, since a path may hold anything.
pub fn request_span(method: &str, route: Option<&str>) -> Span {
    tracing::info_span!("request", method, route, link = Empty, task = Empty, correlation_id = Empty)
}

pub fn wake_up_span(record: &Key) -> Span {
    tracing::info_span!("wake_up", %record, link = Empty, task = Empty, correlation_id = Empty)
}

/// Names the task of the current span.
pub(crate) fn about_task(task: &TaskKey) {
    Span::current().record("link", task.link.as_str()).record("task", display(task));
}

/// Names the conversation of the current span.
pub fn about_conversation(correlation_id: Option<&str>) {
    if let Some(id) = correlation_id {
        Span::current().record("correlation_id", id);
    }
}
