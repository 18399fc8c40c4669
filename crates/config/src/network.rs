//! `[network]`: the company's proxy, and the hosts that may be called without TLS.

use url::Url;

use crate::read::{Entry, FromEntry, Hosts, PlainHttp, Table, UnfitUrl, has_credentials, is_loopback};
use crate::{ConfigError, SecretRef};

#[derive(Clone, Debug, Default)]
pub struct NetworkSettings {
    pub proxy: Option<Proxy>,
    /// Each is called directly, and so is every name under it.
    no_proxy: Vec<Hosts>,
    pub(crate) plain_http: PlainHttp,
}

#[derive(Clone, Debug)]
pub struct Proxy {
    pub url: Url,
    /// A user name and its password, for HTTP Basic.
    pub account: Option<(String, SecretRef)>,
}

impl NetworkSettings {
    pub(crate) fn read(root: &Table) -> Result<Self, ConfigError> {
        let table = root.table("network")?;
        let proxy: Option<Proxy> = table.get("proxy")?;
        if proxy.is_none() && table.entry("no_proxy").is_some() {
            return Err(table.error("no_proxy", "needs a proxy", r#"add proxy = "http://proxy.example:3128""#));
        }
        let hosts = |key| table.get(key).map(Option::unwrap_or_default);
        Ok(Self { proxy, no_proxy: hosts("no_proxy")?, plain_http: PlainHttp(hosts("plain_http")?) })
    }

    /// The proxy that a call to `url` goes through.
    ///
    /// Only HTTPS does. In plain HTTP the proxy would read the credentials, and its own errors would pass for answers.
    pub fn proxy_for(&self, url: &Url) -> Option<&Proxy> {
        let is_exempt = is_loopback(url) || self.no_proxy.iter().any(|hosts| hosts.has(url) || hosts.is_above(url));
        self.proxy.as_ref().filter(|_| url.scheme() == "https" && !is_exempt)
    }

    pub fn callable_url(&self, text: &str) -> Result<Url, UnfitUrl> {
        self.plain_http.callable_url(text)
    }
}

impl FromEntry for Proxy {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        let example = r#""http://proxy.example:3128""#;
        let (address, table) = entry.text_or_table("url", example)?;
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
