//! The real network, and which way a request takes through it.

use std::sync::Arc;

use equitri_config::{NetworkSettings, is_loopback};
use reqwest::Response;

use crate::clients::{Clients, Route};
use crate::guard::{PrivateAddress, Whereabouts};
use crate::{Clock, Connection, Network, NoAnswer, Obstacle, Outgoing, Secrets};

pub struct Internet {
    settings: NetworkSettings,
    secrets: Secrets,
    clients: Clients,
}

#[async_trait::async_trait]
impl Network for Internet {
    async fn send(&self, request: Outgoing) -> Result<Response, NoAnswer> {
        let route = self.route(&request).await?;
        let Outgoing { method, url, headers, body, certificates, connection } = request;
        let client = self.clients.get(&route, &certificates, connection)?;
        let answer = client.request(method, url).headers(headers).body(body).send().await;
        answer.map_err(|error| match (NoAnswer::from(error), route) {
            (NoAnswer { obstacle: obstacle @ Obstacle::NoConnection, cause }, Route::Through(..)) => {
                NoAnswer { obstacle, cause: format!("through network.proxy: {cause}") }
            }
            (failure, _) => failure,
        })
    }
}

impl Internet {
    /// For a caller that has no configuration, and so no `[network]`.
    pub fn shared() -> Arc<dyn Network> {
        Self::with(&NetworkSettings::default(), &Secrets::new(Clock::default()))
    }

    pub fn with(settings: &NetworkSettings, secrets: &Secrets) -> Arc<dyn Network> {
        let (settings, secrets) = (settings.clone(), secrets.clone());
        Arc::new(Self { settings, secrets, clients: Clients::default() })
    }

    async fn route(&self, request: &Outgoing) -> Result<Route<'_>, NoAnswer> {
        let Some(proxy) = self.settings.proxy_for(&request.url) else {
            let is_remote_https = request.url.scheme() == "https" && !is_loopback(&request.url);
            let is_open = self.settings.proxy.is_none() && matches!(request.connection, Connection::Usual);
            return Ok(if is_open && is_remote_https { Route::AsEnvironmentSays } else { Route::Direct });
        };
        if let Connection::Strict { guard: Some(guard), .. } = &request.connection {
            match guard.locate(&request.url).await {
                Whereabouts::Outside => {}
                Whereabouts::Allowed => return Ok(Route::Direct),
                Whereabouts::Forbidden => {
                    return Err(NoAnswer { obstacle: Obstacle::PrivateAddress, cause: PrivateAddress.to_string() });
                }
            }
        }
        let Some((_, password)) = &proxy.account else { return Ok(Route::Through(proxy, None)) };
        match self.secrets.get(password).await {
            Ok(password) => Ok(Route::Through(proxy, Some(password))),
            Err(error) => Err(NoAnswer { obstacle: Obstacle::NoConnection, cause: error.to_string() }),
        }
    }
}
