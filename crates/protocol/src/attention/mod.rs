//! What needs a person. A task has a list of [losses](Loss), and those of one code together are its [`Attention`].

mod code;
mod loss;
mod mend;

pub use code::{AttentionCode, Party};
pub use loss::{Loss, ShownDifference, Subject};
pub use mend::Mend;

use crate::Timestamp;

const MAX_OTHERS_NAMED: usize = 3;

/// All of a task's losses that have one code.
#[derive(Clone, Debug, PartialEq)]
pub struct Attention {
    pub code: AttentionCode,
    /// The latest loss in full, and the others by name.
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
        let (latest, others) = losses.split_first()?;
        let mut message = latest.message.clone();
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
