//! The names of links, targets and sources, as the configuration changes them.
//!
//! A name that has gone without a word may have been renamed. The actions of whatever came in its place then wait,
//! since each could repeat one that was made under the old name.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::DeliveryRecord;
use crate::{Id, Role};

/// What one configuration says about the names of its links, its targets or its sources.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Naming {
    /// Each name in use, with its `formerly`.
    pub in_use: BTreeMap<String, Vec<String>>,
    pub retired: BTreeSet<String>,
}

/// All the names of one configuration.
#[derive(Clone, Debug, Default)]
pub struct Names {
    pub links: Naming,
    pub targets: Naming,
    pub sources: Naming,
    /// The links on which we are the master.
    pub masters: BTreeSet<String>,
    /// The targets that have a key.
    pub actions: BTreeSet<String>,
}

/// All the names that a table has been used with. No index lists them, so they are noted as they appear.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NameRegister {
    pub links: NameHistory,
    pub targets: NameHistory,
    pub sources: NameHistory,
    masters: BTreeSet<String>,
    actions: BTreeSet<String>,
}

/// The names that a table has been used with for its links, its targets or its sources.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NameHistory {
    /// Each holds names that were in use together, so none of them is another's new name.
    line_ups: Vec<BTreeSet<String>>,
}

/// A name that was in use, and that the configuration does not account for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GoneName {
    pub name: String,
    /// The names in use that it may have become.
    pub heirs: Vec<String>,
}

/// The gone names under which work is stored.
#[derive(Clone, Debug, Default)]
pub struct GoneNames {
    pub links: Vec<GoneName>,
    /// Only one that made actions has heirs.
    pub targets: Vec<GoneName>,
    /// Nothing waits for these but their own messages.
    pub sources: Vec<GoneName>,
}

impl Naming {
    /// The name in use for one that is in use or former.
    pub fn current(&self, name: &str) -> Option<&str> {
        let found = self.in_use.iter().find(|(current, former)| *current == name || former.iter().any(|it| it == name));
        found.map(|(current, _)| current.as_str())
    }

    /// As [`Self::current`], but any other name stands for itself.
    pub fn shown<'a>(&'a self, name: &'a str) -> &'a str {
        self.current(name).unwrap_or(name)
    }

    /// Every name under which this one's work can be stored, the current one first.
    pub fn all_of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let current = self.shown(name);
        std::iter::once(current).chain(self.in_use.get(current).into_iter().flatten().map(String::as_str))
    }

    /// As [`Self::all_of`], for names that are ids.
    pub fn ids_of(&self, name: &str) -> Vec<Id> {
        self.all_of(name).filter_map(|name| name.parse().ok()).collect()
    }

    /// Every name in use, and every former one.
    pub fn all(&self) -> impl Iterator<Item = &str> {
        self.in_use.keys().flat_map(|name| self.all_of(name))
    }
}

impl NameRegister {
    /// Notes the names of a configuration, and those of some stored actions: one can be the only trace of a name.
    /// Whether any was new.
    pub fn note(&mut self, names: &Names, actions: &[&DeliveryRecord]) -> bool {
        let before = self.clone();
        self.links.enrol(names.links.in_use.keys());
        self.targets.enrol(names.targets.in_use.keys());
        self.sources.enrol(names.sources.in_use.keys());
        self.masters.extend(names.masters.iter().cloned());
        self.actions.extend(names.actions.iter().cloned());
        for action in actions {
            self.links.enrol([&action.task.link.to_string()]);
            self.targets.enrol([&action.target]);
            self.actions.insert(action.target.clone());
        }
        *self != before
    }

    pub fn role_on(&self, link: &str) -> Role {
        if self.masters.contains(link) { Role::Master } else { Role::Follower }
    }

    pub fn was_action(&self, target: &str) -> bool {
        self.actions.contains(target)
    }
}

impl NameHistory {
    /// Notes that these names are in use together.
    pub fn enrol<'a>(&mut self, names: impl IntoIterator<Item = &'a String>) {
        let names: BTreeSet<String> = names.into_iter().cloned().collect();
        if !names.is_empty() && !self.line_ups.iter().any(|known| known.is_superset(&names)) {
            self.line_ups.retain(|known| !known.is_subset(&names));
            self.line_ups.push(names);
        }
    }

    pub fn gone(&self, naming: &Naming) -> Vec<GoneName> {
        let known: BTreeSet<&String> = self.line_ups.iter().flatten().collect();
        let gone = known.into_iter().filter(|name| naming.current(name).is_none() && !naming.retired.contains(*name));
        let with_heirs = |name: &String| {
            let was_beside = |other: &str| self.line_ups.iter().any(|it| it.contains(name) && it.contains(other));
            let heirs = naming.in_use.keys().filter(|current| !naming.all_of(current).any(was_beside));
            GoneName { name: name.clone(), heirs: heirs.cloned().collect() }
        };
        gone.map(with_heirs).collect()
    }
}

impl GoneNames {
    pub fn count(&self) -> usize {
        self.links.len() + self.targets.len() + self.sources.len()
    }

    /// Why the actions of a task on this link, at this target, must wait. Both are names in use.
    pub fn block(&self, link: &str, target: &str) -> Option<String> {
        self.block_of_link(link).or_else(|| self.block_of_target(target))
    }

    /// Whether the two are the same, or one is gone and may have become the other.
    pub fn may_be_one_target(&self, a: &str, b: &str) -> bool {
        let became =
            |old, new| self.targets.iter().any(|gone| gone.name == old && gone.heirs.iter().any(|it| it == new));
        a == b || became(a, b) || became(b, a)
    }

    pub fn block_of_link(&self, link: &str) -> Option<String> {
        block(&self.links, "link", link)
    }

    pub fn block_of_target(&self, target: &str) -> Option<String> {
        block(&self.targets, "target", target)
    }
}

impl GoneName {
    /// What has happened, and the remedy. `kind` is `link`, `target` or `source`.
    pub fn explain(&self, kind: &str) -> String {
        let name = &self.name;
        format!(
            "The {kind} {name} has left the configuration. If it was renamed, add formerly = [\"{name}\"] to its \
             successor. If it is gone on purpose, list it under [retired] {kind}s."
        )
    }
}

fn block(gone: &[GoneName], kind: &str, current: &str) -> Option<String> {
    let gone = gone.iter().find(|gone| gone.heirs.iter().any(|heir| heir == current))?;
    Some(format!(
        "The actions of the {kind} {current} wait, since they could repeat earlier ones. {}",
        gone.explain(kind)
    ))
}
