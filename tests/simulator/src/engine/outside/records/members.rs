//! The comments and files of a backend's records: how it keeps and lists them, and its API for them.

use std::rc::Rc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use equitri_protocol::Timestamp;
use equitri_wire::Outgoing;
use fastrand::Rng;
use serde_json::{Value, json};

use super::book::post_webhook;
use super::{Author, parameter};
use crate::engine::outside::erp::{Fate, say};
use crate::engine::outside::{Answered, answers, response};
use crate::engine::record::Occurrence;
use crate::engine::tasks::text;
use crate::engine::world::World;
use crate::sync::party::Millis;

pub const COMMENT_WIDTH: usize = 30;
/// It stands in each private comment, and in the name of each private file.
pub const PRIVATE: &str = "PRIVATE";

#[derive(Clone, Copy, Debug)]
pub struct MemberHabits {
    pub lists: Lists,
    pub wording: Wording,
    pub upload: Upload,
    /// The answer to a call that adds one has its id.
    pub names_ids: bool,
    pub shows_sizes: bool,
    pub downloads_base64: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lists {
    Within,
    Apart,
    /// They are apart, a new one leaves the record's time, and a list of their own has the changes.
    Polled,
    /// The same without that list.
    Unlisted,
}

/// What it makes of a comment that comes through its API.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wording {
    Kept,
    Html,
    Cut,
    Signed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Upload {
    Raw,
    Base64,
    TwoSteps,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub id: usize,
    /// That of its record.
    pub place: usize,
    /// For a file.
    pub name: Option<String>,
    /// A comment's words as they were given, or a file's bytes; each with the time from which it has had them.
    pub contents: Vec<(Millis, String)>,
    pub is_private: bool,
    pub is_by_connector: bool,
}

impl MemberHabits {
    pub fn new(rng: &mut Rng) -> Self {
        Self {
            lists: [Lists::Within, Lists::Within, Lists::Apart, Lists::Polled, Lists::Unlisted][rng.usize(..5)],
            wording: [Wording::Kept, Wording::Html, Wording::Cut, Wording::Signed][rng.usize(..4)],
            upload: [Upload::Raw, Upload::Base64, Upload::TwoSteps][rng.usize(..3)],
            names_ids: rng.bool(),
            shows_sizes: rng.u8(..4) > 0,
            downloads_base64: rng.bool(),
        }
    }

    pub fn moves_record(self) -> bool {
        matches!(self.lists, Lists::Within | Lists::Apart)
    }

