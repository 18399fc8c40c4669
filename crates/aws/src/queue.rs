//! Wake-ups from SQS.

use std::collections::BTreeMap;

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent};
use equitri_engine::Connector;
use equitri_engine::work::{self, Queue, Work, Worker};
use futures::FutureExt;
use futures::future::join_all;
use lambda_runtime::{Error, LambdaEvent, service_fn};

use crate::first_delivery::run_with_first_delivery;

pub async fn work(connector: &Connector, queue: Queue, worker: Worker) -> Result<(), Error> {
    let batch = |event: LambdaEvent<SqsEvent>| work_batch(connector, queue, worker, event.payload).map(Ok::<_, Error>);
    lambda_runtime::run(service_fn(batch)).await
}

/// Runs the work side by side, so that a slow peer delays only its own. Messages for the same work merge.
///
/// The runner sees to work that fails. Its messages come back all the same, in case the table could not store that.
pub async fn work_batch(connector: &Connector, queue: Queue, worker: Worker, batch: SqsEvent) -> SqsBatchResponse {
    let (mut response, mut runs) = (SqsBatchResponse::default(), BTreeMap::<_, Vec<_>>::new());
    for (index, message) in batch.records.into_iter().enumerate() {
        let id = message.message_id.unwrap_or_default();
        match work::in_message(message.body.as_deref().unwrap_or_default(), queue) {
            Some(work) => runs.entry((work.allows_parallel_workers().then_some(index), work)).or_default().push(id),
            None => {
                tracing::error!(id, "a message is not a wake-up");
                response.add_failure(id);
            }
        }
    }
    let run = async |work: &Work| work::run(connector, work, worker).await;
    let ends = join_all(runs.keys().map(|(_, work)| run_with_first_delivery(work, run))).await;
    let failed = runs.into_values().zip(ends).filter(|(_, end)| end.is_err());
    failed.flat_map(|(ids, _)| ids).for_each(|id| response.add_failure(id));
    response
}
