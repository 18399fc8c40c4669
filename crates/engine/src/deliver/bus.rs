//! A delivery to the EventBridge bus.

use equitri_protocol::delivery::{CallResult, Verdict};
use equitri_store::deliveries::{DeliveryRecord, Payload};
use equitri_wire::target::{bus, not_sent};
use serde_json::json;

use super::Deliverer;
use super::call::Allowance;

/// An entry may have 256 KB in all.
const MAX_DETAIL_BYTES: usize = 250_000;

impl Deliverer {
    pub(super) async fn put_on_bus(
        &self,
        record: &DeliveryRecord,
        allowance: Allowance,
    ) -> Result<CallResult, CallResult> {
        let bus = self.bus.as_ref().zip(self.connector.config.deliveries.bus.as_ref());
        let (client, bus) = bus.ok_or_else(|| CallResult::new(Verdict::Unavailable, "there is no bus"))?;
        // The configuration may give the bus by its ARN.
        if self.deployed_bus.as_deref().is_some_and(|deployed| bus.name.rsplit('/').next() != Some(deployed)) {
            return Err(not_sent("bus.name is not the stack's parameter EventBus"));
        }
        Ok(bus::put(
            client,
            &bus.name,
            record.event.name(),
            detail(record),
            allowance.time_left(self.connector.clock.now())?,
        )
        .await)
    }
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
