//! A delivery to the EventBridge bus.

use equitri_protocol::delivery::{CallResult, DeliveryRecord, Payload, Verdict};
use equitri_wire::target::{bus, not_sent};
use serde_json::json;

use super::call::Allowance;
use crate::connector::Connector;

/// An entry may have 256 KB in all.
const MAX_DETAIL_BYTES: usize = 250_000;

pub(super) async fn put_on_bus(
    connector: &Connector,
    record: &DeliveryRecord,
    allowance: Allowance,
) -> Result<CallResult, CallResult> {
    let bus = connector.bus.as_ref().zip(connector.config.deliveries.bus.as_ref());
    let (bus, settings) = bus.ok_or_else(|| CallResult::new(Verdict::Unavailable, "there is no bus"))?;
    // The configuration may give the bus by its ARN.
    if bus.deployed.as_deref().is_some_and(|deployed| settings.name.rsplit('/').next() != Some(deployed)) {
        return Err(not_sent("bus.name is not the stack's parameter EventBus"));
    }
    let time_left = allowance.time_left(connector.clock.now())?;
    Ok(bus::put(&bus.client, &settings.name, record.event.name(), detail(record), time_left).await)
}

fn detail(record: &DeliveryRecord) -> String {
    let mut payload =
        Payload { id: record.event_id.clone(), ..Payload::new(&record.named_task(), record.at, &record.event) };
    let detail = json!(payload).to_string();
    if detail.len() <= MAX_DETAIL_BYTES {
        return detail;
    }
    // Only the changed paths can be that many. The empty one stands for the whole task.
    payload.data.fields.insert("changed".to_owned(), json!([""]));
    json!(payload).to_string()
}
