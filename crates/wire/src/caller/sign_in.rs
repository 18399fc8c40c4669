//! The console's sign-in by OpenID Connect: the authorization code flow, with PKCE.
//!
//! The browser makes the verifier and the state, and keeps them. The code is exchanged from here, so that a client
//! secret stays on the server, and the console's page needs to call no other host.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use equitri_config::{ConsoleClient, IdentityProvider};
use equitri_protocol::parse_json;
use reqwest::{Method, StatusCode};
use ring::digest::{SHA256, digest};
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::jwt::{Audience, is_jwt};
use super::refusal::{log_claims, log_issuers_error};
use super::{Auth, AuthError, Person};
use crate::cache::Trust;
use crate::{Certificates, Outgoing};

const TIMEOUT: Duration = Duration::from_secs(8);

/// The issuer checks `redirect_uri` against those that are registered for the client.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SignInStart {
    pub redirect_uri: String,
    pub state: String,
    pub code_challenge: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SignInCode {
    pub redirect_uri: String,
    pub code: String,
    pub code_verifier: String,
}

impl Auth {
    /// Where the browser has to go.
    pub async fn begin_sign_in(
        &self,
        (provider, client): (&IdentityProvider, &ConsoleClient),
        start: &SignInStart,
    ) -> Result<Url, String> {
        let mut url = self.issuers.endpoint(provider, "authorization_endpoint").await?;
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", &client.client_id),
            ("scope", &client.scope),
            ("redirect_uri", &start.redirect_uri),
            ("state", &start.state),
            ("code_challenge", &start.code_challenge),
            ("code_challenge_method", "S256"),
            // Some issuers demand a nonce. As the challenge, it ties the ID token to the verifier even without PKCE.
            ("nonce", &start.code_challenge),
        ]);
        Ok(url)
    }

    /// Who has signed in. Issuers differ in where they put the roles: in the ID token, in the access token (Keycloak),
    /// or only in the answer of `userinfo` (Okta). Each counts if it is about the ID token's subject.
    pub async fn finish_sign_in(
        &self,
        (provider, client): (&IdentityProvider, &ConsoleClient),
        code: &SignInCode,
    ) -> Result<Person, AuthError> {
        let tokens = self.redeem((provider, client), code).await?;
        let id_token = tokens["id_token"].as_str().ok_or(AuthError::Unauthenticated("the issuer gave no ID token"))?;
        let identity = self.company_claims(provider, vec![Audience::Client(&client.client_id)], id_token).await?;
        if identity["nonce"] != URL_SAFE_NO_PAD.encode(digest(&SHA256, code.code_verifier.as_bytes())) {
            log_claims("it lacks the nonce of this sign-in", &identity, &[]);
            return Err(AuthError::Unauthenticated("the issuer's ID token is not for this sign-in: begin again"));
        }
        let subject = identity["sub"].clone();
        let is_about_subject = |claims: &Value| subject.is_string() && claims["sub"] == subject;

        let mut statements = vec![identity];
        if let Some(token) = tokens["access_token"].as_str() {
            // An access token may be opaque, or signed for another API. It then adds nothing.
            if is_jwt(token) {
                let claims = self.company_claims(provider, vec![Audience::Anyone], token).await;
                let claims = claims.ok().filter(is_about_subject);
                statements.extend(claims.and_then(|claims| about_the_person(claims, provider, client)));
            }
            if !Person::is_described_by(provider, &statements) {
                let claims = self.user_info(provider, token).await;
                let claims = claims.inspect_err(|cause| tracing::warn!(cause, "the issuer's userinfo cannot be read"));
                statements.extend(claims.ok().filter(is_about_subject));
            }
        }
        Person::of(provider, &statements)
    }

    /// Exchanges the code, and gives the issuer's answer.
    async fn redeem(
        &self,
        (provider, client): (&IdentityProvider, &ConsoleClient),
        code: &SignInCode,
    ) -> Result<Value, AuthError> {
        let url = self.issuers.endpoint(provider, "token_endpoint").await.map_err(AuthError::unavailable)?;
        let secret = match &client.client_secret {
            Some(secret) => Some(self.secrets.resolve(secret, Trust::Usual).await.map_err(AuthError::unavailable)?),
            None => None,
        };
        let mut form = vec![
            ("grant_type", "authorization_code"),
            ("client_id", &client.client_id),
            ("code", &code.code),
            ("code_verifier", &code.code_verifier),
            ("redirect_uri", &code.redirect_uri),
        ];
        form.extend(secret.as_ref().map(|secret| ("client_secret", secret.expose_secret())));

        let certificates = Certificates::trusting(provider.ca.as_ref()).map_err(AuthError::unavailable)?;
        let request = Outgoing::new(Method::POST, url, certificates).with_form(&form);
        let (status, answer) = self.ask_issuer(request).await.map_err(AuthError::unavailable)?;
        if status.is_success() && answer["error"].is_null() {
            return Ok(answer);
        }
        let secret = secret.as_ref().map_or("", ExposeSecret::expose_secret);
        log_issuers_error("token", status.as_u16(), &answer, &[secret]);
        if status.is_server_error() {
            return Err(AuthError::unavailable(format!("the token endpoint answered {status}")));
        }
        Err(AuthError::Unauthenticated(explain(&answer)))
    }

    async fn user_info(&self, provider: &IdentityProvider, access_token: &str) -> Result<Value, String> {
        let url = self.issuers.endpoint(provider, "userinfo_endpoint").await?;
        let mut request = Outgoing::new(Method::GET, url, Certificates::trusting(provider.ca.as_ref())?);
        if !request.set_header("authorization", &format!("Bearer {access_token}")) {
            return Err("the access token cannot stand in a header".to_owned());
        }
        let (status, answer) = self.ask_issuer(request).await?;
        if !status.is_success() {
            log_issuers_error("userinfo", status.as_u16(), &answer, &[access_token]);
            return Err(format!("the answer was {status}"));
        }
        Ok(answer)
    }

    /// An answer that is not JSON counts as `null`.
    async fn ask_issuer(&self, request: Outgoing) -> Result<(StatusCode, Value), String> {
        let (status, body) = self.issuers.call(request, TIMEOUT).await?;
        Ok((status, parse_json(&body.unwrap_or_default()).unwrap_or_default()))
    }
}

