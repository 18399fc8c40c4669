//! The link on which the check calls the peer.

use std::time::Duration;

use anyhow::{Context, anyhow};
use equitri_config::{Config, Link, Outbound, SecretRef};

use super::Options;

const OUR_TOKEN: &str = "EQUITRI_CHECK_TOKEN";
const FOLLOWERS_TOKEN: &str = "EQUITRI_CHECK_FOLLOWER_TOKEN";
const LEAST_TIMEOUT: Duration = Duration::from_secs(25);

/// One link, and the ways in which the check departs from it on purpose.
pub(super) struct Links {
    pub usual: Link,
    /// It sends unknown headers in place of the optional ones.
    pub odd_headers: Link,
    pub wrong_token: Link,
    pub no_token: Link,
}

impl Links {
    pub fn new(options: &Options) -> anyhow::Result<Self> {
        let token = secret(OUR_TOKEN).with_context(|| format!("set {OUR_TOKEN} to a token that the peer accepts"))?;
        let wrong = SecretRef::Plain(uuid::Uuid::new_v4().to_string().into());
        let mut links = Self {
            usual: link(options, &token)?,
            odd_headers: link(options, &token)?,
            wrong_token: link(options, &wrong)?,
            no_token: link(options, &wrong)?,
        };
        links.no_token.wire.headers.token = "x-check-no-token".to_owned();
        let names = &mut links.odd_headers.wire.headers;
        for name in [&mut names.request_id, &mut names.request_time] {
            name.insert_str(0, "x-check-unknown-");
        }
        Ok(links)
    }
}

/// Only the layout comes from a configuration, so none of its secrets can go to another URL than its own.
fn link(options: &Options, token: &SecretRef) -> anyhow::Result<Link> {
    // Through a configuration, which has the rules for URLs and every default. A JSON string is also a TOML one.
    let url = serde_json::to_string(options.url.as_str())?;
    let text =
        format!("[links.check]\nurl = {url}\nsystem_id = 'CHECK'\naccept_tokens = ['env:A']\nauth.token = 'env:A'");
    let config = Config::parse(&text, "").map_err(|error| anyhow!("the URL {}: {}", error.problem, error.mend))?;
    let mut link = config.links.into_values().next().context("the check has no link")?;
    link.auth = Outbound::Token(token.clone());
    link.accept.tokens = secret(FOLLOWERS_TOKEN).into_iter().collect();
    link.timeout = LEAST_TIMEOUT.max(Duration::from_secs(options.wait));

    let Some((file, name)) = options.config.as_ref().zip(options.link.as_ref()) else { return Ok(link) };
    let model = Config::load(file)?.links.remove(name);
    let model = model.with_context(|| format!("{} has no link {name}", file.display()))?;
    link.headers = model.headers.into_iter().filter(|header| !header.is_secret).collect();
    link.index = model.index;
    let wire = if model.policy.role == options.role() {
        (link.system_id, link.org_id) = (model.system_id, model.org_id);
        model.wire
    } else {
        model.wire.mirrored()
    };
    Ok(Link { wire: wire.for_one_org(&options.org), policy: model.policy, ..link })
}

fn secret(variable: &str) -> Option<SecretRef> {
    std::env::var(variable).ok().filter(|value| !value.trim().is_empty()).map(|_| SecretRef::Env(variable.to_owned()))
}
