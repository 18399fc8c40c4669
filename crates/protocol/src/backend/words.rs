//! The peer's words beside the backend's.

use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct WordMap {
    pub to_backend: Vec<(String, Value)>,
    pub to_peer: Vec<(String, Value)>,
}

impl WordMap {
    pub fn to_backend(&self, word: &str) -> Option<&Value> {
        look_up(&self.to_backend, word)
    }

    pub fn to_peer(&self, word: &str) -> Option<&Value> {
        look_up(&self.to_peer, word)
    }
}

/// A form has only text, so the number 3 and the text "3" are one word.
pub fn spelled(word: &Value) -> String {
    word.as_str().map_or_else(|| word.to_string(), str::to_owned)
}

/// Letter case counts only where the map has two words that differ in nothing else.
fn look_up<'a>(pairs: &'a [(String, Value)], word: &str) -> Option<&'a Value> {
    let plain = word.trim().to_lowercase();
    let mut alike = pairs.iter().filter(|(known, _)| known.to_lowercase() == plain);
    let exact = pairs.iter().find(|(known, _)| known == word.trim());
    exact.or_else(|| alike.next().filter(|_| alike.next().is_none())).map(|(_, other)| other)
}
