//! What a person can do to a delivery.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Call, Delivery, Facts, Rules, State, Verdict, push_bounded};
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
    #[error("an earlier attempt may have had its effect, so another request must be the same")]
    MayHaveActed,
    #[error("{0}")]
    NotAgain(&'static str),
}

/// What a worker will do with a delivery when its turn comes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outlook {
    Send,
    Lookup,
    /// It makes no call, and puts it in this state for this reason.
    Stop(State, String),
}

impl Delivery {
    /// Starts afresh, with all its attempts. An unknown outcome is still settled before anything is sent.
    pub fn retry(&mut self, rules: &Rules, actor: &str, now: Timestamp) -> Result<(), InterventionError> {
        self.check_open()?;
        if self.unsettleable(rules, now).is_some() || self.awaits_word() {
            return Err(InterventionError::Unsettled);
        }
        // Somebody may have made the result by hand while the delivery was stuck.
        self.tries.absent = false;
        self.restart(now);
        self.note(actor, "retried", now);
        Ok(())
    }

    /// As [`Self::retry`], for a caller who replaces what it carries. No earlier request may have had an effect.
    pub fn retry_latest(&mut self, actor: &str, now: Timestamp) -> Result<(), InterventionError> {
        self.check_open()?;
        // A receiver that got a notice would drop the new one as a repeat, since its id stays.
        let unanswered = self.attempts().iter().flat_map(|it| &it.outcome).any(|it| it.verdict == Verdict::Unknown);
        if self.tries.doubt.is_some() || self.awaits_word() || (unanswered && !self.once) {
            return Err(InterventionError::MayHaveActed);
        }
        self.tries.absent = false;
        self.restart(now);
        self.note(actor, "retried with the latest version of the task", now);
        Ok(())
    }

    /// Takes a person's word. Of a finished delivery, that can only supply or correct the reference, or end the doubt
    /// in which it was skipped.
    pub fn resolve(&mut self, resolution: Resolution, actor: &str, now: Timestamp) -> Result<(), InterventionError> {
        if let (State::Completed, Resolution::Completed { reference: Some(new) }) = (self.state, &resolution)
            && (self.once || self.reference.is_none())
        {
            let did = match self.reference.replace(new.clone()) {
                Some(old) => format!("corrected the reference from {old} to {new}"),
                None => format!("supplied the reference {new}"),
            };
            self.note(actor, &did, now);
            return Ok(());
        }
        if !self.skipped_in_doubt || resolution == Resolution::Skipped {
            self.check_open()?;
        }
        self.skipped_in_doubt = false;
        let may_have_acted = self.tries.doubt.take().is_some() || self.state == State::Unknown;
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
                self.skipped_in_doubt = self.once && may_have_acted;
                "resolved as skipped"
            }
        };
        self.note(actor, did, now);
        Ok(())
    }

    /// Opens a finished delivery again, for a caller who replaces what it carries.
    ///
    /// An action that a person has skipped is still made only once: it yields to any that a later event has made.
    pub fn send_again(&mut self, actor: &str, now: Timestamp) -> Result<(), InterventionError> {
        let refusal = match self.state {
            _ if !self.is_finished() => "it has not finished: retry or resolve it",
            State::Completed if self.once => "it has had its effect, which must not happen twice",
            _ if self.skipped_in_doubt => "it may have had its effect: look in the target, and resolve it",
            _ if self.order.replaced_by.is_some() => "another action makes the same",
            _ => {
                (self.tries.absent, self.orphaned) = (false, false);
                self.restart(now);
                self.note(actor, "sent it again, with the latest version of the task", now);
                return Ok(());
            }
        };
        Err(InterventionError::NotAgain(refusal))
    }

    /// `None` if it has finished, or waits for a person.
    pub fn outlook(&self, rules: &Rules, facts: &Facts, now: Timestamp) -> Option<Outlook> {
        if self.is_finished() || self.needs_person() {
            return None;
        }
        let mut trial = self.clone();
        Some(match trial.next_call(rules, facts, now) {
            Some(Call::Send) => Outlook::Send,
            Some(Call::Lookup) => Outlook::Lookup,
            None => Outlook::Stop(trial.state, trial.reason.unwrap_or_default()),
        })
    }

    /// Changes with all that a person's decision can rest on, and not with the workers' bookkeeping.
    pub fn etag(&self) -> String {
        let (last_call, last_note) = (self.attempts().last(), self.notes.last());
        let seen = serde_json::json!([self.id, self.state, self.changed, self.reference, last_call, last_note]);
        format!("\"{}\"", hex::encode(&Sha256::digest(seen.to_string())[..8]))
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

    pub(super) fn restart(&mut self, now: Timestamp) {
        (self.tries.sends, self.tries.failed_lookups) = (0, 0);
        self.enter(if self.tries.doubt.is_some() { State::Unknown } else { State::Pending }, Some(now), now);
    }

    pub(super) fn note(&mut self, actor: &str, did: &str, at: Timestamp) {
        push_bounded(&mut self.notes, Note { at, actor: actor.to_owned(), did: did.to_owned() }, MAX_NOTES);
    }
}
