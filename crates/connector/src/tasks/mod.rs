//! Tasks in the table. A task's partition holds these:
//!
//! | Sort key | Holds |
//! |---|---|
//! | `task` | [`TaskRecord`]: small, and rewritten with each message |
//! | `pending` | The writes that wait for the peer, while there are any |
//! | `doc/…` | Its documents |
//! | `log/…` | Its history |
//! | `event/…` | Events, until they are fanned out |

mod history;
mod list;
mod open;
mod operations;
mod record;
mod report;
mod save;
mod work;

pub use history::{HistoryCursor, HistoryPage};
pub use list::{AttentionFilter, TaskFilter};
pub use open::{Decision, OpenTask};
pub use operations::OperationRecord;
pub use record::{Shelf, TaskRecord};
pub use save::Prepared;
