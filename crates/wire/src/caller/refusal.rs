//! What the log says of a refused token or sign-in, so that whoever sets up the issuer can see which setting is wrong.

use serde_json::Value;
use url::form_urlencoded;

const MAX_FIELD_CHARS: usize = 500;

/// Only for claims that are known to be the issuer's, so that no stranger writes to the log. The token is never logged.
pub(super) fn log_claims(problem: &str, claims: &Value, roles: &[&str]) {
    let names = Vec::from_iter(claims.as_object().into_iter().flat_map(|all| all.keys().map(String::as_str)));
    let [iss, aud, azp, sub] = ["iss", "aud", "azp", "sub"].map(|name| shown(&claims[name], &[]));
    let [claims, roles] = [names.join(" "), roles.join(", ")].map(|list| shortened(&list));
    tracing::warn!(problem, iss, aud, azp, sub, claims, roles, "a token does not fit the configuration");
}

/// An OAuth error. `hidden` are the secrets of our request, which the issuer may have quoted.
pub(super) fn log_issuers_error(endpoint: &str, status: u16, answer: &Value, hidden: &[&str]) {
    let [error, description] = ["error", "error_description"].map(|name| shown(&answer[name], hidden));
    tracing::warn!(endpoint, status, error, description, "the issuer refused a sign-in");
}

fn shown(value: &Value, hidden: &[&str]) -> String {
    let mut text = match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    for secret in hidden.iter().filter(|secret| !secret.is_empty()) {
        let as_sent: String = form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        text = text.replace(secret, "(hidden)").replace(&as_sent, "(hidden)");
    }
    shortened(&text)
}

fn shortened(text: &str) -> String {
    text.chars().take(MAX_FIELD_CHARS).collect()
}
