//! Keeps callbacks and downloads out of private networks.
//!
//! The check sits in the resolver that the connection uses, so a name cannot pass it and then change.
//! A literal address has no such gap: the allow-list itself has to name it.
//! A proxy resolves a name for itself, so there we can only look before the call.

use std::net::{IpAddr, SocketAddr};
use std::sync::LazyLock;

use ipnet::IpNet;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

/// What does not lead to the public internet. For IPv6, neither does anything outside [`GLOBAL_V6`].
static PRIVATE: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    let ranges = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
                  192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 \
                  2001::/23 2001:db8::/32 2002::/16";
    ranges.split(' ').filter_map(|range| range.parse().ok()).collect()
});
const GLOBAL_V6: std::ops::Range<u16> = 0x2000..0x4000;

#[derive(Clone, PartialEq)]
pub struct Guard {
    pub allowed: Vec<IpNet>,
}

#[derive(Debug, thiserror::Error)]
#[error("its host leads to a private address, which callbacks.allowed_hosts does not name")]
pub(crate) struct PrivateAddress;

/// Where a host is, as far as this machine can tell.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Whereabouts {
    /// On the internet, or unknown here: behind a proxy, outside names often do not resolve.
    Outside,
    /// At a private address that the allow-list names.
    Allowed,
    Forbidden,
}

impl Guard {
    /// For a call that would go through a proxy.
    pub(crate) async fn locate(&self, url: &Url) -> Whereabouts {
        let addresses = match url.host() {
            Some(Host::Ipv4(address)) => vec![address.into()],
            Some(Host::Ipv6(address)) => vec![address.into()],
            Some(Host::Domain(name)) => {
                tokio::net::lookup_host((name, 0)).await.into_iter().flatten().map(|found| found.ip()).collect()
            }
            None => Vec::new(),
        };
        self.whereabouts(&addresses)
    }

    fn whereabouts(&self, addresses: &[IpAddr]) -> Whereabouts {
        let private = Vec::from_iter(addresses.iter().filter(|address| !admits(&[], **address)));
        match () {
            () if private.is_empty() => Whereabouts::Outside,
            () if private.iter().any(|address| admits(&self.allowed, **address)) => Whereabouts::Allowed,
            () => Whereabouts::Forbidden,
        }
    }
}

impl Resolve for Guard {
    fn resolve(&self, name: Name) -> Resolving {
        let allowed = self.allowed.clone();
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let admitted: Vec<SocketAddr> = found.filter(|address| admits(&allowed, address.ip())).collect();
            if admitted.is_empty() {
                return Err(PrivateAddress.into());
            }
            Ok(Box::new(admitted.into_iter()) as Addrs)
        })
    }
}

pub(crate) fn admits(allowed: &[IpNet], address: IpAddr) -> bool {
    let address = address.to_canonical();
    let within = |ranges: &[IpNet]| ranges.iter().any(|range| range.contains(&address));
    let special = matches!(address, IpAddr::V6(v6) if !GLOBAL_V6.contains(&v6.segments()[0]));
    within(allowed) || !(special || within(&PRIVATE))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proxy_is_given_no_host_that_has_a_private_address() {
        let guard = Guard { allowed: vec!["10.1.0.0/16".parse().unwrap()] };
        let locate = |found: &[&str]| guard.whereabouts(&Vec::from_iter(found.iter().map(|it| it.parse().unwrap())));
        assert_eq!(locate(&[]), Whereabouts::Outside);
        assert_eq!(locate(&["93.184.216.34"]), Whereabouts::Outside);
        assert_eq!(locate(&["10.1.2.3"]), Whereabouts::Allowed);
        assert_eq!(locate(&["93.184.216.34", "10.2.0.1"]), Whereabouts::Forbidden);
    }

    #[test]
    fn only_public_and_named_addresses_are_admitted() {
        let allowed = ["10.1.0.0/16".parse().unwrap()];
        assert_eq!(PRIVATE.len(), 16);
        for address in ["93.184.216.34", "2606:2800::1", "10.1.2.3", "::ffff:10.1.2.3"] {
            assert!(admits(&allowed, address.parse().unwrap()), "{address}");
        }
        let v4 = ["0.0.0.0", "10.2.0.1", "127.0.0.1", "169.254.1.1", "172.31.0.1", "100.64.0.1", "255.255.255.255"];
        let v6 = ["::", "::1", "::ffff:127.0.0.1", "64:ff9b::a02:1", "2002:a02:1::", "fd00::1", "fe80::1", "ff02::1"];
        for address in v4.into_iter().chain(v6) {
            assert!(!admits(&allowed, address.parse().unwrap()), "{address}");
        }
    }
}
