//! Reading tasks, and an operator's commands about them.

pub mod commands;
pub mod history;
mod obstacle;
pub mod read;
pub mod status;
