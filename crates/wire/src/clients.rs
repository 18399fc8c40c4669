//! The HTTP clients. Calls that would build the same one share it, and with it its connections and TLS sessions.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use equitri_config::Proxy;
use equitri_protocol::digest;
use reqwest::{Client, ClientBuilder, redirect, retry};
use secrecy::{ExposeSecret, SecretString};

use crate::{Certificates, Connection};

/// Connections die while Lambda is frozen, and some servers close an idle one after two seconds. This is still long
/// enough for a SYNC to use the connection of its FETCH.
const IDLE_TIMEOUT: Duration = Duration::from_secs(1);
const MAX_CLIENTS: usize = 64;

pub(crate) enum Route<'a> {
    Direct,
    /// Through the proxy that `HTTPS_PROXY` names, if it names one.
    AsEnvironmentSays,
    Through(&'a Proxy, Option<SecretString>),
}

/// Each is built on first use. The newest comes first.
#[derive(Default)]
pub(crate) struct Clients(Mutex<VecDeque<(Recipe, Client)>>);

/// All that a client is built from. So a call never shows a certificate or a password that has been replaced.
#[derive(PartialEq)]
struct Recipe {
    route: String,
    certificates: String,
    connection: Connection,
}

impl Clients {
    pub fn get(&self, route: &Route, certificates: &Certificates, connection: Connection) -> reqwest::Result<Client> {
        let recipe = Recipe { route: route.fingerprint(), certificates: certificates.fingerprint.clone(), connection };
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, client)) = kept.iter().find(|(known, _)| *known == recipe) {
            return Ok(client.clone());
        }
        let client = build(route, certificates, &recipe.connection)?;
        kept.push_front((recipe, client.clone()));
        kept.truncate(MAX_CLIENTS);
        Ok(client)
    }
}

impl Route<'_> {
    fn fingerprint(&self) -> String {
        match self {
            Self::Direct => String::new(),
            Self::AsEnvironmentSays => "environment".to_owned(),
            Self::Through(_, password) => digest(password.as_ref().map_or("", ExposeSecret::expose_secret)),
        }
    }
}

fn build(route: &Route, certificates: &Certificates, connection: &Connection) -> reqwest::Result<Client> {
    let builder = Client::builder().user_agent(concat!("equitri/", env!("CARGO_PKG_VERSION")));
    let builder = builder.redirect(redirect::Policy::none()).retry(retry::never()).pool_idle_timeout(IDLE_TIMEOUT);
    let mut builder = certificates.add_to(builder);
    if let Connection::Strict { guard, connect_timeout, is_new } = connection {
        // Behind a proxy, the one name that the client resolves is the proxy's own.
        let guard = guard.clone().filter(|_| matches!(route, Route::Direct));
        builder = guard.into_iter().map(Arc::new).fold(builder, ClientBuilder::dns_resolver);
        builder =
            builder.connect_timeout(*connect_timeout).pool_max_idle_per_host(if *is_new { 0 } else { usize::MAX });
    }
    let builder = match route {
        Route::Direct => builder.no_proxy(),
        Route::AsEnvironmentSays => builder,
        Route::Through(Proxy { url, account }, password) => {
            let proxy = reqwest::Proxy::all(url.clone())?;
            builder.proxy(match account.as_ref().zip(password.as_ref()) {
                Some(((username, _), password)) => proxy.basic_auth(username, password.expose_secret()),
                None => proxy,
            })
        }
    };
    builder.build()
}
