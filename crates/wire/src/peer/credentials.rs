//! The token that our calls carry: a fixed one, or one from OAuth 2.0 client credentials.

use std::sync::Arc;

use equitri_config::{Link, OAuth2, Outbound, Tls};
use secrecy::{ExposeSecret, SecretString};

use super::PeerFailure;
use super::grant::IssuedToken;
use crate::cache::{Slots, Trust};
use crate::{Certificates, Clock, Network, Secrets};

pub(crate) struct Credentials {
    network: Arc<dyn Network>,
    secrets: Secrets,
    clock: Clock,
    /// By holder.
    grants: Slots<Option<IssuedToken>>,
}

/// A link or a target, with what its calls show.
#[derive(Clone, Copy)]
pub(crate) struct Holder<'a> {
    pub name: &'a str,
    pub auth: &'a Outbound,
    pub tls: Option<&'a Tls>,
}

impl<'a> From<&'a Link> for Holder<'a> {
    fn from(link: &'a Link) -> Self {
        Self { name: link.name.as_str(), auth: &link.auth, tls: link.tls.as_ref() }
    }
}

impl Credentials {
    pub fn new(network: Arc<dyn Network>, secrets: Secrets, clock: Clock) -> Self {
        Self { network, secrets, clock, grants: Slots::default() }
    }

    pub async fn token(&self, holder: Holder<'_>) -> Result<SecretString, PeerFailure> {
        match holder.auth {
            Outbound::Token(secret) => Ok(self.secrets.get(secret).await?),
            Outbound::OAuth2(settings) => self.granted(holder, settings, None).await,
        }
    }

    pub async fn certificates(&self, holder: Holder<'_>) -> Result<Certificates, PeerFailure> {
        Ok(Certificates::load(holder.tls, &self.secrets).await?)
    }

    /// A token to try in place of one that the peer refused, if there is one.
    pub async fn replace(
        &self,
        holder: Holder<'_>,
        refused: &SecretString,
    ) -> Result<Option<SecretString>, PeerFailure> {
        match holder.auth {
            Outbound::Token(secret) => Ok(self.secrets.reread(secret).await.ok().filter(|new| !same(new, refused))),
            Outbound::OAuth2(settings) => self.granted(holder, settings, Some(refused)).await.map(Some),
        }
    }

    /// Sees to it that the next call carries a fresh token, if there is one to be had.
    pub async fn forget(&self, holder: Holder<'_>, refused: &SecretString) {
        match holder.auth {
            Outbound::Token(secret) => drop(self.secrets.reread(secret).await),
            Outbound::OAuth2(_) => {
                self.grants.lock(holder.name).await.take_if(|grant| same(&grant.token, refused));
            }
        }
    }

    /// Calls that need a new token at the same time share one request for it.
    async fn granted(
        &self,
        holder: Holder<'_>,
        settings: &OAuth2,
        refused: Option<&SecretString>,
    ) -> Result<SecretString, PeerFailure> {
        let mut held = self.grants.lock(holder.name).await;
        held.take_if(|grant| grant.renew <= self.clock.now() || refused.is_some_and(|token| same(token, &grant.token)));
        match &*held {
            Some(grant) => Ok(grant.token.clone()),
            None => Ok(held.insert(self.new_grant(holder, settings).await?).token.clone()),
        }
    }

    async fn new_grant(&self, holder: Holder<'_>, settings: &OAuth2) -> Result<IssuedToken, PeerFailure> {
        let (client, certificates) = (self.client(settings, Trust::Usual).await?, self.certificates(holder).await?);
        match IssuedToken::request(&*self.network, &certificates, settings, &client, self.clock.now()).await {
            Err(failure) if failure.credentials_refused => match self.client(settings, Trust::Doubted).await {
                Ok(new) if !same(&new[0], &client[0]) || !same(&new[1], &client[1]) => {
                    IssuedToken::request(&*self.network, &certificates, settings, &new, self.clock.now()).await
                }
                _ => Err(failure),
            },
            outcome => outcome,
        }
    }

    /// The client's id and secret.
    async fn client(&self, settings: &OAuth2, trust: Trust) -> Result<[SecretString; 2], PeerFailure> {
        let id = self.secrets.resolve(&settings.client_id, trust).await?;
        Ok([id, self.secrets.resolve(&settings.client_secret, trust).await?])
    }
}

/// Both are our own, so the time that this takes tells nobody anything.
fn same(a: &SecretString, b: &SecretString) -> bool {
    a.expose_secret() == b.expose_secret()
}
