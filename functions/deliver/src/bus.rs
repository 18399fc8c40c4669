//! Puts an event on an EventBridge bus.

use std::time::Duration;

use aws_sdk_eventbridge::Client;
use aws_sdk_eventbridge::config::retry::RetryConfig;
use aws_sdk_eventbridge::error::{DisplayErrorContext, ProvideErrorMetadata};
use aws_sdk_eventbridge::types::PutEventsRequestEntry;
use equitri_connector::ledger::{DeliveryRecord, Payload};
use equitri_protocol::delivery::{Outcome, Verdict};
use serde_json::json;

const SOURCE: &str = "equitri";
/// An entry may have 256 KB in all.
const MAX_DETAIL_BYTES: usize = 250_000;
const PASSING_FAULTS: [&str; 3] = ["ThrottlingException", "InternalException", "InternalFailure"];

pub(crate) async fn put(client: &Client, bus: &str, record: &DeliveryRecord, timeout: Duration) -> Outcome {
    let entry = PutEventsRequestEntry::builder().event_bus_name(bus).source(SOURCE).detail_type(record.event.name());
    let once = aws_sdk_eventbridge::Config::builder().retry_config(RetryConfig::disabled());
    let call = client.put_events().entries(entry.detail(detail(record)).build()).customize().config_override(once);
    match tokio::time::timeout(timeout, call.send()).await {
        // An entry can fail inside an answer with status 200.
        Ok(Ok(answer)) => match answer.entries() {
            [entry] if entry.error_code.is_some() => failure(200, entry.error_code(), entry.error_message()),
            [entry] if answer.failed_entry_count == 0 => {
                Outcome { status: Some(200), reference: entry.event_id.clone(), ..Outcome::new(Verdict::Done, "") }
            }
            _ => Outcome::new(Verdict::Unknown, "EventBridge did not say what became of the entry"),
        },
        Ok(Err(error)) => match error.raw_response() {
            Some(answer) => failure(answer.status().as_u16(), error.code(), error.message()),
            None => Outcome::new(Verdict::Unknown, format!("no answer: {}", DisplayErrorContext(&error))),
        },
        Err(_) => Outcome::new(Verdict::Unknown, "no answer in time"),
    }
}

fn detail(record: &DeliveryRecord) -> String {
    let mut payload = Payload { id: record.event_id.clone(), ..Payload::new(&record.task, record.at, &record.event) };
    let detail = json!(payload).to_string();
    if detail.len() <= MAX_DETAIL_BYTES {
        return detail;
    }
    // Only the changed paths can be that many. The empty one stands for the whole task.
    payload.data.fields.insert("changed".to_owned(), json!([""]));
    json!(payload).to_string()
}

fn failure(status: u16, code: Option<&str>, message: Option<&str>) -> Outcome {
    let passing = code.is_none_or(|code| PASSING_FAULTS.contains(&code))
        || matches!(Verdict::of_send(status), Verdict::Unavailable | Verdict::Unknown);
    let verdict = if passing { Verdict::Unavailable } else { Verdict::Refused };
    let detail = format!("{}: {}", code.unwrap_or("no error code"), message.unwrap_or_default());
    Outcome { status: Some(status), ..Outcome::new(verdict, detail) }
}
