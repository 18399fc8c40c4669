//! `[network]`: the company's proxy, and the hosts that may be called without TLS.

use std::net::IpAddr;

use ipnet::IpNet;
use url::{Host, Url};

use crate::read::{Entry, FromEntry, Table};
use crate::{ConfigError, SecretRef};

#[derive(Clone, Debug, Default)]
pub struct NetworkSettings {
    pub proxy: Option<Proxy>,
    /// Each is called directly, and so is every name under it.
    no_proxy: Vec<Hosts>,
    plain_http: Vec<Hosts>,
}

#[derive(Clone, Debug)]
pub struct Proxy {
    pub url: Url,
    /// A user name and its password, for HTTP Basic.
    pub account: Option<(String, SecretRef)>,
}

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

impl NetworkSettings {
    pub(crate) fn read(root: &Table) -> Result<Self, ConfigError> {
        let table = root.table("network", &["proxy", "no_proxy", "plain_http"])?;
        let proxy: Option<Proxy> = table.get("proxy")?;
        if proxy.is_none() && table.entry("no_proxy").is_some() {
            return Err(table.error("no_proxy", "needs a proxy", r#"add proxy = "http://proxy.example:3128""#));
        }
        let hosts = |key| table.get(key).map(Option::unwrap_or_default);
        Ok(Self { proxy, no_proxy: hosts("no_proxy")?, plain_http: hosts("plain_http")? })
    }

    /// The proxy that a call to `url` goes through.
    ///
    /// Only HTTPS does. In plain HTTP the proxy would read the credentials, and its own errors would pass for answers.
    pub fn proxy_for(&self, url: &Url) -> Option<&Proxy> {
        let is_exempt = is_loopback(url) || self.no_proxy.iter().any(|hosts| hosts.has(url) || hosts.is_above(url));
        self.proxy.as_ref().filter(|_| url.scheme() == "https" && !is_exempt)
    }

    /// Reads `text` as a URL that we may call.
    pub fn callable_url(&self, text: &str) -> Result<Url, UnfitUrl> {
        let unfit = |problem: &str, mend| UnfitUrl { problem: problem.to_owned(), mend };
        let url = Url::parse(text)
            .map_err(|error| unfit(&format!("is not a URL: {error}"), "write it whole: \"https://host/path\""))?;
        let may_be_plain = is_loopback(&url) || self.plain_http.iter().any(|hosts| hosts.has(&url));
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

impl FromEntry for Proxy {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        let example = r#""http://proxy.example:3128""#;
        let (address, table) = entry.text_or_table("url", &["url", "username", "password"], example)?;
        let is_root = |url: &Url| ["http", "https"].contains(&url.scheme()) && url.path() == "/";
        let url = Url::parse(address.text()?).ok().filter(is_root);
        let url = url.ok_or_else(|| address.error("is not a proxy's address", format!("write it as {example}")))?;
        if has_credentials(&url) {
            let mend = r#"write proxy = { url = "…", username = "…", password = "env:NAME" }"#;
            return Err(address.error("holds credentials", mend));
        }
        if table.entry("username").or(table.entry("password")).is_none() {
            return Ok(Self { url, account: None });
        }
        let username = table.require("username", r#""the name of the account""#)?;
        Ok(Self { url, account: Some((username, table.require("password", r#""env:NAME""#)?)) })
    }
}

impl Hosts {
    /// A name is not resolved: a range has only the URLs that spell out an address.
    fn has(&self, url: &Url) -> bool {
        match self {
            Self::Name(name) => url.domain() == Some(name),
            Self::Range(range) => address_of(url).is_some_and(|address| range.contains(&address)),
        }
    }

    fn is_above(&self, url: &Url) -> bool {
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

fn has_credentials(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}
