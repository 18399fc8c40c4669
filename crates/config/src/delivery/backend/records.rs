//! `[backends.NAME.records]`: the requests about a record, and the places that every record has.

use std::time::Duration;

use equitri_protocol::backend::{Place, Reading, TimeFormat};
use serde_json::Value;

use super::fields::read_time;
use super::{Changed, Listing, Request};
use crate::ConfigError;
use crate::delivery::{ReferenceAt, ReferencePattern, SuccessWhen, Templates};
use crate::read::{DAY, Entry, FromEntry, SECOND, Table};

/// The default pace of the rereads where nothing lists the changes.
pub(super) const UNLISTED_REREAD: Duration = Duration::from_secs(15 * 60);

const KEYS: &[&str] = &[
    "id",
    "key",
    "updated",
    "version",
    "create",
    "read",
    "update",
    "find",
    "changed",
    "reread",
    "conflict_when",
    "refused_when",
];

#[derive(Debug)]
pub struct Records {
    pub id: Place,
    /// Where a record shows our key, and where a request carries it.
    pub(super) key: Option<(Place, Place)>,
    pub updated: Option<(Place, TimeFormat)>,
    pub version: Version,
    pub create: Request,
    /// Where the answer to the create names the record, if that is not the record's `id`.
    pub created: Option<ReferenceAt>,
    pub reference_pattern: Option<ReferencePattern>,
    pub read: Request,
    /// For a read that gives a list: where the answer has that.
    pub read_items: Option<Place>,
    /// Only a backend that is never sent a change can go without.
    pub update: Option<Request>,
    pub find: Option<Listing>,
    pub changed: Option<Changed>,
    pub reread: Duration,
    /// Beside 409 and 412.
    pub conflict_when: Option<SuccessWhen>,
    /// For a backend whose refusals look like faults.
    pub refused_when: Option<SuccessWhen>,
}

/// What makes an update conditional.
#[derive(Debug, PartialEq)]
pub enum Version {
    /// A strong `ETag`, if the read has one. That is the default where the update goes to the read's address.
    AnyETag,
    Header(String),
    At(Place),
    None,
}

impl Records {
    /// Without its version, which may come in a header.
    pub fn reading(&self, record: Value) -> Reading {
        let updated = self.updated.as_ref().and_then(|(place, format)| format.stamp(place.get(&record)?));
        Reading { record, updated, version: None }
    }

    pub(super) fn verify(&self) -> Result<(), ConfigError> {
        let of_requests = self.update.iter().chain([&self.create]).map(|request| &request.success_when);
        of_requests.chain([&self.conflict_when, &self.refused_when]).flatten().try_for_each(SuccessWhen::verify)
    }

    pub(super) fn read(backend: &Table, templates: &mut Templates) -> Result<Self, ConfigError> {
        let table = backend.table("records", KEYS)?;
        let required = |key, example: &str| {
            table.entry(key).ok_or_else(|| table.error(key, "is missing", format!("add {key} = \"{example}\"")))
        };

        let entry = required("create", "POST /orders")?;
        let own_keys = ["record", "success_when", "reference", "reference_pattern"];
        let (create, of_create) = Request::read("create", entry, &own_keys, templates)?;
        create.require(&["fields"], entry, "does not carry the fields")?;

        let entry = required("read", "GET /orders/{reference}")?;
        let (read, of_read) = Request::read("read", entry, &["record", "items"], templates)?;
        read.require(&["reference", "key"], entry, "is the same for every record")?;

        let update = table.get_with("update", |entry| {
            let (update, _) = Request::read("update", entry, &["record", "success_when"], templates)?;
            update.require(&["reference", "key"], entry, "is the same for every record")?;
            update.require(&["fields"], entry, "does not carry the fields").map(|()| update)
        })?;

        let key = table.get_with("key", read_key)?;
        let find = table.get_with("find", |entry| {
            let (find, _) = Listing::read("find", entry, &[], templates)?;
            let mend = r#"add where a record has our key, as in key = "/external""#;
            key.as_ref().ok_or_else(|| entry.error("cannot tell our record, since the records have no `key`", mend))?;
            find.request.require(&["key", "taskId"], entry, "does not ask for our key").map(|()| find)
        })?;

        let updated = table.get_with("updated", |entry| {
            let (at, table) = entry.text_or_table("at", &["at", "time", "zone"], r#""/updated""#)?;
            Ok((at.read()?, read_time(&table)?))
        })?;
        let changed = table.get_with("changed", |it| Changed::read(it, updated.as_ref().map(|it| &it.1), templates))?;

        Ok(Self {
            id: table.get("id")?.unwrap_or_else(|| "/id".parse().unwrap_or_default()),
            version: read_version(&table, &read, update.as_ref())?,
            reread: table.duration("reread", SECOND..=7 * DAY)?.unwrap_or(if changed.is_some() {
                DAY
            } else {
                UNLISTED_REREAD
            }),
            created: of_create.get("reference")?,
            reference_pattern: of_create.get("reference_pattern")?,
            read_items: of_read.get("items")?,
            conflict_when: table.get("conflict_when")?,
            refused_when: table.get("refused_when")?,
            key,
            updated,
            create,
            read,
            update,
            find,
            changed,
        })
    }
}

impl FromEntry for Place {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        let mend = r#"write a slash before each key, as in "/status/id" or "/custom_fields/[id=3]/value""#;
        entry.text()?.parse().map_err(|error| entry.error(error, mend))
    }
}

fn read_key(entry: &Entry) -> Result<(Place, Place), ConfigError> {
    let (at, table) = entry.text_or_table("at", &["at", "write"], r#""/external""#)?;
    let at: Place = at.read()?;
    Ok((at.clone(), table.get("write")?.unwrap_or(at)))
}

fn read_version(table: &Table, read: &Request, update: Option<&Request>) -> Result<Version, ConfigError> {
    let declared = table.get_with("version", |entry| match (entry.flag(), entry.read::<ReferenceAt>()) {
        (Ok(false), _) => Ok(Version::None),
        (_, Ok(ReferenceAt::Header(name))) => Ok(Version::Header(name)),
        _ => entry.read().map(Version::At),
    })?;
    match (declared, update) {
        (None | Some(Version::None), Some(update)) if update.uses("version") => {
            let mend = r#"add where a record has it, as in version = "/etag" or "header:ETag""#;
            Err(table.error("version", "is missing, and the update names one", mend))
        }
        (Some(version), _) => Ok(version),
        (None, Some(update)) if update.path == read.path && read.method == "GET" => Ok(Version::AnyETag),
        (None, _) => Ok(Version::None),
    }
}
