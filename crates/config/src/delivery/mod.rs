//! What goes to the backend: `[targets]`, `[callbacks]`, `[bus]`, `[templates]`, `[maps]` and `[variables]`.

mod answer;
pub mod backend;
mod callbacks;
mod destination;
mod events;
mod expression;
mod file_body;
mod filters;
mod maps;
mod patch;
mod pattern;
mod request;
mod rules;
mod success;
mod target;
mod template;
mod template_value;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use equitri_protocol::delivery::{Naming, Rules};
use equitri_protocol::{Event, Id};

pub use answer::{Lookup, ReferenceAt, ReferencePattern};
pub use callbacks::Callbacks;
pub use destination::Destination;
pub use expression::Expression;
pub use file_body::FileBody;
pub use filters::Translator;
pub use patch::Patch;
pub use pattern::{Fill, Pattern, PatternError};
pub(crate) use request::signing_secret;
pub use request::{check_header, signing_key};
pub use success::SuccessWhen;
pub(crate) use target::one_of;
pub use target::{Action, Target, TargetAuth};
pub(crate) use template::MESSAGE_NAMES;
pub use template::{Context, TemplateError, Templates};

use self::backend::Backend;
pub use crate::naming::{BUS, CALLBACKS};
use crate::read::{Entry, FromEntry, Table};
use crate::{ConfigError, Link, naming};

/// A rule on the bus may match all that we send, so a type that is added later has to be asked for.
const BUS_EVENTS: [&str; 4] = ["task.created", "task.updated", "task.attention", "operation.ended"];

#[derive(Debug)]
pub struct Deliveries {
    /// The backends are among them.
    pub targets: BTreeMap<Id, Target>,
    pub callbacks: Callbacks,
    pub bus: Option<Bus>,
    pub templates: Templates,
    /// The names that deliveries can go to: the targets, and the bus and callbacks if they are in use.
    pub names: Naming,
}

#[derive(Debug)]
pub struct Bus {
    pub name: String,
    /// Default: all.
    pub events: Vec<&'static str>,
    pub rules: Rules,
}

impl Deliveries {
    /// The target that has this name, or had it.
    pub fn target(&self, name: &str) -> Option<&Target> {
        self.targets.get(self.names.current(name)?)
    }

    /// The backend that has this name, or had it.
    pub fn backend(&self, name: &str) -> Option<(&Target, &Backend)> {
        self.target(name).and_then(|target| Some((target, target.backend.as_deref()?)))
    }

    pub fn backends(&self) -> impl Iterator<Item = (&Target, &Backend)> {
        self.targets.values().filter_map(|target| Some((target, target.backend.as_deref()?)))
    }

    /// Compiles the templates and the expressions. `patches` are the templates that sources name.
    pub(crate) fn verify(&self, patches: &[&str]) -> Result<(), ConfigError> {
        self.targets.values().filter_map(|target| target.success_when.as_ref()).try_for_each(SuccessWhen::verify)?;
        for when in self.targets.values().filter_map(|target| target.when.as_ref()) {
            when.verify(&self.templates, template::NAMES)?;
        }
        self.backends().try_for_each(|(_, backend)| backend.verify())?;
        let is_sent = |name: &str| self.targets.values().any(|target| target.template.as_deref() == Some(name));
        self.templates.verify(|name| match (is_sent(name), patches.contains(&name)) {
            (true, false) => template::NAMES.to_vec(),
            (false, true) => MESSAGE_NAMES.to_vec(),
            _ => [template::NAMES, MESSAGE_NAMES].concat(),
        })
    }

    pub fn rules(&self, name: &str) -> Option<&Rules> {
        match name {
            CALLBACKS => Some(&self.callbacks.rules),
            BUS => self.bus.as_ref().map(|bus| &bus.rules),
            _ => self.target(name).map(|target| &target.rules),
        }
    }

    /// An operator can still act on a delivery whose target has gone.
    pub fn rules_or_default(&self, name: &str) -> Rules {
        self.rules(name).copied().unwrap_or_default()
    }

    /// The targets and backends that make work orders, and not what is added to one.
    pub fn order_makers(&self) -> impl Iterator<Item = &Target> {
        self.targets.values().filter(|target| target.action.is_some() && target.after.is_none())
    }

    pub fn goes_to_bus<D>(&self, event: &Event<D>) -> bool {
        self.bus.as_ref().is_some_and(|bus| bus.events.contains(&event.name()))
    }

    pub fn is_shadow(&self, target: &str) -> bool {
        self.target(target).is_some_and(|target| target.shadow)
    }

    /// The actions that a target comes after, the nearest first. Loading has refused a circle.
    pub fn predecessors<'a>(&'a self, target: &'a Target) -> impl Iterator<Item = &'a Target> {
        let before = |target: &Target| self.targets.get(target.after.as_ref()?);
        std::iter::successors(before(target), move |target| before(target)).take(self.targets.len())
    }

    pub(crate) fn read(root: &Table, links: &[&Link]) -> Result<Self, ConfigError> {
        let templates = Templates::read(root)?;
        let link_names = Vec::from_iter(links.iter().map(|link| link.name.as_str()));
        let mut targets = root.named("targets", |name, entry| Target::read(name, entry, &link_names, &templates))?;
        targets.append(&mut root.named("backends", |name, entry| match targets.contains_key(name) {
            true => Err(entry.error("has the name of a target", "rename one of the two, or remove the target")),
            false => Backend::read(name, entry, links, &templates),
        })?);
        backend::check_writers(root, &Vec::from_iter(targets.values()))?;
        let (callbacks, bus) = (Callbacks::read(root)?, root.get::<Bus>(BUS)?);
        let built_in = [bus.is_some().then_some(BUS), callbacks.are_allowed().then_some(CALLBACKS)];
        let names = naming::read(root, &["targets", "backends"], &Vec::from_iter(built_in.into_iter().flatten()))?;
        let deliveries = Self { targets, callbacks, bus, templates, names };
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
        let table = entry.table()?;
        Ok(Self {
            name: table.require("name", r#""the name of an EventBridge bus""#)?,
            events: table.get_with("events", events::event_types)?.unwrap_or(BUS_EVENTS.to_vec()),
            rules: rules::read(&table)?,
        })
    }
}
