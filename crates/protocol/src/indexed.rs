//! The values by which a task can be found.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use crate::checks::label;
use crate::job::JobId;
use crate::{Document, Id, Pointer};

/// The name under which every link indexes its tasks' status.
pub const STATUS: &str = "status";

/// The index of completed actions by their reference. No setting can have this name, or the next.
pub const REFERENCES: &str = "(references)";
/// The times at which tasks expire, which are stored like an index.
pub const EXPIRIES: &str = "(expiries)";
/// What people call each task, which is kept up like an index.
pub const TITLES: &str = "(titles)";

const MAX_TITLE_CHARS: usize = 120;

/// By the name of each index of a link: all that its entries depend on.
pub type Definitions = BTreeMap<String, String>;

/// Which indexes every stored task of a link is known to be in.
///
/// A task is indexed whenever its content is written. One that was stored before an index existed needs a job.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct IndexPlan {
    links: BTreeMap<Id, LinkIndexes>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct LinkIndexes {
    planned: Definitions,
    /// Those of the planned that are complete.
    built: Definitions,
    job: Option<JobId>,
}

impl IndexPlan {
    /// Whether what is planned for the link is what the configuration wants.
    pub fn is_current(&self, link: &Id, wanted: &Definitions) -> bool {
        self.links.get(link).is_some_and(|indexes| indexes.planned == *wanted)
    }

    /// Whether a search by this name misses no task of the link.
    pub fn is_built(&self, link: &Id, wanted: &Definitions, name: &str) -> bool {
        let built = self.links.get(link).and_then(|indexes| indexes.built.get(name));
        wanted.get(name).is_none_or(|wanted| built == Some(wanted))
    }

    pub fn job(&self, link: &Id) -> Option<&JobId> {
        self.links.get(link)?.job.as_ref()
    }

    /// `job` builds what is wanted. Without one, that counts as built.
    pub fn plan(&mut self, link: &Id, wanted: Definitions, job: Option<JobId>) {
        let indexes = self.links.entry(link.clone()).or_default();
        match job {
            Some(_) => indexes.built.retain(|name, definition| wanted.get(name) == Some(definition)),
            None => indexes.built.clone_from(&wanted),
        }
        indexes.planned = wanted;
        indexes.job = job;
    }
}

/// What the task has at this place, if that is a text, a number or a flag. Only its first 128 characters count.
pub fn value_at(place: &Pointer, task: &Document) -> Option<String> {
    let value = place.get(task.value())?;
    value.as_bool().map(|flag| flag.to_string()).or_else(|| label(value)).filter(|text| !text.trim().is_empty())
}

/// The values at these places, joined. An object, such as an address, gives those of its members.
pub fn title(places: &[Pointer], task: &Document) -> Option<String> {
    let parts = |value: &Value| match value {
        Value::Object(members) => members.values().filter_map(label).take(MAX_TITLE_CHARS).collect(),
        value => Vec::from_iter(label(value)),
    };
    let text = Vec::from_iter(places.iter().filter_map(|place| place.get(task.value())).flat_map(parts)).join(" ");
    let text = Vec::from_iter(text.split_whitespace()).join(" ");
    (!text.is_empty()).then(|| crate::history::clip(&text, MAX_TITLE_CHARS))
}

/// The references that a person may mean by what they have typed. `samples` are recent ones, which show what a target
/// writes around its numbers: `1100` and `wo-1100` may both be `WO-1100`.
pub fn references_like(typed: &str, samples: &[&str]) -> BTreeSet<String> {
    let mut spellings = BTreeSet::from([typed.to_owned(), typed.to_uppercase(), typed.to_lowercase()]);
    let Some((_, number, _)) = around_number(typed) else { return spellings };
    for (before, theirs, after) in samples.iter().filter_map(|sample| around_number(sample)) {
        let like = [format!("{before}{number}{after}"), format!("{before}{number:0>0$}{after}", theirs.len())];
        let is_meant = |it: &String| typed == number || plain(it) == plain(typed);
        spellings.extend(like.into_iter().filter(is_meant));
    }
    spellings
}

/// The text before its last run of digits, that run, and the text after it.
fn around_number(text: &str) -> Option<(&str, &str, &str)> {
    let (head, after) = text.split_at(text.rfind(|c: char| c.is_ascii_digit())? + 1);
    let before = head.trim_end_matches(|c: char| c.is_ascii_digit());
    Some((before, &head[before.len()..], after))
}

/// The form in which two values are compared: a caller's `1234 ab` finds `1234AB`.
pub fn plain(value: &str) -> String {
    let clipped = label(&Value::from(value)).unwrap_or_default();
    clipped.nfc().filter(|character| !character.is_whitespace()).flat_map(char::to_lowercase).collect()
}
