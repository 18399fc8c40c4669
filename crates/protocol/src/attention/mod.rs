//! What needs a person. A task has a list of [losses](Loss), and those of one code together are its [`Attention`].

mod code;
mod loss;
mod mend;

pub use code::{AttentionCode, Party};
pub use loss::{Loss, ShownDifference, Subject};
pub use mend::Mend;

use crate::Timestamp;

const MAX_IN_FULL: usize = 4;
const MAX_OTHERS_NAMED: usize = 3;

/// All of a task's losses that have one code.
#[derive(Clone, Debug, PartialEq)]
pub struct Attention {
    pub code: AttentionCode,
    /// The latest losses in full, and the others by name.
    pub message: String,
    pub since: Timestamp,
    /// The highest of its losses' serials.
    pub serial: u64,
    pub remedy: String,
    /// The latest first.
    pub losses: Vec<Loss>,
}

impl Attention {
    /// `None` if no loss has that code.
    pub(crate) fn of(code: AttentionCode, all: &[Loss]) -> Option<Self> {
        let losses = Vec::from_iter(all.iter().rev().filter(|loss| loss.code == code).cloned());
        let latest = losses.first()?;
        // The account of a lost write is long, and those of its neighbours seldom say anything else.
        let in_full = if matches!(latest.subject, Subject::Write(_)) { 1 } else { MAX_IN_FULL };
        let (told, others) = losses.split_at(in_full.min(losses.len()));
        let mut message = Vec::from_iter(told.iter().rev().map(|loss| loss.message.as_str())).join(" ");
        if !others.is_empty() {
            let names = Vec::from_iter(others.iter().take(MAX_OTHERS_NAMED).map(|loss| loss.subject.to_string()));
            let more = if others.len() > MAX_OTHERS_NAMED { ", and earlier ones" } else { "" };
            message += &format!(" (Also still lost: {}{more}.)", names.join(", "));
        }
        let since = losses.iter().map(|loss| loss.since).min()?;
        let serial = losses.iter().map(|loss| loss.serial).max()?;
        Some(Self { code, message, since, serial, remedy: latest.remedy(), losses })
    }
}
