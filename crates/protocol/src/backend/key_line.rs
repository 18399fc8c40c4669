//! Our key as the last line of a text, for a backend that has no field to spare for it.

use serde_json::Value;

use super::Place;

const OPENING: &str = "[equitri:";
/// The member under which the rest of the connector finds the key, as if the backend had a field for it.
const OWN_MEMBER: &str = "equitri:key";

#[derive(Clone, Debug)]
pub struct KeyLine {
    /// Where a record shows the text, and where a request carries it.
    pub at: Place,
    pub write: Place,
    pub is_html: bool,
}

impl KeyLine {
    pub fn place_of_key() -> Place {
        format!("/{OWN_MEMBER}").parse().unwrap_or_default()
    }

    /// Moves the key from the text to its own place. A record that does not show the text gets none.
    pub fn extract(&self, record: &mut Value) {
        let Some(shown) = self.at.get(record) else { return };
        let text = shown.as_str().unwrap_or_default();
        // The task's own text may quote a key, and ours comes after that.
        let found = text.rsplit_once(OPENING).and_then(|(before, rest)| Some((before, rest.split_once(']')?)));
        let Some((before, (key, after))) = found else { return Self::place_of_key().set(record, Value::Null) };
        let (before, after) = match before.strip_suffix("<p>").zip(after.strip_prefix("</p>")) {
            Some(around_paragraph) => around_paragraph,
            None => (before, after),
        };
        let rest =
            if after.trim().is_empty() { before.trim_end().to_owned() } else { [before.trim_end(), after].concat() };
        let key = key.into();
        self.at.set(record, rest.trim_start().into());
        Self::place_of_key().set(record, key);
    }

    /// The way back, for a request that carries the key or the text. `record` is as [`Self::extract`] has left it.
    pub fn insert(&self, fields: &mut Value, key: &str, record: &Value) {
        let has_key = fields.as_object_mut().and_then(|fields| fields.shift_remove(OWN_MEMBER)).is_some();
        let Some(text) = self.write.get(fields).or(self.at.get(record).or(Some(&Value::Null)).filter(|_| has_key))
        else {
            return;
        };
        // After an erasure, only the record may still know the key.
        let key = Some(key).filter(|key| !key.is_empty()).or(record[OWN_MEMBER].as_str());
        let (text, Some(key)) = (text.as_str().unwrap_or_default(), key) else { return };
        let whole = match self.is_html {
            true => format!("{text}<p>{OPENING}{}]</p>", super::as_html(key)),
            false => format!("{text}\n\n{OPENING}{key}]").trim_start().to_owned(),
        };
        self.write.set(fields, whole.into());
    }
}
