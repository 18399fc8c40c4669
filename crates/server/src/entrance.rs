//! Where requests come in: the socket, its certificate, and the proxies before it.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use anyhow::Context;
use axum::http::HeaderMap;
use axum_server::tls_rustls::RustlsConfig;
use ipnet::IpNet;
use tokio::net::TcpListener;

pub struct Entrance {
    pub listener: TcpListener,
    /// Without one, it speaks plain HTTP.
    pub certificate: Option<ServerCertificate>,
    /// Those whose `X-Forwarded-For` is believed.
    pub proxies: Vec<IpNet>,
}

/// Clones share what is loaded.
#[derive(Clone)]
pub struct ServerCertificate {
    chain: PathBuf,
    key: PathBuf,
    pub(crate) loaded: RustlsConfig,
}

impl Entrance {
    /// `None` if it listens on every address or behind a proxy, where nothing says which address people use.
    pub(crate) fn console(&self) -> Option<url::Url> {
        let address =
            self.listener.local_addr().ok().filter(|it| !it.ip().is_unspecified() && self.proxies.is_empty())?;
        let scheme = if self.certificate.is_some() { "https" } else { "http" };
        format!("{scheme}://{address}/console").parse().ok()
    }

    pub fn plain(listener: TcpListener) -> Self {
        Self { listener, certificate: None, proxies: Vec::new() }
    }
}

impl ServerCertificate {
    pub async fn load(chain: PathBuf, key: PathBuf) -> anyhow::Result<Self> {
        let loaded = RustlsConfig::from_pem(read_pem(&chain).await?, read_pem(&key).await?).await;
        let loaded = loaded.with_context(|| {
            format!("{} and {} must be a certificate and its unencrypted key, as PEM", chain.display(), key.display())
        })?;
        Ok(Self { chain, key, loaded })
    }

    /// Reads the files again, for new connections. If that fails, the old certificate stays in use.
    pub async fn reload(&self) -> anyhow::Result<()> {
        let new = Self::load(self.chain.clone(), self.key.clone()).await?;
        self.loaded.reload_from_config(new.loaded.get_inner());
        Ok(())
    }
}

async fn read_pem(path: &std::path::Path) -> anyhow::Result<Vec<u8>> {
    let bytes = tokio::fs::read(path).await.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).to_vec())
}

/// The nearest address that is not one of our proxies. `None` if a proxy did not say for whom it calls.
///
/// Each proxy appends the address that called it, so all to the left of a stranger's entry is that stranger's claim.
pub(crate) fn caller(socket: IpAddr, headers: &HeaderMap, proxies: &[IpNet]) -> Option<IpAddr> {
    let lines = headers.get_all("x-forwarded-for").iter().rev();
    let forwarded = lines.flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b',')).map(address);
    let mut hops = std::iter::once(Some(socket)).chain(forwarded).map(|hop| hop.map(|it| it.to_canonical()));
    hops.find(|hop| hop.is_none_or(|address| !proxies.iter().any(|range| range.contains(&address))))?
}

/// Some proxies add the port.
fn address(entry: &[u8]) -> Option<IpAddr> {
    let text = str::from_utf8(entry).ok()?.trim();
    text.parse().ok().or_else(|| Some(text.parse::<SocketAddr>().ok()?.ip()))
}
