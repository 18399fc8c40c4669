//! Reads a target's answer.

use equitri_config::delivery::{Action, Lookup, ReferenceAt, Target};
use equitri_protocol::delivery::{Body, MAX_REFERENCE_BYTES, Proof, Stakes};
use serde_json::Value;

use super::{Answer, MAX_OTHER_BYTES};

const MAX_EXCERPT_CHARS: usize = 200;
/// A shorter word is no secret, and would blot out ordinary text.
const MIN_SECRET_BYTES: usize = 7;

impl Answer {
    /// What it proves as the answer to a request, and the reference that it gives. A callback has no `target`.
    pub fn to_send(&self, stakes: Stakes, target: Option<&Target>) -> (Proof, Option<String>) {
        let body = self.content();
        let headers =
            || self.headers.iter().filter_map(|(name, it)| Some((name.to_string(), it.to_str().ok()?.into())));
        let success_when = target.and_then(|target| target.success_when.as_ref());
        let test = success_when.map(|it| it.test(self.status, headers().collect(), &body));
        let reference = target.and_then(|target| target.action.as_ref()).and_then(|action| {
            let text = self.text_at(&action.reference, body.json().into_iter())?;
            usable(action.reference_pattern.as_ref().map_or(Some(text), |pattern| pattern.extract(text))?)
        });
        (Proof::of_send(stakes, self.status, &body, test), reference)
    }

    /// As [`Self::to_send`], for a lookup.
    pub fn to_lookup(&self, action: &Action, lookup: &Lookup) -> (Proof, Option<String>) {
        let body = self.content();
        let places = body.json().into_iter().flat_map(|json| lookup.places(json));
        let reference = self.text_at(&lookup.reference, places).and_then(|text| match &action.reference_pattern {
            // A place of the lookup's own may well hold the bare reference.
            Some(pattern) => usable(pattern.extract(text).or((lookup.reference != action.reference).then_some(text))?),
            None => usable(text),
        });
        (Proof::of_lookup(self.status, &body, lookup.found.as_deref(), reference.is_some()), reference)
    }

    pub(crate) fn content(&self) -> Body {
        if self.cut_off { Body::CutOff } else { Body::read(&self.body) }
    }

    fn text_at<'a>(&'a self, at: &ReferenceAt, mut places: impl Iterator<Item = &'a Value>) -> Option<&'a str> {
        match at {
            ReferenceAt::Header(name) => std::str::from_utf8(self.headers.get(name)?.as_bytes()).ok(),
            ReferenceAt::Body(pointer) => places.find_map(|place| match place.pointer(pointer)? {
                Value::String(text) => Some(text.as_str()),
                Value::Number(number) => Some(number.as_str()),
                _ => None,
            }),
        }
    }
}

fn usable(reference: &str) -> Option<String> {
    (!reference.trim().is_empty() && reference.len() <= MAX_REFERENCE_BYTES).then(|| reference.to_owned())
}

/// The start of an answer, without any of the request's possible secrets that it repeats.
pub fn excerpt<'a>(body: &[u8], words: impl Iterator<Item = &'a str>) -> String {
    let text = String::from_utf8_lossy(&body[..body.len().min(MAX_OTHER_BYTES)]).into_owned();
    let text =
        words.filter(|word| word.len() >= MIN_SECRET_BYTES).fold(text, |text, word| text.replace(word, "(hidden)"));
    text.chars().take(MAX_EXCERPT_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect()
}
