//! The requests that give lists of records, page by page.

use equitri_config::backend::{Listing, Paging};
use equitri_protocol::backend::{Continuation, Hits, Place, Position};
use equitri_protocol::delivery::{Body, CallResult, MAX_REFERENCE_BYTES, Verdict};
use serde_json::Value;
use url::Url;

use super::{BackendClient, Reply};
use crate::target::not_sent;

const MAX_SEARCHED_PAGES: u32 = 10;
const NO_LIST: &str = "the answer has no list at `items`";

pub struct Page {
    pub records: Vec<Value>,
    pub continuation: Continuation,
}

/// A search for the record that has our key.
pub struct Search {
    /// Those of [`Backend::names`](equitri_config::backend::Backend::names).
    names: Value,
    may_exist: bool,
    position: Position,
    hits: Hits,
}

impl Search {
    /// See [`Hits::verdict`] for `may_exist`.
    pub fn new(names: Value, may_exist: bool) -> Self {
        Self { names, may_exist, position: Position::default(), hits: Hits::default() }
    }

    pub(super) fn has_met_others(&self) -> bool {
        self.hits.has_foreign()
    }
}

impl BackendClient<'_> {
    /// One page of a list of changes.
    pub async fn changed(&self, position: &Position) -> Result<Page, CallResult> {
        let list = self.backend.lists_of_changes().nth(position.list);
        let (changed, _) = list.ok_or_else(|| not_sent("the backend has no `changed`"))?;
        let since = changed.time.write(&position.since.to_string()).map_err(not_sent)?;
        self.page(&changed.listing, serde_json::json!({"since": since}), position).await
    }

    /// Reads the next page of a search. Gives its result once there is no further page to read.
    pub async fn search(&self, search: &mut Search) -> Result<Option<CallResult>, CallResult> {
        let (records, Search { names, position, hits, may_exist }) = (&self.backend.records, search);
        let find = records.find.as_ref().zip(self.backend.key_field());
        let (find, key_field) = find.ok_or_else(|| not_sent("the backend has no `find`"))?;
        let page = self.page(find, names.clone(), position).await?;
        for record in &page.records {
            let record = &self.backend.reading(record.clone()).record;
            let reference = records.id.text(record).filter(|id| id.len() <= MAX_REFERENCE_BYTES);
            hits.add(names["key"].as_str().unwrap_or_default(), key_field.at.get(record), reference);
        }
        let is_paged = find.paging != Paging::LinkHeader || position.page > 0;
        let is_whole = match position.after(page.records.len(), page.continuation) {
            Some(next) if next.page < MAX_SEARCHED_PAGES => {
                *position = next;
                return Ok(None);
            }
            Some(_) => Some(false),
            None => is_paged.then_some(true),
        };
        Ok(Some(CallResult { status: Some(200), ..hits.clone().verdict(is_whole, *may_exist) }))
    }

    pub(super) async fn page(
        &self,
        listing: &Listing,
        mut names: Value,
        position: &Position,
    ) -> Result<Page, CallResult> {
        names["offset"] = position.offset.into();
        names["page"] = (position.page + 1).into();
        names["cursor"] = position.cursor.clone().into();
        let mut request = self.prepare(&listing.request, &names)?;
        if let (Paging::Address(_) | Paging::LinkHeader, Some(address)) = (&listing.paging, &position.cursor) {
            request.url = at_home(&request.url, address)?;
        }
        let reply = self.call(&request, &[]).await?;
        let records = reply.items(&listing.items).ok_or_else(|| without_list(&reply))?;
        let at = |place: &Place| reply.json().and_then(|json| place.get(json));
        let next = match &listing.paging {
            Paging::Address(place) | Paging::Cursor(place) => reply.json().and_then(|json| place.text(json)),
            Paging::LinkHeader => reply.next_link(),
            Paging::Counted => None,
        };
        let continuation = match next {
            _ if listing.last.as_ref().and_then(at) == Some(&Value::Bool(true)) => Continuation::Last,
            Some(cursor) => Continuation::Cursor(cursor),
            None if listing.paging == Paging::Counted => Continuation::UnlessEmpty,
            None => Continuation::Last,
        };
        Ok(Page { records: records.to_vec(), continuation })
    }
}

impl Reply {
    /// `None` unless it is a success that has a list there, or says that the list is empty.
    pub(super) fn items(&self, place: &Place) -> Option<&[Value]> {
        match self.json().and_then(|json| place.get(json)) {
            Some(Value::Array(items)) => Some(items),
            Some(Value::Null) if !self.body.reports_error() => Some(&[]),
            _ => (self.status == 204).then_some(&[]),
        }
    }

    /// RFC 8288
    fn next_link(&self) -> Option<String> {
        let values = self.headers.get_all("link").iter().filter_map(|value| value.to_str().ok());
        let mut links = values.flat_map(|value| value.split('<').filter_map(|link| link.split_once('>')));
        let is_next =
            |parameters: &str| parameters.split([';', ',']).any(|it| it.trim().replace('"', "") == "rel=next");
        links.find(|(_, parameters)| is_next(parameters)).map(|(address, _)| address.to_owned())
    }
}

/// A 404 is no empty list: the path may be wrong.
fn without_list(reply: &Reply) -> CallResult {
    match (reply.status, &reply.body) {
        // It quotes nothing, so that health can show it.
        (200..=299, Body::Json(_)) if !reply.body.reports_error() => CallResult::new(Verdict::Refused, NO_LIST),
        (400..=499, Body::Json(_) | Body::Empty) if Verdict::of_failure(reply.status) == Verdict::Refused => {
            reply.outcome(Verdict::Refused.into())
        }
        _ => reply.outcome(Verdict::Unavailable.into()),
    }
}

/// The address of a next page. It gets our credentials, so it stays at the backend's origin, whatever a proxy has
/// made of that.
fn at_home(first: &Url, address: &str) -> Result<Url, CallResult> {
    let next = first.join(address).map_err(|error| not_sent(format!("the next page has no address: {error}")))?;
    let mut url = first.clone();
    url.set_path(next.path());
    url.set_query(next.query());
    Ok(url)
}
