//! What the table stores under a key.

use crate::{Index, Key, Place};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Row {
    pub key: Key,
    /// The version of the stored format that it was written in.
    pub format: u64,
    /// Up to 390 KB.
    pub body: Vec<u8>,
    /// In place of a body: how many other rows hold it.
    pub parts: u32,
    /// The random id of the write that made it, on which the next write can depend.
    pub revision: Option<String>,
    /// In epoch seconds: when it may be removed.
    pub expires: Option<u64>,
    /// In epoch seconds: when it was written. Only a row without a revision has this.
    pub written: Option<u64>,
    /// At most one in each index.
    pub places: Vec<Place>,
}

impl Row {
    pub fn place_in(&self, index: Index) -> Option<&Place> {
        self.places.iter().find(|place| place.partition.index == index)
    }

    /// A little more than DynamoDB counts for it, against its limits and on its bill.
    pub fn size(&self) -> usize {
        // These cover the names of the attributes, the numbers, and a place's position.
        const FOR_A_ROW: usize = 100;
        const FOR_A_PLACE: usize = 50;
        let texts = self.key.pk.len() + self.key.sk.len() + self.revision.as_ref().map_or(0, String::len);
        let places: usize = self.places.iter().map(|place| FOR_A_PLACE + place.partition.name.len()).sum();
        FOR_A_ROW + texts + places + self.body.len()
    }
}
