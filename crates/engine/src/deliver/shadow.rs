//! A request as a person may see it: one that was sent, or one for a target in shadow mode. There each delivery is made
//! as usual, and then skipped with its request, so it holds no key.

use equitri_config::delivery::Target;
use equitri_protocol::delivery::{Call, DeliveryRecord, ShadowRequest};
use equitri_store::StoreError;
use reqwest::Url;

use super::request::{Materials, Request};
use crate::connector::Connector;

const MAX_SHOWN_BYTES: usize = 256 * 1024;
/// A value of this length that is written out in a URL's query may be a credential.
const SECRET_CHARS: usize = 12;

pub(super) async fn show_instead(connector: &Connector, record: &mut DeliveryRecord) -> Result<(), StoreError> {
    let now = connector.clock.now();
    if record.delivery.is_seeking() {
        record.delivery.lacks_action(false, now);
        return Ok(());
    }
    let materials = Materials::gather(connector, record).await?;
    let (shown, reason) = match materials.request {
        Ok(request) => (Some(show(materials.target, request)), "its target is in shadow mode".to_owned()),
        Err(cause) => (None, format!("its target is in shadow mode, and it would be rejected unsent: {cause}")),
    };
    record.shadow = shown;
    record.delivery.skip(&reason, now);
    Ok(())
}

/// No body is stored, so this is made again from the event, as for each attempt.
pub struct SentRequest {
    pub request: ShadowRequest,
    /// It is known to be the very request of the latest attempt. The settings or a reference can have changed since.
    pub is_exact: bool,
}

/// `None` unless it has gone to a target, and what it carried is still kept.
pub(super) async fn sent_request(
    connector: &Connector,
    record: &DeliveryRecord,
) -> Result<Option<SentRequest>, StoreError> {
    if record.delivery.count(Call::Send) == 0 || connector.config.deliveries.target(&record.target).is_none() {
        return Ok(None);
    }
    let materials = match Materials::gather(connector, record).await {
        Err(StoreError::Unreadable { .. }) => return Ok(None),
        materials => materials?,
    };
    Ok(materials.request.ok().map(|request| SentRequest {
        is_exact: record.delivery.has_sent(request.fingerprint()),
        request: show(materials.target, request),
    }))
}

fn show(target: Option<&Target>, Request { method, url, body, content_type, .. }: Request) -> ShadowRequest {
    let is_file = target.is_some_and(|target| target.file.is_some());
    let body = if is_file { format!("{} bytes of {content_type}", body.len()).into() } else { body };
    let beginning = &body[..body.len().min(MAX_SHOWN_BYTES)];
    ShadowRequest {
        method: method.to_owned(),
        url: without_secrets(target, &url),
        body: String::from_utf8_lossy(beginning).into_owned(),
        cut: beginning.len() < body.len(),
    }
}

fn without_secrets(target: Option<&Target>, url: &Url) -> String {
    let patterns = Vec::from_iter(target.into_iter().flat_map(Target::destinations).filter_map(|(_, it)| it.pattern()));
    let values = url.query().unwrap_or_default().split('&').filter_map(|pair| Some(pair.split_once('=')?.1));
    let secrets = values.filter(|value| value.len() >= SECRET_CHARS && patterns.iter().any(|it| it.spells_out(value)));
    secrets.fold(url.to_string(), |shown, secret| shown.replace(secret, "REDACTED"))
}
