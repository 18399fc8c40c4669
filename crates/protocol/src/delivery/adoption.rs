//! An order that another integration has made, recorded as an action of ours.

use super::{Delivery, DeliveryId, State};
use crate::Timestamp;

/// Why a stored action cannot stand for the order that a person names.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Contradiction {
    #[error("its action is being sent at this moment")]
    InProgress,
    #[error("its action has the reference {0} already: correct the file, or the delivery's reference")]
    OtherReference(String),
    #[error("its action has been sent, and may have made a second order: look in the target, and resolve the delivery")]
    MayHaveActed,
    #[error("another task holds its reference: search the tasks for that, and correct the one that is wrong")]
    ReferenceTaken,
}

impl Delivery {
    /// An action that is completed from the start, so that no event makes another.
    pub fn adopted(id: DeliveryId, reference: &str, actor: &str, now: Timestamp) -> Self {
        let mut action = Self::new(id, true, now);
        action.take_over(reference, actor, now);
        action
    }

    /// Makes an action that holds its key stand for an order that exists. To do it twice changes nothing.
    ///
    /// Store it also after an error: an action that may have had its effect is then left to a person, since the next
    /// lookup could miss the order, and send it again.
    pub fn adopt(&mut self, reference: &str, actor: &str, now: Timestamp) -> Result<(), Contradiction> {
        match (self.state, self.reference.as_deref()) {
            (State::InProgress, _) => return Err(Contradiction::InProgress),
            (State::Completed, Some(stored)) if stored == reference => {}
            (State::Completed, Some(stored)) => return Err(Contradiction::OtherReference(stored.to_owned())),
            _ if self.tries.doubt.is_some() => {
                self.leave_to_person(
                    &format!("an adoption names the order {reference}, and this may have made another"),
                    now,
                );
                return Err(Contradiction::MayHaveActed);
            }
            _ => self.take_over(reference, actor, now),
        }
        Ok(())
    }

    fn take_over(&mut self, reference: &str, actor: &str, now: Timestamp) {
        self.complete(Some(reference.to_owned()), now);
        self.note(actor, &format!("adopted the order {reference}"), now);
    }
}
