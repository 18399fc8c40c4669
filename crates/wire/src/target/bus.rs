//! Puts an event on an EventBridge bus.

use std::time::Duration;

use aws_sdk_eventbridge::config::retry::RetryConfig;
use aws_sdk_eventbridge::error::{DisplayErrorContext, ProvideErrorMetadata};
use aws_sdk_eventbridge::types::PutEventsRequestEntry;
use equitri_protocol::delivery::{CallResult, Verdict};

pub use aws_sdk_eventbridge::Client;

const SOURCE: &str = "equitri";
const PASSING_FAULTS: [&str; 3] = ["ThrottlingException", "InternalException", "InternalFailure"];

pub async fn put(client: &Client, bus: &str, event: &str, detail: String, timeout: Duration) -> CallResult {
    let entry = PutEventsRequestEntry::builder().event_bus_name(bus).source(SOURCE).detail_type(event);
    let once = aws_sdk_eventbridge::Config::builder().retry_config(RetryConfig::disabled());
    let call = client.put_events().entries(entry.detail(detail).build()).customize().config_override(once);
    match tokio::time::timeout(timeout, call.send()).await {
        // An entry can fail inside an answer with status 200.
        Ok(Ok(answer)) => match answer.entries() {
            [entry] if entry.error_code.is_some() => failure(200, entry.error_code(), entry.error_message()),
            [entry] if answer.failed_entry_count == 0 => CallResult {
                status: Some(200),
                reference: entry.event_id.clone(),
                ..CallResult::new(Verdict::Done, "")
            },
            _ => CallResult::new(Verdict::Unknown, "EventBridge did not say what became of the entry"),
        },
        Ok(Err(error)) => match error.raw_response() {
            Some(answer) => failure(answer.status().as_u16(), error.code(), error.message()),
            None => CallResult::new(Verdict::Unknown, format!("no answer: {}", DisplayErrorContext(&error))),
        },
        Err(_) => CallResult::new(Verdict::Unknown, "no answer in time"),
    }
}

/// Whether the bus exists. EventBridge reports success for an event to one that does not.
pub async fn exists(client: &Client, bus: &str) -> Result<bool, String> {
    match client.describe_event_bus().name(bus).send().await {
        Ok(_) => Ok(true),
        Err(error) if error.code() == Some("ResourceNotFoundException") => Ok(false),
        Err(error) => Err(error.message().map_or_else(|| DisplayErrorContext(&error).to_string(), str::to_owned)),
    }
}

fn failure(status: u16, code: Option<&str>, message: Option<&str>) -> CallResult {
    let passing = code.is_none_or(|code| PASSING_FAULTS.contains(&code))
        || matches!((status, Verdict::of_failure(status)), (300.., Verdict::Unavailable | Verdict::Unknown));
    let verdict = if passing { Verdict::Unavailable } else { Verdict::Refused };
    let detail = format!("{}: {}", code.unwrap_or("no error code"), message.unwrap_or_default());
    CallResult { status: Some(status), ..CallResult::new(verdict, detail) }
}
