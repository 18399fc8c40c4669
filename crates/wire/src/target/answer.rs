//! Reads a target's answer.

use equitri_config::delivery::{Lookup, ReferenceAt};
use equitri_protocol::delivery::{MAX_REFERENCE_BYTES, Verdict};
use serde_json::Value;

use super::{Answer, MAX_OTHER_BYTES};

const MAX_EXCERPT_CHARS: usize = 200;
/// A shorter word is no secret, and would blot out ordinary text.
const MIN_SECRET_BYTES: usize = 7;

pub fn read_lookup(lookup: &Lookup, answer: &Answer, json: Option<&Value>) -> (Verdict, Option<String>) {
    if answer.broken && answer.status == 200 {
        return (Verdict::Unavailable, None);
    }
    let places = json.into_iter().flat_map(|json| lookup.places(json));
    (Verdict::of_lookup(answer.status, lookup.is_found(json)), reference(&lookup.reference, answer, places))
}

pub fn reference<'a>(at: &ReferenceAt, answer: &Answer, mut places: impl Iterator<Item = &'a Value>) -> Option<String> {
    let text = match at {
        ReferenceAt::Header(name) => answer.headers.get(name)?.to_str().ok()?,
        ReferenceAt::Body(pointer) => places.find_map(|place| match place.pointer(pointer)? {
            Value::String(text) => Some(text.as_str()),
            Value::Number(number) => Some(number.as_str()),
            _ => None,
        })?,
    };
    (1..=MAX_REFERENCE_BYTES).contains(&text.len()).then(|| text.to_owned())
}

/// The start of an answer, without any of the request's possible secrets that it repeats.
pub fn excerpt<'a>(body: &[u8], words: impl Iterator<Item = &'a str>) -> String {
    let text = String::from_utf8_lossy(&body[..body.len().min(MAX_OTHER_BYTES)]).into_owned();
    let text =
        words.filter(|word| word.len() >= MIN_SECRET_BYTES).fold(text, |text, word| text.replace(word, "(hidden)"));
    text.chars().take(MAX_EXCERPT_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect()
}
