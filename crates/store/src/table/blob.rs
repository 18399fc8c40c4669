//! Bytes that never change, split over as many items as they need.

use std::collections::HashMap;

use equitri_protocol::Timestamp;

use super::item::{Item, deflate};
use super::{Key, StoreError};

/// Below DynamoDB's 400 KB, also for bytes that do not compress.
const PART_BYTES: usize = 350 * 1024;

pub(super) struct Blob {
    /// The parts' sort keys start with this one's.
    pub key: Key,
    pub parts: u32,
}

impl Blob {
    pub fn parts_for(bytes: &[u8]) -> u32 {
        bytes.chunks(PART_BYTES).len() as u32
    }

    /// Where the body of one revision of a large record is.
    pub fn spilled(record: &Key, revision: &str, parts: u32) -> Self {
        Self { key: Key::new(&record.pk, format!("~spill/{revision}")), parts }
    }

    pub fn keys(&self) -> impl Iterator<Item = Key> {
        (0..self.parts).map(|part| Key::new(&self.key.pk, format!("{}/{part}", self.key.sk)))
    }

    pub fn split(&self, bytes: &[u8], expires: Option<Timestamp>) -> Result<Vec<Item>, StoreError> {
        let item = |(key, part)| {
            let mut item = Item::new(key, expires);
            item.set_body(deflate(part)?);
            Ok(item)
        };
        self.keys().zip(bytes.chunks(PART_BYTES)).map(item).collect()
    }

    /// `None` if a part is not among the items.
    pub fn join(&self, items: &HashMap<Key, Item>) -> Result<Option<Vec<u8>>, StoreError> {
        let mut bytes = Vec::new();
        for key in self.keys() {
            let Some(part) = items.get(&key) else { return Ok(None) };
            part.append_body_to(&mut bytes)?;
        }
        Ok(Some(bytes))
    }
}
