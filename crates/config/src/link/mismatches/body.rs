//! Holds the body of a message against the peer's file. Of a task, that is its envelope: `schema` checks the rest.

use equitri_protocol::{Count, Document, Id, Pointer, Refusal, Role, TaskKey, Timestamp};
use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind;
use serde_json::{Value, json};

use super::Mismatch;
use crate::link::Link;
use crate::proposal::{Exchange, quoted};
use crate::schema::{Api, Body, Operation, Property};
use crate::wire::{Field, Message, vocabulary};

const MAX_VIOLATIONS: usize = 50;

/// One message of ours, beside what the file says of it.
struct Comparison<'a> {
    link: &'a Link,
    message: Message,
    body: &'a Body,
    meant: Option<&'a Exchange<'a>>,
}

pub(super) fn mismatches(
    link: &Link,
    api: &Api,
    message: Message,
    operation: &Operation,
    meant: Option<&Exchange>,
) -> Vec<Mismatch> {
    let comparison = Comparison { link, message, body: &operation.body, meant };
    let Some(sent) = comparison.sample(None) else { return Vec::new() };
    let lacking = comparison.lacking(&sent);
    let mut found = Vec::from_iter(lacking.iter().map(|property| comparison.not_sent(property)));
    found.extend(comparison.misplaced(&lacking));

    // A refusal has all that any SYNC has.
    let fullest = comparison.sample(Refusal::new(Some("REASON"), Some("A clarification.")).as_ref()).unwrap_or(sent);
    let author = if message == Message::Fetch { link.policy.role } else { Role::Follower };
    match api.validator(&operation.body, author) {
        Ok(validator) => {
            let violations = validator.iter().flat_map(|it| it.iter_errors(&fullest)).take(MAX_VIOLATIONS);
            found.extend(violations.flat_map(|violation| comparison.violated(&violation)));
        }
        Err(cause) => found.push(Mismatch {
            problem: format!("cannot be used for {}: {cause}", comparison.name()),
            mend: "correct that schema in your copy of the file".to_owned(),
        }),
    }
    found
}

impl<'a> Comparison<'a> {
    fn name(&self) -> String {
        if self.message == Message::Fetch {
            "our answer to a FETCH".to_owned()
        } else {
            format!("our {}", self.message)
        }
    }

    fn setting(&self, field: Field) -> String {
        format!("wire.{}.{}", self.message.body_key(), field.key())
    }

    /// The message about a made-up task that has no content.
    fn sample(&self, refusal: Option<&Refusal>) -> Option<Value> {
        let (link, id, now) = (self.link, "1".parse::<Id>().ok()?, Timestamp::default());
        let key = TaskKey { link: link.name.clone(), org_id: id.clone(), task_id: id };
        Some(match self.message {
            Message::Indication => link.indication_body(&key, Count::FIRST, now),
            Message::Fetch => link.task_body(&key, &Document::new(json!({})).ok()?, Count::FIRST, now),
            Message::Sync => link.sync_body(&key, Count::FIRST, Some(&"NEW".into()), refusal, now),
        })
    }

