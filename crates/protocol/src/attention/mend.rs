//! What a person can do about a loss.

use serde::{Deserialize, Serialize};

use super::Subject;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Mend {
    /// Makes a new write of what a write has lost.
    WriteAgain,
    Retry,
    /// A person has found that a delivery has had its effect.
    Completed,
    /// A person has found that it has not.
    Send,
    Skip,
    KeepTask,
    KeepRecord,
    Refresh,
    Resend,
    Release,
    Dismiss,
}

impl Mend {
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// `None` for a command about the whole task, whose effect depends on how that stands.
    pub(crate) fn effect_on(self, subject: &Subject) -> Option<&'static str> {
        let is_member =
            matches!(subject, Subject::Record { path: Some(path), .. } if crate::backend::MemberView::is_path(path));
        let is_field = matches!(subject, Subject::Record { path: Some(path), .. } if is_field(path));
        Some(match (self, subject) {
            (Self::WriteAgain, _) => "Our values are written to the task again, under your name, and go to the peer.",
            (Self::Retry, Subject::File(_)) => "The file is fetched again.",
            (Self::Retry, Subject::Message { .. }) => "The message is read again, with the settings as they are now.",
            (Self::Retry, _) => "It is sent again. An order is still made only once.",
            (Self::Completed, _) => "It counts as done, and is not sent again. What waits for it goes on.",
            (Self::Send, _) => "It is sent again. If it did arrive after all, it then happens twice.",
            (Self::Skip, Subject::Message { .. }) => "Nothing of the message is written to the task.",
            (Self::Skip, _) => "It is not sent, and neither is anything that has to come after it.",
            (Self::KeepTask, _) if is_member => {
                "If only the task has it, it is added to the record. Otherwise it is left."
            }
            (Self::KeepRecord, _) if is_member => {
                "If only the record has it, it goes to the peer. Otherwise it is left."
            }
            (Self::KeepTask, _) if is_field => "The task's value is sent to the record, and replaces the record's.",
            (Self::KeepTask, _) => "The record is read again, and compared with the task.",
            (Self::KeepRecord, _) => "The record's value is written to the task, and goes to the peer.",
            (Self::Refresh | Self::Resend | Self::Release | Self::Dismiss, _) => return None,
        })
    }

    /// Those that a difference between a task and its record takes.
    pub(crate) fn of_difference(path: &str) -> &'static [Self] {
        let has_two_sides = is_field(path) || crate::backend::MemberView::is_path(path);
        if has_two_sides { &[Self::KeepTask, Self::KeepRecord] } else { &[Self::KeepTask] }
    }
}

/// The others name a member, or trouble with the whole record or with one of its lists.
fn is_field(path: &str) -> bool {
    !["", "comments", "files"].contains(&path) && !crate::backend::MemberView::is_path(path)
}
