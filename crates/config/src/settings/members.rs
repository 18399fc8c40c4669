//! `[backends.NAME.comments]` and `[backends.NAME.files]`

use super::Absent::*;
use super::Kind::*;
use super::records::{CHANGES, LIST, REQUEST, STAMP, SUCCESS};
use super::{Kind, Setting};

pub(super) const COMMENTS: Kind = Table(&[
    COMMON,
    settings! {
        /// This request adds a comment: `"POST /orders/{reference}/notes"`. Give a list of up to three if it takes
        /// several
        /// steps. Without it, no comment goes to the backend, and neither does the connector's note about a refused
        /// edit.
        ///
        /// It can also name `reference`, `version`, `text`, `author`, `isNote`, and the `answer` to the step before.
        /// Its
        /// default body is `fields`, which has the words and the author at their places.
        add: Either(&[Request, ADD_COMMENT, List(&Either(&[Request, ADD_COMMENT])), Off]), Unset("none");
        /// Within a comment, these are its words. An item without any is passed over.
        text: Place, Is("/text");
        /// Within a comment, this is its author's name.
        author: Place, Unset("none");
        /// The words are HTML in the backend. The peer gets them as plain text, with the addresses of their links.
        html: Flag, Is("false");
    },
]);

pub(super) const FILES: Kind = Table(&[
    COMMON,
    settings! {
        /// This request adds a file. Without it, no file goes to the backend. It can also name `reference`, `version`,
        /// `name`, `contentType`, `size`, `content`, and the `answer` to the step before.
        ///
        /// A request that stands alone and has no body sends the file raw: `"POST
        /// /orders/{reference}/files?name={name}"`.
        /// For base64 in JSON, put `{{ content }}` in its `body`. For several steps, give a list of up to three, of
        /// which
        /// just one carries the file: `[{ request = "POST /uploads", file = "raw" }, { request = "PUT
        /// /orders/{reference}",
        /// body = '{"upload": {{ answer.token }}}' }]`.
        add: Either(&[Request, ADD_FILE, List(&Either(&[Request, ADD_FILE])), Off]), Unset("none");
        /// This request downloads a file: `"GET /files/{id}"`. It is a GET whose answer is the file, or any request
        /// with
        /// `base64`. It can also name `reference`, `id` and `item`.
        download: Either(&[Request, Table(&[REQUEST, DOWNLOAD])]), Unset("required without `url`");
        /// Within a file, this is the address from which it is downloaded. The backend's credentials go only to the
        /// origin
        /// of its own `url`.
        url: Place, Unset("none");
        /// A file may also be downloaded from these private addresses and ranges, as for a link's `files`.
        allowed_addresses: List(&Text), Unset("none");
        /// Within a file, this is its name.
        name: Place, Is("/name");
        /// Within a file, this is its size in bytes.
        size: Place, Unset("none");
        /// Within a file, this is its media type.
        type: Place, Unset("none");
        /// Within a file, this is whatever changes when its bytes are replaced. It then arrives as a new file.
        version: Place, Unset("none");
    },
]);

const COMMON: &[Setting] = settings! {
    /// This says where a record's comments or files are. Give a place in the record, a request such as `"GET
    /// /orders/{reference}/notes"`, or a list of up to three of those. A request can also name `reference`, `offset`,
    /// `page` and `cursor`.
    list: Either(&[Text, LISTING, List(&Either(&[Text, LISTING]))]), Required;
    /// A comment or a file goes to the peer only if this expression over `item` and `reference` holds: `"not
    /// item.private"`. Write `"true"` for all, and `"false"` for none. One that is made private after it has gone stays
    /// with the peer.
    public: Expression, Required;
    /// Within a comment or a file, this is its id.
    id: Place, Is("/id");
    /// This request lists the comments or files of all records that were saved `since` a time. Set it if a new one does
    /// not move the time of its record. It is part of the poll, so it needs `records.changed`, and can name the same
    /// values.
    ///
    /// Without it, a `list` that is a request makes every open record be read each 15 minutes. If a new one does move
    /// its record's time, set `records.reread = "24h"`. `equitri backends try` says which holds.
    changed: Either(&[Table(&[REQUEST, LIST, CHANGES, ROWS]), Off]), Unset("none");
};

const LISTING: Kind = Table(&[
    REQUEST,
    LIST,
    settings! {
        /// Set this if the request gives things that each have a list at this place, as comments that have files.
        each: Place, Unset("none");
    },
]);

const ROWS: &[Setting] = settings! {
    /// This expression over `item` gives the reference of a row's record.
    reference: Expression, Required;
    /// A row has the time of its last save here.
    updated: STAMP, Unset("as `records.updated`");
};

const ADD_COMMENT: Kind = Table(&[REQUEST, ADDED, SUCCESS]);

const ADD_FILE: Kind = Table(&[
    REQUEST,
    ADDED,
    SUCCESS,
    settings! {
        /// This request carries the file. With `raw` the file is the whole body, and with `multipart` it is in a form.
        file: Choice(&["raw", "multipart"]), Unset("none");
        /// With `multipart`, the form has the file in this field.
        file_field: Text, Is("file");
    },
]);

const ADDED: &[Setting] = settings! {
    /// The answer has the new comment or file here.
    record: Place, Unset("the whole answer");
};

const DOWNLOAD: &[Setting] = settings! {
    /// The answer is JSON, and has the file here as base64. Such a file may have up to 10 MB, and a larger one is out
    /// of step.
    base64: Place, Unset("none");
};
