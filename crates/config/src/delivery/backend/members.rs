//! A backend's `comments` and `files`: where a record lists them, and the requests that add and download one.

use equitri_protocol::backend::{MemberKind, Place, RecordMember, Row, TaskMember, TimeFormat, as_html, spelled};
use equitri_protocol::{canonical, digest, fingerprint};
use serde_json::{Map, Value, json};

use super::records::read_stamp;
use super::{Backend, Changed, Listing, Request};
use crate::delivery::{Expression, Templates};
use crate::read::{Entry, Table};
use crate::{ConfigError, Downloads};

const MAX_REQUESTS: usize = 3;
const MAX_ID_BYTES: usize = 200;

#[derive(Debug)]
pub struct Members {
    pub kind: MemberKind,
    pub lists: Vec<MemberList>,
    /// The requests that add one, in their order. Without any, none goes to the backend.
    pub add: Vec<AddStep>,
    /// Within a member, like the places that follow.
    pub id: Place,
    /// A comment's words, or a file's name.
    text: Place,
    author: Option<Place>,
    size: Option<Place>,
    pub content_type: Option<Place>,
    version: Option<Place>,
    public: Expression,
    is_html: bool,
    /// For files.
    pub source: Option<FileSource>,
    pub downloads: Downloads,
    pub changed: Option<MemberChanges>,
    pub declaration: String,
}

#[derive(Debug)]
pub enum MemberList {
    /// A place in the record.
    Within(Place),
    Apart {
        listing: Box<Listing>,
        /// For a list of things that each have a list there, as comments that have files.
        each: Option<Place>,
    },
}

#[derive(Debug)]
pub struct AddStep {
    pub request: Request,
    /// `None` if this request does not carry the file.
    pub carriage: Option<Carriage>,
}

/// How a request carries a file.
#[derive(Clone, Debug, PartialEq)]
pub enum Carriage {
    Raw,
    Multipart {
        field: String,
    },
    /// In its body, as `content`.
    Base64,
}

/// How a file is downloaded.
#[derive(Debug)]
pub enum FileSource {
    /// From the address that the file has at this place.
    Url(Place),
    Raw(Request),
    /// The answer is JSON, with the file at this place.
    Base64(Request, Place),
}

/// The list of the members that have changed, of all records.
#[derive(Debug)]
pub struct MemberChanges {
    pub list: Changed,
    /// Gives the reference of a row's record.
    reference: Expression,
    updated: (Place, TimeFormat),
}

impl Members {
    /// Whether a poll finds each new one. A list that is apart may change without its record.
    pub(super) fn is_listed_by_poll(&self) -> bool {
        self.changed.is_some() || !self.is_apart()
    }

    pub fn is_apart(&self) -> bool {
        self.lists.iter().any(|list| matches!(list, MemberList::Apart { .. }))
    }

    /// What a request that adds this can name, but for a file's `content`.
    pub fn names(&self, member: &TaskMember, is_note: bool) -> Value {
        if self.kind == MemberKind::File {
            return json!({"name": member.text, "contentType": member.content_type, "size": member.size});
        }
        let text = if self.is_html { as_html(&member.text) } else { member.text.clone() };
        let mut fields = json!({});
        self.text.set(&mut fields, text.as_str().into());
        self.author
            .iter()
            .zip(&member.author)
            .for_each(|(place, author)| place.set(&mut fields, author.as_str().into()));
        json!({"text": text, "author": member.author, "isNote": is_note, "fields": fields})
    }

    /// The members of an item that `public` names, and that this one lacks.
    pub fn lacks_for_public<'a>(&'a self, item: &'a Value) -> impl Iterator<Item = &'a str> {
        self.public.members_of("item").filter(|name| item.get(name).is_none())
    }

    pub(super) fn row(&self, item: Value, templates: &Templates) -> Result<Row, String> {
        let MemberChanges { reference, updated: (place, format), .. } = self.changed.as_ref().ok_or("it is gone")?;
        let lacks = |setting| format!("a {} in the list of changes has nothing at `{setting}`", self.kind.as_str());
        let (member, fingerprint) = (self.id.text(&item).ok_or_else(|| lacks("id"))?, fingerprint(&canonical(&item)));
        let updated = format.stamp(place.get(&item).ok_or_else(|| lacks("updated"))?);
        let context = templates.context(Map::from_iter([("item".to_owned(), item)]));
        let reference = Place::default().text(&reference.value(templates, &context)?);
        let reference = reference.ok_or_else(|| lacks("reference"))?;
        Ok(Row { reference, updated, fingerprint, members: None, member: Some(member) })
    }