    /// Where the file seems to keep this field.
    fn place_in_file(&self, field: Field) -> Option<&'a Pointer> {
        let is_meant = |exchange: &&Exchange| std::ptr::eq(&exchange.of(self.message).body, self.body);
        match self.meant.filter(is_meant) {
            Some(exchange) => exchange.place(self.message, field),
            None => vocabulary::likeliest(field, self.body.plain_places()),
        }
    }

    fn field_at(&self, place: &Pointer) -> Option<Field> {
        Field::all_of(self.message).iter().copied().find(|field| self.place_in_file(*field) == Some(place))
    }

    /// A task's own fields come from the task. Its envelope is what it shares with the INDICATION, but for its ids.
    fn lacking(&self, sent: &Value) -> Vec<&'a Property> {
        let is_envelope = |place: &Pointer| {
            let is_id = matches!(vocabulary::recognise(place), Some((Field::TaskId | Field::OrgId, _)));
            let is_shared =
                |it: &Exchange| it.is_in_envelope(place) && it.of(Message::Indication).body.get(place).is_some();
            self.field_at(place).is_some() || (!is_id && self.meant.is_some_and(is_shared))
        };
        let mut lacking = self.body.lacking(sent);
        lacking.retain(|property| self.message != Message::Fetch || is_envelope(&property.place));
        lacking
    }

    fn not_sent(&self, property: &Property) -> Mismatch {
        let (place, body_key) = (quoted(&property.place), self.message.body_key());
        let mend = match self.field_at(&property.place) {
            Some(Field::Reason | Field::Clarification) => {
                "we send it only with a refusal, so ask the peer what a SYNC that accepts should have there".to_owned()
            }
            Some(Field::SenderOrgId) if self.link.org_id.is_none() => {
                format!("set org_id, and {} = {place}", self.setting(Field::SenderOrgId))
            }
            Some(field) => format!("set {} = {place}", self.setting(field)),
            None => format!(
                "set wire.constants = {{ {place} = {} }}, or wire.{body_key}.constants for this message alone",
                property.sample()
            ),
        };
        Mismatch { problem: format!("requires {}, which {} would not send", property.place, self.name()), mend }
    }

    /// A count or a refusal that we looked for in the wrong place would go unread, even where the file allows ours.
    fn misplaced(&self, lacking: &[&Property]) -> impl Iterator<Item = Mismatch> {
        [Field::UpdateCount, Field::Reason].into_iter().filter_map(|field| {
            let ours = self.link.wire.layout(self.message).place(field).filter(|it| self.body.get(it).is_none())?;
            let theirs = self.place_in_file(field).filter(|place| lacking.iter().all(|it| it.place != **place))?;
            Some(Mismatch {
                problem: format!("has {theirs} where {} has {ours}", self.name()),
                mend: format!("set {} = {}", self.setting(field), quoted(theirs)),
            })
        })
    }

    /// Only what does not depend on the made-up task: a field that the file forbids, a type, or a value of the link's.
    fn violated(&self, violation: &ValidationError) -> Vec<Mismatch> {
        let at = violation.instance_path().as_str();
        let layout = self.link.wire.layout(self.message);
        if let ValidationErrorKind::AdditionalProperties { unexpected }
        | ValidationErrorKind::UnevaluatedProperties { unexpected } = violation.kind()
        {
            let outer = at.parse::<Pointer>().unwrap_or_default();
            let forbidden = Vec::from_iter(unexpected.iter().map(|key| Pointer::new(outer.keys().iter().chain([key]))));
            let ours = layout.all_places().filter(|place| forbidden.iter().any(|it| it.covers(place)));
            return ours.map(|place| self.forbidden(place)).collect();
        }
        let Some(place) = layout.all_places().find(|place| place.to_string() == at) else { return Vec::new() };
        let mend = match layout.places().find(|(_, known)| *known == place).map(|(field, _)| field) {
            None => format!("correct {} under wire.constants", quoted(place)),
            Some(Field::SystemId) => "correct system_id".to_owned(),
            Some(Field::SenderOrgId) if self.link.org_id.is_some() => "correct org_id".to_owned(),
            Some(field) if field != Field::Status && violation.kind().keyword() == "type" => {
                format!("check {}", self.setting(field))
            }
            Some(_) => return Vec::new(),
        };
        let problem = format!("refuses {place} in {}: {}", self.name(), violation.masked_with("the value"));
        vec![Mismatch { problem, mend }]
    }

    fn forbidden(&self, place: &Pointer) -> Mismatch {
        let field = self.link.wire.layout(self.message).places().find(|(_, known)| *known == place);
        let mend = match field.map(|(field, _)| (field, self.place_in_file(field))) {
            Some((field, Some(theirs))) => format!("set {} = {}", self.setting(field), quoted(theirs)),
            Some((Field::UpdateCount | Field::Reason, None)) => "ask the peer where it belongs".to_owned(),
            Some((field, None)) => format!("set {} = false", self.setting(field)),
            None => "keep that constant only for the messages that have it, as in wire.sync.constants".to_owned(),
        };
        Mismatch { problem: format!("does not allow {place}, which {} would send", self.name()), mend }
    }
}
