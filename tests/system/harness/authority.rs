//! A company's own certificate authority.

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;
use rustls::{RootCertStore, ServerConfig};

use super::Mock;

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub fn new(name: &str) -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, name);
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// A certificate for 127.0.0.1 and `outside.test`, which a client can show too, and its key. Both are PEM.
    pub fn issue(&self) -> (String, String) {
        let (certificate, key) = self.sign();
        (certificate.pem(), key.serialize_pem())
    }

    /// A server with a certificate from this authority, which demands one of its clients too.
    pub async fn mock(&self) -> Mock {
        let mut roots = RootCertStore::empty();
        roots.add(self.0.der().clone()).unwrap();
        self.serve(WebPkiClientVerifier::builder_with_provider(roots.into(), ring()).build().unwrap()).await
    }

    /// As [`Self::mock`], for any client.
    pub async fn open_mock(&self) -> Mock {
        self.serve(WebPkiClientVerifier::no_client_auth()).await
    }

    async fn serve(&self, clients: Arc<dyn ClientCertVerifier>) -> Mock {
        let (certificate, key) = self.sign();
        let (chain, key) = (vec![certificate.der().clone()], PrivateKeyDer::Pkcs8(key.serialize_der().into()));
        let tls = ServerConfig::builder_with_provider(ring()).with_safe_default_protocol_versions().unwrap();
        Mock::secured(tls.with_client_cert_verifier(clients).with_single_cert(chain, key).unwrap()).await
    }

    fn sign(&self) -> (rcgen::Certificate, KeyPair) {
        let (params, key) = (
            CertificateParams::new(["127.0.0.1", "outside.test"].map(str::to_owned)).unwrap(),
            KeyPair::generate().unwrap(),
        );
        (params.signed_by(&key, &self.0).unwrap(), key)
    }
}

#[expect(deprecated, reason = "the connector's own TLS goes through ring too")]
fn ring() -> Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}
