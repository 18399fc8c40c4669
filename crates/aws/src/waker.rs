//! Wake-ups to SQS.

use aws_sdk_sqs::Client;
use aws_sdk_sqs::error::DisplayErrorContext;
use aws_sdk_sqs::types::SendMessageBatchRequestEntry;
use equitri_engine::work::{Queue, WakeUp};
use equitri_engine::{HORIZON, Waker};
use equitri_wire::Clock;
use futures::{StreamExt, stream};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::{Error, first_delivery, variable};

const BATCH: usize = 10;
const BATCHES_AT_ONCE: usize = 16;
const MAX_GROUP_CHARS: usize = 128;

pub(super) struct SqsWaker {
    client: Client,
    clock: Clock,
}

#[async_trait::async_trait]
impl Waker for SqsWaker {
    fn partitions_share_workers(&self) -> bool {
        true
    }

    async fn send(&self, mut wake_ups: Vec<WakeUp>) {
        wake_ups.retain(|wake_up| !first_delivery::keep_for_this_worker(wake_up, self.clock.now()));
        let mut sends = Vec::new();
        for queue in Queue::ALL {
            let ours: Vec<_> = wake_ups.iter().filter(|wake_up| wake_up.partition.queue == queue).collect();
            sends.extend(ours.chunks(BATCH).map(|batch| self.send_batch(queue, batch.to_vec())));
        }
        let results: Vec<_> = stream::iter(sends).buffer_unordered(BATCHES_AT_ONCE).collect().await;
        if let Some(error) = results.into_iter().find_map(Result::err) {
            tracing::warn!(error = %DisplayErrorContext(&*error), "a wake-up was not sent: the schedule will find its work");
        }
    }
}

impl SqsWaker {
    pub fn new(client: Client, clock: Clock) -> Self {
        Self { client, clock }
    }

    async fn send_batch(&self, queue: Queue, batch: Vec<&WakeUp>) -> Result<(), Error> {
        let url = variable(match queue {
            Queue::Merge => "EQUITRI_MERGE_QUEUE",
            Queue::Notify => "EQUITRI_NOTIFY_QUEUE",
            Queue::Deliver => "EQUITRI_DELIVER_QUEUE",
        })?;
        let entries =
            batch.into_iter().enumerate().map(|(id, wake_up)| self.entry(id, wake_up)).collect::<Result<_, _>>()?;
        let answer = self.client.send_message_batch().queue_url(url).set_entries(Some(entries)).send().await?;
        // SQS reports these inside a 200.
        answer.failed().first().map_or(Ok(()), |failed| Err(failed.code().into()))
    }

    fn entry(&self, id: usize, wake_up: &WakeUp) -> Result<SendMessageBatchRequestEntry, Error> {
        let delay_s = wake_up.at.since(self.clock.now()).min(HORIZON).as_millis().div_ceil(1000);
        // On a standard queue the group only makes SQS fair: one partition's backlog holds up no other.
        let group: String = utf8_percent_encode(&wake_up.partition.name, NON_ALPHANUMERIC)
            .flat_map(str::chars)
            .take(MAX_GROUP_CHARS)
            .collect();
        let entry = SendMessageBatchRequestEntry::builder().id(id.to_string()).delay_seconds(delay_s.try_into()?);
        Ok(entry
            .message_body(serde_json::to_string(&wake_up.work.key())?)
            .set_message_group_id(Some(group).filter(|g| !g.is_empty()))
            .build()?)
    }
}
