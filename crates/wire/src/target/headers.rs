//! The headers of a call to a target, and the secrets in them.

use equitri_config::SecretRef;
use equitri_config::delivery::{Target, signing_key};
use equitri_protocol::delivery::CallResult;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use secrecy::{ExposeSecret, SecretString};

use super::{not_sent, not_yet};
use crate::Secrets;

pub async fn target_headers(target: &Target, secrets: &Secrets) -> Result<Vec<(String, SecretString)>, CallResult> {
    let mut headers = Vec::new();
    for (name, reference) in &target.headers {
        headers.push((name.clone(), secrets.get(reference).await.map_err(not_yet)?));
    }
    Ok(headers)
}

pub async fn signing_keys(references: &[SecretRef], secrets: &Secrets) -> Result<Vec<Vec<u8>>, CallResult> {
    let mut keys = Vec::new();
    for reference in references {
        let key = signing_key(secrets.get(reference).await.map_err(not_yet)?.expose_secret());
        keys.push(key.ok_or_else(|| not_sent(format!("the secret {reference} is not whsec_ and base64")))?);
    }
    Ok(keys)
}

/// Of two with one name, the later counts.
pub fn header_map<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> Result<HeaderMap, CallResult> {
    let mut headers = HeaderMap::new();
    for (name, value) in pairs {
        let unfit = || not_sent(format!("the value of {name} cannot stand in a header"));
        let name = HeaderName::from_bytes(name.as_bytes()).map_err(not_sent)?;
        headers.insert(name, HeaderValue::from_bytes(value.as_bytes()).map_err(|_| unfit())?);
    }
    Ok(headers)
}
