//! Tasks in the table. A task's partition holds these:
//!
//! | Sort key | Holds |
//! |---|---|
//! | `task` | [`TaskRecord`]: small, and rewritten with each message |
//! | `pending` | The writes that wait for the peer, while there are any |
//! | `doc/…` | Its documents |
//! | `log/…` | Its history |
//! | `event/…` | Events, until they are fanned out |

mod backlog;
mod history;
mod list;
mod operations;
mod record;

pub use backlog::{LinkBacklog, last_change};
pub use history::{HistoryCursor, HistoryPage, LogRecord};
pub use list::{AttentionFilter, TaskFilter};
pub use operations::OperationRecord;
pub use record::{PendingRecord, TaskRecord};

use record::TaskPartition;
