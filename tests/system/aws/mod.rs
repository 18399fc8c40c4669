//! What the functions meet only on AWS: Lambda's events, the template, and a restore from a backup.

mod bucket;
mod calls;
mod events;
mod functions;
mod gateway;
mod restore;
mod template;

use crate::harness::repository::root;

fn read(path: &str) -> String {
    std::fs::read_to_string(root().join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}
