//! A person's time in the console, from the sign-in at the company's issuer to the end of the working day.
//!
//! An issuer's own tokens can last as little as five minutes, and not every issuer renews them. So the issuer is asked
//! once, and the console then shows a token of ours.

use equitri_config::{Access, ConsoleClient, IdentityProvider};
use equitri_protocol::digest;
use equitri_store::sessions::Session;
use equitri_store::{StoreError, keys};
use equitri_wire::{AuthError, Caller, Person, bearer};
use reqwest::header::HeaderMap;
use ring::rand::{SecureRandom, SystemRandom};

use crate::connector::Connector;

/// It tells a session's token from an API key, so that only the first costs a read of the table.
const PREFIX: &str = "equitri-session-";
const ENDED: AuthError = AuthError::Unauthenticated("the sign-in has ended: sign in again");

/// Gives the session's token.
pub async fn begin(
    connector: &Connector,
    (provider, client): (&IdentityProvider, &ConsoleClient),
    person: Person,
) -> Result<String, AuthError> {
    let mut random = [0; 32];
    SystemRandom::new().fill(&mut random).map_err(AuthError::unavailable)?;
    let token = format!("{PREFIX}{}", hex::encode(random));
    let ends = connector.clock.now() + client.session;
    let session = Session { digest: digest(&token), issuer: provider.issuer.clone(), person, ends };
    let mut commit = connector.store.begin();
    commit.insert(&session).map_err(AuthError::unavailable)?;
    connector.commit(commit).await.map_err(AuthError::unavailable)?;
    tracing::info!(actor = session.person.name, "a person has signed in");
    Ok(token)
}

/// Who calls the API: by a session, an API key or a token of the company's issuer.
pub async fn identify(connector: &Connector, headers: &HeaderMap, needed: Access) -> Result<Caller, AuthError> {
    let Some(token) = token_in(headers) else {
        return connector.auth.backend(&connector.config, headers, needed).await;
    };
    let provider = connector.config.identity_provider.as_ref().filter(|it| it.console.is_some()).ok_or(ENDED)?;
    let session = connector.store.get::<Session>(&keys::session(&digest(token))).await;
    let session = session.map_err(AuthError::unavailable)?.filter(|session| session.issuer == provider.issuer);
    session.ok_or(ENDED)?.person.as_caller(provider, needed)
}

/// Ends the session whose token the request shows, if there is one.
pub async fn end(connector: &Connector, headers: &HeaderMap) -> Result<(), StoreError> {
    let Some(token) = token_in(headers) else { return Ok(()) };
    let mut commit = connector.store.begin();
    if let Some(session) = connector.store.get::<Session>(&keys::session(&digest(token))).await? {
        commit.delete(&session);
    }
    connector.try_commit(commit).await.map(drop)
}

fn token_in(headers: &HeaderMap) -> Option<&str> {
    bearer(headers).ok().filter(|token| token.starts_with(PREFIX))
}
