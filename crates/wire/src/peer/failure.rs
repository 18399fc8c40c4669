//! Why a call to a peer came to nothing.

use std::time::Duration;

use equitri_protocol::{MAX_INDICATION_WAIT, Timestamp, retry_after};
use reqwest::header::RETRY_AFTER;
use reqwest::{Response, StatusCode};

use crate::{NoAnswer, SecretError};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct PeerFailure {
    /// Short, and safe to store and log: it has no secret, and no text from an answer.
    pub cause: String,
    /// `None` if there was no answer.
    pub status: Option<StatusCode>,
    /// The peer or its token endpoint refused our credentials or our address.
    pub credentials_refused: bool,
    /// The wait that the answer asked for, up to the protocol's longest.
    pub retry_after: Option<Duration>,
}

impl PeerFailure {
    pub(super) fn answered(who: &str, response: &Response, now: Timestamp) -> Self {
        let status = response.status();
        let redirect = if status.is_redirection() { ", and redirects are not followed" } else { "" };
        let wait = response.headers().get(RETRY_AFTER).and_then(|value| retry_after(value.to_str().ok()?, now));
        Self {
            cause: format!("{who} answered {status}{redirect}"),
            status: Some(status),
            credentials_refused: matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN),
            retry_after: wait.map(|wait| wait.min(MAX_INDICATION_WAIT)),
        }
    }
}

impl From<String> for PeerFailure {
    fn from(cause: String) -> Self {
        Self { cause, status: None, credentials_refused: false, retry_after: None }
    }
}

impl From<NoAnswer> for PeerFailure {
    fn from(failure: NoAnswer) -> Self {
        failure.to_string().into()
    }
}

impl From<SecretError> for PeerFailure {
    fn from(error: SecretError) -> Self {
        error.to_string().into()
    }
}
