//! The rules on what one party may send, and when.

use std::collections::BTreeMap;

use crate::sync::party::{Answer, Call, Command, HOUR, Millis, Request, SECOND};

const LOOP_LIMIT: u32 = 500;
const MIN_GAP: Millis = 10 * SECOND;
/// Four hours, and time for crashes, lost wake-ups and the FETCH before a repeat.
const MAX_GAP: Millis = 4 * HOUR + HOUR / 2;

#[derive(Default)]
pub struct Wire {
    pub broken: Vec<&'static str>,
    /// How many INDICATIONs it has received, and how many of them it has followed with a FETCH and a SYNC.
    heard: u32,
    served: u32,
    /// For each worker that has sent a FETCH and no SYNC: `heard` at the time, and the count that it got.
    fetches: BTreeMap<usize, (u32, Option<u32>)>,
    /// The earliest time for an INDICATION. It is never while one is under way.
    quiet_until: Millis,
    /// The count that it has announced and had no SYNC for, and since when it has been free to repeat that.
    open: Option<(u32, Millis)>,
    released: bool,
}

impl Wire {
    pub fn sent(&mut self, now: Millis, call: Call) {
        match call.request {
            Request::Indication(count) => {
                self.require(self.served == self.heard, "sends an INDICATION while it owes a FETCH and a SYNC");
                self.require(count < LOOP_LIMIT || self.released, "announces a count of 500 or more");
                self.require(now >= self.quiet_until, "sends an INDICATION within 10 s of the end of the last");
                self.require_repeat(now);
                (self.quiet_until, self.open) = (Millis::MAX, Some((count, now)));
            }
            Request::Fetch => drop(self.fetches.insert(call.worker, (self.heard, None))),
            Request::Sync { count, .. } => {
                let (heard, fetched) = self.fetches.remove(&call.worker).unwrap_or_default();
                self.require(fetched == Some(count), "sends a SYNC for a count that it has not just fetched");
                self.served = self.served.max(heard);
                self.free_to_repeat(now);
            }
        }
    }

    pub fn returned(&mut self, now: Millis, call: Call, answer: &Answer) {
        match (call.request, answer) {
            (Request::Indication(_), _) => self.quiet_until = now + MIN_GAP,
            (Request::Fetch, Answer::Version(count, _)) => {
                self.fetches.entry(call.worker).or_default().1 = Some(*count)
            }
            _ => {}
        }
    }

    pub fn received(&mut self, request: Request) {
        match request {
            Request::Indication(_) => self.heard += 1,
            Request::Sync { count, .. } => drop(self.open.take_if(|(announced, _)| count >= *announced)),
            Request::Fetch => {}
        }
    }

    pub fn commanded(&mut self, now: Millis, command: Command) {
        match command {
            Command::Release => self.released = true,
            Command::DismissFailingFetch => self.served = self.heard,
            _ => return,
        }
        self.free_to_repeat(now);
    }

    /// The party has no task, so there is nothing that a peer could fetch and sync.
    pub fn withdrawn(&mut self) {
        self.open = None;
    }

    pub fn finish(&mut self, now: Millis) {
        self.require(self.served == self.heard, "never follows an INDICATION with a FETCH and a SYNC");
        self.require_repeat(now);
    }

    fn free_to_repeat(&mut self, now: Millis) {
        self.open.iter_mut().for_each(|(_, since)| *since = now);
    }

    fn require_repeat(&mut self, now: Millis) {
        let in_time = self.open.is_none_or(|(_, since)| now - since <= MAX_GAP);
        self.require(in_time, "has had no SYNC, and does not repeat its INDICATION within 4 hours");
    }

    fn require(&mut self, kept: bool, rule: &'static str) {
        self.broken.extend((!kept).then_some(rule));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ANNOUNCE: Call = Call { worker: 0, request: Request::Indication(5) };
    const FETCH: Call = Call { worker: 1, request: Request::Fetch };
    const SYNC: Call = Call { worker: 1, request: Request::Sync { count: 5, refused: false } };

    /// What is broken by an INDICATION at `repeat`, if the first ended at 3 s and `between` happened then.
    fn broken(between: impl FnOnce(&mut Wire), repeat: Millis) -> String {
        let mut wire = Wire::default();
        wire.sent(0, ANNOUNCE);
        wire.returned(3 * SECOND, ANNOUNCE, &Answer::Accepted);
        between(&mut wire);
        wire.sent(repeat, ANNOUNCE);
        wire.broken.concat()
    }

    #[test]
    fn each_broken_rule_is_noticed() {
        assert_eq!(broken(|_| {}, 13 * SECOND), "");
        assert!(broken(|_| {}, 13 * SECOND - 1).contains("within 10 s"));
        assert!(broken(|wire| wire.received(Request::Sync { count: 4, refused: false }), 5 * HOUR).contains("4 hours"));
        assert!(broken(|wire| wire.sent(3 * SECOND, SYNC), HOUR).contains("not just fetched"));
        let fetch_begun_too_early = |wire: &mut Wire| {
            wire.sent(3 * SECOND, FETCH);
            wire.received(Request::Indication(5));
            wire.returned(3 * SECOND, FETCH, &Answer::Version(5, Default::default()));
            wire.sent(3 * SECOND, SYNC);
        };
        assert!(broken(fetch_begun_too_early, HOUR).contains("owes"));
    }
}
