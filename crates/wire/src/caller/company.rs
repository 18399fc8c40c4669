//! A person or a program with a token from the company's issuer: its name, and what its roles allow.

use equitri_config::{Access, Grant, IdentityProvider};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use super::jwt::{Audience, Expected};
use super::refusal::log_claims;
use super::{Auth, AuthError, Caller};

const MAX_NAME_CHARS: usize = 128;

/// Somebody for whom the company's issuer has vouched.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Person {
    /// As the history shows it, with `user:` before it.
    pub name: String,
    /// Only those that the configuration listed.
    roles: Vec<String>,
}

impl Auth {
    pub async fn keys_url(&self, provider: &IdentityProvider) -> Result<Url, String> {
        match &provider.keys_url {
            Some(url) => Ok(url.clone()),
            None => self.issuers.endpoint(provider, "jwks_uri").await,
        }
    }

    pub(super) async fn company_caller(&self, provider: &IdentityProvider, token: &str) -> Result<Person, AuthError> {
        let of_console = provider.console.iter().map(|console| Audience::Client(&console.client_id));
        let ours = Audience::Claim { name: &provider.audience_claim, value: &provider.audience };
        let claims = self.company_claims(provider, [ours].into_iter().chain(of_console).collect(), token).await?;
        Person::of(provider, &[claims])
    }

    /// The claims of a token that the company's issuer has made for one of the `audiences`.
    pub(super) async fn company_claims(
        &self,
        provider: &IdentityProvider,
        audiences: Vec<Audience<'_>>,
        token: &str,
    ) -> Result<Value, AuthError> {
        let keys_url = self.keys_url(provider).await.map_err(AuthError::unavailable)?;
        let issuers = [&provider.issuer].into_iter().chain(&provider.other_issuers).map(String::as_str).collect();
        let expected = Expected { keys_url: &keys_url, ca: provider.ca.as_ref(), issuers, audiences, subject: None };
        self.issuers.verify(&expected, token).await
    }
}

impl Person {
    /// `statements` are sets of claims about one subject, the most trusted first. Together they must give a role.
    pub(super) fn of(provider: &IdentityProvider, statements: &[Value]) -> Result<Self, AuthError> {
        let name = statements.iter().find_map(|claims| name_in(provider, claims));
        let name = name.or_else(|| statements.iter().find_map(|claims| text(&claims["sub"])));
        let name = name.ok_or(AuthError::Unauthenticated("the JWT has neither the claim for a name nor sub"))?;
        let name = format!("user:{}", String::from_iter(name.chars().filter(|c| !c.is_control()).take(MAX_NAME_CHARS)));

        let is_held = |role: &&String| statements.iter().any(|claims| roles(provider, claims).contains(&role.as_str()));
        let held = Vec::from_iter(provider.roles.keys().filter(is_held).cloned());
        if !held.is_empty() {
            return Ok(Self { name, roles: held });
        }
        let claim = provider.roles_claim.to_string();
        for claims in statements {
            log_claims("it has no role that api.jwt.roles lists", claims, &roles(provider, claims));
        }
        // Entra leaves a pointer to its own API in place of a long list of groups.
        let is_left_out = statements.iter().any(|claims| claims["_claim_names"].get(&claim).is_some());
        Err(AuthError::Forbidden(if is_left_out {
            format!("the issuer left out the claim {claim} of {name}, since it is too long: have it send fewer")
        } else {
            format!("the claim {claim} of {name} has no role that gives access here")
        }))
    }

    /// Whether the statements have both a name and a role, so that the issuer need not be asked for more.
    pub(super) fn is_described_by(provider: &IdentityProvider, statements: &[Value]) -> bool {
        let mut all_roles = statements.iter().flat_map(|claims| roles(provider, claims));
        statements.iter().any(|claims| name_in(provider, claims).is_some())
            && all_roles.any(|role| provider.roles.contains_key(role))
    }

    /// With what the roles allow under today's configuration.
    pub fn as_caller(&self, provider: &IdentityProvider, needed: Access) -> Result<Caller, AuthError> {
        match self.grants(provider).as_slice() {
            [] => Err(AuthError::Unauthenticated("the roles of this sign-in no longer give access")),
            grants => Caller::with(self.name.clone(), grants, needed),
        }
    }

    pub(super) fn grants<'a>(&self, provider: &'a IdentityProvider) -> Vec<&'a Grant> {
        self.roles.iter().filter_map(|role| provider.roles.get(role)).collect()
    }
}

fn name_in<'a>(provider: &IdentityProvider, claims: &'a Value) -> Option<&'a str> {
    provider.name_claim.get(claims).and_then(text)
}

fn text(claim: &Value) -> Option<&str> {
    claim.as_str().filter(|text| !text.trim().is_empty())
}

/// A list of roles, one role, or the keys of an object. Only OAuth's own claims for scopes are lists of words: a group's
/// name may have spaces.
fn roles<'a>(provider: &IdentityProvider, claims: &'a Value) -> Vec<&'a str> {
    let is_scope = ["scope", "scp"].contains(&provider.roles_claim.to_string().as_str());
    let is_granted = |value: &Value| !matches!(value, Value::Null | Value::Bool(false));
    match provider.roles_claim.get(claims) {
        Some(Value::Array(roles)) => roles.iter().filter_map(Value::as_str).collect(),
        Some(Value::Object(roles)) => {
            roles.iter().filter(|(_, value)| is_granted(value)).map(|(role, _)| role.as_str()).collect()
        }
        Some(Value::String(scopes)) if is_scope => scopes.split(' ').collect(),
        Some(Value::String(role)) => vec![role],
        _ => Vec::new(),
    }
}
