//! One request to an OAuth 2.0 token endpoint, and its answer in the forms that real servers give.

use std::collections::BTreeMap;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use equitri_config::{ClientAuth, OAuth2};
use equitri_protocol::{Timestamp, parse_json};
use reqwest::{Method, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use url::form_urlencoded;

use super::PeerFailure;
use crate::body::read_body;
use crate::{Certificates, Network, Outgoing};

const MAX_ANSWER_BYTES: usize = 64 * 1024;
/// For a token that does not say. Too long a guess costs one 401.
const ASSUMED_LIFETIME: Duration = Duration::from_secs(5 * 60);
/// A token is renewed this long before it expires, or half-way if it is short-lived.
const RENEWAL_MARGIN: Duration = Duration::from_secs(30);
/// Tokens of these types need a proof with each call. Any other type is some server's word for Bearer.
const TYPES_WITH_PROOF: [&str; 3] = ["mac", "dpop", "pop"];
/// The only text that is repeated from a token endpoint's error, since any other may quote our secret.
const REFUSAL_CODES: [&str; 8] = [
    "invalid_request",
    "invalid_client",
    "invalid_grant",
    "unauthorized_client",
    "unsupported_grant_type",
    "invalid_scope",
    "invalid_target",
    "access_denied",
];
/// As [`REFUSAL_CODES`], for errors that say nothing about our credentials.
const OUTAGE_CODES: [&str; 2] = ["server_error", "temporarily_unavailable"];

pub(super) struct IssuedToken {
    pub token: SecretString,
    pub renew: Timestamp,
}

impl IssuedToken {
    /// `client` is the id and the secret.
    pub async fn request(
        network: &dyn Network,
        certificates: &Certificates,
        settings: &OAuth2,
        client: &[SecretString; 2],
        now: Timestamp,
    ) -> Result<Self, PeerFailure> {
        let at_endpoint = |cause| format!("at the token endpoint, {cause}");
        let request = Outgoing::new(Method::POST, settings.token_url.clone(), certificates.clone());
        let response = network.send(with_form(request, settings, client)).await;
        let response = response.map_err(String::from).map_err(at_endpoint)?;
        let (status, failure) = (response.status(), PeerFailure::answered("the token endpoint", &response, now));
        let body = read_body(response, MAX_ANSWER_BYTES).await.map_err(at_endpoint)?;
        let answer = fields(&body.ok_or_else(|| at_endpoint("the answer is too large".to_owned()))?);
        let token = answer["access_token"].as_str().map(str::trim).filter(|token| !token.is_empty());
        let kind = answer["token_type"].as_str().unwrap_or_default();
        match token {
            _ if !status.is_success() => Err(explain(failure, &answer["error"])),
            // Some servers give their errors under 200.
            None if !answer["error"].is_null() => Err(explain(
                PeerFailure { cause: format!("{} with an error", failure.cause), ..failure },
                &answer["error"],
            )),
            None => Err(at_endpoint("the answer has no access_token".to_owned()).into()),
            Some(_) if TYPES_WITH_PROOF.iter().any(|it| it.eq_ignore_ascii_case(kind)) => {
                Err(at_endpoint("the answer's token_type is not Bearer".to_owned()).into())
            }
            Some(token) => {
                let lifetime = lifetime(&answer["expires_in"]).unwrap_or(ASSUMED_LIFETIME);
                Ok(Self { token: token.into(), renew: now + (lifetime - RENEWAL_MARGIN.min(lifetime / 2)) })
            }
        }
    }
}

fn with_form(mut request: Outgoing, settings: &OAuth2, client: &[SecretString; 2]) -> Outgoing {
    let [id, secret] = client.each_ref().map(ExposeSecret::expose_secret);
    let encoded = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
    let mut parameters: BTreeMap<_, _> = settings.parameters.iter().map(|(name, value)| (&**name, &**value)).collect();
    let mut form = vec![("grant_type", parameters.remove("grant_type").unwrap_or("client_credentials"))];
    let basic = match settings.client_auth {
        ClientAuth::Basic => Some(format!("{}:{}", encoded(id), encoded(secret))),
        ClientAuth::BasicUnencoded => Some(format!("{id}:{secret}")),
        ClientAuth::Body => None,
    };
    match basic {
        Some(pair) => drop(request.set_header("authorization", &format!("Basic {}", STANDARD.encode(pair)))),
        None => form.extend([("client_id", id), ("client_secret", secret)]),
    }
    form.extend(settings.scope.as_deref().map(|scope| ("scope", scope)));
    form.extend(parameters);
    request.with_form(&form)
}

/// An answer is JSON or, from servers older than the standard, a form. Neither kind reliably says which it is.
fn fields(body: &[u8]) -> Value {
    let form = body.trim_ascii();
    match parse_json(body) {
        Ok(json) => json,
        Err(_) if form.iter().all(u8::is_ascii_graphic) => form_urlencoded::parse(form).into_owned().collect(),
        Err(_) => Value::Null,
    }
}

/// `None` also for zero, by which some servers mean a token that does not expire.
fn lifetime(expires_in: &Value) -> Option<Duration> {
    let seconds = expires_in.as_str().map_or_else(|| expires_in.as_f64(), |text| text.trim().parse().ok())?;
    Duration::try_from_secs_f64(seconds).ok().filter(|lifetime| !lifetime.is_zero())
}

/// Adds what the answer's `error` says.
fn explain(mut failure: PeerFailure, error: &Value) -> PeerFailure {
    let is_outage = OUTAGE_CODES.iter().any(|code| error == code);
    let may_refuse = failure.status.is_some_and(|status| status.is_success() || status == StatusCode::BAD_REQUEST);
    failure.credentials_refused |= may_refuse && !is_outage;
    if let Some(code) = REFUSAL_CODES.iter().chain(&OUTAGE_CODES).find(|code| error == *code) {
        failure.cause = format!("{} ({code})", failure.cause);
    }
    failure
}
