//! Tasks, with their pending writes, their history, their operations and the values by which they are found.

mod history;
mod list;
mod operations;
mod record;
mod upkeep;
mod values;

pub use history::LogRecord;
pub use list::{AttentionFilter, LinkBacklog, TaskFilter};
pub use operations::OperationRecord;
pub use record::PendingRecord;
pub use upkeep::Leftovers;
pub use values::ValueFilter;
