//! Calls that try a target's settings and can change nothing in it. An error is a call that got no answer.

use std::sync::Arc;

use equitri_config::delivery::{Action, Lookup, Target};
use equitri_protocol::Timestamp;
use equitri_protocol::delivery::{CallResult, Proof};
use reqwest::header::HeaderMap;
use reqwest::{Method, Url};
use secrecy::ExposeSecret;

use super::exchange::{Answer, Exchange};
use super::{MAX_RESULT_BYTES, TargetCredentials, header_map, not_yet, signature, signing_keys, target_headers};
use crate::{Certificates, Clock, Network, Secrets};

/// A `HEAD` request to the root of the URL's host, and the status of its answer. The path is left out, since some
/// receivers act on any method.
pub async fn reach(network: &dyn Network, target: &Target, mut url: Url, secrets: &Secrets) -> Result<u16, CallResult> {
    url.set_path("/");
    url.set_query(None);
    Ok(exchange(network, target, Method::HEAD, url, HeaderMap::new(), secrets).await?.status)
}

/// A lookup with the headers and the signature of a real one. Returns the answer's status, and what it proves.
pub async fn look_up(
    network: Arc<dyn Network>,
    target: &Target,
    (action, lookup): (&Action, &Lookup),
    url: Url,
    secrets: &Secrets,
    now: Timestamp,
) -> Result<(u16, Proof), CallResult> {
    let (mut own, keys) = (target_headers(target, secrets).await?, signing_keys(&target.secrets, secrets).await?);
    let credentials = TargetCredentials::new(network.clone(), secrets.clone(), Clock::default());
    own.extend(
        credentials.authorization(target, None, target.rules.timeout).await?.map(|it| ("authorization".to_owned(), it)),
    );
    let (id, timestamp) = (format!("trial_{}", now.millis()), now.seconds().to_string());
    let signature = signature::sign(&keys, &id, &timestamp, &[]);
    let ours = [("accept", "application/json"), ("webhook-id", &id), ("webhook-timestamp", &timestamp)];
    let signed = (!keys.is_empty()).then_some(("webhook-signature", signature.as_str()));
    let own = own.iter().map(|(name, value)| (name.as_str(), value.expose_secret()));
    let headers = header_map(ours.into_iter().chain(signed).chain(own))?;
    let answer = exchange(&*network, target, Method::GET, url, headers, secrets).await?;
    Ok((answer.status, answer.to_lookup(action, lookup).0))
}

async fn exchange(
    network: &dyn Network,
    target: &Target,
    method: Method,
    url: Url,
    headers: HeaderMap,
    secrets: &Secrets,
) -> Result<Answer, CallResult> {
    let certificates = Certificates::load(target.tls.as_ref(), secrets).await.map_err(not_yet)?;
    let (timeout, limit) = (target.rules.timeout, MAX_RESULT_BYTES);
    Exchange {
        method,
        url,
        headers,
        body: Default::default(),
        certificates,
        guard: None,
        is_once: false,
        timeout,
        limit,
    }
    .run(network)
    .await
}
