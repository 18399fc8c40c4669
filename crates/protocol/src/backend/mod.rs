//! Keeps a task and its record in a backend in step.
//!
//! Nothing that a backend sends can tell a planner's edit from what the backend has made of our own value. So the
//! record is read, and each [`Field`] is compared with its *agreement*: the two values as they were when they were
//! last in step. A [`Pair`] holds the agreements of one task and one record.
//!
//! | Question | Module |
//! |---|---|
//! | Who has changed a field, and did our update take? | `tables` |
//! | Is this value only the backend's form of ours? | `form` |
//! | What is a value in the other side's terms? | `field`, with `words`, `time` and `text` |
//! | What follows for one field? | `field_state`, with `created` |
//! | What is written to the task, and what is sent to the record? | `edits`, `update` |
//! | Which comments and files are yet to go across? | `members` |
//! | Which records have changed? | `poll` |

mod answer;
mod created;
mod difference;
mod edits;
mod field;
mod field_state;
mod form;
mod key_line;
mod members;
mod pair;
mod place;
mod poll;
mod reading;
mod tables;
#[cfg(test)]
mod tests;
mod text;
mod time;
mod update;
mod words;

pub use answer::{Hits, ReadFailure, UpdateOutcome};
pub use difference::{Keep, Standing};
pub use edits::{Loss, Objection, TaskSide, TaskStage};
pub use field::{Direction, Field, Origin, ValueType};
pub use form::Likeness;
pub use key_line::KeyLine;
pub use members::{
    AddOutcome, Addition, Beginning, ByKind, Lists, MemberKind, MemberStanding, MemberTerms, MemberView, RecordMember,
    Resemblance, Side, TaskMember, resemblance,
};
pub use pair::{Candidate, HeldKey, Next, Pair, PassedOver, Round, Terms};
pub use place::{Place, PlaceError};
pub use poll::{Continuation, Poll, PolledPage, Position, Row};
pub use reading::{MOMENT, Reading};
pub use text::as_html;
pub(crate) use text::plain;
pub use time::TimeFormat;
pub use update::Update;
pub use words::{WordMap, spelled};
