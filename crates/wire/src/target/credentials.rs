//! A target's `auth`. Its tokens are got and kept as a link's are.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use equitri_config::delivery::{Target, TargetAuth};
use equitri_protocol::delivery::CallResult;
use reqwest::{Method, Response, StatusCode, Url};
use secrecy::{ExposeSecret, SecretString};

use super::{header_map, not_yet, target_headers};
use crate::cache::Trust;
use crate::peer::{Credentials, Holder};
use crate::{Certificates, Clock, Network, Outgoing, PeerFailure, Secrets};

const BEARER: &str = "Bearer ";

pub struct TargetCredentials {
    tokens: Credentials,
    secrets: Secrets,
    network: Arc<dyn Network>,
}

impl TargetCredentials {
    pub fn new(network: Arc<dyn Network>, secrets: Secrets, clock: Clock) -> Self {
        Self { tokens: Credentials::new(network.clone(), secrets.clone(), clock), secrets, network }
    }

    /// The value of `Authorization`. With one that was `refused`: another to try, if there is one.
    /// The error is that of a call which was not made.
    pub async fn authorization(
        &self,
        target: &Target,
        refused: Option<&SecretString>,
        timeout: Duration,
    ) -> Result<Option<SecretString>, CallResult> {
        let value = tokio::time::timeout(timeout, self.value(target, refused.map(ExposeSecret::expose_secret))).await;
        Ok(value.map_err(|_| not_yet("no token came in time"))?.map_err(not_yet)?.map(Into::into))
    }

    /// A GET at the target's own origin, with its headers and its `auth`. The caller sets the timeout.
    pub async fn get(&self, target: &Target, url: Url, further: &[(&str, &str)]) -> Result<Response, String> {
        let own = target_headers(target, &self.secrets).await.map_err(|unsent| unsent.detail)?;
        let certificates = Certificates::load(target.tls.as_ref(), &self.secrets).await?;
        let send = async |authorization: Option<&str>| {
            let own = own.iter().map(|(name, value)| (name.as_str(), value.expose_secret()));
            let headers = [("accept", "*/*")].into_iter().chain(own).chain(further.iter().copied());
            let headers = header_map(headers.chain(Some("authorization").zip(authorization)));
            let headers = headers.map_err(|unsent| unsent.detail)?;
            let request = Outgoing { headers, ..Outgoing::new(Method::GET, url.clone(), certificates.clone()) };
            self.network.send(request).await.map_err(String::from)
        };
        let shown = self.value(target, None).await.map_err(|failure| failure.cause)?;
        let response = send(shown.as_deref()).await?;
        if response.status() == StatusCode::UNAUTHORIZED
            && let Ok(Some(fresh)) = self.value(target, shown.as_deref()).await
        {
            return send(Some(&fresh)).await;
        }
        Ok(response)
    }

    async fn value(&self, target: &Target, refused: Option<&str>) -> Result<Option<String>, PeerFailure> {
        match &target.auth {
            None => Ok(None),
            Some(TargetAuth::Bearer(auth)) => {
                let holder = Holder { name: target.name.as_str(), auth, tls: target.tls.as_ref() };
                let token = match refused.and_then(|value| value.strip_prefix(BEARER)) {
                    Some(token) => self.tokens.replace(holder, &token.into()).await?,
                    None => Some(self.tokens.token(holder).await?),
                };
                Ok(token.map(|token| format!("{BEARER}{}", token.expose_secret())))
            }
            Some(TargetAuth::Basic { username, password }) => {
                let trust = if refused.is_some() { Trust::Doubted } else { Trust::Usual };
                let (username, password) =
                    (self.secrets.resolve(username, trust).await?, self.secrets.resolve(password, trust).await?);
                let pair = STANDARD.encode(format!("{}:{}", username.expose_secret(), password.expose_secret()));
                Ok(Some(format!("Basic {pair}")).filter(|value| Some(value.as_str()) != refused))
            }
        }
    }
}
