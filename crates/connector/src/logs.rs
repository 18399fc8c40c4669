//! Logs: one JSON object a line, with `task` and `correlation_id` to follow a conversation by.

use tracing::Level;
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
    let json = json.with_span_list(false).with_current_span(false);
    tracing_subscriber::registry().with(json).with(filter()).try_init().ok();
}
