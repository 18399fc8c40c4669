//! `[backends.NAME.records]`: the requests about a record, and the places that every record has.

use std::time::Duration;

use equitri_protocol::backend::{KeyLine, Place, TimeFormat};

use super::fields::read_time;
use super::{Changed, Listing, Request};
use crate::ConfigError;
use crate::delivery::{Expression, ReferenceAt, ReferencePattern, SuccessWhen, Templates};
use crate::read::{DAY, Entry, FromEntry, SECOND, Table};

/// The default pace of the rereads where nothing lists the changes.
pub(super) const UNLISTED_REREAD: Duration = Duration::from_secs(15 * 60);

#[derive(Debug)]
pub struct Records {
    pub id: Place,
    /// Where a record shows our key, and where a request carries it.
    pub(super) key: Option<(Place, Place)>,
    /// For a key that is kept within a text.
    pub key_line: Option<KeyLine>,
    pub updated: Option<(Place, TimeFormat)>,
    pub created: Option<(Place, TimeFormat)>,
    pub version: Version,
    pub create: Request,
    /// Where the answer to the create names the record, if that is not the record's `id`.
    /// Whether a record may become a task at all.
    pub(super) public: Option<Expression>,
    pub new_reference: Option<ReferenceAt>,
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
    pub(super) fn verify(&self) -> Result<(), ConfigError> {
        let of_requests = self.update.iter().chain([&self.create]).map(|request| &request.success_when);
        of_requests.chain([&self.conflict_when, &self.refused_when]).flatten().try_for_each(SuccessWhen::verify)
    }

    /// `is_all_listed` says that the poll shows each change of a record's comments and files too.
    pub(super) fn read(backend: &Table, is_all_listed: bool, templates: &mut Templates) -> Result<Self, ConfigError> {
        let table = backend.table("records")?;
        let required = |key, example: &str| {
            table.entry(key).ok_or_else(|| table.error(key, "is missing", format!("add {key} = \"{example}\"")))
        };

        let entry = required("create", "POST /orders")?;
        let (create, of_create) = Request::read("create", entry, templates)?;
        create.require(&["fields"], entry, "does not carry the fields")?;

        let entry = required("read", "GET /orders/{reference}")?;
        let (read, of_read) = Request::read("read", entry, templates)?;
        read.require(&["reference", "key"], entry, "is the same for every record")?;

        let update = table.get_with("update", |entry| {
            let (update, _) = Request::read("update", entry, templates)?;
            update.require(&["reference", "key"], entry, "is the same for every record")?;
            update.require(&["fields"], entry, "does not carry the fields").map(|()| update)
        })?;

        let (key, key_line) = table.get_with("key", read_key)?.unzip();
        let key_line = key_line.flatten();
        let find = table.get_with("find", |entry| {
            let (find, _) = Listing::read("find", entry, templates)?;
            let mend = r#"add where a record has our key, as in key = "/external""#;
            key.as_ref().ok_or_else(|| entry.error("cannot tell our record, since the records have no `key`", mend))?;
            find.request.require(&["key", "taskId"], entry, "does not ask for our key").map(|()| find)
        })?;

        let updated = table.get_with("updated", read_stamp)?;
        let changed = table.get_with("changed", |entry| {
            Ok(Changed::read("changed", entry, updated.as_ref().map(|it| &it.1), templates)?.0)
        })?;
        Ok(Self {
            id: table.get("id")?.unwrap_or_else(|| "/id".parse().unwrap_or_default()),
            version: read_version(&table, &read, update.as_ref())?,
            reread: table.duration("reread", SECOND..=7 * DAY)?.unwrap_or(if changed.is_some() && is_all_listed {
                DAY
            } else {
                UNLISTED_REREAD
            }),
            new_reference: of_create.get("reference")?,
            created: table.get_with("created", read_stamp)?,
            public: table.get("public")?,
            key_line,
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

/// A place that has a time, with its format.
pub(super) fn read_stamp(entry: &Entry) -> Result<(Place, TimeFormat), ConfigError> {
    let (at, table) = entry.text_or_table("at", r#""/updated""#)?;
    Ok((at.read()?, read_time(&table)?))
}

/// Where a record shows the key and where a request carries it; and the text in which it is, if it has no field.
fn read_key(entry: &Entry) -> Result<((Place, Place), Option<KeyLine>), ConfigError> {
    let has = |key| entry.members().is_ok_and(|members| members.iter().any(|(name, _)| *name == key));
    let main = if has("within") && !has("at") { "within" } else { "at" };
    let (at, table) = entry.text_or_table(main, r#""/external""#)?;
    let at: Place = at.read()?;
    let write = table.get("write")?.unwrap_or_else(|| at.clone());
    if main == "at" {
        return Ok(((at, write), None));
    }
    let line = KeyLine { at, write, is_html: table.get("html")?.unwrap_or_default() };
    Ok(((KeyLine::place_of_key(), KeyLine::place_of_key()), Some(line)))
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
