//! Asking a backend which of its records have changed.
//!
//! A poll only makes pairs due. So one that is cut short and repeated does no harm, and the reread is the net under
//! whatever it misses.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::delivery::{CallResult, Rules, is_ahead};
use crate::ids::fingerprint;
use crate::{Lease, Retry, Timestamp};

/// How far the first poll looks back, since the backend's clock is not known yet.
const FIRST_LOOK_BACK: Duration = Duration::from_secs(24 * 3600);
/// A second save can share the `updated` of the first, unless it comes this much later.
pub(super) const GRAIN: Duration = Duration::from_secs(2);
const MAX_REMEMBERED: usize = 2000;
/// A list that is longer has probably ignored its filter.
const MAX_PAGES: u32 = 1000;
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
/// A poll counts as stopped once it has not ended for this long beyond its pace.
const PATIENCE: Duration = Duration::from_secs(300);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Poll {
    /// By the backend's clock: all that was saved before this has been seen.
    mark: Option<Timestamp>,
    /// The poll that is under way.
    pass: Option<Pass>,
    /// The rows of the last poll and of this one, by a fingerprint of their references. The overlap shows them again.
    remembered: BTreeMap<u64, Remembered>,
    number: u64,
    /// The last poll has left the mark where it was, since its rows moved.
    was_held_back: bool,
    lease: Option<Lease>,
    pub due: Option<Timestamp>,
    pub ended: Option<Timestamp>,
    /// Since when it has had leave to run, and has not ended.
    awaited_since: Option<Timestamp>,
    failures: u32,
    /// Since when it fails, and why it last did.
    pub failure: Option<(Timestamp, String)>,
}

/// Which page is asked for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Position {
    /// Which of the backend's lists of changes: that of its records is the first.
    pub list: usize,
    pub since: Timestamp,
    pub offset: usize,
    /// Counted from 0.
    pub page: u32,
    /// What the last page gave as the way on: an address, or a token.
    pub cursor: Option<String>,
}

/// How a page says that there is another.
#[derive(Clone, Debug, PartialEq)]
pub enum Continuation {
    Last,
    Cursor(String),
    /// The request counts rows or pages, so only an empty page is the last.
    UnlessEmpty,
}

#[derive(Clone, Debug)]
pub struct Row {
    pub reference: String,
    pub updated: Option<Timestamp>,
    /// See [`Reading::fingerprint`](super::Reading::fingerprint).
    pub fingerprint: u64,
    /// See [`Reading::members`](super::Reading::members).
    pub members: Option<u64>,
    /// For a row that is a comment or a file of the record: its id.
    pub member: Option<String>,
}

