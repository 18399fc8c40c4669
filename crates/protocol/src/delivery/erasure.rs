//! What stays of an action when its task is erased.

use super::attempt::Tries;
use super::order::Waits;
use super::{Delivery, State};
use crate::Timestamp;

impl Delivery {
    /// The action without its calls and their answers. `None` if it surely made nothing, so that nothing need stay.
    ///
    /// One that may have had its effect stays `unknown`, and keeps its key, until a person resolves it.
    pub fn erased(&self, now: Timestamp) -> Option<Self> {
        let mut action = self.clone();
        let may_have_acted = action.tries.doubt.is_some() || action.state == State::InProgress || action.awaits_word();
        let replaced_by = action.order.replaced_by.take();
        (action.tries, action.order, action.reported) = (Tries::default(), Waits::default(), false);
        action.order.replaced_by = replaced_by;
        if may_have_acted {
            action.leave_to_person("its task was erased while nobody knew whether it had had its effect", now);
        }
        (may_have_acted || (action.is_finished() && action.is_on_record())).then_some(action)
    }
}
