//! A link's or a target's `tls`, made ready for a call.

use std::collections::BTreeSet;
use std::error::Error;
use std::io;
use std::sync::{Mutex, PoisonError};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use equitri_config::{CertificateFile, Identity, Tls};
use equitri_protocol::digest;
use reqwest::{Certificate, ClientBuilder};
use rustls::AlertDescription;
use secrecy::ExposeSecret;

use crate::Secrets;
use crate::cause::root_cause;

pub(crate) const CERTIFICATE_REFUSED: &str = "the server wants another client certificate";

/// What a call trusts beside the public authorities, and what it shows. By default, nothing.
#[derive(Clone, Default)]
pub struct Certificates {
    authorities: Vec<Certificate>,
    identity: Option<reqwest::Identity>,
    /// It changes whenever one of them does.
    pub(crate) fingerprint: String,
}

impl Certificates {
    /// The error holds nothing of the key.
    pub async fn load(tls: Option<&Tls>, secrets: &Secrets) -> Result<Self, String> {
        let Some(Tls { ca, identity }) = tls else { return Ok(Self::default()) };
        let mut certificates = Self::trusting(ca.as_ref())?;
        if let Some(identity) = identity {
            let (loaded, fingerprint) = load_identity(identity, secrets).await?;
            certificates.identity = Some(loaded);
            certificates.fingerprint += &fingerprint;
        }
        Ok(certificates)
    }

    pub(crate) fn trusting(ca: Option<&CertificateFile>) -> Result<Self, String> {
        let Some(text) = ca.map(pem).transpose()? else { return Ok(Self::default()) };
        let authorities = Certificate::from_pem_bundle(text.as_bytes()).map_err(|error| root_cause(&error))?;
        Ok(Self { authorities, identity: None, fingerprint: digest(&text) })
    }

    pub(crate) fn add_to(&self, client: ClientBuilder) -> ClientBuilder {
        let client = self.authorities.iter().cloned().fold(client, ClientBuilder::add_root_certificate);
        self.identity.iter().cloned().fold(client, ClientBuilder::identity)
    }
}

/// Gives it with its fingerprint.
async fn load_identity(identity: &Identity, secrets: &Secrets) -> Result<(reqwest::Identity, String), String> {
    /// The fingerprints of the keys that have been found to fit their certificates.
    static CHECKED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let key = secrets.get(&identity.key).await.map_err(|error| error.to_string())?;
    // A store that takes only one line has the line ends written out.
    let both = pem(&identity.certificate)? + &key.expose_secret().replace("\\n", "\n") + "\n";
    let setting = &identity.key_setting;
    let loaded = reqwest::Identity::from_pem(both.as_bytes());
    let loaded = loaded.map_err(|_| format!("{setting} is not a private key as PEM, with no password"))?;
    let fingerprint = digest(&both);
    let mut checked = CHECKED.lock().unwrap_or_else(PoisonError::into_inner);
    if !checked.contains(&fingerprint) {
        // Only a client checks the pair. Left to the call, a mismatch would end its delivery as rejected.
        let trial = reqwest::Client::builder().tls_built_in_root_certs(false).identity(loaded.clone()).build();
        trial.map_err(|error| format!("{setting} does not work with its certificate: {}", root_cause(&error)))?;
        checked.insert(fingerprint.clone());
    }
    Ok((loaded, fingerprint))
}

/// The file's certificates, and nothing else that it holds.
fn pem(file: &CertificateFile) -> Result<String, String> {
    let found = file.read().map_err(|error| format!("{} {}", error.place.key, error.problem))?;
    let section = |der| format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", STANDARD.encode(der));
    Ok(found.iter().map(section).collect())
}

/// Whether the server ended the handshake over our certificate, and so has read no request.
///
/// In TLS 1.3 the client has finished its part by then, so this comes as the failure of the request.
pub(crate) fn is_certificate_refusal(cause: &(dyn Error + 'static)) -> bool {
    use AlertDescription::*;
    let inner = cause.downcast_ref::<io::Error>().and_then(io::Error::get_ref);
    matches!(
        inner.and_then(|inner| inner.downcast_ref()).or(cause.downcast_ref()),
        Some(rustls::Error::AlertReceived(
            CertificateRequired
                | BadCertificate
                | UnsupportedCertificate
                | CertificateRevoked
                | CertificateExpired
                | CertificateUnknown
                | UnknownCA
        ))
    )
}
