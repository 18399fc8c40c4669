//! What goes to the backend: `[targets]`, `[callbacks]`, `[bus]`, `[templates]` and `[variables]`.

mod answer;
mod callbacks;
mod pattern;
mod request;
mod target;
mod template;
mod template_value;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use equitri_protocol::Id;
use equitri_protocol::delivery::Rules;

pub use answer::{Lookup, ReferenceAt};
pub use callbacks::Callbacks;
pub use pattern::{Fill, Pattern, PatternError};
pub use request::{check_header, signing_key};
pub use target::{Action, Target};
pub use template::{TemplateError, Templates};

use crate::ConfigError;
use crate::read::{DAY, Entry, FromEntry, SECOND, Table};

/// The name under which callbacks are listed beside the targets.
pub const CALLBACKS: &str = "callbacks";
/// The name under which the bus is listed beside the targets.
pub const BUS: &str = "bus";
pub(crate) const SECTIONS: &[&str] = &["targets", CALLBACKS, BUS, "templates", "variables"];

const EVENT_TYPES: [&str; 4] = ["task.created", "task.updated", "operation.ended", "task.attention"];

#[derive(Debug)]
pub struct Deliveries {
    pub targets: BTreeMap<Id, Target>,
    pub callbacks: Callbacks,
    pub bus: Option<Bus>,
    pub templates: Templates,
}

#[derive(Debug)]
pub struct Bus {
    pub name: String,
    /// Default: all.
    pub events: Vec<&'static str>,
    pub rules: Rules,
}

impl Deliveries {
    /// Every name that deliveries can go to: the targets, and the bus and callbacks if they are in use.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let others = [self.bus.is_some().then_some(BUS), self.callbacks.are_allowed().then_some(CALLBACKS)];
        self.targets.keys().map(Id::as_str).chain(others.into_iter().flatten())
    }

    pub fn rules(&self, name: &str) -> Option<&Rules> {
        match name {
            CALLBACKS => Some(&self.callbacks.rules),
            BUS => self.bus.as_ref().map(|bus| &bus.rules),
            _ => self.targets.get(name).map(|target| &target.rules),
        }
    }

    /// The actions that a target comes after, the nearest first. Loading has refused a circle.
    pub fn predecessors<'a>(&'a self, target: &'a Target) -> impl Iterator<Item = &'a Target> {
        let before = |target: &Target| self.targets.get(target.after.as_ref()?);
        std::iter::successors(before(target), move |target| before(target)).take(self.targets.len())
    }

    pub(crate) fn read(root: &Table, links: &[&str]) -> Result<Self, ConfigError> {
        let templates = Templates::read(root)?;
        let targets = root.named("targets", |name, entry| Target::read(name, entry, links, &templates))?;
        let deliveries = Self { targets, callbacks: Callbacks::read(root)?, bus: root.get(BUS)?, templates };
        for (name, entry) in root.get_with("targets", Entry::members)?.unwrap_or_default() {
            if let Some((_, after)) = entry.members()?.iter().find(|(key, _)| *key == "after") {
                deliveries.check_after(&deliveries.targets[name], after)?;
            }
        }
        Ok(deliveries)
    }

    fn check_after(&self, target: &Target, after: &Entry) -> Result<(), ConfigError> {
        let Some(action) = self.predecessors(target).next().filter(|before| before.action.is_some()) else {
            return Err(after.error("does not name an action", "name a target that has a key"));
        };
        if self.predecessors(target).any(|before| before.name == target.name) {
            return Err(after.error("makes this target wait for itself", "remove it from the action that comes first"));
        }
        let for_each = &action.subscription.for_each;
        if for_each.is_some() && *for_each != target.subscription.for_each {
            return Err(after.error("names an action for each element", "give this target the same for_each"));
        }
        Ok(())
    }
}

impl FromEntry for Bus {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        let table = entry.table(&["name", "events", "retry", "timeout"])?;
        Ok(Self {
            name: table.require("name", r#""the name of an EventBridge bus""#)?,
            events: table.get_with("events", event_types)?.unwrap_or(EVENT_TYPES.to_vec()),
            rules: rules(&table)?,
        })
    }
}

fn event_types(entry: &Entry) -> Result<Vec<&'static str>, ConfigError> {
    some_items(entry)?.iter().map(|item| item.choice(&EVENT_TYPES.map(|name| (name, name)))).collect()
}

/// A list that selects: an empty one would silently select nothing.
fn some_items<'a>(entry: &Entry<'a>) -> Result<Vec<Entry<'a>>, ConfigError> {
    let items = Some(entry.items()?).filter(|items| !items.is_empty());
    items.ok_or_else(|| entry.error("is empty, so nothing would be delivered", "list at least one"))
}

/// `retry` and `timeout`, which every kind of delivery has.
fn rules(section: &Table) -> Result<Rules, ConfigError> {
    let (default, retry) = (Rules::default(), section.table("retry", &["mode", "interval", "max", "attempts"])?);
    Ok(Rules {
        retry: retry.retry(default.retry, SECOND..=7 * DAY)?,
        attempts: retry.get_with("attempts", |entry| entry.integer(1..=10_000))?.unwrap_or(default.attempts),
        // With its margins, a lease is then a minute at most.
        timeout: section.duration("timeout", SECOND..=50 * SECOND)?.unwrap_or(default.timeout),
        ..default
    })
}
