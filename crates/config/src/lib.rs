//! The configuration file, and the wire layouts, schemas and templates that it names.
//!
//! Loading is part of every cold start, so it reads one file and compiles nothing. What the file
//! names is read on first use, or by [`Config::verify`].

mod access;
pub mod alerts;
mod auth;
mod compare;
mod consequences;
mod constants;
pub mod delivery;
mod error;
mod fields;
mod files;
mod hosts;
mod index;
mod json_schema;
mod link;
mod naming;
mod network;
mod policy;
mod proposal;
mod read;
mod retention;
mod schema;
mod secret;
pub mod settings;
pub mod source;
mod tls;
mod wire;

use std::collections::BTreeMap;
use std::path::Path;

use equitri_protocol::delivery::{Names, Naming};
use equitri_protocol::{Id, Retention, Role, TaskKey};

pub use access::{Access, ApiKey, ConsoleClient, Grant, IdentityProvider, Reach};
pub use auth::{ClientAuth, Inbound, Jwt, OAuth2, Outbound};
pub use consequences::Consequence;
pub use delivery::backend;
pub use error::{ConfigError, Place};
pub use files::{Files, LARGEST_FILE, Resend};
pub use hosts::Downloads;
pub use json_schema::json_schema;
pub use link::{Indication, Link, SyncMessage};
pub use network::{NetworkSettings, Proxy};
pub use proposal::Proposal;
pub use read::{UnfitUrl, is_loopback};
pub use schema::{Schema, SchemaMode, SchemaViolation};
pub use secret::SecretRef;
pub use tls::{CertificateFile, Identity, Tls, read_certificates};
pub use wire::{ExtraHeader, Headers, MAX_MESSAGE_BYTES, MAX_TASK_BYTES, Message, Wire, WireError};

use read::{ConfigText, Entry};

/// One installation's settings.
#[derive(Debug)]
pub struct Config {
    /// The backend's API keys, by the name that a task's history shows.
    pub keys: BTreeMap<Id, ApiKey>,
    pub identity_provider: Option<IdentityProvider>,
    pub network: NetworkSettings,
    pub links: BTreeMap<Id, Link>,
    pub link_names: Naming,
    pub deliveries: delivery::Deliveries,
    pub sources: BTreeMap<Id, source::Source>,
    pub source_names: Naming,
    pub retention: Retention,
    pub alerts: BTreeMap<Id, alerts::Alert>,
}

impl Config {
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        let path = path.as_ref();
        let file = path.display().to_string();
        let text = read::text_file(path).map_err(|error| {
            Place::file(&file).error(format!("cannot be read: {error}"), "name a TOML file that is saved as UTF-8")
        })?;
        Self::read(&ConfigText::new(&file, &text, path.parent().unwrap_or(Path::new(""))))
    }

    /// Files that `text` names are looked for in `dir`.
    pub fn parse(text: &str, dir: impl AsRef<Path>) -> Result<Self, ConfigError> {
        Self::read(&ConfigText::new("equitri.toml", text, dir.as_ref()))
    }

    /// The link that has this name, or had it.
    pub fn link(&self, name: &str) -> Option<&Link> {
        self.links.get(self.link_names.current(name)?)
    }

    /// The source that has this name, or had it.
    pub fn source(&self, name: &str) -> Option<&source::Source> {
        self.sources.get(self.source_names.current(name)?)
    }

    pub fn has_templated_source(&self) -> bool {
        self.sources.values().any(|source| source.template.is_some())
    }

    /// What the link that has this name, or had it, is called now. Any other name stands for itself.
    pub fn link_name<'a>(&'a self, name: &'a Id) -> &'a Id {
        self.link(name.as_str()).map_or(name, |link| &link.name)
    }

    /// A stored task's key as users see it: with the name that its link has now.
    pub fn shown(&self, task: &TaskKey) -> TaskKey {
        task.on(self.link_name(&task.link))
    }

    pub fn names(&self) -> Names {
        let masters = self.links.values().filter(|link| link.policy.role == Role::Master);
        let actions = self.deliveries.targets.values().filter(|target| target.action.is_some());
        Names {
            links: self.link_names.clone(),
            targets: self.deliveries.names.clone(),
            sources: self.source_names.clone(),
            masters: masters.map(|link| link.name.to_string()).collect(),
            actions: actions.map(|target| target.name.to_string()).collect(),
        }
    }

    /// Reads and compiles all that loading left for later. It reads no secret and calls no one.
    pub fn verify(&self) -> Result<(), ConfigError> {
        self.links.values().filter_map(|link| link.schema.as_ref()).try_for_each(Schema::verify)?;
        self.identity_provider.iter().flat_map(|provider| &provider.ca).try_for_each(|ca| ca.read().map(drop))?;
        self.tls_settings().try_for_each(Tls::verify)?;
        self.alerts.values().flat_map(|alert| &alert.ca).try_for_each(|ca| ca.read().map(drop))?;
        self.verify_templates()
    }

    /// Each `tls`: of the links, the targets and the callbacks.
    pub fn tls_settings(&self) -> impl Iterator<Item = &Tls> {
        let of_targets = self.deliveries.targets.values().map(|target| &target.tls);
        self.links.values().map(|link| &link.tls).chain(of_targets).chain([&self.deliveries.callbacks.tls]).flatten()
    }

    /// Compiles the templates and the expressions, of targets and of sources.
    pub fn verify_templates(&self) -> Result<(), ConfigError> {
        self.sources.values().try_for_each(|source| source.verify(&self.deliveries))?;
        self.deliveries.verify(&Vec::from_iter(self.sources.values().filter_map(|source| source.template.as_deref())))
    }

    fn read(source: &ConfigText) -> Result<Self, ConfigError> {
        let document = source.parse()?;
        let root = Entry::root(source, &document, &settings::FILE).table()?;
        let network = NetworkSettings::read(&root)?;
        source.check_urls_by(&network.plain_http);
        let links = root.named("links", Link::read)?;
        let names: Vec<_> = links.keys().map(Id::as_str).collect();
        let deliveries = delivery::Deliveries::read(&root, &Vec::from_iter(links.values()))?;
        let sources = root.named("sources", |name, entry| source::Source::read(name, entry, &names, &deliveries))?;
        let (link_names, source_names) =
            (naming::read(&root, &["links"], &[])?, naming::read(&root, &["sources"], &[])?);
        let (keys, identity_provider) = access::read(&root, &link_names)?;
        Ok(Self {
            keys,
            identity_provider,
            network,
            links,
            link_names,
            deliveries,
            sources,
            source_names,
            retention: root.get("retention")?.unwrap_or_default(),
            alerts: root.named("alerts", alerts::Alert::read)?,
        })
    }
}
