//! The requests that give a list: the search for our key, the poll, and a record's comments and files.

use std::time::Duration;

use equitri_protocol::backend::{Place, TimeFormat};

use super::Request;
use super::fields::read_time;
use crate::ConfigError;
use crate::delivery::Templates;
use crate::read::{DAY, Entry, MINUTE, SECOND, Table};

#[derive(Debug)]
pub struct Listing {
    pub request: Request,
    /// Where the answer has its records. Default: the whole answer.
    pub items: Place,
    pub paging: Paging,
    /// Where an answer is true on the last page.
    pub last: Option<Place>,
}

#[derive(Debug, PartialEq)]
pub enum Paging {
    /// The answer has the next page's address there.
    Address(Place),
    /// The answer has a token there, which the request carries as `cursor`.
    Cursor(Place),
    /// The request has `offset` or `page`.
    Counted,
    /// The `Link` header names the next page, if there is one.
    LinkHeader,
}

#[derive(Debug)]
pub struct Changed {
    pub listing: Listing,
    pub every: Duration,
    /// How far each poll goes back behind the last.
    pub overlap: Duration,
    /// The list is sorted by `updated`, so the next page can be asked for by time.
    pub is_oldest_first: bool,
    /// That of `since`.
    pub time: TimeFormat,
}

impl Listing {
    pub(super) fn read<'a>(
        name: &str,
        entry: &Entry<'a>,
        templates: &mut Templates,
    ) -> Result<(Self, Table<'a>), ConfigError> {
        let (request, table) = Request::read(name, entry, templates)?;
        let paging = match (table.get("next")?, request.uses("cursor")) {
            (Some(next), true) => Paging::Cursor(next),
            (Some(next), false) => Paging::Address(next),
            (None, true) => {
                let mend = r#"add where the answer has its token, as in next = "/nextPageToken""#;
                return Err(table.error("next", "is missing, and the request has a cursor", mend));
            }
            (None, false) if request.uses("offset") || request.uses("page") => Paging::Counted,
            (None, false) => Paging::LinkHeader,
        };
        Ok((Self { request, items: table.get("items")?.unwrap_or_default(), paging, last: table.get("last")? }, table))
    }
}

impl Changed {
    /// `updated` is the format of the rows' own times, if they have any. Also gives its table, as [`Request::read`].
    pub(super) fn read<'a>(
        name: &str,
        entry: &Entry<'a>,
        updated: Option<&TimeFormat>,
        templates: &mut Templates,
    ) -> Result<(Self, Table<'a>), ConfigError> {
        let (listing, table) = Listing::read(name, entry, templates)?;
        let has_since = listing.request.uses("since");
        if has_since && updated.is_none() {
            let mend = r#"add where a record has the time of its last save, as in updated = "/updated""#;
            return Err(entry.error("asks by time, and the records have no `updated`", mend));
        }
        let time = Some(read_time(&table)?).filter(|time| *time != TimeFormat::default());
        let changed = Self {
            listing,
            every: table.duration("every", SECOND..=DAY)?.unwrap_or(MINUTE),
            overlap: table.duration("overlap", SECOND..=DAY)?.unwrap_or(MINUTE),
            is_oldest_first: table.get("oldest_first")?.unwrap_or(false) && has_since,
            time: time.or(updated.cloned()).unwrap_or_default(),
        };
        Ok((changed, table))
    }
}
