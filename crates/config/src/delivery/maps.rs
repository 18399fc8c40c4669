//! `[maps.NAME]`: the peer's words beside the backend's.

use equitri_protocol::backend::{WordMap, spelled};

use crate::ConfigError;
use crate::read::{Entry, FromEntry};

/// The table within a map that names the way back.
const WAY_BACK: &str = "to_peer";

impl FromEntry for WordMap {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        let (named, words): (Vec<_>, Vec<_>) =
            entry.members()?.into_iter().partition(|(word, entry)| *word == WAY_BACK && entry.members().is_ok());
        let mut map = Self::default();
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
