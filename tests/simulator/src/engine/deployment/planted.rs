//! Slips that the engine or the store could make, to show that the checks notice them.
//!
//! The product has no switches for these. Each is planted where the slip would show: in what the store reads and
//! writes, or in what the engine sends and hears.

use std::io::{Read, Write};

use equitri_table::{Change, Expected, Index, Key, Row};
use equitri_wire::{NoAnswer, Outgoing};
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;
use reqwest::{Method, Response};

use crate::engine::outside::response;
use crate::engine::record::Promise;

#[derive(Clone, Copy, Debug, PartialEq, strum::VariantArray)]
pub enum Planted {
    /// The store writes a delivery without its condition, so two workers can claim it.
    UnconditionalClaim,
    /// The store writes a task without its condition.
    UnconditionalTask,
    /// The store leaves an event out of the `due` index, so a lost wake-up is never made good.
    EventIsNeverDue,
    /// The store's query for a task's earlier actions finds none.
    ForgetsActions,
    /// The store lets a completed action expire.
    ActionsExpire,
    /// The feed numbers an event, and leaves it unread.
    FeedKeepsEvent,
    /// An erasure passes over the versions.
    SweepSparesVersions,
    /// An erasure passes over the indexed values.
    SweepSparesIndex,
    /// The engine forgets whose references it has checked.
    ForgetsReferences,
    /// The engine takes a restored table for its own.
    RestoreGoesUnnoticed,
    /// The engine stores a refused write as confirmed.
    ConfirmsRefusal,
    /// A job stays due when it has ended.
    JobNeverRests,
    /// The engine repeats an order at once after a 5xx.
    RepeatsAfterError,
    /// The engine takes any answer to a follow-up for a success.
    TrustsAnyAnswer,
    /// The engine sends an update without its condition.
    UnconditionalUpdate,
    /// The store loses a backend's default from an agreement, so that it looks like an edit.
    ForgetsDefault,
    /// The engine leaves an update unsent, and takes it for answered.
    DropsUpdate,
    /// The engine sends a comment again at once when its answer is lost.
    RepeatsComment,
    /// The engine takes a private comment for a public one.
    IgnoresPrivacy,
    /// The store loses a comment or a file that waits, as if it had gone across.
    DropsMember,
}

impl Planted {
    /// The promise that it breaks.
    pub fn breaks(self) -> Promise {
        use Planted::*;
        match self {
            UnconditionalClaim | ForgetsActions | ActionsExpire | RestoreGoesUnnoticed | RepeatsAfterError => {
                Promise::MadeOnce
            }
            EventIsNeverDue | TrustsAnyAnswer => Promise::NothingMissed,
            UnconditionalTask | ConfirmsRefusal => Promise::WritesEnd,
            FeedKeepsEvent => Promise::Feed,
            SweepSparesVersions | SweepSparesIndex => Promise::Erased,
            ForgetsReferences => Promise::OwnReference,
            JobNeverRests => Promise::Quiet,
            UnconditionalUpdate | DropsMember => Promise::NoSilentLoss,
            RepeatsComment => Promise::MemberOnce,
            IgnoresPrivacy => Promise::Private,
            ForgetsDefault => Promise::OnlyTyped,
            DropsUpdate => Promise::Calm,
        }
    }

    /// Whether a query misses the row.
    pub(super) fn hides(self, key: &Key) -> bool {
        self == Self::ForgetsActions && key.sk.starts_with("dlv_")
    }

    /// `false` if the change is left out.
    pub(super) fn tamper(self, change: &mut Change) -> bool {
        let Key { pk, sk } = change.key().clone();
        match (self, change) {
            (Self::UnconditionalClaim, Change::Put(_, expected @ Expected::Revision(_))) if sk.starts_with("dlv_") => {
                *expected = Expected::Anything;
            }
            (Self::UnconditionalTask, Change::Put(_, expected)) if sk == "task" => *expected = Expected::Anything,
            (Self::EventIsNeverDue, Change::Put(row, _)) if sk.starts_with("event/") => {
                row.places.retain(|place| place.partition.index != Index::Due);
            }
            (Self::ActionsExpire, Change::Put(row, _)) if sk.starts_with("dlv_") && is_found_by_reference(row) => {
                row.expires = row.place_in(Index::List).map(|place| place.at.seconds() + 600);
            }
            (Self::FeedKeepsEvent, Change::Delete(_, Expected::Revision(_))) => return !sk.starts_with("event/"),
            (Self::SweepSparesVersions, Change::Delete(_, Expected::Anything)) => return !sk.starts_with("doc/"),
            (Self::SweepSparesIndex, Change::Delete(..)) => return !sk.starts_with("index/"),
            (Self::ForgetsReferences, Change::Put(row, _)) => {
                row.places.retain(|place| !place.partition.name.starts_with("reference/"));
                return !pk.starts_with("reference/");
            }
            (Self::ConfirmsRefusal, Change::Put(row, _)) if sk.starts_with("event/") => {
                rewrite(row, r#""state":"rejected""#, r#""state":"confirmed""#);
            }
            (Self::ForgetsDefault, Change::Put(row, _)) if sk.starts_with("pair/") => {
                rewrite(row, r#""task":null,"record":"POOL""#, r#""task":null,"record":null"#);
            }
            (Self::DropsMember, Change::Put(row, _)) if sk.starts_with("pair/") => {
                let waiting = r#"{"waiting":{"failures":0,"lost":0,"cause":null,"not_before":0,"is_chosen":false}}"#;
                rewrite(row, waiting, r#""paired""#);
            }
            (Self::JobNeverRests, Change::Put(row, _)) if sk == "job" => return row.expires.is_none(),
            _ => {}
        }
        true
    }

    pub(super) async fn call<F: Future<Output = Result<Response, NoAnswer>>>(
        self,
        mut request: Outgoing,
        send: impl Fn(Outgoing) -> F,
    ) -> Result<Response, NoAnswer> {
        match self {
            Self::UnconditionalUpdate => drop(request.headers.remove("if-match")),
            Self::DropsUpdate if request.method == Method::PATCH => return Ok(response(204, "")),
            _ => {}
        }
        let to_orders = request.url.path().starts_with("/orders");
        let answer = send(request.clone()).await?;
        match self {
            Self::RepeatsAfterError if to_orders && answer.status().is_server_error() => send(request).await,
            Self::RepeatsComment if request.url.path().contains("/comments/") && answer.status().is_server_error() => {
                send(request).await
            }
            Self::IgnoresPrivacy if answer.status() == 200 && request.url.path().contains("/comments/") => {
                Ok(response(200, answer.text().await?.replace(r#""private":true"#, r#""private":false"#)))
            }
            Self::TrustsAnyAnswer if to_orders && request.method == Method::PUT => Ok(response(200, "")),
            _ => Ok(answer),
        }
    }
}

fn is_found_by_reference(row: &Row) -> bool {
    row.place_in(Index::Open).is_some_and(|place| place.partition.name.starts_with("reference/"))
}

fn rewrite(row: &mut Row, from: &str, to: &str) {
    let mut json = String::new();
    DeflateDecoder::new(&row.body[..]).read_to_string(&mut json).expect("a body is deflated JSON");
    let mut encoder = DeflateEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(json.replace(from, to).as_bytes()).expect("memory does not fail");
    row.body = encoder.finish().expect("memory does not fail");
}
