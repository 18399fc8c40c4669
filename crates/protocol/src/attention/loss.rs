//! One thing that has gone wrong with a task, and that a person has to mend or dismiss.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{AttentionCode, Mend, Party};
use crate::delivery::DeliveryId;
use crate::history::clip;
use crate::{Timestamp, digest, fingerprint};

/// A task's record must stay small.
const MAX_SHOWN_CHARS: usize = 300;
const MAX_MESSAGE_CHARS: usize = 500;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Loss {
    pub code: AttentionCode,
    /// With the code, this is its identity.
    #[serde(default, skip_serializing_if = "Subject::is_task")]
    pub subject: Subject,
    /// What happened, in the protocol's words and with every id.
    pub message: String,
    pub since: Timestamp,
    /// The task's serial number when it last had something new to say. By it, a person acts only on what they have seen.
    #[serde(default)]
    pub serial: u64,
    /// What happened, in a planner's words. It has no id, so that losses with one cause share it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    summary: Option<String>,
    /// What a planner also needs to know of this one, such as the name of its file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    party: Option<Party>,
    /// What might help in this case, beside the code's remedy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
    /// The first few places, each with both values.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub differences: Vec<ShownDifference>,
    /// The target or the backend that it concerns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// How many calls its delivery had made. What a person has found out about one attempt says nothing of the next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub calls: Option<u32>,
    /// The commands that its subject takes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) mends: Vec<Mend>,
}

/// What a loss is about.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// The task as a whole; or all those of its code for which the task's record has no room.
    #[default]
    Task,
    /// What a follower has said against a version of ours.
    Objection,
    /// By the id of its operation.
    Write(String),
    Delivery(DeliveryId),
    File(String),
    Message {
        source: String,
        id: String,
    },
    /// Without a path, it stands for the differences for which the task's record has no room.
    Record {
        backend: String,
        path: Option<String>,
    },
}

/// What the task has at one place, beside what the backend has there or has asked for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShownDifference {
    /// For `out_of_step`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub backend: Option<String>,
    /// Empty for trouble with a record as a whole.
    pub path: String,
    pub task: Value,
    pub record: Value,
    pub cause: String,
}

impl Loss {
    /// It gets its time and its serial when it is raised.
    pub(crate) fn new(code: AttentionCode, subject: Subject, message: &str) -> Self {
        Self {
            code,
            subject,
            message: clip(message, MAX_MESSAGE_CHARS),
            since: Timestamp::default(),
            serial: 0,
            summary: None,
            detail: None,
            party: None,
            advice: None,
            differences: Vec::new(),
            target: None,
            calls: None,
            mends: Vec::new(),
        }
    }

    pub(crate) fn in_plain_words(self, summary: &str, detail: Option<&str>) -> Self {
        let detail = detail.map(|detail| clip(detail, MAX_SHOWN_CHARS));
        Self { summary: Some(clip(summary, MAX_SHOWN_CHARS)), detail, ..self }
    }

    pub(crate) fn mended_by(self, party: Party, mends: &[Mend]) -> Self {
        Self { party: Some(party), mends: mends.to_vec(), ..self }
    }

    /// It is unique within its task.
    pub fn id(&self) -> String {
        format!("loss_{}", &digest(&json!([self.code, self.subject]).to_string())[..12])
    }

    /// Losses with one cause, and so with the same commands, have the same group.
    pub fn group(&self) -> String {
        let cause = json!([self.code, self.summary(), self.target, self.mends]);
        format!("group_{}", &digest(&cause.to_string())[..12])
    }

    pub fn summary(&self) -> &str {
        self.summary.as_deref().unwrap_or(self.code.summary())
    }

    /// Whose move it is.
    pub fn party(&self) -> Party {
        self.party.unwrap_or(self.code.party())
    }

    pub fn remedy(&self) -> String {
        self.advice.iter().fold(self.code.remedy().to_owned(), |remedy, advice| format!("{remedy} {advice}"))
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        self.code == other.code && self.subject == other.subject
    }

    /// Changes with all that a person's decision can rest on.
    pub fn substance(&self) -> u64 {
        fingerprint(&json!([self.message, self.differences, self.calls]).to_string())
    }
}

impl Subject {
    fn is_task(&self) -> bool {
        *self == Self::Task
    }

    /// Whether it is one write, delivery, file, message or difference.
    pub(crate) fn is_particular(&self) -> bool {
        !matches!(self, Self::Task | Self::Objection | Self::Record { path: None, .. })
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Task | Self::Record { path: None, .. } => f.write_str("others"),
            Self::Objection => f.write_str("the follower's objection"),
            Self::Write(id) | Self::File(id) | Self::Message { id, .. } => f.write_str(id),
            Self::Delivery(id) => id.fmt(f),
            Self::Record { backend, path: Some(path) } if path.is_empty() => write!(f, "the record in {backend}"),
            Self::Record { backend, path: Some(path) } => write!(f, "{path} in {backend}"),
        }
    }
}

impl ShownDifference {
    pub fn new(path: &str, task: &Value, record: &Value, cause: &str) -> Self {
        let (path, cause) = (clip(path, MAX_SHOWN_CHARS), clip(cause, MAX_SHOWN_CHARS));
        Self { backend: None, path, task: abridged(task), record: abridged(record), cause }
    }
}

/// Of a long value, the beginning.
fn abridged(value: &Value) -> Value {
    let text = crate::backend::spelled(value);
    if text.len() > MAX_SHOWN_CHARS { clip(&text, MAX_SHOWN_CHARS).into() } else { value.clone() }
}
