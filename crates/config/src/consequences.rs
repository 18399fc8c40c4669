//! What a change of the configuration does to the work that is stored.

use equitri_protocol::backend::Field;
use equitri_protocol::delivery::{NameHistory, Naming, OnUnknown};

use crate::Config;
use crate::delivery::{Action, Target};

/// One effect of a change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Consequence {
    /// Such as `targets.orders.url`.
    pub setting: String,
    /// Work would wait: for a person, or for another change.
    pub waits: bool,
    pub text: String,
}

#[derive(Default)]
struct Consequences(Vec<Consequence>);

impl Config {
    /// What deploying this in place of `old` does. It reads no table, so it assumes that there is work of every sort.
    pub fn consequences(&self, old: &Self) -> Vec<Consequence> {
        let mut found = Consequences::default();
        found.of_names("links", &old.link_names, &self.link_names, |_| true);
        let was_action = |name: &str| old.deliveries.target(name).is_some_and(|target| target.action.is_some());
        found.of_names("targets", &old.deliveries.names, &self.deliveries.names, was_action);
        found.of_names("sources", &old.source_names, &self.source_names, |_| false);
        for (before, link) in old.links.values().filter_map(|it| Some((it, self.link(it.name.as_str())?))) {
            let at = |key: &str| format!("links.{}.{key}", link.name);
            if before.policy.role != link.policy.role {
                found.waits(at("role"), "stored tasks keep their role, which the peer will not answer: use a new link");
            }
            let [was, is] = [before, link].map(|link| link.files.as_ref().map(|files| &files.rules.carrier));
            if was.is_some() && was != is {
                found.waits(
                    at("files"),
                    "a stored task that has files takes no write, and is not shown to the peer, until it is refreshed",
                );
            }
            if before.index != link.index {
                found.note(
                    at("index"),
                    "a job indexes the stored tasks; until it ends, a search says that it is incomplete",
                );
            }
            if before.url != link.url {
                found.note(at("url"), "stored tasks and pending writes go on with the peer at the new address");
            }
        }
        for before in old.deliveries.targets.values() {
            if let Some(target) = self.deliveries.target(before.name.as_str()) {
                found.of_target((old, before), (self, target));
            }
        }
        found.of_callbacks(old, self);
        if self.retention.tasks.is_some_and(|kept| old.retention.tasks.is_none_or(|before| kept < before)) {
            found.note("retention.tasks".into(), "tasks that have been final for longer are erased at once, for good");
        }
        for name in old.keys.keys().filter(|name| !self.keys.contains_key(*name)) {
            let text = "is gone with its Idempotency-Keys: a write that is repeated under another name is a new write";
            found.note(format!("api.keys.{name}"), text);
        }
        found.0
    }
}

impl Consequences {
    fn of_names(&mut self, section: &str, old: &Naming, new: &Naming, made_actions: impl Fn(&str) -> bool) {
        let mut history = NameHistory::default();
        history.enrol(&old.all().map(str::to_owned).collect::<Vec<_>>());
        for gone in history.gone(new) {
            let blocked = match gone.heirs.join(", ") {
                heirs if heirs.is_empty() || !made_actions(&gone.name) => String::new(),
                heirs => format!(", and so do the actions of {heirs}"),
            };
            let mend = format!("list it in `formerly` of its successor, or in retired.{section}");
            self.waits(format!("{section}.{}", gone.name), &format!("is gone, so its work waits{blocked}: {mend}"));
        }
        for name in old.all() {
            let setting = format!("{section}.{name}");
            match new.current(name) {
                Some(current) if Some(current) != old.current(name) => {
                    self.note(setting, &format!("carries on as {current}"));
                }
                None if new.retired.contains(name) => self.note(setting, "is retired: its unfinished work is given up"),
                _ => {}
            }
        }
        for name in old.retired.iter().filter(|name| new.current(name).is_some()) {
            self.note(format!("{section}.{name}"), "was retired: the work that is stored under it goes on");
        }
        for name in old.retired.iter().filter(|name| new.current(name).is_none() && !new.retired.contains(*name)) {
            self.waits(
                format!("retired.{section}"),
                &format!("no longer lists {name}, so actions may wait: put it back"),
            );
        }
    }

