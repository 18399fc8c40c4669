//! `[maps.NAME]`: the peer's words beside the backend's.

use serde_json::Value;

use crate::ConfigError;
use crate::read::{Entry, FromEntry};

/// The table within a map that names the way back.
const WAY_BACK: &str = "to_peer";

#[derive(Debug)]
pub(super) struct WordMap {
    to_backend: Vec<(String, Value)>,
    to_peer: Vec<(String, Value)>,
}

impl WordMap {
    pub fn to_backend(&self, word: &str) -> Option<&Value> {
        look_up(&self.to_backend, word)
    }

    pub fn to_peer(&self, word: &str) -> Option<&Value> {
        look_up(&self.to_peer, word)
    }
}

impl FromEntry for WordMap {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        let (named, words): (Vec<_>, Vec<_>) =
            entry.members()?.into_iter().partition(|(word, entry)| *word == WAY_BACK && entry.members().is_ok());
        let mut map = Self { to_backend: Vec::new(), to_peer: Vec::new() };
        for (_, table) in &named {
            for (word, entry) in table.members()? {
                map.to_peer.push((word.to_owned(), entry.scalar()?));
            }
        }
        let named = map.to_peer.len();
        for (peers, word) in words {
            let backends = word.scalar()?;
            match map.to_peer.iter().position(|(known, _)| *known == spelled(&backends)) {
                None => map.to_peer.push((spelled(&backends), peers.into())),
                Some(index) if index < named => {}
                Some(_) => {
                    let mend = format!("under [{}.{WAY_BACK}], say which of them it becomes", entry.place.key);
                    return Err(word.error("maps to the same word as an earlier one, so the way back is unclear", mend));
                }
            }
            map.to_backend.push((peers.to_owned(), backends));
        }
        Ok(map)
    }
}

/// A form has only text, so the number 3 and the text "3" are one word.
pub(super) fn spelled(word: &Value) -> String {
    word.as_str().map_or_else(|| word.to_string(), str::to_owned)
}

/// Letter case counts only where the map has two words that differ in nothing else.
fn look_up<'a>(pairs: &'a [(String, Value)], word: &str) -> Option<&'a Value> {
    let plain = word.trim().to_lowercase();
    let mut alike = pairs.iter().filter(|(known, _)| known.to_lowercase() == plain);
    let exact = pairs.iter().find(|(known, _)| known == word.trim());
    exact.or_else(|| alike.next().filter(|_| alike.next().is_none())).map(|(_, other)| other)
}
