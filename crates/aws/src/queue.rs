//! Wake-ups from SQS.

use std::fmt::Display;

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent, SqsMessage};
use equitri_engine::logs;
use equitri_store::Key;
use futures::FutureExt;
use futures::future::join_all;
use lambda_runtime::{Error, LambdaEvent, service_fn};
use tracing::Instrument;

pub async fn work<E: Display>(handle: impl AsyncFn(&Key) -> Result<(), E>) -> Result<(), Error> {
    let batch = |event: LambdaEvent<SqsEvent>| work_batch(event.payload, &handle).map(Ok::<_, Error>);
    lambda_runtime::run(service_fn(batch)).await
}

/// Handles the messages side by side, so that a slow peer delays only its own. Those that fail come back.
pub async fn work_batch<E: Display>(batch: SqsEvent, handle: impl AsyncFn(&Key) -> Result<(), E>) -> SqsBatchResponse {
    let failure = async |message: SqsMessage| {
        let id = message.message_id.unwrap_or_default();
        let Ok(key) = serde_json::from_str::<Key>(message.body.as_deref().unwrap_or_default()) else {
            tracing::error!(id, "a message is not a wake-up");
            return Some(id);
        };
        let span = logs::wake_up_span(&key);
        let error = handle(&key).instrument(span.clone()).await.err()?;
        tracing::error!(parent: &span, id, record = %key, %error, "a wake-up failed, and will come again");
        Some(id)
    };
    let mut response = SqsBatchResponse::default();
    join_all(batch.records.into_iter().map(failure))
        .await
        .into_iter()
        .flatten()
        .for_each(|id| response.add_failure(id));
    response
}