/// Anyone can ask for a sign-in, so the issuer's own words go only to the log.
fn explain(refusal: &Value) -> &'static str {
    /// Entra's code for a client that may redeem its codes only from a browser.
    const SINGLE_PAGE_APP: &str = "AADSTS9002327";
    match refusal["error"].as_str() {
        _ if refusal["error_description"].as_str().is_some_and(|text| text.contains(SINGLE_PAGE_APP)) => {
            "the issuer knows the console as a single-page app: register it as a web app, with a client secret"
        }
        Some("invalid_grant") => "the sign-in has expired or was used already: begin again",
        _ => "the issuer refuses the console: check client_id and client_secret under api.jwt.console, and see the log",
    }
}

/// What an access token says of the person. Whoever signs in can ask for other scopes, or for another API's token, in
/// their browser. So its scopes do not count, and neither does such a token. Keycloak's own are for `account`.
fn about_the_person(mut claims: Value, provider: &IdentityProvider, client: &ConsoleClient) -> Option<Value> {
    let is_ours =
        |audience: &Value| [&*provider.audience, &client.client_id, "account"].iter().any(|it| audience == it);
    let is_for_us = match &claims["aud"] {
        Value::Null => true,
        Value::Array(audiences) => audiences.iter().any(is_ours),
        audience => is_ours(audience),
    };
    claims.as_object_mut()?.retain(|name, _| name != "scope" && name != "scp");
    is_for_us.then_some(claims)
}
