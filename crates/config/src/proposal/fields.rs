//! Proposes where a task keeps what the protocol reads, which statuses are final, and the index of the master's id.

use equitri_protocol::Pointer;

use super::Exchange;
use super::text::{Section, list, quoted};
use crate::schema::{Kind, Property};
use crate::wire::vocabulary::{self, name_of, plain};
use crate::wire::{Field, Message};

/// In each list, the protocol's own name comes first.
const TASK_TYPE: &[&str] = &["tasktype", "action", "ordertype", "worktype", "type"];
const CONNECTION: &[&str] = &["dhid", "connectionid"];
const COMMENTS: &[&str] = &["comments", "notes", "remarks"];
const COMMENT_ID: &[&str] = &["id", "commentid", "noteid"];
const COMMENT_CREATED: &[&str] = &["created", "createdat", "timestamp", "date"];
const COMMENT_TEXT: &[&str] = &["text", "note", "comment", "message", "body", "remark"];
const COMMENT_AUTHOR: &[&str] = &["author", "authorname", "createdby", "name", "displayname", "fullname"];
const ATTACHMENTS: &[&str] = &["attachments", "files", "documents"];
const ATTACHMENT_ID: &[&str] = &["id", "attachmentid", "fileid", "documentid"];
const FINAL: &[&str] = &["delivered", "cancelled", "canceled", "completed", "closed", "finished", "done"];

/// Returns the table `fields`, and adds the other settings to `link`.
pub(super) fn propose(link: &mut Section, exchange: &Exchange) -> Section {
    let task = &exchange.of(Message::Fetch).body;
    let own = Vec::from_iter(task.properties.iter().filter(|it| !it.place.keys().iter().any(|key| key == "*")));
    let values = Vec::from_iter(own.iter().filter(|it| it.is_plain()).map(|it| it.place.clone()));
    let arrays = Vec::from_iter(own.iter().filter(|it| it.kind == Kind::Array).map(|it| it.place.clone()));
    let mut fields = link.inner("fields");

    let in_sync = exchange.place(Message::Sync, Field::Status).filter(|place| values.contains(place));
    let status = in_sync.or_else(|| vocabulary::likeliest(Field::Status, &values));
    set(&mut fields, "status", status, &["status"]);
    final_statuses(link, status.and_then(|place| task.get(place)));
    set(&mut fields, "task_type", named(&values, TASK_TYPE), TASK_TYPE);
    let connection = named(&values, CONNECTION);
    match Vec::from_iter(values.iter().filter(|place| connection.is_some_and(|it| name_of(it) == name_of(place)))) {
        several if several.len() > 1 => fields.guess("connection", list(several), "none of these may ever change"),
        _ => set(&mut fields, "connection", connection, CONNECTION),
    }

    let members = |array: &Pointer| {
        let within = task.plain_places().filter(|place| array.covers(place));
        let places = within.filter_map(|place| place.keys().get(array.keys().len() + 1..));
        Vec::from_iter(places.filter(|keys| !keys.iter().any(|key| key == "*")).map(Pointer::new))
    };
    if let Some(comments) = named(&arrays, COMMENTS) {
        let (own, nested): (Vec<_>, Vec<_>) = members(comments).into_iter().partition(|it| it.keys().len() == 1);
        set(&mut fields, "comments", Some(comments), COMMENTS);
        let (id, created, text) = (named(&own, COMMENT_ID), named(&own, COMMENT_CREATED), named(&own, COMMENT_TEXT));
        set(&mut fields, "comment_id", id, COMMENT_ID);
        set(&mut fields, "comment_created", created, COMMENT_CREATED);
        set(&mut fields, "comment_text", text, COMMENT_TEXT);
        let author = named(&own, COMMENT_AUTHOR).or(named(&nested, COMMENT_AUTHOR));
        match author {
            None => fields.set("comment_author", false),
            Some(_) => set(&mut fields, "comment_author", author, COMMENT_AUTHOR),
        }
        for place in own.iter().filter(|place| ![id, created, text, author].contains(&Some(place))) {
            let whole = Pointer::new([comments.keys(), &["*".to_owned()], place.keys()].concat());
            if let Some(property) = task.get(&whole).filter(|it| it.is_required && !it.is_read_only) {
                let why = "the file requires it in each comment that comes from a backend";
                fields.guess(&format!("comment_constants.{}", quoted(place)), property.sample(), why);
            }
        }
    }
    if let Some(attachments) = named(&arrays, ATTACHMENTS) {
        set(&mut fields, "attachments", Some(attachments), ATTACHMENTS);
        set(&mut fields, "attachment_id", named(&members(attachments), ATTACHMENT_ID), ATTACHMENT_ID);
        link.remark("To carry photos and documents, add `files`: see docs/guides/files.md.");
    }
    if let Some(place) = exchange.masters_id() {
        link.remark("The master adds an id of its own to a task that you create. This finds the task by it.");
        link.set("index", format!("{{ taskId = {} }}", quoted(place)));
    }
    fields
}

fn final_statuses(link: &mut Section, status: Option<&Property>) {
    let listed = status.into_iter().flat_map(|status| &status.choices).filter_map(|choice| choice.as_str());
    match Vec::from_iter(listed.filter(|status| FINAL.contains(&plain(status).as_str()))) {
        found if found.is_empty() => link.guess("final_statuses", "[]", "ask the peer; without any, no task finishes"),
        found => link.guess("final_statuses", list(found), "by their names; a final status allows no further change"),
    }
}

/// A field that was not found keeps its default, and gets a remark.
fn set(fields: &mut Section, key: &str, place: Option<&Pointer>, names: &[&str]) {
    match place {
        Some(place) => fields.set_or_guess(key, quoted(place), (name_of(place) != names[0]).then_some("by its name")),
        None => fields.remark(&format!("The file seems to have no {key}. If it has, give its place here.")),
    }
}

/// The place with the earliest of these names, and then the least deep.
fn named<'a>(places: &'a [Pointer], names: &[&str]) -> Option<&'a Pointer> {
    names.iter().find_map(|name| places.iter().find(|place| name_of(place) == *name))
}
