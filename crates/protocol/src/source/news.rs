//! What the backend may have been told of a task.

use crate::{Document, Event, Pointer, Timestamp};

/// One version that came from the peer, or that was sent to set the backend right.
#[derive(Clone, Debug)]
pub struct News {
    /// Rises with each, and names it.
    pub serial: u64,
    pub at: Timestamp,
    pub document: Document,
    /// Where the peer has changed the task.
    pub changed: Vec<Pointer>,
    /// Where it sets the backend right.
    pub reverted: Vec<Pointer>,
    /// The backend's record began with this, so no edit of the backend's can be older.
    pub is_first: bool,
    pub arrival: Arrival,
}

/// What has become of its deliveries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrival {
    /// It has none. The backend may still have read it, from the feed or the API.
    NotSent,
    UnderWay,
    At(Timestamp),
}

impl News {
    pub fn new<D>(serial: u64, at: Timestamp, event: &Event<D>, document: Document, arrival: Arrival) -> Self {
        let changed = if let Event::TaskUpdated(change) = event { change.changed.clone() } else { Vec::new() };
        let reverted = if let Event::TaskReverted(change) = event { change.changed.clone() } else { Vec::new() };
        Self { serial, at, document, changed, reverted, is_first: matches!(event, Event::TaskCreated(_)), arrival }
    }

    pub(super) fn changes(&self, path: &Pointer) -> bool {
        self.changed.iter().any(|changed| changed.overlaps(path))
    }

    /// Whether even a target that sends only what has changed sends this place.
    pub(super) fn names(&self, path: &Pointer) -> bool {
        self.changed.iter().chain(&self.reverted).any(|named| named.overlaps(path))
    }

    /// Whether it can have put its value at this place in the backend.
    pub(super) fn carries(&self, path: &Pointer) -> bool {
        self.arrival != Arrival::NotSent || self.is_first || self.changes(path)
    }

    pub(super) fn arrived_by(&self, time: Timestamp) -> bool {
        matches!(self.arrival, Arrival::At(at) if at <= time)
    }

    /// Whether it has reached the backend since then, or still will.
    pub(super) fn arrives_after(&self, time: Timestamp) -> bool {
        self.arrival != Arrival::NotSent && !self.arrived_by(time)
    }
}
