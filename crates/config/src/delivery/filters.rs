//! The filters that translate between the peer and the backend: words by a map, and times by a format and a zone.
//!
//! Each lets a missing value and a null pass, and fails on anything else that it cannot translate.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use equitri_protocol::Id;
use equitri_protocol::backend::{TimeFormat, WordMap, spelled};
use minijinja::{Environment, Error, ErrorKind, Value};
use regex_lite::Regex;
use serde_json::Value as Json;

use super::template_value::{unwrap, wrap};

const MAX_QUOTED_CHARS: usize = 80;

/// The filters, and a note of what they have translated for the peer.
#[derive(Clone, Debug, Default)]
pub struct Translator {
    maps: Arc<BTreeMap<Id, WordMap>>,
    translations: Arc<Mutex<BTreeMap<String, Vec<Translation>>>>,
}

/// One value of the backend's, and how a value of the peer's would be put into its terms.
#[derive(Debug, PartialEq)]
enum Translation {
    Word { map: String, backends: String },
    Time { format: String, zone: String, backends: String },
}

impl Translator {
    pub(super) fn new(maps: BTreeMap<Id, WordMap>) -> Self {
        Self { maps: Arc::new(maps), ..Self::default() }
    }

    /// One with the same maps that has translated nothing yet.
    pub(super) fn fresh(&self) -> Self {
        Self { maps: self.maps.clone(), ..Self::default() }
    }

    /// Whether the backend would show `held` just as it has shown the value that became `translated`.
    ///
    /// A round trip can lose something: two words share one, or a format has no seconds. That is no change.
    pub fn cannot_tell(&self, translated: &Json, held: &Json) -> bool {
        let (translations, held) = (self.translations.lock().unwrap_or_else(PoisonError::into_inner), spelled(held));
        translations.get(&spelled(translated)).into_iter().flatten().any(|translation| match translation {
            Translation::Word { map, backends } => self
                .word(map, &held, WordMap::to_backend)
                .is_ok_and(|word| spelled(&word).eq_ignore_ascii_case(backends.trim())),
            Translation::Time { format, zone, backends } => {
                to_local(&held, format, zone).is_ok_and(|time| time == *backends)
            }
        })
    }

    pub(super) fn add_to(&self, environment: &mut Environment) {
        let this = self.clone();
        environment.add_filter("to_backend", move |value: Value, map: &str| {
            translate(value, |word| this.word(map, word, WordMap::to_backend))
        });
        let this = self.clone();
        environment.add_filter("to_peer", move |value: Value, map: &str| {
            translate(value, |word| {
                let peers = this.word(map, word, WordMap::to_peer)?;
                Ok(this.note(peers, Translation::Word { map: map.to_owned(), backends: word.to_owned() }))
            })
        });
        environment.add_filter("to_local", |value: Value, format: &str, zone: &str| {
            translate(value, |time| Ok(if time.is_empty() { Json::Null } else { to_local(time, format, zone)?.into() }))
        });
        let this = self.clone();
        environment.add_filter("from_local", move |value: Value, format: &str, zone: &str| {
            translate(value, |time| {
                if time.trim().is_empty() {
                    return Ok(Json::Null);
                }
                let peers = from_local(time.trim(), format, zone)?;
                let backends = to_local(&peers, format, zone)?;
                Ok(this.note(peers.into(), Translation::Time { format: format.into(), zone: zone.into(), backends }))
            })
        });
    }

    /// Finds an unknown filter, map, zone or format in some code, also in a branch that a trial would not take.
    pub(super) fn check(&self, code: &str, environment: &Environment) -> Result<(), String> {
        const TEXT: &str = r#""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"#;
        let filter = Regex::new(&format!(r"{TEXT}|\|\s*(\w+)(?:\(\s*({TEXT})\s*(?:,\s*({TEXT})\s*)?\))?"));
        for found in filter.map_err(|error| error.to_string())?.captures_iter(code) {
            let Some(name) = found.get(1).map(|name| name.as_str()) else { continue };
            let argument = |index| found.get(index).map(|it| &it.as_str()[1..it.len() - 1]);
            match (name, argument(2), argument(3)) {
                ("to_peer" | "to_backend", Some(map), _) => self.map(map).map(drop)?,
                ("to_local", Some(format), Some(zone)) => to_local("2026-03-04T09:00Z", format, zone).map(drop)?,
                ("from_local", Some(format), Some(zone)) => {
                    from_local(&to_local("2026-03-04T09:00Z", format, zone)?, format, zone).map(drop)?;
                }
                ("to_local" | "from_local", Some(_), None) => return Err(format!("{name} needs a format and a zone")),
                _ => {
                    let trial = environment.render_str(&format!("{{{{ none | {name} }}}}"), ());
                    if trial.is_err_and(|error| error.kind() == ErrorKind::UnknownFilter) {
                        return Err(format!("unknown filter: {name}"));
                    }
                }
            }
        }
        Ok(())
    }

    pub(super) fn map_names(&self) -> Vec<&str> {
        self.maps.keys().map(Id::as_str).collect()
    }

    pub(super) fn map(&self, name: &str) -> Result<&WordMap, String> {
        self.maps.get(name).ok_or_else(|| format!("there is no map {} under [maps]", quoted(name)))
    }

    fn word(
        &self,
        map: &str,
        word: &str,
        way: for<'a> fn(&'a WordMap, &str) -> Option<&'a Json>,
    ) -> Result<Json, String> {
        way(self.map(map)?, word).cloned().ok_or_else(|| format!("the map {map} lacks the word {}", quoted(word)))
    }

    fn note(&self, peers: Json, translation: Translation) -> Json {
        let mut translations = self.translations.lock().unwrap_or_else(PoisonError::into_inner);
        let known = translations.entry(spelled(&peers)).or_default();
        if !known.contains(&translation) {
            known.push(translation);
        }
        peers
    }
}

fn translate(value: Value, way: impl FnOnce(&str) -> Result<Json, String>) -> Result<Value, Error> {
    if value.is_undefined() || value.is_none() {
        return Ok(value);
    }
    way(&spelled(&unwrap(&value)?)).map(wrap).map_err(|cause| Error::new(ErrorKind::InvalidOperation, cause))
}

fn to_local(time: &str, format: &str, zone: &str) -> Result<String, String> {
    TimeFormat::new(format, zone).write(time).map(|time| spelled(&time))
}

fn from_local(time: &str, format: &str, zone: &str) -> Result<String, String> {
    TimeFormat::new(format, zone).read(time)
}

fn quoted(text: &str) -> String {
    format!("{:?}", text.chars().take(MAX_QUOTED_CHARS).collect::<String>())
}
