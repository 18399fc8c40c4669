//! Describes a message that the link could not read, without its values, and finds the settings that would fit it.

use equitri_protocol::health::UnreadMessage;
use equitri_protocol::{Pointer, parse_json};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::Link;
use crate::wire::{Field, Message, Segment, WireError, split, vocabulary};

const MAX_SEGMENTS: usize = 12;
const MAX_FIELDS: usize = 500;
const MAX_FIELDS_SHOWN: usize = 20;
const MAX_DEPTH: usize = 4;
const MAX_WORD_CHARS: usize = 32;
/// Stands for a segment or a key that may be a value.
const HIDDEN: &str = "*";
const ORG_ID: &str = "{orgId}";
const TASK_ID: &str = "{taskId}";

/// The plain values in a body, each with its place.
type Fields<'a> = Vec<(Pointer, &'a Value)>;

impl Link {
    /// `error` is why this call could not be read as `message`.
    pub fn unread_call(&self, message: Message, path: &str, body: &[u8], error: &WireError) -> UnreadMessage {
        let body = parse_json(body).ok().filter(|body| body.is_object() && message != Message::Fetch);
        let fields = body.as_ref().map(fields_of).unwrap_or_default();
        let pattern = self.wire.our_paths.of(message);
        let is_served = pattern.matches(path).err() != Some(WireError::NoSuchPath);
        let form = if is_served { pattern.to_string() } else { self.form_of(message, path, &fields) };

        let mut settings = Vec::new();
        if !is_served && (message == Message::Indication || form.contains(TASK_ID)) {
            settings.push(format!("wire.our_paths.{} = \"{form}\"", message.path_key()));
        }
        if let Some(body) = &body {
            settings.extend(self.fitting_places(message, body, &fields, &form));
        }
        let mut mend = mend(&settings);
        if form.contains(HIDDEN) && !settings.is_empty() {
            mend.push_str(", with the peer's own word in place of each *");
        }
        let with = body.as_ref().map(|_| format!(" with {}", outline(&fields))).unwrap_or_default();
        let came = format!("{} /equitri/{}{form}{with}", message.method(), self.name);
        UnreadMessage { came, problem: error.to_string(), mend }
    }

    /// For an answer to our FETCH whose count could not be read.
    pub(super) fn unread_task(&self, body: &Value, error: &WireError) -> WireError {
        let fields = fields_of(body);
        WireError::OtherLayout(Box::new(UnreadMessage {
            came: format!("the answer to our FETCH, with {}", outline(&fields)),
            problem: error.to_string(),
            mend: mend(&self.fitting_places(Message::Fetch, body, &fields, "")),
        }))
    }

    /// A setting for each field that we need, and that the body does not have where we look for it.
    fn fitting_places(&self, message: Message, body: &Value, fields: &Fields, path: &str) -> Vec<String> {
        let is_needed = |field| match field {
            Field::UpdateCount => true,
            _ if message != Message::Indication => false,
            Field::OrgId => !path.contains(ORG_ID) && self.wire.sole_org.is_none(),
            Field::TaskId => !path.contains(TASK_ID),
            field => field == Field::SystemId,
        };
        let missing =
            self.wire.layout(message).places().filter(|(_, place)| place.get(body).is_none_or(Value::is_null));
        let settings = missing.filter(|(field, _)| is_needed(*field)).filter_map(|(field, _)| {
            let usable = fields.iter().filter(|(_, value)| !value.is_null()).map(|(place, _)| place);
            let value = match vocabulary::likeliest(field, usable) {
                Some(place) => format!("\"{place}\""),
                None if field == Field::SystemId => "false".to_owned(),
                None => return None,
            };
            Some(format!("wire.{}.{} = {value}", message.body_key(), field.key()))
        });
        settings.collect()
    }

