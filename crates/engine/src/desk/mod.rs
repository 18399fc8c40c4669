//! The desk's work: finding what needs a person, mending many losses at once, and being told of them.

pub mod alerts;
mod losses;
mod mend;
mod references;
mod troubles;

pub use losses::{Group, Order, Survey, orders_of, survey};
pub use mend::{MAX_MENDED, MendRefusal, Mending, SeenLoss, mend};
pub use references::{Resolved, resolve_by_list};
