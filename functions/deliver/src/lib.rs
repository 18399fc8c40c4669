//! Everything that goes to the backend: callbacks, notices, actions and bus events.

mod bus;
mod call;
mod fan_out;
mod guard;
mod http;
mod request;
mod signature;
mod task;
pub mod trial;
mod work;

use std::sync::Arc;

use equitri_connector::Connector;
use equitri_connector::ledger::{Ledger, Work};
use equitri_connector::store::{Key, StoreError};

pub struct Deliverer {
    connector: Arc<Connector>,
    ledger: Ledger,
    bus: Option<aws_sdk_eventbridge::Client>,
}

impl Deliverer {
    /// Without `bus`, deliveries to the bus are skipped.
    pub fn new(connector: Arc<Connector>, bus: Option<aws_sdk_eventbridge::Client>) -> Self {
        Self { ledger: connector.ledger(), connector, bus }
    }

    /// A target's failure is no failure of the wake-up: the delivery's own retries deal with it, and no queue does.
    pub async fn handle(&self, wake_up: &Key) -> Result<(), StoreError> {
        match Work::of(wake_up) {
            Some(Work::FanOut) => self.fan_out(wake_up).await,
            Some(Work::Deliver(id)) => self.deliver(&id, false).await.map(drop),
            Some(Work::Probe(target)) => self.probe(&target).await,
            None => Ok(()),
        }
    }
}
