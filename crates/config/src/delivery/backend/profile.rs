//! Profiles: the requests of one product, as a file that a backend's own settings are laid over.

use std::borrow::Cow;

use crate::ConfigError;
use crate::read::{ConfigText, Entry, suggest, text_file};

pub struct Profile {
    pub name: &'static str,
    pub text: &'static str,
    /// The settings that a user writes to join the product.
    pub starter: &'static str,
}

macro_rules! built_in {
    ($($name:literal),*) => {
        &[$(Profile {
            name: $name,
            text: include_str!(concat!("../../../profiles/", $name, ".toml")),
            starter: include_str!(concat!("../../../profiles/starters/", $name, ".toml")),
        }),*]
    };
}

pub const BUILT_IN: &[Profile] =
    built_in!("redmine", "gitea", "tryton", "servicenow", "dataverse", "business-central", "odoo");

pub fn named(name: &str) -> Option<&'static Profile> {
    BUILT_IN.iter().find(|profile| profile.name.eq_ignore_ascii_case(name.trim()))
}

/// Has `read` see the backend's section with its profile, if it names one, beneath it.
pub(super) fn with_profile<T>(
    backend: &Entry,
    read: impl FnOnce(&Entry) -> Result<T, ConfigError>,
) -> Result<T, ConfigError> {
    let Some((_, setting)) = backend.members()?.into_iter().find(|(key, _)| *key == "profile") else {
        return read(backend);
    };
    let name = setting.text()?;
    let (file, text) = match named(name) {
        Some(profile) => (format!("the profile {}", profile.name), Cow::Borrowed(profile.text)),
        None if name.contains(['.', '/']) => {
            let unread = |error| setting.error(format!("cannot be read: {error}"), "name a TOML file beside this one");
            (name.to_owned(), text_file(&setting.dir().join(name)).map_err(unread)?.into())
        }
        None => {
            let names = Vec::from_iter(BUILT_IN.iter().map(|profile| profile.name));
            return Err(setting.error("is neither a built-in profile nor a file", suggest(name, &names)));
        }
    };
    let source = ConfigText::new(&file, &text, setting.dir());
    source.check_urls_by(setting.plain_http());
    let document = source.parse()?;
    let mut profile = Entry::root(&source, &document, backend.kind);
    profile.place.key.clone_from(&backend.place.key);
    if let Some((_, own)) = profile.members()?.iter().find(|(key, _)| ["profile", "formerly"].contains(key)) {
        return Err(own.error("has no place in a profile", "move it to the backend's own section"));
    }
    read(&backend.clone().over(profile))
}
