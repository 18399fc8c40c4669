//! `[callbacks]`: where a write may ask to be called when its operation ends.

use std::net::IpAddr;

use equitri_protocol::delivery::Rules;
use ipnet::IpNet;
use url::{Host, Url};

use super::{request, rules};
use crate::naming::CALLBACKS;
use crate::read::{Hosts, Table};
use crate::{ConfigError, SecretRef, Tls};

#[derive(Clone, Debug)]
pub struct Callbacks {
    /// The names in `allowed_hosts`. Default: none.
    names: Vec<String>,
    /// Its addresses and ranges. Only these admit a private address, whichever name leads to it.
    pub addresses: Vec<IpNet>,
    /// Default true. Without it, a callback's headers can travel in the clear.
    pub require_https: bool,
    pub secrets: Vec<SecretRef>,
    pub tls: Option<Tls>,
    pub rules: Rules,
}

impl Callbacks {
    pub fn are_allowed(&self) -> bool {
        !self.names.is_empty() || !self.addresses.is_empty()
    }

    pub(crate) fn allow_all_of(&self, other: &Self) -> bool {
        (other.require_https || !self.require_https)
            && other.names.iter().all(|name| self.names.contains(name))
            && other.addresses.iter().all(|range| self.addresses.iter().any(|ours| ours.contains(range)))
    }

    /// Says why a URL may not be called, without quoting it.
    pub fn check(&self, url: &Url) -> Result<(), &'static str> {
        let listed = |address: IpAddr| self.addresses.iter().any(|range| range.contains(&address));
        let allowed = url.host().is_some_and(|host| match host {
            Host::Domain(name) => self.names.iter().any(|allowed| allowed == name),
            Host::Ipv4(address) => listed(address.into()),
            Host::Ipv6(address) => listed(address.into()),
        });
        match url.scheme() {
            "http" if self.require_https => Err("is not HTTPS, which callbacks.require_https demands"),
            "http" | "https" if !allowed => Err("has a host that is not in callbacks.allowed_hosts"),
            "http" | "https" if url.username().is_empty() && url.password().is_none() => Ok(()),
            "http" | "https" => Err("holds credentials, which belong in Callback-Headers"),
            _ => Err("is not an HTTP or HTTPS URL"),
        }
    }

    pub(super) fn read(root: &Table) -> Result<Self, ConfigError> {
        let table = root.table(CALLBACKS)?;
        let (mut names, mut addresses) = (Vec::new(), Vec::new());
        for hosts in table.get::<Vec<Hosts>>("allowed_hosts")?.unwrap_or_default() {
            match hosts {
                Hosts::Range(range) => addresses.push(range),
                Hosts::Name(name) => names.push(name),
            }
        }
        let require_https = table.get("require_https")?.unwrap_or(true);
        Ok(Self {
            names,
            addresses,
            require_https,
            secrets: request::signing_secrets(&table)?,
            tls: table.get("tls")?,
            rules: rules::read(&table)?,
        })
    }
}
