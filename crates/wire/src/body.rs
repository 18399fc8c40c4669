//! Reads the body of an answer, within a limit.

use std::io::Read;

use flate2::read::MultiGzDecoder;
use reqwest::Response;
use reqwest::header::CONTENT_ENCODING;

use crate::NoAnswer;

/// No JSON text begins like this, so it is surer than the header, which proxies drop or leave in place.
pub(crate) const GZIP_START: &[u8] = &[0x1f, 0x8b];
const UNREAD_ENCODINGS: [&str; 3] = ["br", "deflate", "zstd"];

/// Unpacks gzip, which some servers send unasked. `None` if the body, packed or unpacked, is larger than `limit`.
/// No more than that is read or unpacked.
pub(crate) async fn read_body(response: Response, limit: usize) -> Result<Option<Vec<u8>>, String> {
    check_encoding(&response)?;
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

pub(crate) fn check_encoding(response: &Response) -> Result<(), String> {
    let encoding = response.headers().get(CONTENT_ENCODING).map_or(&[][..], |value| value.as_bytes());
    match UNREAD_ENCODINGS.iter().find(|name| encoding.eq_ignore_ascii_case(name.as_bytes())) {
        Some(name) => Err(format!("the answer is packed with {name}, and only gzip is read")),
        None => Ok(()),
    }
}

pub(crate) async fn read_as_sent(mut response: Response, limit: usize) -> Result<Option<Vec<u8>>, String> {
    if response.content_length().is_some_and(|length| length > limit as u64) {
        return Ok(None);
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(NoAnswer::from)? {
        if body.len() + chunk.len() > limit {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}
