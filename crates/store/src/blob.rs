//! The bodies of rows. Each is deflated JSON: DynamoDB bills by size, and its own types lose digits and key order.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::{Read, Write};

use equitri_protocol::Timestamp;
use equitri_table::{Key, Row};
use flate2::Compression;
use flate2::bufread::DeflateDecoder;
use flate2::write::DeflateEncoder;

use crate::error::StoreError;

/// Below DynamoDB's 400 KB, also for bytes that do not compress.
const PART_BYTES: usize = 350 * 1024;

/// Bytes that never change, split over as many rows as they need.
pub(crate) struct Blob {
    /// The parts' sort keys start with this one's.
    pub key: Key,
    pub parts: u32,
}

impl Blob {
    pub fn parts_for(bytes: &[u8]) -> u32 {
        bytes.chunks(PART_BYTES).len() as u32
    }

    /// Where the body of one revision of a large record is.
    pub fn of_record(record: &Key, revision: &str, parts: u32) -> Self {
        Self { key: Key::new(&record.pk, format!("~spill/{revision}")), parts }
    }

    pub fn keys(&self) -> impl Iterator<Item = Key> {
        (0..self.parts).map(|part| Key::new(&self.key.pk, format!("{}/{part}", self.key.sk)))
    }

    pub fn split(&self, bytes: &[u8], expires: Option<Timestamp>, effort: Effort) -> Result<Vec<Row>, StoreError> {
        let expires = expires.map(Timestamp::seconds);
        let row = |(key, part)| Ok(Row { key, body: deflate(part, effort)?, expires, ..Row::default() });
        self.keys().zip(bytes.chunks(PART_BYTES)).map(row).collect()
    }

    /// `None` if a part is not among the rows.
    pub fn join(&self, rows: &HashMap<Key, Row>) -> Result<Option<Vec<u8>>, StoreError> {
        rows_at(self.keys(), rows).map(inflate).transpose()
    }
}

/// How hard a body is deflated. A reader need not know.
#[derive(Clone, Copy)]
pub(crate) enum Effort {
    Quick,
    Thorough,
}

pub(crate) fn deflate(bytes: &[u8], effort: Effort) -> Result<Vec<u8>, StoreError> {
    thread_local! {
        /// To make one takes longer than to deflate a record.
        static QUICK: RefCell<DeflateEncoder<Vec<u8>>> = DeflateEncoder::new(Vec::new(), Compression::fast()).into();
        static THOROUGH: RefCell<DeflateEncoder<Vec<u8>>> = DeflateEncoder::new(Vec::new(), Compression::default()).into();
    }
    let encoder = match effort {
        // It can make bytes an eighth longer, for which a full part has no room.
        Effort::Quick if bytes.len() <= PART_BYTES / 2 => &QUICK,
        _ => &THOROUGH,
    };
    let deflated = encoder.with_borrow_mut(|encoder| encoder.write_all(bytes).and_then(|()| encoder.reset(Vec::new())));
    deflated.map_err(StoreError::unwritable)
}

/// The bodies of the rows, one after another.
pub(crate) fn inflate<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Result<Vec<u8>, StoreError> {
    let mut bytes = Vec::new();
    for Row { key, body, .. } in rows {
        DeflateDecoder::new(&body[..]).read_to_end(&mut bytes).map_err(|error| StoreError::unreadable(key, error))?;
    }
    Ok(bytes)
}

fn rows_at(keys: impl Iterator<Item = Key>, rows: &HashMap<Key, Row>) -> Option<Vec<&Row>> {
    keys.map(|key| rows.get(&key)).collect()
}
