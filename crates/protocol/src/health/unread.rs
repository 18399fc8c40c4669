//! The peer's messages that a link could not read, kept so that an operator sees which setting is wrong.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Timestamp;
use crate::history::clip;

/// A place in the list is written at most once in [`PAUSE`], so these two bound the writes that a peer can cause.
const MAX_KEPT: usize = 6;
const PAUSE: Duration = Duration::from_secs(60);
const SHOWN_FOR: Duration = Duration::from_secs(24 * 3600);
const MAX_TEXT_CHARS: usize = 1000;

/// It holds no id and no value from the message.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct UnreadMessage {
    /// Its method, the form of its path, and the fields of its body.
    pub came: String,
    pub problem: String,
    /// The settings that would fit it, or what to ask of the peer.
    pub mend: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct UnreadMessages {
    /// A fingerprint of the settings that could not read them. They say nothing about other settings.
    settings: u64,
    /// The latest first.
    messages: Vec<(Timestamp, UnreadMessage)>,
}

impl UnreadMessages {
    /// Returns whether anything has changed, and so has to be stored.
    pub fn note(&mut self, message: &UnreadMessage, settings: u64, now: Timestamp) -> bool {
        let [came, problem, mend] = [&message.came, &message.problem, &message.mend].map(|it| clip(it, MAX_TEXT_CHARS));
        let message = UnreadMessage { came, problem, mend };
        if self.settings != settings {
            *self = Self { settings, messages: Vec::new() };
        }
        let same = self.messages.iter().position(|(_, known)| *known == message);
        let oldest_if_full = (self.messages.len() >= MAX_KEPT).then(|| self.messages.len() - 1);
        if let Some(replaced) = same.or(oldest_if_full) {
            if now.since(self.messages[replaced].0) < PAUSE {
                return false;
            }
            self.messages.remove(replaced);
        }
        self.messages.insert(0, (now, message));
        true
    }

    /// Those of the last day that these settings could not read, each with the time at which it last came.
    pub fn recent(&self, settings: u64, now: Timestamp) -> Vec<(Timestamp, UnreadMessage)> {
        let shown = self.messages.iter().filter(|(at, _)| self.settings == settings && now.since(*at) < SHOWN_FOR);
        shown.cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_unread_messages_is_stored_six_times_a_minute_at_most() {
        for (kinds, writes_in_ten_minutes) in [(1, 10), (100_000, 60)] {
            let mut unread = UnreadMessages::default();
            let writes = (0..6000).filter(|tick| {
                let message = UnreadMessage { came: (tick % kinds).to_string(), ..UnreadMessage::default() };
                unread.note(&message, 1, Timestamp::from_millis(tick * 100))
            });
            assert_eq!(writes.count(), writes_in_ten_minutes);
            assert!(unread.messages.len() <= MAX_KEPT);
        }
    }
}
