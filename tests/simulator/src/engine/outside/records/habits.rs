//! How one backend differs from another, and the declaration that fits it.

use equitri_protocol::Timestamp;
use fastrand::Rng;
use serde_json::{Value, json};

use super::members::{Lists, MemberHabits};
use crate::engine::deployment::START_MS;
use crate::engine::setup::Edition;
use crate::engine::tasks::text;
use crate::sync::party::{MINUTE, Millis, SECOND};

/// The peer's words for a status, each with the backend's.
pub const STATUSES: [(&str, &str); 5] =
    [("NEW", "open"), ("PLANNED", "scheduled"), ("STARTED", "running"), ("ON_HOLD", "held"), ("DELIVERED", "done")];
/// The fields that both sides edit. Each has the same name in the task and in the record.
pub const SHARED_FIELDS: [&str; 5] = ["status", "crew", "note", "planned", "depth"];
pub const DEFAULT_CREW: &str = "POOL";
pub const NOTE_WIDTH: usize = 40;

#[derive(Clone, Copy, Debug)]
pub struct RecordHabits {
    pub cuts_notes: bool,
    pub markup: Markup,
    pub capitalises_crews: bool,
    /// It keeps two decimals, and shows them as text.
    pub rounds_depths: bool,
    pub nothing: Nothing,
    pub has_default_crew: bool,
    /// It refuses any update that has a day whose number ends in 1, 3 or 5.
    pub refuses_days: bool,
    /// It answers with a success to this status, and does not take it.
    pub ignores: Option<&'static str>,
    /// The declaration maps the time of the last save like any other field.
    pub has_mapped_stamp: bool,
    pub answers: Answers,
    pub has_etags: bool,
    /// A read can show the record as it was this long ago.
    pub replica_lag: Millis,
    /// It answers any search with all that it has.
    pub ignores_filters: bool,
    pub search_lag: Millis,
    /// `None` if it cannot list its changes.
    pub paging: Option<Paging>,
    /// The chance in percent that a save has a webhook.
    pub webhooks: u8,
    pub clock_error_ms: i64,
    /// `None` if its comments and files are not declared.
    pub members: Option<MemberHabits>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Markup {
    None,
    Html,
    /// It escapes `&` at each save of the record, however often it has before.
    EscapesAgain,
}

/// How it answers a create and an update.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answers {
    Record,
    /// With the id alone, and with 204.
    Terse,
    /// With what it was sent, whatever it has stored.
    Echo,
}

/// How it shows an empty field.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Nothing {
    Null,
    Absent,
    False,
    /// An empty text, and a day in 1753.
    Blank,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Paging {
    NextAddress,
    Offset,
    OldestFirst,
}

impl RecordHabits {
    pub fn new(rng: &mut Rng) -> Self {
        let pagings = [None, Some(Paging::NextAddress), Some(Paging::Offset), Some(Paging::OldestFirst)];
        Self {
            cuts_notes: rng.bool(),
            markup: [Markup::None, Markup::Html, Markup::EscapesAgain][rng.usize(..3)],
            capitalises_crews: rng.bool(),
            rounds_depths: rng.bool(),
            nothing: [Nothing::Null, Nothing::Absent, Nothing::False, Nothing::Blank][rng.usize(..4)],
            has_default_crew: rng.bool(),
            refuses_days: rng.u8(..3) == 0,
            ignores: [None, None, Some("running"), Some("done")][rng.usize(..4)],
            has_mapped_stamp: rng.u8(..10) == 0,
            answers: [Answers::Record, Answers::Terse, Answers::Echo][rng.usize(..3)],
            has_etags: rng.bool(),
            replica_lag: if rng.u8(..3) == 0 { rng.u64(..2 * SECOND) } else { 0 },
            ignores_filters: rng.u8(..3) == 0,
            search_lag: if rng.bool() { rng.u64(..10 * SECOND) } else { 0 },
            paging: pagings[rng.usize(..4)],
            webhooks: [0, 60, 100][rng.usize(..3)],
            clock_error_ms: if rng.bool() { rng.i64(-3 * MINUTE as i64..3 * MINUTE as i64) } else { 0 },
            members: (rng.u8(..5) > 0).then(|| MemberHabits::new(rng)),
        }
    }

    /// What its clock shows at that time, to the second.
    pub fn stamp(self, time: Millis) -> Timestamp {
        Timestamp::from_millis((START_MS + time as i64 + self.clock_error_ms) as u64 / 1000 * 1000)
    }

    /// What it makes of a value that it is sent, or that a planner types.
    pub fn stored(self, field: &str, value: &Value) -> Value {
        match (field, value) {
            (_, Value::Null) => Value::Null,
            ("crew", _) if self.capitalises_crews => text(value).to_uppercase().into(),
            ("depth", _) if self.rounds_depths => format!("{:.2}", value.as_f64().unwrap_or_default()).into(),
            ("note", _) => {
                let width = if self.cuts_notes { NOTE_WIDTH } else { usize::MAX };
                let note = String::from_iter(text(value).chars().take(width));
                if self.markup == Markup::Html { format!("<p>{}</p>", note.replace('&', "&amp;")) } else { note }.into()
            }
            _ => value.clone(),
        }
    }

