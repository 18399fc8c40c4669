//! What a person can do to a delivery.

use serde::{Deserialize, Serialize};

use super::{Delivery, Rules, State, push_bounded};
use crate::Timestamp;

const MAX_NOTES: usize = 50;

/// What a person found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Resolution {
    Completed {
        reference: Option<String>,
    },
    /// It did not happen, so it may be sent.
    Pending,
    Skipped,
}

/// Who intervened, and how.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    pub at: Timestamp,
    pub actor: String,
    pub did: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InterventionError {
    #[error("it has already finished")]
    Finished,
    #[error("an attempt is under way")]
    InProgress,
    #[error("its outcome is unknown: look in the target, and resolve it")]
    Unsettled,
}

impl Delivery {
    /// Starts afresh, with all its attempts. An unknown outcome is still settled before anything is sent.
    pub fn retry(&mut self, rules: &Rules, actor: &str, now: Timestamp) -> Result<(), InterventionError> {
        self.check_open()?;
        if self.unsettleable(rules, now).is_some() {
            return Err(InterventionError::Unsettled);
        }
        // Somebody may have made the result by hand while the delivery was stuck.
        self.tries.absent = false;
        self.restart(now);
        self.note(actor, "retried", now);
        Ok(())
    }

    /// Takes a person's word. The one change to a finished delivery is to supply a missing reference.
    pub fn resolve(&mut self, resolution: Resolution, actor: &str, now: Timestamp) -> Result<(), InterventionError> {
        let lacks_reference = self.state == State::Completed && self.reference.is_none();
        if !(lacks_reference && matches!(resolution, Resolution::Completed { reference: Some(_) })) {
            self.check_open()?;
        }
        self.tries.doubt = None;
        let did = match resolution {
            Resolution::Completed { reference } => {
                self.complete(reference, now);
                "resolved as completed"
            }
            Resolution::Pending => {
                self.tries.absent = true;
                self.restart(now);
                "resolved as pending"
            }
            Resolution::Skipped => {
                self.skip("an operator skipped it", now);
                "resolved as skipped"
            }
        };
        self.note(actor, did, now);
        Ok(())
    }

    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    fn check_open(&self) -> Result<(), InterventionError> {
        match self.state {
            State::Completed | State::Skipped => Err(InterventionError::Finished),
            State::InProgress => Err(InterventionError::InProgress),
            _ => Ok(()),
        }
    }

    fn restart(&mut self, now: Timestamp) {
        (self.tries.sends, self.tries.failed_lookups) = (0, 0);
        self.enter(if self.tries.doubt.is_some() { State::Unknown } else { State::Pending }, Some(now), now);
    }

    fn note(&mut self, actor: &str, did: &str, at: Timestamp) {
        push_bounded(&mut self.notes, Note { at, actor: actor.to_owned(), did: did.to_owned() }, MAX_NOTES);
    }
}