    /// The path as a setting would spell it. Whatever may be an id is replaced.
    fn form_of(&self, message: Message, path: &str, fields: &Fields) -> String {
        let parts = Vec::from_iter(split(path).take(MAX_SEGMENTS).map(|it| percent_decode_str(it).decode_utf8_lossy()));
        let mut form = Vec::from_iter(parts.iter().map(|part| self.segment_of(part, fields)));
        if message != Message::Indication && !form.contains(&TASK_ID) && form.len() > 1 {
            let task = form.iter().rposition(|it| *it == HIDDEN).filter(|at| names_tasks(form[at.saturating_sub(1)]));
            let task = task.unwrap_or(form.len() - 1);
            form[task] = TASK_ID;
        }
        // An organisation's id can look like any word, so the segment before `tasks` is taken for one.
        let body_has_org = vocabulary::likeliest(Field::OrgId, fields.iter().map(|(place, _)| place)).is_some();
        if !form.contains(&ORG_ID) && (message != Message::Indication || !body_has_org) {
            let before_tasks = form.windows(2).position(|pair| names_tasks(pair[1]) && !is_version(pair[0]));
            let org = before_tasks.or_else(|| form.iter().position(|it| *it == HIDDEN));
            org.into_iter().for_each(|at| form[at] = if form[at] == TASK_ID { TASK_ID } else { ORG_ID });
        }
        form.iter().map(|segment| format!("/{segment}")).collect()
    }

    fn segment_of<'a>(&self, part: &'a str, fields: &Fields) -> &'a str {
        let holders = Vec::from_iter(fields.iter().filter(|(_, value)| *value == part));
        let holds = |field| vocabulary::likeliest(field, holders.iter().map(|(place, _)| place)).is_some();
        let mut known = self.wire.our_paths.segments().chain(self.wire.peer_paths.segments());
        match () {
            () if known.any(|segment| matches!(segment, Segment::Literal(word) if word == part)) => part,
            () if holds(Field::TaskId) => TASK_ID,
            () if holds(Field::OrgId) || holds(Field::SenderOrgId) => ORG_ID,
            () if holders.is_empty() && (is_version(part) || is_word(part)) => part,
            () => HIDDEN,
        }
    }
}

fn mend(settings: &[String]) -> String {
    match settings {
        [] => "no setting fits this, so ask the peer to correct it".to_owned(),
        _ => format!("set {}", settings.join(" and ")),
    }
}

/// The least deep come first, since the protocol's fields are among them.
fn fields_of(body: &Value) -> Fields<'_> {
    let (mut fields, mut level) = (Vec::new(), vec![(Vec::new(), body)]);
    for _ in 0..MAX_DEPTH {
        let members = level.iter().flat_map(|(keys, object): &(Vec<&str>, &Value)| {
            let shown = |key| if is_word(key) { key } else { HIDDEN };
            let members = object.as_object().into_iter().flatten();
            members.map(move |(key, value)| ([&keys[..], &[shown(key.as_str())]].concat(), value))
        });
        let (objects, others): (Vec<_>, Vec<_>) = members.take(MAX_FIELDS).partition(|(_, value)| value.is_object());
        fields.extend(others.into_iter().map(|(keys, value)| (Pointer::new(keys), value)));
        level = objects;
    }
    fields
}

fn outline(fields: &Fields) -> String {
    let mut places = Vec::from_iter(fields.iter().take(MAX_FIELDS_SHOWN).map(|(place, _)| place.to_string()));
    places.dedup();
    match fields.len() {
        0 => "no fields".to_owned(),
        count if count > MAX_FIELDS_SHOWN => places.join(", ") + " and more",
        _ => places.join(", "),
    }
}

/// Whether it looks like a name that a programmer chose. Ids have digits, or are in capitals.
fn is_word(text: &str) -> bool {
    text.len() <= MAX_WORD_CHARS
        && text.chars().all(|c| c.is_ascii_alphabetic() || "-_".contains(c))
        && text.chars().any(|c| c.is_ascii_lowercase())
}

fn is_version(text: &str) -> bool {
    text.strip_prefix('v').is_some_and(|number| number.len() <= 2 && number.parse::<u8>().is_ok())
}

fn names_tasks(segment: &str) -> bool {
    ["task", "tasks", "orders"].iter().any(|word| vocabulary::plain(segment).ends_with(word))
}
