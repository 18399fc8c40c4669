//! `[backends.NAME.records]`, and what a backend's requests have in common.

use super::Absent::*;
use super::Kind::*;
use super::{Kind, Setting};

pub(super) const RECORDS: Kind = Table(&[settings! {
    /// A record has its id here. That id is called its reference.
    id: Place, Is("/id");
    /// A record holds our key here, which `find` needs. If no field is free, `{ within = "/description" }` keeps the
    /// key as the last line of that text, `[equitri:KEY]`, which the peer never sees.
    key: Either(&[Place, Table(&[KEY])]), Unset("none");
    /// A record has the time of its last save here. A poll by time needs it.
    updated: STAMP, Unset("none");
    /// A record has the time at which it was made here.
    created: STAMP, Unset("none");
    /// A record for which this expression over `record` does not hold never becomes a task, whatever `new_tasks.when`
    /// says.
    public: Expression, Unset("all");
    /// This request makes a record: `"POST /orders"`. It can also name `fields` and `task`.
    create: Either(&[Request, Table(&[REQUEST, RECORD, SUCCESS, CREATE])]), Required;
    /// This request reads one record: `"GET /orders/{reference}"`. It can also name `reference` and `columns`.
    read: Either(&[Request, Table(&[REQUEST, RECORD, READ])]), Required;
    /// This request changes a record: `"PATCH /orders/{reference}"`. It is needed if any field goes to the backend
    /// after the create. It carries only the changed fields, and the backend must leave the others alone: one that it
    /// empties is out of step. It can also name `reference`, `fields` and `version`.
    update: Either(&[Request, Table(&[REQUEST, RECORD, SUCCESS])]), Unset("none");
    /// This request lists the records that have our key: `"GET /orders?external={key}"`. It is asked before a create
    /// and after a lost answer. Without it, a lost answer needs a person. It can also name `offset`, `page`, `cursor`
    /// and `columns`.
    find: Either(&[Request, Table(&[REQUEST, LIST])]), Unset("none");
    /// This request is the poll. It lists the records that were saved since a time, by the backend's own clock: `"GET
    /// /orders?since={since}"`. It can name only `variables`, `since`, `offset`, `page`, `cursor` and `columns`.
    changed: Either(&[Request, Table(&[REQUEST, LIST, POLL, CHANGES])]), Unset("none");
    /// Each open record is read this often in any case, for whatever a poll has missed. Every 15 minutes makes 200
    /// calls a minute for 3,000 open tasks.
    reread: Duration("1s", "7d"), Unset("24 hours, or 15 minutes if the poll does not find every change");
    /// This makes an update conditional. Give a place in the record, `"header:NAME"`, or `false`. The value goes in
    /// `If-Match`, unless the update names `version` itself. For a weak ETag, such as `W/"1"`, write `"header:ETag"`.
    /// **Without a version, a planner's edit is lost if it is saved between our read and our update of the same
    /// field.**
    version: Either(&[Text, Off]), Unset("a strong `ETag`, if the update has the read's path");
    /// This expression over `answer` holds for an answer, other than 409 and 412, which says that the record has
    /// changed. The record is then read again. If it has not changed and the answer comes again, that counts as a
    /// refusal.
    conflict_when: Expression, Unset("none");
    /// This expression over `answer` holds for a refusal of a value that looks like a fault, such as a 500.
    refused_when: Expression, Unset("none");
}]);

const KEY: &[Setting] = settings! {
    /// The record has a field for our key here.
    at: Place, Unset("required without `within`");
    /// The key is the last line of the text at this place. **It is lost if the backend cuts that text**, and after a
    /// lost answer such a record can be made twice. `equitri backends try` fails if it sees that.
    within: Place, Unset("none");
    /// A request carries the key, or its text, here.
    write: Place, Unset("where the record shows it");
    /// The text of `within` is HTML.
    html: Flag, Is("false");
};

pub(super) const STAMP: Kind = Either(&[
    Place,
    Table(&[settings! {
        /// The time is at this place.
        at: Place, Required;
        /// The backend writes the time in this format.
        time: Text, Unset("ISO 8601");
        /// A time without an offset is in this zone.
        zone: Text, Unset("none");
    }]),
]);

pub(super) const REQUEST: &[Setting] = settings! {
    /// This is the method and the path.
    request: Request, Required;
    /// This makes the request's body: `'{"issue": {{ fields }}}'`. To send a further value among the fields, write `{{
    /// dict(fields, modified=version) }}`.
    body: Template, Unset("`fields`, if the request has them");
    /// These further headers go with this request. A value can have placeholders, as a path can.
    headers: Map("HEADER", &Text), Unset("none");
};

const RECORD: &[Setting] = settings! {
    /// The answer has the record here.
    record: Place, Unset("the whole answer");
};

pub(super) const SUCCESS: &[Setting] = settings! {
    /// This is your own test of the answer, as for a target.
    success_when: Expression, Unset("judged by the status and the body");
};

const CREATE: &[Setting] = settings! {
    /// The answer names the new record here. Give a place in its body, or `header:NAME`.
    reference: Text, Unset("the record's `id`");
    /// The first group of this regular expression is the reference, as for a target.
    reference_pattern: Text, Unset("the whole value");
};

const READ: &[Setting] = settings! {
    /// If the answer is a list that holds the record, it has that list here.
    items: Place, Unset("none");
};

pub(super) const LIST: &[Setting] = settings! {
    /// The answer has its list here.
    items: Place, Unset("the whole answer");
    /// The answer has the next page's address here, or its token if the request names `cursor`. Without this, a request
    /// that names `offset` or `page` goes on until a page is empty, and any other follows the `Link` header.
    next: Place, Unset("none");
    /// The answer has `true` here on the last page.
    last: Place, Unset("none");
};

const POLL: &[Setting] = settings! {
    /// The backend is polled this often.
    every: Duration("1s", "1d"), Is("1m");
    /// Each poll goes back this far behind the last. Raise it if a save can take longer than that to show in the list.
    overlap: Duration("1s", "1d"), Is("1m");
};

pub(super) const CHANGES: &[Setting] = settings! {
    /// Set this if the list is sorted with the oldest save first. The next page is then asked for by time, so that rows
    /// which move meanwhile are not missed.
    oldest_first: Flag, Is("false");
    /// The request has `since` in this format.
    time: Text, Unset("that of `updated`");
    /// The request has `since` in this zone.
    zone: Text, Unset("that of `updated`");
};
