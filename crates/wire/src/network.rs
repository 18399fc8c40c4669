//! The one place where an HTTP request leaves the connector. A simulation puts its own world behind it.

use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Response};
use url::{Url, form_urlencoded};

use crate::cause::innermost;
use crate::guard::{Guard, PrivateAddress};
use crate::tls::{CERTIFICATE_REFUSED, Certificates, is_certificate_refusal};

/// Follows no redirect and repeats no request, since only the caller knows whether that is safe.
#[async_trait::async_trait]
pub trait Network: Send + Sync {
    /// Returns once the head of the answer has come. The caller sets the timeout.
    async fn send(&self, request: Outgoing) -> Result<Response, NoAnswer>;
}

#[derive(Clone)]
pub struct Outgoing {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub certificates: Certificates,
    pub connection: Connection,
}

#[derive(Clone, PartialEq)]
pub enum Connection {
    /// One that earlier calls may have used, through the proxy that the environment names.
    Usual,
    /// For a caller who must know whether the request can have arrived.
    Strict {
        /// For a URL that the configuration did not give.
        guard: Option<Guard>,
        connect_timeout: Duration,
        /// For a request that must take effect once. A kept connection may have died unseen, and a request that is lost
        /// on it has an unknown outcome.
        is_new: bool,
    },
}

/// Its text leaves out the URL, whose query may hold a secret.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{obstacle}: {cause}")]
pub struct NoAnswer {
    pub obstacle: Obstacle,
    pub cause: String,
}

/// How far a request has come. Only after the last can the other side have read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    #[error("could not make the request")]
    Malformed,
    #[error("could not connect")]
    PrivateAddress,
    #[error("could not connect")]
    NoConnection,
    #[error("{CERTIFICATE_REFUSED}")]
    CertificateRefused,
    #[error("the connection broke")]
    Broken,
}

impl Outgoing {
    /// A request without a body, which asks for JSON.
    pub fn new(method: Method, url: Url, certificates: Certificates) -> Self {
        let headers = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static("application/json"))]);
        Self { method, url, headers, body: Bytes::new(), certificates, connection: Connection::Usual }
    }

    /// `false` if a header cannot carry the name or the value.
    pub fn set_header(&mut self, name: &str, value: &str) -> bool {
        let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
        header.map(|(name, value)| self.headers.insert(name, value)).is_some()
    }

    pub(crate) fn with_body(mut self, content_type: &'static str, body: String) -> Self {
        self.headers.insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
        Self { body: body.into(), ..self }
    }

    pub(crate) fn with_form(self, fields: &[(&str, &str)]) -> Self {
        let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        self.with_body("application/x-www-form-urlencoded", form)
    }
}

impl From<reqwest::Error> for NoAnswer {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let cause = innermost(&error);
        let obstacle = match () {
            () if cause.is::<PrivateAddress>() => Obstacle::PrivateAddress,
            () if is_certificate_refusal(cause) => Obstacle::CertificateRefused,
            () if error.is_connect() => Obstacle::NoConnection,
            () if error.is_builder() => Obstacle::Malformed,
            () => Obstacle::Broken,
        };
        Self { obstacle, cause: cause.to_string() }
    }
}

impl From<NoAnswer> for String {
    fn from(failure: NoAnswer) -> Self {
        failure.to_string()
    }
}
