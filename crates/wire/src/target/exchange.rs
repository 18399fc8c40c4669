//! One HTTP call, bounded in time and memory, that says whether the request can have arrived.

use std::time::Duration;

use bytes::Bytes;
use equitri_protocol::delivery::{CallResult, Verdict};
use reqwest::header::HeaderMap;
use reqwest::{Method, Url};
use tokio::time::{Instant, timeout_at};

use crate::{Certificates, Connection, Guard, Network, NoAnswer, Obstacle, Outgoing};

/// Enough for an answer that repeats the largest task.
pub const MAX_RESULT_BYTES: usize = 3 * 1024 * 1024;
pub const MAX_OTHER_BYTES: usize = 16 * 1024;

pub struct Exchange {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub certificates: Certificates,
    /// For a URL that the configuration did not give.
    pub guard: Option<Guard>,
    /// A second request could have a second effect.
    pub is_once: bool,
    pub timeout: Duration,
    /// How much of the answer to read.
    pub limit: usize,
}

pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    /// As much as came within the limit and the time.
    pub body: Vec<u8>,
    /// The connection failed or the time ran out in the middle of the body, or the limit was reached.
    pub cut_off: bool,
}

impl Exchange {
    /// The error is the outcome of a call that got no answer.
    pub async fn run(self, network: &dyn Network) -> Result<Answer, CallResult> {
        let Self { method, url, headers, body, certificates, guard, is_once, timeout, limit } = self;
        let deadline = Instant::now() + timeout;
        let connection = Connection::Strict { guard, connect_timeout: connect_timeout(timeout), is_new: is_once };
        let sending = network.send(Outgoing { method, url, headers, body, certificates, connection });
        let late = |_| CallResult::new(Verdict::Unknown, "no answer: operation timed out");
        let mut response = timeout_at(deadline, sending).await.map_err(late)?.map_err(failure)?;
        let (status, headers) = (response.status().as_u16(), std::mem::take(response.headers_mut()));
        let mut answer = Answer { status, headers, body: Vec::new(), cut_off: true };
        while answer.body.len() < limit {
            let chunk = timeout_at(deadline, response.chunk()).await;
            answer.cut_off = !matches!(chunk, Ok(Ok(None)));
            let Ok(Ok(Some(chunk))) = chunk else { break };
            answer.body.extend(chunk.iter().take(limit - answer.body.len()));
        }
        Ok(answer)
    }
}

/// Sooner than the whole call, so that a host that never answers is known to have got nothing. It is rounded down,
/// since only calls with the same one can share a client.
fn connect_timeout(of_call: Duration) -> Duration {
    let exact = of_call * 3 / 4;
    let rounded =
        [Duration::from_secs(exact.as_secs()), Duration::from_millis((exact.subsec_millis() / 100 * 100).into())];
    rounded.into_iter().find(|time| !time.is_zero()).unwrap_or(exact)
}

fn failure(failure: NoAnswer) -> CallResult {
    match failure.obstacle {
        Obstacle::Malformed | Obstacle::PrivateAddress => not_sent(failure.cause),
        Obstacle::NoConnection | Obstacle::CertificateRefused => CallResult::new(Verdict::Unavailable, failure),
        Obstacle::Broken => CallResult::new(Verdict::Unknown, format!("no answer: {}", failure.cause)),
    }
}

/// A call that is not made, and will not be until a person has mended the cause.
pub fn not_sent(cause: impl std::fmt::Display) -> CallResult {
    CallResult::new(Verdict::Refused, format!("not sent: {cause}"))
}

/// A call that is not made, for a cause that may pass.
pub fn not_yet(cause: impl std::fmt::Display) -> CallResult {
    CallResult { verdict: Verdict::Unavailable, ..not_sent(cause) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_with_nearly_the_same_time_left_have_one_connect_timeout() {
        let millis = |of_call| connect_timeout(Duration::from_millis(of_call)).as_millis();
        assert_eq!([9_990, 9_999, 990, 999, 40].map(millis), [7_000, 7_000, 700, 700, 30]);
    }
}
