//! The calls to a backend, and what their answers show.

mod download;
mod list;
mod members;
mod record;
pub mod trial;

use std::time::Duration;

use bytes::Bytes;
use equitri_config::backend::{Backend, Prepared};
use equitri_config::delivery::{SuccessWhen, Target};
use equitri_protocol::delivery::{Body, CallResult, Proof, SuccessTest};
use equitri_protocol::retry_after;
pub use list::{Page, Search};
pub use members::{Content, MemberReader};
use reqwest::Method;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use secrecy::{ExposeSecret, SecretString};
use tokio::time::Instant;

use crate::target::{
    Answer, Exchange, MAX_RESULT_BYTES, TargetCredentials, excerpt, header_map, not_sent, not_yet, target_headers,
};
use crate::{Certificates, Clock, Network, Secrets};

/// The error of a method is the outcome of a call that has failed.
#[derive(Clone, Copy)]
pub struct BackendClient<'a> {
    pub target: &'a Target,
    pub backend: &'a Backend,
    /// For a test task: the header by which its link marks a test. Such calls go to `test_url`.
    pub test_header: Option<&'a str>,
    pub timeout: Duration,
    pub network: &'a dyn Network,
    pub secrets: &'a Secrets,
    pub credentials: &'a TargetCredentials,
    pub clock: &'a Clock,
}

/// The body of a request.
struct Payload {
    bytes: Bytes,
    content_type: String,
    /// How much of its answer is read.
    answer_limit: usize,
    /// It makes a record, a comment or a file.
    is_once: bool,
}

/// An answer, with its body read.
struct Reply {
    status: u16,
    headers: HeaderMap,
    body: Body,
    /// The start of the body, without our credentials.
    excerpt: String,
    retry_after: Option<Duration>,
}

impl BackendClient<'_> {
    /// `extra` are headers that only this kind of call has.
    async fn call(&self, request: &Prepared, extra: &[(&str, &str)]) -> Result<Reply, CallResult> {
        self.call_with(request, &Payload::json(request), extra, Instant::now() + self.timeout).await
    }

    async fn call_with(
        &self,
        request: &Prepared,
        payload: &Payload,
        extra: &[(&str, &str)],
        deadline: Instant,
    ) -> Result<Reply, CallResult> {
        let (answer, secret) = self.send(request, payload, extra, deadline).await?;
        let words = secret.iter().flat_map(|(_, value)| value.expose_secret().split(' '));
        let asked =
            answer.headers.get(RETRY_AFTER).and_then(|value| retry_after(value.to_str().ok()?, self.clock.now()));
        Ok(Reply {
            status: answer.status,
            body: answer.content(),
            excerpt: excerpt(&answer.body, words.chain(request.url.query())),
            retry_after: asked,
            headers: answer.headers,
        })
    }

    /// Gives the answer, and the headers with credentials that it could repeat.
    async fn send(
        &self,
        request: &Prepared,
        payload: &Payload,
        extra: &[(&str, &str)],
        deadline: Instant,
    ) -> Result<(Answer, Vec<(String, SecretString)>), CallResult> {
        let mut secret = target_headers(self.target, self.secrets).await?;
        let shown = self.credentials.authorization(self.target, None, time_left(deadline)?).await?;
        secret.extend(shown.clone().map(|value| ("authorization".to_owned(), value)));
        let mut answer = self.exchange(request, payload, extra, &secret, deadline).await?;
        // A 401 says that nothing was done, so even a create can be sent once more.
        if let Some(refused) = shown.filter(|_| answer.status == 401)
            && let Some(fresh) =
                self.credentials.authorization(self.target, Some(&refused), time_left(deadline)?).await?
        {
            secret.push(("authorization".to_owned(), fresh));
            answer = self.exchange(request, payload, extra, &secret, deadline).await?;
        }
        Ok((answer, secret))
    }

    async fn exchange(
        &self,
        request: &Prepared,
        payload: &Payload,
        extra: &[(&str, &str)],
        secret: &[(String, SecretString)],
        deadline: Instant,
    ) -> Result<Answer, CallResult> {
        let ours = [
            Some(("accept", "application/json")),
            (!payload.bytes.is_empty()).then_some(("content-type", payload.content_type.as_str())),
            self.test_header.map(|name| (name, "TRUE")),
        ];
        let secret = secret.iter().map(|(name, value)| (name.as_str(), value.expose_secret()));
        let declared = request.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let headers =
            header_map(ours.into_iter().flatten().chain(extra.iter().copied()).chain(secret).chain(declared))?;
        let exchange = Exchange {
            method: Method::from_bytes(request.method.as_bytes()).map_err(not_sent)?,
            url: request.url.clone(),
            headers,
            body: payload.bytes.clone(),
            certificates: Certificates::load(self.target.tls.as_ref(), self.secrets).await.map_err(not_yet)?,
            guard: None,
            is_once: payload.is_once,
            timeout: time_left(deadline)?,
            limit: payload.answer_limit,
        };
        exchange.run(self.network).await
    }
}

impl Payload {
    fn json(request: &Prepared) -> Self {
        let (bytes, content_type) = (request.body.clone().into(), "application/json".to_owned());
        Self { bytes, content_type, answer_limit: MAX_RESULT_BYTES, is_once: false }
    }
}

impl Reply {
    fn outcome(&self, proof: Proof) -> CallResult {
        let detail = proof.explain(self.excerpt.clone());
        CallResult {
            status: Some(self.status),
            retry_after: self.retry_after,
            ..CallResult::new(proof.verdict, detail)
        }
    }

    fn test(&self, expression: Option<&SuccessWhen>) -> Option<SuccessTest> {
        let headers = self.headers.iter().filter_map(|(name, it)| Some((name.to_string(), it.to_str().ok()?.into())));
        Some(expression?.test(self.status, headers.collect(), &self.body))
    }

    fn meets(&self, expression: Option<&SuccessWhen>) -> bool {
        self.test(expression).is_some_and(|test| test.holds && test.informed)
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The body of a success.
    fn json(&self) -> Option<&serde_json::Value> {
        self.body.json().filter(|_| (200..300).contains(&self.status))
    }
}

fn time_left(deadline: Instant) -> Result<Duration, CallResult> {
    let left = deadline.saturating_duration_since(Instant::now());
    Some(left).filter(|left| !left.is_zero()).ok_or_else(|| not_yet("its time had run out"))
}
