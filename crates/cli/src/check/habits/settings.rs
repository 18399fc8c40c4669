//! The `compare` table that fits a master's habits.

use std::collections::{BTreeMap, BTreeSet};

use equitri_protocol::Pointer;
use serde_json::Value;

use super::comparison::EACH;
use crate::terminal::printable;

#[derive(Default)]
pub(super) struct Settings {
    pub master_owned: BTreeSet<Pointer>,
    pub fetch_only: BTreeSet<Pointer>,
    pub keyed: BTreeMap<Pointer, Pointer>,
    pub unordered: BTreeSet<Pointer>,
    pub advances: BTreeMap<String, BTreeSet<String>>,
    /// Places that the master may own. If it does not, `master_owned` would hide the loss of our edits there.
    pub perhaps_owned: BTreeSet<Pointer>,
}

impl Settings {
    pub fn toml(&self, link: &str) -> String {
        let outside = |paths: &BTreeSet<Pointer>, taken: &[&BTreeSet<Pointer>]| {
            let is_taken = |path| taken.iter().copied().flatten().any(|other| other.covers(path));
            list(paths.iter().filter(|path| can_be_named(path) && !is_taken(path)))
        };
        let keyed = self.keyed.iter().filter(|(path, _)| can_be_named(path));
        let advances = self.advances.iter().filter_map(|(from, to)| Some((from, list(to)?)));
        let settings = [
            ("master_owned", outside(&self.master_owned, &[&self.fetch_only])),
            ("fetch_only", outside(&self.fetch_only, &[])),
            ("keyed", table(keyed.map(|(path, key)| (path, quoted(key))))),
            ("unordered", list(self.unordered.iter().filter(|it| can_be_named(it) && !self.keyed.contains_key(*it)))),
            ("advances", table(advances)),
        ];
        let lines: String =
            settings.into_iter().filter_map(|(key, value)| Some(format!("{key} = {}\n", value?))).collect();

        let name = if link.contains('.') { quoted(link) } else { link.to_owned() };
        let mut toml = match lines.as_str() {
            "" => format!("# What was seen needs no setting under [links.{name}.compare].\n"),
            lines => format!("[links.{name}.compare]\n{lines}"),
        };
        if let Some(paths) = outside(&self.perhaps_owned, &[&self.master_owned, &self.fetch_only]) {
            toml += "# The master set these too. Add one to master_owned only if its value there must always stand:\n";
            toml += &format!("# {paths}\n");
        }
        toml
    }
}

/// The configuration takes only a path that ends with a field, and none with an empty key or with brackets.
fn can_be_named(path: &Pointer) -> bool {
    let is_odd = |key: &String| key.is_empty() || key.contains("[]") || key.contains("[*]");
    path.keys().last().is_some_and(|key| key != EACH) && !path.keys().iter().any(is_odd)
}

/// `None` if it is empty.
fn list(items: impl IntoIterator<Item = impl ToString>) -> Option<String> {
    let items: Vec<_> = items.into_iter().map(quoted).collect();
    (!items.is_empty()).then(|| format!("[{}]", items.join(", ")))
}

/// `None` if it is empty. The values are TOML already.
fn table(members: impl Iterator<Item = (impl ToString, String)>) -> Option<String> {
    let members: Vec<_> = members.map(|(key, value)| format!("{} = {value}", quoted(key))).collect();
    (!members.is_empty()).then(|| format!("{{ {} }}", members.join(", ")))
}

/// A JSON string is also a TOML one.
fn quoted(text: impl ToString) -> String {
    printable(Value::from(text.to_string()))
}
