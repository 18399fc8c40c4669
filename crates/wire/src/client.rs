//! The HTTP client for peers, their token endpoints and their issuers.

use std::error::Error;
use std::io::Read;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use equitri_config::is_loopback;
use flate2::read::MultiGzDecoder;
use reqwest::header::CONTENT_ENCODING;
use reqwest::{Client, Method, RequestBuilder, Response, redirect, retry};
use url::Url;

/// Connections die while Lambda is frozen, and many servers close an idle one after five seconds.
/// This is still long enough for the SYNC to use the connection of its FETCH.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);

/// No JSON text begins like this, so it is surer than the header, which proxies drop or leave in place.
const GZIP_START: &[u8] = &[0x1f, 0x8b];
const UNREAD_ENCODINGS: [&str; 3] = ["br", "deflate", "zstd"];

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

/// Unpacks gzip, which some servers send unasked. `None` if the body, packed or unpacked, is larger than `limit`.
/// No more than that is read or unpacked.
pub(crate) async fn read_body(response: Response, limit: usize) -> Result<Option<Vec<u8>>, String> {
    let encoding = response.headers().get(CONTENT_ENCODING).map_or(&[][..], |value| value.as_bytes());
    if let Some(name) = UNREAD_ENCODINGS.iter().find(|name| encoding.eq_ignore_ascii_case(name.as_bytes())) {
        return Err(format!("the answer is packed with {name}, and only gzip is read"));
    }
    match read_as_sent(response, limit).await? {
        Some(packed) if packed.starts_with(GZIP_START) => {
            let mut body = Vec::new();
            let unpacking = MultiGzDecoder::new(&packed[..]).take(limit as u64 + 1).read_to_end(&mut body);
            unpacking.map_err(|error| format!("the answer's gzip is damaged: {error}"))?;
            Ok(Some(body).filter(|body| body.len() <= limit))
        }
        body => Ok(body),
    }
}

async fn read_as_sent(mut response: Response, limit: usize) -> Result<Option<Vec<u8>>, String> {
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
