//! Sends a delivery or looks its key up, and reads what the answer proves.

use std::time::Duration;

use equitri_config::SecretRef;
use equitri_config::delivery::{Lookup, ReferenceAt, Target, signing_key};
use equitri_connector::Secrets;
use equitri_protocol::delivery::{Call, Claim, MAX_REFERENCE_BYTES, Outcome, Verdict};
use equitri_protocol::{Timestamp, parse_json, retry_after};
use reqwest::Method;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue, RETRY_AFTER};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use crate::guard::Guard;
use crate::http::{Answer, Exchange};
use crate::request::{Materials, Request};
use crate::{Deliverer, signature};

/// Enough for an answer that repeats the largest task.
pub(crate) const MAX_RESULT_BYTES: usize = 3 * 1024 * 1024;
const MAX_OTHER_BYTES: usize = 16 * 1024;
const MAX_EXCERPT_CHARS: usize = 200;
/// A shorter word is no secret, and would blot out ordinary text.
const MIN_SECRET_BYTES: usize = 7;

impl Deliverer {
    pub(crate) async fn call(&self, materials: &Materials<'_>, claim: Claim, timeout: Duration) -> Outcome {
        self.try_call(materials, claim, timeout).await.unwrap_or_else(|unanswered| unanswered)
    }

    async fn try_call(&self, materials: &Materials<'_>, claim: Claim, timeout: Duration) -> Result<Outcome, Outcome> {
        let action = materials.target.and_then(|target| target.action.as_ref());
        let lookup = action.and_then(|action| action.lookup.as_ref()).filter(|_| claim.call == Call::Lookup);
        let asking;
        let request = match (lookup, &materials.record.defect) {
            (Some(lookup), None) => {
                let url =
                    lookup.url.to_url(materials.fill()).map_err(|error| not_sent(format!("in lookup_url, {error}")))?;
                asking = Request { method: "GET", url, body: Vec::new() };
                &asking
            }
            (None, None) if claim.call == Call::Lookup => return Err(not_sent("its target has no lookup_url")),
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
            timeout: time_left(claim, timeout, self.connector.clock.now())?,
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
        Ok(Outcome { verdict, status: Some(answer.status), detail, reference, retry_after: asked })
    }

    /// The headers that the user asked for.
    async fn own_headers(&self, materials: &Materials<'_>) -> Result<Vec<(String, SecretString)>, Outcome> {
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
    ) -> Result<HeaderMap, Outcome> {
        let secrets = materials.target.map_or(&self.connector.config.deliveries.callbacks.secrets, |it| &it.secrets);
        let keys = signing_keys(secrets, &self.connector.secrets).await?;
        let record = materials.record;
        let timestamp = self.connector.clock.now().seconds().to_string();
        let signature = signature::sign(&keys, record.id().as_str(), &timestamp, &request.body);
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

pub(crate) async fn target_headers(target: &Target, secrets: &Secrets) -> Result<Vec<(String, SecretString)>, Outcome> {
    let mut headers = Vec::new();
    for (name, reference) in &target.headers {
        headers.push((name.clone(), secrets.get(reference).await.map_err(not_yet)?));
    }
    Ok(headers)
}

pub(crate) async fn signing_keys(references: &[SecretRef], secrets: &Secrets) -> Result<Vec<Vec<u8>>, Outcome> {
    let mut keys = Vec::new();
    for reference in references {
        let key = signing_key(secrets.get(reference).await.map_err(not_yet)?.expose_secret());
        keys.push(key.ok_or_else(|| not_sent(format!("the secret {reference} is not whsec_ and base64")))?);
    }
    Ok(keys)
}

/// Of two with one name, the later counts.
pub(crate) fn header_map<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> Result<HeaderMap, Outcome> {
    let mut headers = HeaderMap::new();
    for (name, value) in pairs {
        let unfit = || not_sent(format!("the value of {name} cannot stand in a header"));
        let name = HeaderName::from_bytes(name.as_bytes()).map_err(not_sent)?;
        headers.insert(name, HeaderValue::from_bytes(value.as_bytes()).map_err(|_| unfit())?);
    }
    Ok(headers)
}

/// How long a call that starts now may take.
pub(crate) fn time_left(claim: Claim, timeout: Duration, now: Timestamp) -> Result<Duration, Outcome> {
    let left = Some(claim.deadline.since(now).min(timeout)).filter(|left| !left.is_zero());
    left.ok_or_else(|| not_yet("the lease had nearly run out"))
}

pub(crate) fn read_lookup(lookup: &Lookup, answer: &Answer, json: Option<&Value>) -> (Verdict, Option<String>) {
    if answer.broken && answer.status == 200 {
        return (Verdict::Unavailable, None);
    }
    let places = json.into_iter().flat_map(|json| lookup.places(json));
    (Verdict::of_lookup(answer.status, lookup.is_found(json)), reference(&lookup.reference, answer, places))
}

fn reference<'a>(at: &ReferenceAt, answer: &Answer, mut places: impl Iterator<Item = &'a Value>) -> Option<String> {
    let text = match at {
        ReferenceAt::Header(name) => answer.headers.get(name)?.to_str().ok()?,
        ReferenceAt::Body(pointer) => places.find_map(|place| match place.pointer(pointer)? {
            Value::String(text) => Some(text.as_str()),
            Value::Number(number) => Some(number.as_str()),
            _ => None,
        })?,
    };
    (1..=MAX_REFERENCE_BYTES).contains(&text.len()).then(|| text.to_owned())
}

/// The start of an answer, without any of the request's possible secrets that it repeats.
fn excerpt<'a>(body: &[u8], words: impl Iterator<Item = &'a str>) -> String {
    let text = String::from_utf8_lossy(&body[..body.len().min(MAX_OTHER_BYTES)]).into_owned();
    let text =
        words.filter(|word| word.len() >= MIN_SECRET_BYTES).fold(text, |text, word| text.replace(word, "(hidden)"));
    text.chars().take(MAX_EXCERPT_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect()
}

fn not_sent(cause: impl std::fmt::Display) -> Outcome {
    Outcome::new(Verdict::Refused, format!("not sent: {cause}"))
}

fn not_yet(cause: impl std::fmt::Display) -> Outcome {
    Outcome { verdict: Verdict::Unavailable, ..not_sent(cause) }
}