    pub(super) fn verify(&self, templates: &Templates) -> Result<(), ConfigError> {
        self.add.iter().flat_map(|step| &step.request.success_when).try_for_each(|it| it.verify())?;
        self.changed.iter().try_for_each(|changes| changes.reference.verify(templates, &["item"]))?;
        self.public.verify(templates, &["item", "reference"])
    }

    pub(super) fn read(
        kind: MemberKind,
        entry: &Entry,
        backend: &Table,
        templates: &mut Templates,
    ) -> Result<Self, ConfigError> {
        let is_file = kind == MemberKind::File;
        let table = entry.table()?;
        let (section, text_key) = (kind.plural(), if is_file { "name" } else { "text" });
        let place = |key: &str| Ok(table.get(key)?.unwrap_or_else(|| format!("/{key}").parse().unwrap_or_default()));
        let (id, text): (Place, Place) = (place("id")?, place(text_key)?);

        let lists = several(&table, "list", section, |name, entry| MemberList::read(name, entry, templates))?;
        if lists.is_empty() {
            let mend = format!(r#"add list = "GET /orders/{{reference}}/{section}", or their place in the record"#);
            return Err(table.error("list", "is missing", mend));
        }
        let public = table.get("public")?.ok_or_else(|| {
            let mend = r#"say which may go to the peer: public = "not item.private", or "true" for all, or "false""#;
            table.error("public", "is missing", mend)
        })?;
        let changed = table.unless_off("changed").map(|entry| MemberChanges::read(section, entry, backend, templates));
        let versioned_by = ["size", "version", "url"].map(|key| table.entry(key).and_then(|it| it.text().ok()));
        let is_html = table.get("html")?.unwrap_or_default();
        Ok(Self {
            kind,
            lists,
            changed: changed.transpose()?,
            add: read_add(kind, &table, templates)?,
            source: is_file.then(|| FileSource::read(&table, templates)).transpose()?,
            declaration: digest(&format!("{id} {text} {versioned_by:?} {is_html}"))[..16].to_owned(),
            author: table.get("author")?,
            size: table.get("size")?,
            content_type: table.get("type")?,
            version: table.get("version")?,
            is_html,
            downloads: Downloads::read(&table)?,
            id,
            text,
            public,
        })
    }
}

impl Backend {
    /// `None` for an item without words, such as an entry of a journal that only notes a change of a field.
    pub fn member(&self, members: &Members, item: Value, reference: &Value) -> Result<Option<RecordMember>, String> {
        let id = members.id.text(&item).filter(|id| id.len() <= MAX_ID_BYTES);
        let id = id.ok_or_else(|| format!("a {} has nothing at `id`", members.kind.as_str()))?;
        let text = match (members.text.text(&item), members.kind) {
            (Some(text), _) => text,
            (None, MemberKind::File) => id.clone(),
            (None, MemberKind::Comment) => return Ok(None),
        };
        let at = |place: &Option<Place>| place.as_ref().and_then(|place| place.text(&item));
        // Only the query of an address may be a new signature.
        let url = if let Some(FileSource::Url(place)) = &members.source { place.text(&item) } else { None };
        let address = url.as_deref().and_then(|url| url.split('?').next()).unwrap_or_default();
        let version = members.version.iter().filter_map(|place| place.get(&item)).map(spelled);
        let names = [("item".to_owned(), item.clone()), ("reference".to_owned(), reference.clone())];
        Ok(Some(RecordMember {
            is_public: members.public.holds(&self.templates, &self.templates.context(Map::from_iter(names)))?,
            version: version.chain([address.to_owned()]).collect(),
            size: at(&members.size).and_then(|size| size.parse().ok()).filter(|size| *size > 0),
            author: at(&members.author),
            is_html: members.is_html,
            id,
            text,
            item,
        }))
    }
}

impl MemberList {
    fn read(name: &str, entry: &Entry, templates: &mut Templates) -> Result<Self, ConfigError> {
        if entry.text().is_ok_and(|text| text.starts_with('/')) {
            return entry.read().map(Self::Within);
        }
        let (listing, table) = Listing::read(name, entry, templates)?;
        listing.request.require(&["reference", "key"], entry, "is the same for every record")?;
        Ok(Self::Apart { listing: Box::new(listing), each: table.get("each")? })
    }
}

impl FileSource {
    fn read(table: &Table, templates: &mut Templates) -> Result<Self, ConfigError> {
        if let Some(place) = table.get("url")? {
            return Ok(Self::Url(place));
        }
        let entry = table.entry("download").ok_or_else(|| {
            let mend = r#"add download = "GET /files/{id}", or where a file has its address, as in url = "/link""#;
            table.error("download", "is missing", mend)
        })?;
        let (request, own) = Request::read("files.download", entry, templates)?;
        request.require(&["id", "item"], entry, "is the same for every file")?;
        match own.get("base64")? {
            Some(place) => Ok(Self::Base64(request, place)),
            None if request.method == "GET" => Ok(Self::Raw(request)),
            None => Err(entry.error("is no GET", r#"add where its answer has the file, as in base64 = "/content""#)),
        }
    }
}

impl MemberChanges {
    fn read(section: &str, entry: &Entry, backend: &Table, templates: &mut Templates) -> Result<Self, ConfigError> {
        let of_records = backend.get_with("records", Entry::members)?.unwrap_or_default();
        if of_records.iter().all(|(key, _)| *key != "changed") {
            return Err(entry.error("is read by the poll, and there is none", "add `changed` under `records`"));
        }
        let own = entry.members().unwrap_or_default();
        let updated = own.iter().chain(&of_records).find(|(key, _)| *key == "updated").ok_or_else(|| {
            entry.error("has no `updated`", r#"add where a row has the time of its last save: updated = "/updated""#)
        })?;
        let (updated, name) = (read_stamp(&updated.1)?, format!("{section}.changed"));
        let (list, table) = Changed::read(&name, entry, Some(&updated.1), templates)?;
        Ok(Self { list, reference: table.require("reference", r#""item.order""#)?, updated })
    }
}

/// Exactly one of the requests that add a file carries it. One that stands alone does so raw, unless it says otherwise.
fn read_add(kind: MemberKind, table: &Table, templates: &mut Templates) -> Result<Vec<AddStep>, ConfigError> {
    let mut steps = several(table, "add", kind.plural(), |name, entry| {
        let (request, own) = Request::read(name, entry, templates)?;
        let is_form = own.get_with("file", |it| it.choice(&[("raw", false), ("multipart", true)]))?;
        let carriage = match is_form {
            Some(true) => Some(Carriage::Multipart { field: own.get("file_field")?.unwrap_or_else(|| "file".into()) }),
            Some(false) => Some(Carriage::Raw),
            None => request.uses("content").then_some(Carriage::Base64),
        };
        Ok(AddStep { request, carriage })
    })?;
    if let ([only], MemberKind::File) = (&mut steps[..], kind) {
        only.carriage = only.carriage.take().or((!only.request.has_body()).then_some(Carriage::Raw));
    }
    let says_words =
        |step: &AddStep| !step.request.has_body() || step.request.uses("text") || step.request.uses("fields");
    let (problem, mend) = match kind {
        _ if steps.is_empty() => return Ok(steps),
        _ if !steps.iter().any(|step| step.request.uses("reference") || step.request.uses("key")) => {
            ("is the same for every record", "put {reference} in its path, or {{ reference }} in its body")
        }
        MemberKind::Comment if !steps.iter().any(says_words) => {
            ("does not carry the words", "put {{ text }} in its body")
        }
        MemberKind::File if steps.iter().filter(|step| step.carriage.is_some()).count() != 1 => (
            "must carry the file in just one request",
            r#"give that one file = "raw" or "multipart", or put {{ content }} in its body"#,
        ),
        _ => return Ok(steps),
    };
    Err(table.error("add", problem, mend))
}

/// One request, or a list of them. `read` gets the name of each.
fn several<T>(
    table: &Table,
    key: &str,
    section: &str,
    mut read: impl FnMut(&str, &Entry) -> Result<T, ConfigError>,
) -> Result<Vec<T>, ConfigError> {
    let Some(entry) = table.unless_off(key) else { return Ok(Vec::new()) };
    match entry.items() {
        Err(_) => Ok(vec![read(&format!("{section}.{key}"), entry)?]),
        Ok(items) if items.len() > MAX_REQUESTS => {
            Err(entry.error("is too long", format!("list up to {MAX_REQUESTS}")))
        }
        Ok(items) => {
            items.iter().enumerate().map(|(index, it)| read(&format!("{section}.{key}[{index}]"), it)).collect()
        }
    }
}
