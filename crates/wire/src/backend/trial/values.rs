//! What a backend makes of a long text, and of each word of each map.

use equitri_protocol::backend::{Field, Likeness, Origin, Reading, UpdateOutcome, spelled};
use serde_json::{Value, json};

use super::{Grade, Trial};

const LONG_TEXT_CHARS: usize = 2000;

impl<'a> Trial<'a> {
    /// Each field gets its value from `task` back afterwards.
    pub(super) async fn long_texts(&mut self, task: &Value, names: &Value, mut reading: Reading) -> Option<Reading> {
        let long = "A long test by equitri, which is not real work. ".repeat(LONG_TEXT_CHARS);
        let long = &long[..LONG_TEXT_CHARS];
        for field in self.updated_fields().filter(|field| field.takes_any_text()) {
            let (name, usual) = (field.name(), self.mapped(field, task));
            if !usual.is_string() {
                continue;
            }
            let sent = field.to_record(&long.into()).unwrap_or_default();
            if let Err(cause) = self.set(field, &sent, names, &reading).await {
                self.note(
                    name,
                    Grade::Warn,
                    format!("refuses {LONG_TEXT_CHARS} characters, so such a text needs a person: {cause}"),
                );
                continue;
            }
            reading = self.read_quietly(names).await?;
            let shown = field.at.get(&reading.record).unwrap_or(&Value::Null);
            match field.likeness(&sent, shown) {
                Some(Likeness::Cut) => {
                    let kept = spelled(shown).chars().count();
                    self.note(
                        name,
                        Grade::Warn,
                        format!("keeps {kept} of {LONG_TEXT_CHARS} characters. The task keeps all"),
                    );
                }
                Some(_) => self.note(name, Grade::Ok, format!("keeps {LONG_TEXT_CHARS} characters")),
                None => self.note(name, Grade::Warn, format!("ignores a text of {LONG_TEXT_CHARS} characters")),
            }
            if self.client.backend.key_field().is_some_and(|key| key.at.text(&reading.record).is_none()) {
                self.note("key", Grade::Fail, "is lost when a text is long: give it a field of its own");
            }
            self.set(field, &usual, names, &reading).await.ok();
            reading = self.read_quietly(names).await?;
        }
        Some(reading)
    }

    /// A workflow may forbid a step that no real task would take, so a refusal, which has its reason, is only a warning.
    pub(super) async fn words(&mut self, names: &Value, mut reading: Reading) -> Option<()> {
        for field in self.updated_fields() {
            for (word, sent) in field.words.iter().flat_map(|map| &map.to_backend) {
                let before = field.at.get(&reading.record).cloned().unwrap_or_default();
                let (grade, result) = match self.set(field, sent, names, &reading).await {
                    Err(cause) => (Grade::Warn, format!("is refused while the record has {before}: {cause}")),
                    Ok(()) => {
                        reading = self.read_quietly(names).await?;
                        word_shown(field, sent, &before, field.at.get(&reading.record).unwrap_or(&Value::Null))
                    }
                };
                self.note(field.name(), grade, format!("{word}, sent as {sent}, {result}"));
            }
        }
        Some(())
    }

    fn updated_fields(&self) -> impl Iterator<Item = &'a Field> + use<'a> {
        let fields = self.client.backend.fields(true).iter();
        fields.filter(|field| field.is_sent() && matches!(field.origin, Origin::Task(_)))
    }

    async fn set(&self, field: &Field, value: &Value, names: &Value, reading: &Reading) -> Result<(), String> {
        let mut body = json!({});
        field.write.set(&mut body, value.clone());
        match self.client.update(names, &body, reading).await {
            UpdateOutcome::Taken(_) => Ok(()),
            UpdateOutcome::Conflict(it)
            | UpdateOutcome::Refused(it)
            | UpdateOutcome::Lost(it)
            | UpdateOutcome::NotSent(it) => Err(super::cause(&it)),
        }
    }
}

fn word_shown(field: &Field, sent: &Value, before: &Value, shown: &Value) -> (Grade, String) {
    match field.likeness(sent, shown) {
        Some(_) => (Grade::Ok, "is kept".to_owned()),
        None if shown == before => (
            Grade::Fail,
            format!("is ignored, and the record keeps {before}: check the map, and what the workflow allows"),
        ),
        None => {
            let setting = format!("advances = {{ {:?} = [{shown}] }}", spelled(sent));
            (Grade::Warn, format!("becomes {shown}. If that is the backend's habit, add {setting}"))
        }
    }
}

/// The setting that may mend a field whose value the record does not show.
pub(super) fn fitting_setting(field: &Field, sent: &Value, record: &Value) -> String {
    let at = field.at.to_string();
    match (find(record, sent, String::new()), at.strip_suffix("/id")) {
        (Some(place), _) if sent.is_string() => format!("The record has it at {place}: write at = \"{place}\""),
        (_, Some(object)) if field.write == field.at => format!("It may need write = \"{object}_id\""),
        _ if field.at.get(record).is_none() => "The record has no such place: check `at`".to_owned(),
        _ if field.words.is_some() => "Check the map".to_owned(),
        _ => "If the backend takes it elsewhere, set `write`. If it never does, set only = \"to_peer\"".to_owned(),
    }
}

fn find(within: &Value, wanted: &Value, place: String) -> Option<String> {
    match within {
        _ if within == wanted => Some(place),
        Value::Object(members) => members.iter().find_map(|(name, it)| find(it, wanted, format!("{place}/{name}"))),
        _ => None,
    }
}
