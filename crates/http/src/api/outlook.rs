//! What lies ahead of a task, a write or a delivery: why it waits, and what a person can do about it.

use equitri_protocol::health::Health;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A command that would be accepted now.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct OfferedCommand {
    pub name: String,
    /// What it would do, in whole sentences.
    pub effect: String,
}

#[derive(Serialize, ToSchema)]
pub struct WaitingBecause {
    pub code: &'static str,
    /// A whole sentence.
    pub message: String,
}

impl OfferedCommand {
    /// Those of the commands that have an effect.
    pub fn among<const N: usize>(commands: [(&str, Option<String>); N]) -> Vec<Self> {
        commands
            .into_iter()
            .filter_map(|(name, effect)| Some(Self { name: name.to_owned(), effect: effect? }))
            .collect()
    }
}

#[derive(Serialize, ToSchema)]
pub struct Pause {
    actor: String,
    #[schema(format = DateTime)]
    at: String,
}

impl Pause {
    pub fn of(health: &Health) -> Option<Self> {
        health.paused_by().map(|(actor, at)| Self { actor: actor.to_owned(), at: at.to_string() })
    }
}
