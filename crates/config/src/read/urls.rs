//! Lists of hosts, and which URLs we may call.

use std::net::IpAddr;

use ipnet::IpNet;
use url::{Host, Url};

use super::{Entry, FromEntry};
use crate::ConfigError;

/// The hosts that may be called without TLS, besides loopback.
#[derive(Clone, Debug, Default)]
pub(crate) struct PlainHttp(pub Vec<Hosts>);

/// One item of a list of hosts.
#[derive(Clone, Debug)]
pub(crate) enum Hosts {
    Name(String),
    Range(IpNet),
}

/// Why a URL may not be called. It quotes nothing of the URL.
#[derive(Debug)]
pub struct UnfitUrl {
    pub problem: String,
    pub mend: &'static str,
}

/// Whether calls to `url` stay on this machine.
pub fn is_loopback(url: &Url) -> bool {
    url.domain() == Some("localhost") || address_of(url).is_some_and(|address| address.is_loopback())
}

impl PlainHttp {
    /// Reads `text` as a URL that we may call.
    pub fn callable_url(&self, text: &str) -> Result<Url, UnfitUrl> {
        let unfit = |problem: &str, mend| UnfitUrl { problem: problem.to_owned(), mend };
        let url = Url::parse(text)
            .map_err(|error| unfit(&format!("is not a URL: {error}"), "write it whole: \"https://host/path\""))?;
        let may_be_plain = is_loopback(&url) || self.0.iter().any(|hosts| hosts.has(&url));
        if url.scheme() != "https" && !(url.scheme() == "http" && may_be_plain) {
            let mend = "start it with https:// (http:// is for loopback, and for a host in network.plain_http)";
            return Err(unfit("is not HTTPS", mend));
        }
        if has_credentials(&url) {
            return Err(unfit("holds credentials", "take them out of the URL, and give them as a secret"));
        }
        if url.fragment().is_some() {
            return Err(unfit("has a fragment, which is never sent", "remove the # and what follows it"));
        }
        Ok(url)
    }
}

impl Hosts {
    /// A name is not resolved: a range has only the URLs that spell out an address.
    pub fn has(&self, url: &Url) -> bool {
        match self {
            Self::Name(name) => url.domain() == Some(name),
            Self::Range(range) => address_of(url).is_some_and(|address| range.contains(&address)),
        }
    }

    pub fn is_above(&self, url: &Url) -> bool {
        matches!((self, url.domain()), (Self::Name(name), Some(domain)) if is_under(domain, name))
    }
}

impl FromEntry for Hosts {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        match (entry.read::<IpNet>(), Host::parse(entry.text()?.trim())) {
            (Ok(range), _) => Ok(Self::Range(range)),
            (_, Ok(Host::Ipv6(address))) => Ok(Self::Range(IpAddr::from(address).into())),
            (_, Ok(Host::Domain(name))) if !name.contains('*') => Ok(Self::Name(name)),
            _ => {
                let mend = r#"write it without a scheme, port or wildcard: "erp.example", "10.0.0.0/24""#;
                Err(entry.error("is not a host name, an address or a range", mend))
            }
        }
    }
}

/// `parent` may start with a dot, as it does in `NO_PROXY`.
fn is_under(domain: &str, parent: &str) -> bool {
    domain.strip_suffix(parent.trim_start_matches('.')).is_some_and(|rest| rest.ends_with('.'))
}

fn address_of(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Domain(_) => None,
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.into()),
    }
}

pub(crate) fn has_credentials(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}
