//! The console's sign-in by OpenID Connect: the authorization code flow, with PKCE.
//!
//! The browser makes the verifier and the state, and keeps them. The code is exchanged from here, so that a client
//! secret stays on the server, and the console's page needs to call no other host.

use std::time::Duration;

use equitri_config::{ConsoleClient, IdentityProvider};
use equitri_protocol::parse_json;
use reqwest::Method;
use secrecy::ExposeSecret;
use serde::Deserialize;
use url::Url;

use super::{Auth, AuthError};
use crate::cache::Trust;
use crate::{Certificates, Outgoing};

const TIMEOUT: Duration = Duration::from_secs(10);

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
        ]);
        Ok(url)
    }

    /// Gives the ID token. It is checked when it is shown, like any other.
    pub async fn finish_sign_in(
        &self,
        (provider, client): (&IdentityProvider, &ConsoleClient),
        code: &SignInCode,
    ) -> Result<String, AuthError> {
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
        let (status, body) = self.issuers.call(request, TIMEOUT).await.map_err(AuthError::unavailable)?;
        let answer = parse_json(&body.unwrap_or_default()).unwrap_or_default();
        match answer["id_token"].as_str() {
            Some(token) if status.is_success() => Ok(token.to_owned()),
            _ if status.is_server_error() => {
                Err(AuthError::unavailable(format!("the token endpoint answered {status}")))
            }
            // The issuer's own words may quote our secret, so they are not passed on.
            _ => Err(AuthError::Unauthenticated(match answer["error"].as_str() {
                Some("invalid_grant") => "the sign-in has expired or was used already: begin again",
                Some(_) => "the issuer refuses the console: check client_id and client_secret under api.jwt.console",
                None => "the issuer gave no ID token",
            })),
        }
    }
}