    fn of_target(&mut self, (old, before): (&Config, &Target), (new, target): (&Config, &Target)) {
        let at = |key: &str| format!("{}.{key}", target.section());
        let (was, is) = (&before.subscription, &target.subscription);
        let links: Vec<_> = was.links.iter().map(|link| new.link_names.shown(link)).collect();
        if was.events != is.events || was.statuses != is.statuses || links != is.links {
            self.note(target.section(), "selects other events from now on; what is stored is sent");
        }
        match (before.shadow, target.shadow) {
            (false, true) => self.waits(at("mode"), "nothing is sent any more, and unfinished deliveries wait"),
            (true, false) => self.note(at("mode"), "new events are sent; what was only shown needs a backfill"),
            _ => {}
        }
        let after = before.after.as_ref().map(|name| new.deliveries.names.shown(name.as_str()));
        if after != target.after.as_ref().map(|name| name.as_str()) {
            self.note(at("after"), "stored deliveries still follow the action that they were made for");
        }
        if before.test_url.is_some() && target.test_url.is_none() && (is.is_action || is.is_follow_up) {
            self.waits(at("test_url"), "unfinished deliveries of tests are rejected, and wait for a person");
        }
        let body = |config: &Config, target: &Target| config.deliveries.templates.describe(target.template.as_deref());
        let rewritten =
            before.method != target.method || before.file != target.file || body(old, before) != body(new, target);
        self.of_backend(before, target);
        match (&before.action, &target.action) {
            (Some(earlier), Some(action)) => self.of_action((before, earlier), (target, action), rewritten),
            (Some(_), None) => self.waits(
                at("key"),
                "is gone: actions with an unknown outcome wait for a person, and every later event is sent, also \
                 for a task that has its order",
            ),
            (None, Some(_)) => self.note(at("key"), "is new: a task that has only had notices gets an action"),
            (None, None) if before.url != target.url || rewritten => {
                self.note(target.section(), "unfinished deliveries are sent in the new form");
            }
            (None, None) => {}
        }
    }

    fn of_backend(&mut self, before: &Target, target: &Target) {
        let at = |key: &str| format!("{}.{key}", target.section());
        match (&before.backend, &target.backend) {
            (None, Some(_)) => self.waits(
                target.section(),
                "its orders become its records: one that differs from its task waits for a person",
            ),
            (Some(_), None) => {
                self.note(target.section(), "is no backend any more: its records are neither read nor updated")
            }
            (Some(was), Some(is)) => {
                let is_new = |field: &&Field| was.fields(true).iter().all(|it| it.declaration() != field.declaration());
                for field in is.fields(true).iter().filter(is_new) {
                    let text =
                        format!("{} has no agreement: each record that differs there waits for a person", field.name());
                    self.waits(at("fields"), &text);
                }
                for (kind, members) in is.members.iter() {
                    match was.members[kind].as_ref().map(|it| it.declaration == members.declaration) {
                        None => self.note(at(kind.plural()), "those that are there already stay on their sides"),
                        Some(false) => self.waits(at(kind.plural()), "each that only one side has waits for a person"),
                        Some(true) => {}
                    }
                }
                if was.url != is.url {
                    self.note(at("url"), "the stored references are read at the new address");
                }
            }
            (None, None) => {}
        }
    }

    fn of_action(
        &mut self,
        (before, earlier): (&Target, &Action),
        (target, action): (&Target, &Action),
        rewritten: bool,
    ) {
        let at = |key: &str| format!("{}.{key}", target.section());
        let lookups = [earlier, action].map(|it| it.lookup.as_ref().map(|lookup| &lookup.url));
        let moved = [
            ("url", before.url != target.url),
            ("lookup_url", lookups[0].is_some() && lookups[0] != lookups[1]),
            ("headers", before.plain_headers() != target.plain_headers()),
        ];
        for (key, _) in moved.into_iter().filter(|(_, changed)| *changed) {
            self.waits(
                at(key),
                "actions with an unknown outcome wait for a person, since the old system may have them",
            );
        }
        match (before.rules.on_unknown, target.rules.on_unknown) {
            (OnUnknown::Lookup | OnUnknown::Retry { .. }, OnUnknown::Manual) => {
                self.waits(at("on_unknown"), "actions with an unknown outcome wait for a person");
            }
            (_, OnUnknown::Retry { .. }) if rewritten => {
                self.waits(at("template"), "changes the request, so actions with an unknown outcome wait for a person");
            }
            _ => {}
        }
        if before.subscription.for_each != target.subscription.for_each {
            self.note(at("for_each"), "a task that has an action for the whole of it, or for an element, keeps that");
        } else if earlier.id_fields != action.id_fields {
            self.waits(at("key"), "names elements by other fields: one that may have its action waits for a person");
        } else if earlier.key != action.key {
            self.note(at("key"), "is for new actions only: a task or an element that has one gets no second");
        }
    }

    fn of_callbacks(&mut self, old: &Config, new: &Config) {
        let (before, after) = (&old.deliveries, &new.deliveries);
        if !before.callbacks.are_allowed() || !after.callbacks.are_allowed() {
            return;
        }
        if !after.callbacks.allow_all_of(&before.callbacks) {
            self.waits(
                "callbacks".into(),
                "allows less: a pending callback that it no longer allows waits for a person",
            );
        }
        for name in before.templates.names().into_iter().filter(|name| !after.templates.names().contains(name)) {
            self.waits(format!("templates.{name}"), "is gone: a pending callback that names it waits for a person");
        }
    }

    fn note(&mut self, setting: String, text: &str) {
        self.0.push(Consequence { setting, waits: false, text: text.to_owned() });
    }

    fn waits(&mut self, setting: String, text: &str) {
        self.0.push(Consequence { setting, waits: true, text: text.to_owned() });
    }
}
