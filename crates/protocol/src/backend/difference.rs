//! A field that is out of step, and a person's choice about it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::field::quoted;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Difference {
    pub task: TaskValue,
    pub record: Value,
    pub cause: Cause,
}

/// What the task has for a field.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct TaskValue {
    pub own: Value,
    /// In the backend's terms. It is this that is compared with the agreement.
    pub mapped: Value,
    /// Why it cannot be put in those terms. `mapped` is then the value as it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unfit: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Cause {
    NoAgreement,
    NotTaken,
    Refused(String),
    Unclear,
    /// Our update of another field has left it empty.
    Emptied,
    /// The backend keeps changing the field by itself.
    Restless,
    /// A value of either side has no form on the other.
    Unfit(String),
    EditOfCutText,
    SkipsStatus,
    /// It has changed after the task's final status.
    Late,
}

/// Whose value a person wants on both sides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Keep {
    Task,
    Record,
}

/// How a field stands, for a person.
#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    InStep,
    /// The record holds the backend's form of the task's value, or the backend's own default.
    Adjusted,
    /// The record is yet to be read, written or read back.
    Pending,
    OutOfStep {
        cause: String,
    },
}

impl Cause {
    /// Whether we do not know who has made the record's value. Such a difference stays when the record changes again.
    /// Any other is a change that we know, and cannot carry over: the next change is judged afresh.
    pub fn is_doubt(&self) -> bool {
        matches!(
            self,
            Self::NoAgreement | Self::NotTaken | Self::Refused(_) | Self::Unclear | Self::Emptied | Self::Restless
        )
    }
}

impl Difference {
    pub fn explain(&self) -> String {
        let value = self.task.own.as_str().filter(|word| word.len() < 30 && !word.is_empty() && !word.contains(' '));
        let value = value.map_or_else(|| quoted(&self.task.own), str::to_owned);
        match &self.cause {
            Cause::NoAgreement => "nothing shows which value is the newer".to_owned(),
            Cause::NotTaken => format!("the backend did not take {value}"),
            Cause::Refused(cause) => format!("the backend did not take {value}: {cause}"),
            Cause::Unclear => {
                format!("after we sent {value}, the record shows what may or may not be a planner's edit")
            }
            Cause::Emptied => {
                "it is empty since we updated another field: the update may replace more than it carries".to_owned()
            }
            Cause::Restless => "the backend keeps changing it by itself".to_owned(),
            Cause::Unfit(cause) => cause.clone(),
            Cause::EditOfCutText => {
                "the record holds only the start of this text, so its edit would remove the rest from the task"
                    .to_owned()
            }
            Cause::SkipsStatus => "the record's status is more than one step on from the task's".to_owned(),
            Cause::Late => "it has changed after the task's final status".to_owned(),
        }
    }
}
