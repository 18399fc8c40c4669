//! Bringing in a task that the peer has not announced, as an adoption does.

use super::{CommandError, Decider, Task};
use crate::{AttentionCode, EntryKind, Role, Timestamp};

/// What has come of asking for a task's first version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intake {
    Held,
    Awaited,
    /// It will not come unless a person does something. The cause quotes nothing of the task.
    Failed(&'static str),
    /// The peer does not show the task, and is not asked again.
    Absent,
}

impl Task {
    /// Whether it has never had a version, and none is on its way.
    pub fn has_never_come(&self) -> bool {
        self.summary.revision == 0 && self.erased.is_none() && self.fetch.is_none()
    }

    /// A failure from before `asked` does not count, since a new FETCH is on its way.
    pub fn intake(&self, asked: Timestamp) -> Intake {
        let is_invalid = self.has(AttentionCode::InvalidTask);
        match () {
            () if self.erased.is_some() => Intake::Failed("the task has been erased: refresh it to bring it back"),
            () if self.count.is_some() => Intake::Held,
            () if self.fetch.is_none() => Intake::Absent,
            () if self.last_fetch < asked => Intake::Awaited,
            () if is_invalid => Intake::Failed("the peer's copy fails a check: see the task's attention"),
            () if self.fetches_keep_failing() => Intake::Failed("the FETCH keeps failing: see the task's attention"),
            () => Intake::Awaited,
        }
    }
}

impl Decider<'_> {
    /// Asks for a FETCH of a task that has no version. Unlike a refresh, it waives no check and undoes no erasure.
    pub fn take_in(&mut self, actor: &str) -> Result<(), CommandError> {
        if self.task.count.is_some() || self.task.erased.is_some() {
            return Ok(());
        }
        if self.task.role() == Role::Master {
            return Err(CommandError::Master);
        }
        self.log(EntryKind::Adopted).by(actor);
        self.want_fetch();
        Ok(())
    }
}
