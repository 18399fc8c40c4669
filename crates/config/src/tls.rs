//! `tls`: a private authority to trust, and a client certificate to show.

use std::path::{Path, PathBuf};

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use crate::read::{Entry, FromEntry, text_file};
use crate::{ConfigError, Place, SecretRef};

/// It holds for every call of a link or a target, and so for its token endpoint too.
#[derive(Clone, Debug)]
pub struct Tls {
    /// Trusted beside the public authorities.
    pub ca: Option<CertificateFile>,
    pub identity: Option<Identity>,
}

#[derive(Clone, Debug)]
pub struct Identity {
    /// Ours first, and then any that lead to the authority.
    pub certificate: CertificateFile,
    pub key: SecretRef,
    /// Such as `links.gridsz.tls.key`.
    pub key_setting: String,
}

/// It is read at each use, so a renewed one needs no restart.
#[derive(Clone, Debug)]
pub struct CertificateFile {
    place: Place,
    path: PathBuf,
}

impl Tls {
    pub(crate) fn verify(&self) -> Result<(), ConfigError> {
        let mut files = self.ca.iter().chain(self.identity.iter().map(|identity| &identity.certificate));
        files.try_for_each(|file| file.read().map(drop))
    }
}

impl CertificateFile {
    pub fn read(&self) -> Result<Vec<CertificateDer<'static>>, ConfigError> {
        let mend = "name a PEM file beside the configuration; `openssl x509 -inform der` converts a binary one";
        read_certificates(&self.path).map_err(|problem| self.place.error(problem, mend))
    }
}

/// At least one, from a PEM file. The error goes on from the name of the setting.
pub fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let text = text_file(path).map_err(|error| format!("names a file that cannot be read: {error}"))?;
    let found: Vec<_> = CertificateDer::pem_slice_iter(text.as_bytes()).map(Result::ok).collect();
    let is_sound = |der: &CertificateDer| rustls::RootCertStore::empty().add(der.clone()).is_ok();
    match found.into_iter().map(|der| der.filter(is_sound)).collect::<Option<Vec<_>>>() {
        Some(found) if found.is_empty() => Err("names a file with no line BEGIN CERTIFICATE".to_owned()),
        Some(found) => Ok(found),
        None => Err("names a file with a damaged certificate".to_owned()),
    }
}

impl FromEntry for Tls {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        let table = entry.table()?;
        let has_identity = table.entry("certificate").or(table.entry("key")).is_some();
        let identity = || {
            Ok(Identity {
                certificate: table.require("certificate", r#""client.pem""#)?,
                key: table.require("key", r#""env:NAME""#)?,
                key_setting: format!("{}.key", entry.place.key),
            })
        };
        Ok(Self { ca: table.get("ca")?, identity: has_identity.then(identity).transpose()? })
    }
}

impl FromEntry for CertificateFile {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        let name = entry.read::<String>()?;
        if SecretRef::parse(&name).is_some() {
            return Err(
                entry.error("is written like a secret", "a certificate is public, so write only its file's path")
            );
        }
        Ok(Self { place: entry.place.clone(), path: entry.dir().join(name) })
    }
}
