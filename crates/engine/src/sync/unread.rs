//! Keeps the peer's messages that a link could not read, for its health.

use equitri_config::Link;
use equitri_protocol::Timestamp;
use equitri_protocol::health::UnreadMessage;
use equitri_store::StoreError;

use crate::connector::Connector;

/// Only for a message whose sender has proved to be the peer. A failure to store it is only logged, and a lost race
/// is not tried again: the peer repeats what we have refused.
pub async fn note(connector: &Connector, link: &Link, message: UnreadMessage) {
    let noting = async {
        let mut record = connector.store.unread_messages(&link.name).await?;
        if record.messages.note(&message, link.wire.fingerprint(), connector.clock.now()) {
            let UnreadMessage { came, problem, mend } = &message;
            tracing::warn!(link = %link.name, came, problem, mend, "a message of the peer could not be read");
            connector.try_put(&mut record).await?;
        }
        Ok::<_, StoreError>(())
    };
    if let Err(error) = noting.await {
        tracing::warn!(link = %link.name, %error, "an unread message was not noted");
    }
}

pub async fn recent(connector: &Connector, link: &Link) -> Result<Vec<(Timestamp, UnreadMessage)>, StoreError> {
    let record = connector.store.unread_messages(&link.name).await?;
    Ok(record.messages.recent(link.wire.fingerprint(), connector.clock.now()))
}
