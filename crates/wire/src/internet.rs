//! The real network: which way a request takes, and the HTTP client for that way.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use equitri_config::{NetworkSettings, Proxy, is_loopback};
use reqwest::{Client, ClientBuilder, Response, redirect, retry};
use secrecy::{ExposeSecret, SecretString};

use crate::guard::{Guard, PrivateAddress, Whereabouts};
use crate::{Certificates, Clock, Connection, Network, NoAnswer, Obstacle, Outgoing, Secrets};

/// Connections die while Lambda is frozen, and many servers close an idle one after five seconds.
/// This is still long enough for the SYNC to use the connection of its FETCH.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);

/// Its clients are built on first use.
pub struct Internet {
    settings: NetworkSettings,
    secrets: Secrets,
    direct: KeptClient,
    proxied: KeptClient,
}

enum Route<'a> {
    Direct,
    /// Through the proxy that `HTTPS_PROXY` names, if it names one.
    AsEnvironmentSays,
    Through(&'a Proxy, Option<SecretString>),
}

/// A client whose connections are shared, and the proxy's password with which it was built.
#[derive(Default)]
struct KeptClient(Mutex<Option<(Client, Option<SecretString>)>>);

#[async_trait::async_trait]
impl Network for Internet {
    async fn send(&self, request: Outgoing) -> Result<Response, NoAnswer> {
        let route = self.route(&request).await?;
        let Outgoing { method, url, headers, body, certificates, connection } = request;
        let client = self.client(&route, &certificates, connection)?;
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
        Arc::new(Self { settings, secrets, direct: KeptClient::default(), proxied: KeptClient::default() })
    }

    async fn route(&self, request: &Outgoing) -> Result<Route<'_>, NoAnswer> {
        let Some(proxy) = self.settings.proxy_for(&request.url) else {
            let is_remote_https = request.url.scheme() == "https" && !is_loopback(&request.url);
            let is_open = self.settings.proxy.is_none() && matches!(request.connection, Connection::Shared);
            return Ok(if is_open && is_remote_https { Route::AsEnvironmentSays } else { Route::Direct });
        };
        if let Connection::Own { guard: Some(guard), .. } = &request.connection {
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

    fn client(&self, route: &Route, certificates: &Certificates, connection: Connection) -> reqwest::Result<Client> {
        if let Connection::Own { guard, connect_timeout } = connection {
            // Behind a proxy, the one name that the client resolves is the proxy's own.
            let guard: Option<Guard> = guard.filter(|_| matches!(route, Route::Direct));
            let builder = route.builder(certificates)?.connect_timeout(connect_timeout);
            return guard.into_iter().map(Arc::new).fold(builder, ClientBuilder::dns_resolver).build();
        }
        let build = || route.builder(certificates)?.pool_idle_timeout(IDLE_TIMEOUT).build();
        match route {
            // A call with certificates has a client of its own, so it always shows the ones that are there now.
            _ if !certificates.is_empty() => build(),
            Route::Direct => self.direct.get(None, build),
            Route::AsEnvironmentSays => self.proxied.get(None, build),
            Route::Through(_, password) => self.proxied.get(password.as_ref(), build),
        }
    }
}

impl Route<'_> {
    fn builder(&self, certificates: &Certificates) -> reqwest::Result<ClientBuilder> {
        let builder = Client::builder().user_agent(concat!("equitri/", env!("CARGO_PKG_VERSION")));
        let builder = certificates.add_to(builder.redirect(redirect::Policy::none()).retry(retry::never()));
        Ok(match self {
            Self::Direct => builder.no_proxy(),
            Self::AsEnvironmentSays => builder,
            Self::Through(Proxy { url, account }, password) => {
                let proxy = reqwest::Proxy::all(url.clone())?;
                builder.proxy(match account.as_ref().zip(password.as_ref()) {
                    Some(((username, _), password)) => proxy.basic_auth(username, password.expose_secret()),
                    None => proxy,
                })
            }
        })
    }
}

impl KeptClient {
    /// Builds another once the password has been rotated.
    fn get(
        &self,
        password: Option<&SecretString>,
        build: impl FnOnce() -> reqwest::Result<Client>,
    ) -> reqwest::Result<Client> {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let wanted = password.map(ExposeSecret::expose_secret);
        match &*kept {
            Some((client, used)) if used.as_ref().map(ExposeSecret::expose_secret) == wanted => Ok(client.clone()),
            _ => Ok(kept.insert((build()?, password.cloned())).0.clone()),
        }
    }
}
