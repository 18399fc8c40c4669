//! The HTTP client for peers, their token endpoints and their issuers.

use std::error::Error;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use equitri_config::is_loopback;
use reqwest::{Client, Method, RequestBuilder, Response, redirect, retry};
use url::Url;

/// Connections die while Lambda is frozen, and many servers close an idle one after five seconds.
/// This is still long enough for the SYNC to use the connection of its FETCH.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);

/// Follows no redirect and repeats no request. Callers set the timeout. Built on first use.
#[derive(Clone, Default)]
pub(crate) struct Http {
    loopback: Arc<OnceLock<Result<Client, String>>>,
    remote: Arc<OnceLock<Result<Client, String>>>,
}

impl Http {
    pub fn request(&self, method: Method, url: Url) -> Result<RequestBuilder, String> {
        let local = is_loopback(&url);
        let client = if local { &self.loopback } else { &self.remote }.get_or_init(|| {
            let builder = Client::builder()
                .user_agent(concat!("equitri/", env!("CARGO_PKG_VERSION")))
                .redirect(redirect::Policy::none())
                .retry(retry::never())
                .pool_idle_timeout(IDLE_TIMEOUT);
            if local { builder.no_proxy() } else { builder }.build().map_err(describe)
        });
        Ok(client.as_ref()?.request(method, url).header("accept", "application/json"))
    }
}

/// `None` if the body is larger than `limit`. No more than that is read.
pub(crate) async fn read_body(mut response: Response, limit: usize) -> Result<Option<Vec<u8>>, String> {
    if response.content_length().is_some_and(|length| length > limit as u64) {
        return Ok(None);
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(describe)? {
        if body.len() + chunk.len() > limit {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}

/// Leaves out the URL, whose query may hold a secret.
pub(crate) fn describe(error: reqwest::Error) -> String {
    let what = match () {
        () if error.is_connect() => "could not connect",
        () if error.is_builder() => "could not make the request",
        () => "the connection broke",
    };
    format!("{what}: {}", root_cause(&error.without_url()))
}

pub(crate) fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}
