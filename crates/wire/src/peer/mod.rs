//! Our calls to a peer: INDICATION, FETCH and SYNC.

mod credentials;
mod failure;
mod grant;

pub use failure::PeerFailure;

use equitri_config::{Link, MAX_TASK_BYTES, Message, WireError};
use equitri_protocol::{Count, Document, Refusal, TaskKey, Trace};
use reqwest::header::{CONTENT_TYPE, HeaderValue};
use reqwest::{Method, Response, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use uuid::Uuid;

use crate::client::{Http, describe, read_body};
use crate::{Clock, Secrets};
pub(crate) use credentials::{Credentials, Holder};

/// Each method is one attempt, and ends within the link's `timeout`. The only repeat is after a 401,
/// once, with a new token.
pub struct Peers {
    http: Http,
    credentials: Credentials,
    clock: Clock,
}

/// The outcome of a FETCH.
#[derive(Clone, Debug, PartialEq)]
pub enum FetchAnswer {
    /// Not yet checked against the schema or the business rules.
    Version(Count, Document),
    /// The peer answered with something that is no task.
    Invalid(WireError),
    /// The peer does not show the task: 403, 404 or 410.
    Gone(StatusCode),
    Failed(PeerFailure),
}

struct Call<'a> {
    link: &'a Link,
    message: Message,
    key: &'a TaskKey,
    body: Option<Value>,
    trace: &'a Trace,
}

impl Peers {
    pub fn new(secrets: Secrets, clock: Clock) -> Self {
        let http = Http::default();
        Self { credentials: Credentials::new(http.clone(), secrets, clock.clone()), http, clock }
    }

    pub async fn indicate(&self, link: &Link, key: &TaskKey, count: Count, trace: &Trace) -> Result<(), PeerFailure> {
        let body = Some(link.indication_body(key, count, self.clock.now()));
        self.tell(Call { link, message: Message::Indication, key, body, trace }).await
    }

    pub async fn fetch(&self, link: &Link, key: &TaskKey, trace: &Trace) -> FetchAnswer {
        let fetch = async {
            let response = self.call(&Call { link, message: Message::Fetch, key, body: None, trace }).await?;
            if matches!(response.status(), StatusCode::FORBIDDEN | StatusCode::NOT_FOUND | StatusCode::GONE) {
                return Ok(FetchAnswer::Gone(response.status()));
            }
            let body = read_body(self.successful(response)?, MAX_TASK_BYTES).await?;
            let task = body.ok_or(WireError::TooLarge { limit: MAX_TASK_BYTES }).and_then(|body| link.read_task(&body));
            Ok(task.map_or_else(FetchAnswer::Invalid, |(count, document)| FetchAnswer::Version(count, document)))
        };
        in_time(link, fetch).await.unwrap_or_else(FetchAnswer::Failed)
    }

    pub async fn sync(
        &self,
        link: &Link,
        key: &TaskKey,
        count: Count,
        refusal: Option<&Refusal>,
        trace: &Trace,
    ) -> Result<(), PeerFailure> {
        let body = Some(link.sync_body(key, count, refusal, self.clock.now()));
        self.tell(Call { link, message: Message::Sync, key, body, trace }).await
    }

    /// Gets the token that a call would carry, and does not call the peer.
    pub async fn try_token(&self, link: &Link) -> Result<(), PeerFailure> {
        in_time(link, self.credentials.token(link.into())).await.map(drop)
    }

    /// Sends a message whose answer has nothing to read.
    async fn tell(&self, call: Call<'_>) -> Result<(), PeerFailure> {
        self.successful(in_time(call.link, self.call(&call)).await?).map(drop)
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
        let scheme = if names.token_is_bearer() { "Bearer " } else { "" };
        let mut token = HeaderValue::try_from(format!("{scheme}{}", token.expose_secret()))
            .map_err(|_| "our token has a character that a header cannot carry".to_owned())?;
        token.set_sensitive(true);
        let method = match call.message {
            Message::Indication => Method::POST,
            Message::Fetch => Method::GET,
            Message::Sync => Method::PUT,
        };
        let mut request = (self.http.request(method, call.link.url_for(call.message, call.key))?)
            .header(&names.token, token)
            .header(&names.request_id, Uuid::new_v4().to_string())
            .header(&names.request_time, self.clock.now().to_string());
        // An id that no header can carry must not stop its conversation.
        if let Some(id) = call.trace.correlation_id.as_ref().and_then(|id| HeaderValue::try_from(id).ok()) {
            request = request.header(&names.correlation_id, id);
        }
        if call.trace.test {
            request = request.header(&names.test, "TRUE");
        }
        if let Some(body) = &call.body {
            request = request.header(CONTENT_TYPE, "application/json").body(body.to_string());
        }
        Ok(request.send().await.map_err(describe)?)
    }

    fn successful(&self, response: Response) -> Result<Response, PeerFailure> {
        if response.status().is_success() {
            return Ok(response);
        }
        Err(PeerFailure::answered("the peer", &response, self.clock.now()))
    }
}

async fn in_time<T>(link: &Link, call: impl Future<Output = Result<T, PeerFailure>>) -> Result<T, PeerFailure> {
    let late = |_| format!("no answer within {} s", link.timeout.as_secs());
    tokio::time::timeout(link.timeout, call).await.map_err(late)?
}