/// One page of a list of changes, once the pairs of its new rows are due.
pub struct PolledPage<'a> {
    /// Each with whether its pair has read just that.
    pub rows: &'a [(Row, bool)],
    pub continuation: Continuation,
    /// The list has the oldest saves first.
    pub is_sorted: bool,
    /// How many lists the backend has.
    pub lists: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Pass {
    position: Position,
    /// Where each of its lists begins.
    since: Timestamp,
    began: Timestamp,
    pages: u32,
    latest: Option<Timestamp>,
    latest_of_first_page: Option<Timestamp>,
    /// A row has come twice with other values, so another may have slipped to a page that we had passed.
    has_moved: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Remembered {
    fingerprint: u64,
    poll: u64,
    /// The row does not show all that a read does. So a second save in the same second would not show, and it gets
    /// a second look from this time on.
    look_again: Option<Timestamp>,
}

impl Row {
    fn identity(&self) -> u64 {
        fingerprint(&self.member.iter().fold(self.reference.clone(), |record, member| format!("{record} {member}")))
    }

    fn content(&self) -> u64 {
        self.fingerprint ^ self.members.unwrap_or_default()
    }
}

impl Position {
    /// `None` after the last page.
    pub fn after(&self, rows: usize, continuation: Continuation) -> Option<Self> {
        let cursor = match continuation {
            Continuation::Cursor(cursor) if Some(&cursor) != self.cursor.as_ref() => Some(cursor),
            Continuation::UnlessEmpty if rows > 0 => None,
            _ => return None,
        };
        Some(Self { offset: self.offset + rows, page: self.page + 1, cursor, ..*self })
    }
}

impl Poll {
    pub fn is_claimed(&self, now: Timestamp) -> bool {
        self.lease.is_some_and(|lease| lease.holds(now))
    }

    /// Whether it is time for a page. A clock that has gone back does not put the poll off.
    pub fn is_due(&self, every: Duration, now: Timestamp) -> bool {
        self.due
            .is_none_or(|due| due <= now || (self.failure.is_none() && is_ahead(due, now + every.max(LONGEST_PAUSE))))
    }

    /// Takes the lease for one page, and says which.
    pub fn claim(&mut self, overlap: Duration, longest: Duration, now: Timestamp) -> Position {
        self.lease = Some(Lease::new(longest, now));
        self.awaited_since.get_or_insert(now);
        self.due.get_or_insert(now);
        if self.pass.is_none() {
            let since = self.mark.get_or_insert(now.before(FIRST_LOOK_BACK)).before(overlap);
            self.number += 1;
            self.pass = Some(Pass {
                position: Position { since, ..Position::default() },
                since,
                began: now,
                ..Pass::default()
            });
        }
        self.pass.as_ref().map(|pass| pass.position.clone()).unwrap_or_default()
    }

    /// Whether the row's pair has to be looked at. Tell what that has shown to [`Self::turn_page`].
    pub fn is_news(&self, row: &Row, now: Timestamp) -> bool {
        let known = self.remembered.get(&row.identity()).filter(|it| it.fingerprint == row.content());
        known.is_none_or(|known| known.look_again.is_some_and(|at| at <= now))
    }

    pub fn turn_page(&mut self, page: PolledPage, every: Duration, now: Timestamp) {
        let PolledPage { rows, continuation, is_sorted, lists } = page;
        let Some(mut pass) = self.pass.take() else { return };
        self.lease = None;
        for (row, is_read) in rows {
            pass.has_moved |= self.remember(row, *is_read, now) && !is_sorted;
            // A time that has not come yet may be wrong, and would hide all before it.
            pass.latest = pass.latest.max(row.updated.filter(|updated| *updated <= now));
        }
        if pass.pages == 0 {
            pass.latest_of_first_page = pass.latest;
        }
        pass.pages += 1;

        let last = rows.last().and_then(|(row, _)| row.updated).map(|time| time.before(Duration::from_secs(1)));
        let list = pass.position.list;
        match (pass.position.after(rows.len(), continuation), last) {
            (None, _) if list + 1 < lists => {
                pass.position = Position { list: list + 1, since: pass.since, ..Position::default() };
            }
            (None, _) => return self.end(&pass, every, now),
            _ if pass.pages >= MAX_PAGES => {
                return self.put_off(
                    format!("the list has over {MAX_PAGES} pages: its filter may be ignored"),
                    every,
                    now,
                );
            }
            // Rows move while we page. The last time that we have seen does not.
            (Some(_), Some(since)) if is_sorted && since.seconds() > pass.position.since.seconds() => {
                pass.position = Position { list, since, ..Position::default() };
                self.mark = self.mark.max(pass.latest.filter(|_| lists == 1));
            }
            (Some(next), _) => pass.position = next,
        }
        self.pass = Some(pass);
        self.awaited_since = self.awaited_since.filter(|_| self.failure.is_some()).or(Some(now));
        self.due = Some(now);
    }

    pub fn fail(&mut self, failure: &CallResult, rules: &Rules, every: Duration, now: Timestamp) {
        self.put_off(failure.unquoted_cause(), every, now);
        self.due = self.due.max(Some(now + rules.asked(failure)));
    }

    /// For a backend whose settings have changed. Only the mark stays, so that no change is missed.
    pub fn restart(&mut self, is_polled: bool, now: Timestamp) {
        *self = Self { mark: self.mark, due: is_polled.then_some(now), ..Self::default() };
    }

    /// The next try begins at the first page, since a cursor may have expired.
    fn put_off(&mut self, cause: String, every: Duration, now: Timestamp) {
        self.pass = None;
        self.lease = None;
        self.failure = Some((self.failure.take().map_or(now, |(since, _)| since), cause));
        self.failures = self.failures.saturating_add(1);
        self.due = Some(now + Retry::exponential(every, every.max(LONGEST_PAUSE)).wait(self.failures.div_ceil(3)));
    }

    /// For a backend that takes no calls for now. That is no stop of the poll.
    pub fn wait(&mut self, until: Timestamp) {
        self.awaited_since = None;
        self.due = Some(until);
    }

    /// Whether it has failed, or has not been run, for longer than a short outage lasts.
    pub fn has_stopped(&self, now: Timestamp) -> bool {
        self.awaited_since.or(self.due).is_some_and(|since| now.since(since) > PATIENCE)
    }

    /// Whether this poll has had the row before, with other values.
    fn remember(&mut self, row: &Row, is_read: bool, now: Timestamp) -> bool {
        let key = row.identity();
        let known = self.remembered.get(&key).copied();
        let look_again = match known.filter(|known| known.fingerprint == row.content()) {
            _ if is_read => None,
            Some(known) => known.look_again.filter(|at| now < *at),
            None => Some(now + GRAIN),
        };
        if known.is_some() || self.remembered.len() < MAX_REMEMBERED {
            self.remembered.insert(key, Remembered { fingerprint: row.content(), poll: self.number, look_again });
        }
        known.is_some_and(|known| known.poll == self.number && known.fingerprint != row.content())
    }

    fn end(&mut self, pass: &Pass, every: Duration, now: Timestamp) {
        self.was_held_back = pass.has_moved && !self.was_held_back;
        if !self.was_held_back {
            // A row of an early page may have been saved again while we read the later ones.
            let latest = pass.latest.map(|latest| latest.before(now.since(pass.began)));
            self.mark = self.mark.max(latest).max(pass.latest_of_first_page);
        }
        self.remembered.retain(|_, row| row.poll == self.number);
        self.failure = None;
        self.failures = 0;
        self.awaited_since = None;
        self.ended = Some(now);
        self.due = Some((pass.began + every).clamp(now + every / 10, now + every));
    }
}
