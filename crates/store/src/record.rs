//! What can be stored, and how it is found again.

use std::ops::{Deref, DerefMut};

use equitri_protocol::Timestamp;
use equitri_protocol::delivery::Names;
use equitri_table::{Key, Place};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::work::WakeUp;

/// A value with a place in the table. Its JSON form is the stored format: a later release must read it.
pub trait Record: Serialize + DeserializeOwned + Send + Sync {
    fn key(&self) -> Key;

    /// When a worker must next look at it: its place in the `due` index.
    fn due(&self) -> Option<WakeUp> {
        None
    }

    /// Its place in the `list` index.
    fn listed(&self) -> Option<Place> {
        None
    }

    /// Its place in the `open` index, which holds only what is unfinished.
    fn open(&self) -> Option<Place> {
        None
    }

    /// From this time on it reads as missing, and the table may remove it.
    fn expires(&self) -> Option<Timestamp> {
        None
    }

    /// Replaces each former name that is no part of a key with the name in use. Every read does this.
    fn rename(&mut self, _: &Names) {}
}

/// A record, with what the table held when it was last read or written.
#[derive(Clone, Debug)]
pub struct Stored<T> {
    pub value: T,
    /// `None` if the table held nothing.
    pub(crate) revision: Option<Revision>,
}

/// One write of a record. The next can be made on condition that this is still the last.
#[derive(Clone, Debug)]
pub(crate) struct Revision {
    pub id: String,
    pub format: u64,
    pub due: Option<WakeUp>,
    /// How many rows of their own hold the body, if it is too large for the record's.
    pub parts: u32,
}

impl<T> Stored<T> {
    /// For a record that the table does not hold yet.
    pub fn new(value: T) -> Self {
        Self { value, revision: None }
    }

    pub fn exists(&self) -> bool {
        self.revision.is_some()
    }
}

impl<T> Deref for Stored<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Stored<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}