    /// `None` leaves the field out.
    pub fn shown(self, field: &str, value: &Value) -> Option<Value> {
        match self.nothing {
            _ if !value.is_null() => Some(value.clone()),
            Nothing::Null => Some(Value::Null),
            Nothing::Absent => None,
            Nothing::False => Some(json!(false)),
            Nothing::Blank => Some(json!(if field == "planned" { "1753-01-01" } else { "" })),
        }
    }

    /// `settings` are those that a backend shares with a target.
    pub fn config(self, edition: Edition, has_find: bool, has_files: bool, settings: &str) -> String {
        let name = edition.orders();
        let find = if has_find { r#"find = { request = "GET /search?key={key}", items = "/value" }"# } else { "" };
        let every = if edition.polls_slowly { "3h" } else { "1m" };
        let changed = |paging: &str| format!(r#"changed = {{ items = "/value", every = "{every}", {paging} }}"#);
        let changed = match self.paging {
            None => String::new(),
            Some(Paging::NextAddress) => changed(r#"request = "GET /changed?since={since}", next = "/next""#),
            Some(Paging::Offset) => changed(r#"request = "GET /changed?since={since}&offset={offset}""#),
            Some(Paging::OldestFirst) => {
                changed(r#"request = "GET /changed?since={since}&offset={offset}", oldest_first = true"#)
            }
        };
        let is_all_listed = self.paging.is_some() && self.members.is_none_or(|it| it.lists != Lists::Unlisted);
        let reread = if is_all_listed { "24h" } else { "6h" };
        let members = self.members.map(|it| it.config(&name, self.paging.is_some(), has_files)).unwrap_or_default();
        let new_tasks = match self.paging {
            None => String::new(),
            Some(_) => format!(
                r#"[backends.{name}.new_tasks]
                link = "{}"
                org_id = "ORG"
                task_id = "{{reference}}"
                when = "record.kind == 'fault'"
                computed = {{ "/customer" = "record.customer", "/brief" = "record.brief" }}"#,
                edition.link(0)
            ),
        };
        let stamp = if self.has_mapped_stamp { r#""/saved" = "/updated""# } else { "" };
        let statuses = String::from_iter(STATUSES.map(|(peers, own)| format!("{peers} = \"{own}\"\n")));
        format!(
            r#"
            [maps.status]
            {statuses}

            [backends.{name}]
            url = "https://erp.example/records"
            {settings}

            [backends.{name}.records]
            key = "/external"
            updated = "/updated"
            created = "/created"
            reread = "{reread}"
            create = "POST /new"
            read = "GET /one/{{reference}}?for={{taskId}}"
            update = "PATCH /one/{{reference}}?for={{taskId}}"
            {find}
            {changed}

            [backends.{name}.fields]
            "/customer" = {{ at = "/customer", only = "create" }}
            "/brief" = {{ at = "/brief", only = "to_backend" }}
            "/status" = {{ at = "/status", map = "status" }}
            "/crew" = "/crew"
            "/note" = "/note"
            "/planned" = {{ at = "/planned", time = "%Y-%m-%d", zone = "UTC" }}
            "/depth" = {{ at = "/depth", type = "number" }}
            {stamp}

            {members}
            {new_tasks}

            [sources.erp]
            verify = {{ token = "plain:desk" }}
            task = {{ backend = "{name}", reference = "body.orders" }}
            "#
        )
    }
}

/// A task's value as a correct connector sends it.
pub fn in_backends_terms(field: &str, value: &Value) -> Value {
    match (field, value.as_str()) {
        ("status", Some(status)) => STATUSES.iter().find(|(peers, _)| *peers == status).map(|(_, own)| *own).into(),
        ("planned", Some(time)) => time.split('T').next().into(),
        _ => value.clone(),
    }
}

/// What a person reads in a value of either side, in the backend's words. Nothing reads as an empty text.
pub fn reads_as(field: &str, value: &Value) -> String {
    let mut words = match value {
        Value::String(text) if text == "1753-01-01" => String::new(),
        Value::String(text) if field == "depth" => text.parse::<f64>().map(|it| it.to_string()).unwrap_or_default(),
        Value::String(_) => in_backends_terms(field, value).as_str().or(value.as_str()).unwrap_or_default().to_owned(),
        Value::Number(number) => number.as_f64().unwrap_or_default().to_string(),
        _ => String::new(),
    };
    while words.contains("&amp;") {
        words = words.replace("&amp;", "&");
    }
    words.replace("<p>", "").replace("</p>", "").trim_end().to_owned()
}
