//! The values by which a task can be found.

use std::collections::BTreeMap;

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

/// The form in which two values are compared: a caller's `1234 ab` finds `1234AB`.
pub fn plain(value: &str) -> String {
    let clipped = label(&Value::from(value)).unwrap_or_default();
    clipped.nfc().filter(|character| !character.is_whitespace()).flat_map(char::to_lowercase).collect()
}
