//! Queues that nobody takes from but the test.

use std::sync::Mutex;

use equitri_engine::Waker;
use equitri_engine::work::WakeUp;

/// It says that it is SQS, whose workers all partitions share.
#[derive(Default)]
pub struct Sent(Mutex<Vec<WakeUp>>);

impl Sent {
    /// The wake-ups since the last call.
    pub fn take(&self) -> Vec<WakeUp> {
        std::mem::take(&mut *self.0.lock().unwrap())
    }
}

#[async_trait::async_trait]
impl Waker for Sent {
    fn partitions_share_workers(&self) -> bool {
        true
    }

    async fn send(&self, wake_ups: Vec<WakeUp>) {
        self.0.lock().unwrap().extend(wake_ups);
    }
}