    pub fn config(self, backend: &str, has_poll: bool, has_files: bool) -> String {
        let section = |kind: &str, more: &str| {
            let list =
                if self.lists == Lists::Within { format!("/{kind}") } else { format!("GET /{kind}/{{reference}}") };
            let changed = r#"changed = { request = "GET /members/changed?since={since}", reference = "item.record" }"#;
            let changed = if self.lists == Lists::Polled && has_poll && kind == "comments" { changed } else { "" };
            format!(
                "[backends.{backend}.{kind}]\nlist = \"{list}\"\npublic = \"not item.private\"\n{changed}\n{more}\n"
            )
        };
        let add = match self.upload {
            Upload::Raw => r#""POST /files/{reference}?name={name}""#,
            Upload::Base64 => {
                r#"{ request = "POST /files/{reference}?name={name}", body = '{"data": {{ content }}}' }"#
            }
            Upload::TwoSteps => {
                r#"[{ request = "POST /uploads", file = "raw" },
                    { request = "POST /files/{reference}?name={name}", body = '{"data": {{ answer.token }}}' }]"#
            }
        };
        let base64 = if self.downloads_base64 { r#", base64 = "/data""# } else { "" };
        let size = if self.shows_sizes { r#"size = "/size""# } else { "" };
        let files = format!(
            "add = {add}\ndownload = {{ request = \"GET /content/{{id}}\"{base64} }}\nversion = \"/version\"\n{size}"
        );
        section("comments", r#"add = "POST /comments/{reference}""#)
            + &if has_files { section("files", &files) } else { String::new() }
    }
}

impl Member {
    /// As it is now.
    pub fn content(&self) -> &str {
        &self.contents[self.contents.len() - 1].1
    }

    /// `None` if it had not been made by then.
    fn show(&self, world: &World, at: Millis) -> Option<Value> {
        let version = self.contents.iter().rposition(|(since, _)| *since <= at)?;
        let (since, content) = &self.contents[version];
        let words = match world.habits().members?.wording {
            Wording::Html => format!("<p>{}</p>", content.replace('&', "&amp;")),
            Wording::Cut if self.is_by_connector => content.chars().take(COMMENT_WIDTH).collect(),
            Wording::Signed if self.is_by_connector => format!("By the API: {content}"),
            _ => content.clone(),
        };
        let mut shown = match &self.name {
            Some(name) => json!({"name": name, "size": content.len(), "version": version}),
            None => json!({"text": words}),
        };
        (shown["id"], shown["private"]) = (self.id.into(), self.is_private.into());
        shown["updated"] = world.habits().stamp(*since).to_string().into();
        Some(shown)
    }
}

/// Gives the new member's id.
pub fn add(
    world: &Rc<World>,
    place: usize,
    name: Option<String>,
    content: String,
    is_private: bool,
    author: Author,
) -> usize {
    let (id, contents) = (world.erp.book.members.borrow().len(), vec![(world.now(), content)]);
    world.erp.book.members.borrow_mut().push(Member {
        id,
        place,
        name,
        contents,
        is_private,
        is_by_connector: author != Author::Person,
    });
    changed(world, id, author);
    id
}

pub fn replace(world: &Rc<World>, id: usize, content: String) {
    world.erp.book.members.borrow_mut()[id].contents.push((world.now(), content));
    changed(world, id, Author::Person);
}

/// Those of one record and one kind, as they were at that time.
pub(super) fn listed(world: &World, place: usize, kind: &str, at: Millis) -> Value {
    let members = world.erp.book.members.borrow();
    let own = members.iter().filter(|it| it.place == place && it.name.is_some() == (kind == "files"));
    own.filter_map(|member| member.show(world, at)).collect()
}

pub(super) fn list(world: &World, place: usize, kind: &str) -> Answered {
    let list = listed(world, place, kind, world.now().saturating_sub(world.draw(..=world.habits().replica_lag)));
    world
        .record
        .tell("erp", format_args!("lists the {kind} of {}: {list}", world.erp.book.records.borrow()[place].reference));
    Some(Ok(response(200, list.to_string())))
}

pub(super) fn list_changes(world: &World, request: &Outgoing) -> Answered {
    let (since, at) =
        (Timestamp::parse(&parameter(request, "since")), world.now().saturating_sub(world.habits().replica_lag));
    let (members, records) = (world.erp.book.members.borrow(), world.erp.book.records.borrow());
    let row = |member: &Member| {
        let shown = member.show(world, at).filter(|shown| Timestamp::parse(text(&shown["updated"])) >= since)?;
        Some(json!({"id": member.id, "record": records[member.place].reference, "updated": shown["updated"]}))
    };
    Some(Ok(response(200, Value::from_iter(members.iter().filter_map(row)).to_string())))
}

pub(super) fn download(world: &World, id: &str) -> Answered {
    let content = world.erp.book.members.borrow()[id.parse::<usize>().ok()?].content().to_owned();
    world.record.tell("erp", format_args!("gives the file {id}"));
    let is_base64 = world.habits().members?.downloads_base64;
    Some(Ok(response(200, if is_base64 { json!({"data": STANDARD.encode(content)}).to_string() } else { content })))
}

/// The token is the file itself, so that nothing has to be kept.
pub(super) fn upload(request: &Outgoing) -> Answered {
    Some(Ok(response(201, json!({"token": STANDARD.encode(&request.body)}).to_string())))
}

pub(super) async fn take(
    world: &Rc<World>,
    request: &Outgoing,
    place: usize,
    sent: Millis,
    is_untidy: bool,
) -> Answered {
    let (habits, body) = (world.habits().members?, serde_json::from_slice::<Value>(&request.body).unwrap_or_default());
    let name = Some(parameter(request, "name")).filter(|name| !name.is_empty());
    let content = match (&name, body["data"].as_str()) {
        (None, _) => text(&body["text"]).to_owned(),
        (_, Some(data)) => String::from_utf8(STANDARD.decode(data).ok()?).ok()?,
        _ => String::from_utf8(request.body.to_vec()).ok()?,
    };
    let Fate { answer, acts } = Fate::await_effect(world, is_untidy, false, true).await;
    let id = acts.then(|| add(world, place, name, content, false, Author::Connector(sent)));
    match (answer?, id) {
        (answers::PLAIN_SUCCESS, Some(id)) if habits.names_ids => {
            Some(Ok(response(201, json!({"id": id}).to_string())))
        }
        (answers::PLAIN_SUCCESS, _) => say(world, request, (204, ""), "", ""),
        (answer, _) => say(world, request, answer, "", ""),
    }
}

fn changed(world: &Rc<World>, id: usize, author: Author) {
    let member = world.erp.book.members.borrow()[id].clone();
    let reference = world.erp.book.records.borrow()[member.place].reference.clone();
    world.record.count(if member.name.is_some() { Occurrence::RecordFile } else { Occurrence::RecordComment });
    let by = if member.is_by_connector { "the connector" } else { "a planner" };
    world
        .record
        .tell("erp", format_args!("{reference} has member {id} by {by}: {:?} {:?}", member.name, member.content()));
    match world.habits().members.is_some_and(MemberHabits::moves_record) {
        true => world.erp.book.save(world, member.place, &json!({}), author),
        false => post_webhook(world, reference),
    }
}
