//! Our calls to a peer: INDICATION, FETCH and SYNC.

mod credentials;
mod failure;
mod files;
mod grant;
mod inline;

pub use failure::PeerFailure;
pub use inline::{Keeper, reference_to};

use std::sync::Arc;
use std::time::Duration;

use equitri_config::{Link, MAX_TASK_BYTES, Message, WireError};
use equitri_protocol::{Count, Document, Refusal, TaskKey, Trace};
use reqwest::{Method, Response, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use url::Url;
use uuid::Uuid;

use crate::body::read_body;
use crate::{Clock, Network, Outgoing, Secrets};
pub(crate) use credentials::{Credentials, Holder};

/// Each method is one attempt, and ends within the link's `timeout`. The only repeat is after a 401,
/// once, with a new token.
pub struct Peers {
    network: Arc<dyn Network>,
    credentials: Credentials,
    secrets: Secrets,
    clock: Clock,
}

/// The outcome of a FETCH.
#[derive(Clone, Debug, PartialEq)]
pub enum FetchAnswer {
    /// Not yet checked against the schema or the business rules.
    Version(Count, Document),
    /// The peer answered with something that is no task.
    Invalid(WireError),
    /// The peer does not show the task: 403, 404 or 410, or 204, by which some servers mean the same.
    Gone(StatusCode),
    Failed(PeerFailure),
}

struct Call<'a> {
    link: &'a Link,
    method: Method,
    url: Url,
    accept: &'static str,
    body: Option<Value>,
    trace: &'a Trace,
}

impl<'a> Call<'a> {
    fn of(link: &'a Link, message: Message, key: &TaskKey, body: Option<Value>, trace: &'a Trace) -> Self {
        let method = match message {
            Message::Indication => Method::POST,
            Message::Fetch => Method::GET,
            Message::Sync => Method::PUT,
        };
        Self { link, method, url: link.url_for(message, key), accept: "application/json", body, trace }
    }
}

impl Peers {
    pub fn new(network: Arc<dyn Network>, secrets: Secrets, clock: Clock) -> Self {
        Self { credentials: Credentials::new(network.clone(), secrets.clone(), clock.clone()), secrets, network, clock }
    }

    pub async fn indicate(&self, link: &Link, key: &TaskKey, count: Count, trace: &Trace) -> Result<(), PeerFailure> {
        let body = Some(link.indication_body(key, count, self.clock.now()));
        self.tell(Call::of(link, Message::Indication, key, body, trace)).await
    }

    /// Contents of files are left out of the version, and not kept.
    pub async fn fetch(&self, link: &Link, key: &TaskKey, trace: &Trace) -> FetchAnswer {
        self.fetch_keeping(link, key, trace, None).await
    }

    /// As [`Self::fetch`]. Each content has gone to `keeper` before the version that names it is returned.
    pub async fn fetch_keeping(
        &self,
        link: &Link,
        key: &TaskKey,
        trace: &Trace,
        keeper: Option<&dyn Keeper>,
    ) -> FetchAnswer {
        if let Some(files) = link.files.as_ref().filter(|files| files.rules.carrier.is_inline()) {
            let fetch = Box::pin(self.fetch_inline(link, files, key, trace, keeper));
            return in_time(files.timeout, fetch).await.unwrap_or_else(FetchAnswer::Failed);
        }
        let fetch = async {
            let response = self.call(&Call::of(link, Message::Fetch, key, None, trace)).await?;
            if is_gone(&response) {
                return Ok(FetchAnswer::Gone(response.status()));
            }
            let body = read_body(self.successful(response)?, MAX_TASK_BYTES).await?;
            let task = body.ok_or(WireError::TooLarge { limit: MAX_TASK_BYTES }).and_then(|body| link.read_task(&body));
            Ok(task.map_or_else(FetchAnswer::Invalid, |(count, document)| FetchAnswer::Version(count, document)))
        };
        in_time(link.timeout, fetch).await.unwrap_or_else(FetchAnswer::Failed)
    }

    pub async fn sync(
        &self,
        link: &Link,
        key: &TaskKey,
        count: Count,
        status: Option<&Value>,
        refusal: Option<&Refusal>,
        trace: &Trace,
    ) -> Result<(), PeerFailure> {
        let body = Some(link.sync_body(key, count, status, refusal, self.clock.now()));
        self.tell(Call::of(link, Message::Sync, key, body, trace)).await
    }

    /// Gets the token that a call would carry, and does not call the peer.
    pub async fn try_token(&self, link: &Link) -> Result<(), PeerFailure> {
        in_time(link.timeout, self.credentials.token(link.into())).await.map(drop)
    }

    /// Sends a message whose answer has nothing to read.
    async fn tell(&self, call: Call<'_>) -> Result<(), PeerFailure> {
        self.successful(in_time(call.link.timeout, self.call(&call)).await?).map(drop)
    }

    async fn call(&self, call: &Call<'_>) -> Result<Response, PeerFailure> {
        let mut token = self.credentials.token(call.link.into()).await?;
        let mut response = self.send(call, &token).await?;
        if response.status() == StatusCode::UNAUTHORIZED
            && let Some(fresh) = self.credentials.replace(call.link.into(), &token).await?
        {
            response = self.send(call, &fresh).await?;
            token = fresh;
        }
        // Some peers answer 403 for a stale token. Most mean the task or our address, so the call is not repeated now.
        if response.status() == StatusCode::FORBIDDEN {
            self.credentials.forget(call.link.into(), &token).await;
        }
        Ok(response)
    }

    async fn send(&self, call: &Call<'_>, token: &SecretString) -> Result<Response, PeerFailure> {
        let names = &call.link.wire.headers;
        let certificates = self.credentials.certificates(call.link.into()).await?;
        let mut request = Outgoing::new(call.method.clone(), call.url.clone(), certificates);
        let scheme = if names.token_is_bearer() { "Bearer " } else { "" };
        if !request.set_header(&names.token, &format!("{scheme}{}", token.expose_secret())) {
            return Err("our token has a character that a header cannot carry".to_owned().into());
        }
        for header in &call.link.headers {
            if !request.set_header(&header.name, self.secrets.get(&header.value).await?.expose_secret()) {
                return Err(format!("the value of {} has a character that a header cannot carry", header.name).into());
            }
        }
        request.set_header("accept", call.accept);
        request.set_header(&names.request_id, &Uuid::new_v4().to_string());
        request.set_header(&names.request_time, &self.clock.now().to_string());
        // An id that no header can carry is left out, and does not stop its conversation.
        if let Some(id) = &call.trace.correlation_id {
            request.set_header(&names.correlation_id, id);
        }
        if call.trace.test {
            request.set_header(&names.test, "TRUE");
        }
        if let Some(body) = &call.body {
            request = request.with_body("application/json", body.to_string());
        }
        Ok(self.network.send(request).await?)
    }

    fn successful(&self, response: Response) -> Result<Response, PeerFailure> {
        if response.status().is_success() {
            return Ok(response);
        }
        Err(PeerFailure::answered("the peer", &response, self.clock.now()))
    }
}

fn is_gone(response: &Response) -> bool {
    matches!(
        response.status(),
        StatusCode::NO_CONTENT | StatusCode::FORBIDDEN | StatusCode::NOT_FOUND | StatusCode::GONE
    )
}

async fn in_time<T>(timeout: Duration, call: impl Future<Output = Result<T, PeerFailure>>) -> Result<T, PeerFailure> {
    let late = |_| format!("no answer within {} s", timeout.as_secs());
    tokio::time::timeout(timeout, call).await.map_err(late)?
}
