//! Sends a delivery or looks its key up, and reads what the answer proves.

use std::time::Duration;

use equitri_protocol::delivery::{Call, CallPermit, CallResult, Verdict};
use equitri_protocol::{Timestamp, parse_json, retry_after};
use equitri_wire::target::{
    Exchange, Guard, MAX_OTHER_BYTES, MAX_RESULT_BYTES, excerpt, header_map, not_sent, not_yet, read_lookup, reference,
    sign, signing_keys, target_headers,
};
use reqwest::Method;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use secrecy::{ExposeSecret, SecretString};

use super::request::{Materials, Request};
use crate::Deliverer;

impl Deliverer {
    pub(super) async fn call(&self, materials: &Materials<'_>, permit: CallPermit, timeout: Duration) -> CallResult {
        self.try_call(materials, permit, timeout).await.unwrap_or_else(|unanswered| unanswered)
    }

    async fn try_call(
        &self,
        materials: &Materials<'_>,
        permit: CallPermit,
        timeout: Duration,
    ) -> Result<CallResult, CallResult> {
        let action = materials.target.and_then(|target| target.action.as_ref());
        let lookup = action.and_then(|action| action.lookup.as_ref()).filter(|_| permit.call == Call::Lookup);
        let asking;
        let request = match (lookup, &materials.record.defect) {
            (Some(lookup), None) => {
                let url =
                    lookup.url.to_url(materials.fill()).map_err(|error| not_sent(format!("in lookup_url, {error}")))?;
                asking = Request { method: "GET", url, body: Vec::new() };
                &asking
            }
            (None, None) if permit.call == Call::Lookup => return Err(not_sent("its target has no lookup_url")),
            _ => materials.request.as_ref().map_err(not_sent)?,
        };
        let own_headers = self.own_headers(materials).await?;
        let exchange = Exchange {
            method: Method::from_bytes(request.method.as_bytes()).map_err(not_sent)?,
            url: request.url.clone(),
            headers: self.headers(materials, request, &own_headers).await?,
            body: request.body.clone(),
            guard: materials
                .target
                .is_none()
                .then(|| Guard { allowed: self.connector.config.deliveries.callbacks.addresses.clone() }),
            timeout: time_left(permit, timeout, self.connector.clock.now())?,
            limit: if action.is_some() { MAX_RESULT_BYTES } else { MAX_OTHER_BYTES },
        };
        let answer = exchange.run().await?;

        let json = action.and_then(|_| parse_json(&answer.body).ok());
        let (verdict, reference) = match lookup {
            Some(lookup) => read_lookup(lookup, &answer, json.as_ref()),
            None => {
                (Verdict::of_send(answer.status), action.and_then(|it| reference(&it.reference, &answer, json.iter())))
            }
        };
        let detail = match () {
            // A receiver may repeat a callback's headers in any spelling, and those are never shown.
            () if materials.target.is_none() && !own_headers.is_empty() => String::new(),
            () if verdict == Verdict::Refused && answer.status == 200 => {
                "the answer has nothing at lookup_found".into()
            }
            () => {
                let words = own_headers.iter().flat_map(|(_, value)| value.expose_secret().split(' '));
                let path = materials.target.is_none().then(|| request.url.path());
                excerpt(&answer.body, words.chain(request.url.query()).chain(path))
            }
        };
        let asked = answer
            .headers
            .get(RETRY_AFTER)
            .and_then(|value| retry_after(value.to_str().ok()?, self.connector.clock.now()));
        Ok(CallResult { verdict, status: Some(answer.status), detail, reference, retry_after: asked })
    }

    /// The headers that the user asked for.
    async fn own_headers(&self, materials: &Materials<'_>) -> Result<Vec<(String, SecretString)>, CallResult> {
        let given = materials.record.callback.iter().flat_map(|callback| &callback.headers);
        let mut headers: Vec<_> = given.map(|(name, value)| (name.clone(), value.as_str().into())).collect();
        if let Some(target) = materials.target {
            headers.extend(target_headers(target, &self.connector.secrets).await?);
        }
        Ok(headers)
    }

    async fn headers(
        &self,
        materials: &Materials<'_>,
        request: &Request,
        own: &[(String, SecretString)],
    ) -> Result<HeaderMap, CallResult> {
        let secrets = materials.target.map_or(&self.connector.config.deliveries.callbacks.secrets, |it| &it.secrets);
        let keys = signing_keys(secrets, &self.connector.secrets).await?;
        let record = materials.record;
        let timestamp = self.connector.clock.now().seconds().to_string();
        let signature = sign(&keys, record.id().as_str(), &timestamp, &request.body);
        let link = self.connector.config.links.get(&record.task.link).filter(|_| record.event.is_test());

        let ours = [
            Some(("accept", "application/json")),
            (!request.body.is_empty()).then_some(("content-type", "application/json")),
            Some(("webhook-id", record.id().as_str())),
            Some(("webhook-timestamp", &timestamp)),
            (!keys.is_empty()).then_some(("webhook-signature", &signature)),
            record.key.as_deref().filter(|_| !request.body.is_empty()).map(|key| ("idempotency-key", key)),
            link.map(|link| (link.wire.headers.test.as_str(), "TRUE")),
        ];
        header_map(ours.into_iter().flatten().chain(own.iter().map(|(name, it)| (name.as_str(), it.expose_secret()))))
    }
}

/// How long a call that starts now may take.
pub(super) fn time_left(permit: CallPermit, timeout: Duration, now: Timestamp) -> Result<Duration, CallResult> {
    let left = Some(permit.deadline.since(now).min(timeout)).filter(|left| !left.is_zero());
    left.ok_or_else(|| not_yet("the lease had nearly run out"))
}
