//! `[backends.NAME]`: a system of the user's that has one record for each task.
//!
//! A backend is also a [`Target`], whose action is its create. That gives it the rules for making something once, and
//! a place in adoptions, backfills, renames and health.

mod fields;
mod listing;
mod members;
mod new_tasks;
pub mod profile;
mod records;
mod request;
mod sample;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::time::Duration;

use equitri_protocol::backend::{ByKind, Direction, Field, KeyLine, MemberKind, Origin, Pair, Place, Reading, Row};
use equitri_protocol::delivery::{OnUnknown, Subscription};
use equitri_protocol::{Id, TaskKey, canonical};
use serde_json::{Value, json};
use url::Url;

pub use listing::{Changed, Listing, Paging};
pub use members::{AddStep, Carriage, FileSource, MemberChanges, MemberList, Members};
pub use new_tasks::NewTasks;
pub use records::{Records, Version};
pub use request::{Prepared, Request};

use crate::delivery::{Action, Context, Expression, Lookup, Pattern, Target, TargetAuth, Templates, check_header};
use crate::read::{DAY, Entry, Table};
use crate::{ConfigError, Link, Outbound};

const DEFAULT_KEY: &str = "{orgId}-{taskId}";

#[derive(Debug)]
pub struct Backend {
    pub url: Url,
    /// Where the records of test tasks are. Without it, they get none.
    pub test_url: Option<Url>,
    pub records: Records,
    pub members: ByKind<Option<Members>>,
    pub new_tasks: Option<NewTasks>,
    /// Those that are only for the create come first, and our key last.
    fields: Vec<Field>,
    /// Those of the computed fields.
    expressions: Vec<Expression>,
    /// What each create carries beside the fields.
    fixed: Vec<(Place, Value)>,
    /// The bodies of its requests, with its own variables.
    templates: Templates,
}

/// The values that a task has for the fields.
pub struct TaskValues<'a> {
    backend: &'a Backend,
    task: &'a TaskKey,
    key: &'a str,
    document: &'a Value,
    /// It holds a copy of the task, so it is made only for a computed field.
    context: std::cell::OnceCell<Context>,
}

impl Backend {
    /// Those that are kept in step. A record whose key we no longer know has none for that.
    pub fn fields(&self, has_key: bool) -> &[Field] {
        let first = self.fields.partition_point(|field| field.direction == Direction::Create);
        let lacks_key = !has_key && self.key_field().is_some();
        &self.fields[first..self.fields.len() - usize::from(lacks_key)]
    }

    pub fn key_field(&self) -> Option<&Field> {
        self.fields.last().filter(|field| field.origin == Origin::Key)
    }

    pub fn values<'a>(&'a self, task: &'a TaskKey, key: &'a str, document: &'a Value) -> TaskValues<'a> {
        TaskValues { backend: self, task, key, document, context: Default::default() }
    }

    /// What a request about the task's record can name.
    pub fn names(task: &TaskKey, key: &str) -> Value {
        json!({"link": task.link, "orgId": task.org_id, "taskId": task.task_id, "key": key})
    }

    /// The error says why there can be no such request.
    pub fn create(&self, task: &TaskKey, key: &str, document: &Value, is_test: bool) -> Result<Prepared, String> {
        let values = self.values(task, key, document);
        let mut fields = Pair::create_fields(&self.fields, |field| values.of(field))?;
        self.fixed.iter().for_each(|(place, value)| place.set(&mut fields, value.clone()));
        self.records.key_line.iter().for_each(|line| line.insert(&mut fields, key, &Value::Null));
        let mut names = Self::names(task, key);
        names["task"] = document.clone();
        names["fields"] = fields;
        self.prepare(&self.records.create, &names, is_test)
    }

    pub fn prepare(&self, request: &Request, names: &Value, is_test: bool) -> Result<Prepared, String> {
        let base = if is_test { self.test_url.as_ref().ok_or("test_url is gone")? } else { &self.url };
        let mut names = names.clone();
        if request.uses("columns") {
            names["columns"] = self.columns().into();
        }
        request.prepare(base, &names, &self.templates)
    }

    /// Without its version, which may come in a header.
    pub fn reading(&self, mut record: Value) -> Reading {
        self.records.key_line.iter().for_each(|line| line.extract(&mut record));
        let updated = self.records.updated.as_ref().and_then(|(place, format)| format.stamp(place.get(&record)?));
        let within = |list: &MemberList| if let MemberList::Within(place) = list { place.get(&record) } else { None };
        let lists = self.members.iter().flat_map(|(_, members)| &members.lists).map(|list| within(list).map(canonical));
        let members = lists.collect::<Option<String>>().map(|lists| equitri_protocol::fingerprint(&lists));
        Reading { record, updated, version: None, members }
    }

    /// The lists that a poll goes through: that of the records first.
    pub fn lists_of_changes(&self) -> impl Iterator<Item = (&Changed, Option<&Members>)> {
        let of_members = self.members.iter().filter_map(|(_, it)| Some((&it.changed.as_ref()?.list, Some(it))));
        self.records.changed.iter().map(|changed| (changed, None)).chain(of_members)
    }

    /// A row of one of the [lists of changes](Self::lists_of_changes). The error says what it lacks.
    pub fn row(&self, list: usize, record: Value) -> Result<Row, String> {
        if let Some((_, Some(members))) = self.lists_of_changes().nth(list) {
            return members.row(record, &self.templates);
        }
        let reference = self.records.id.text(&record).ok_or("a record in the list has nothing at `id`")?;
        let asks_by_time = self.records.changed.as_ref().is_some_and(|it| it.listing.request.uses("since"));
        if asks_by_time && self.records.updated.as_ref().is_some_and(|(place, _)| place.text(&record).is_none()) {
            return Err("a record in the list has nothing at `updated`".to_owned());
        }
        let reading = self.reading(record);
        let fingerprint = reading.fingerprint(self.fields(true));
        Ok(Row { reference, updated: reading.updated, fingerprint, members: reading.members, member: None })
    }

    /// No poll finds the changes of a test's record.
    pub fn reread(&self, is_test: bool) -> Duration {
        if is_test { self.records.reread.min(records::UNLISTED_REREAD) } else { self.records.reread }
    }

    /// Whether no poll finds a new comment or file. A long `reread` says that one does.
    pub fn rereads_for_members(&self) -> bool {
        let is_listed = |members: &Members| self.records.changed.is_some() && members.is_listed_by_poll();
        self.records.reread < crate::read::DAY && !self.members.iter().all(|(_, members)| is_listed(members))
    }

    /// Changes with each setting after which the records have to be read at once.
    pub fn declaration(&self) -> String {
        let fields = Vec::from_iter(self.fields(true).iter().map(Field::declaration));
        let members = Vec::from_iter(self.members.iter().map(|(_, members)| &members.declaration));
        format!("{fields:?} {members:?} {}", self.records.reread.as_secs())
    }

    pub(crate) fn verify(&self) -> Result<(), ConfigError> {
        self.templates.verify(request::body_names)?;
        self.expressions.iter().try_for_each(|it| it.verify(&self.templates, fields::COMPUTED_NAMES))?;
        self.members.iter().try_for_each(|(_, members)| members.verify(&self.templates))?;
        self.records.public.iter().try_for_each(|public| public.verify(&self.templates, &["record"]))?;
        self.new_tasks.iter().try_for_each(|new_tasks| new_tasks.verify(&self.templates))?;
        self.records.verify()
    }

    /// The members of a record that are read, for a backend that shows only those which it is asked for.
    fn columns(&self) -> Vec<&str> {
        let Records { id, key_line, updated, created, version, .. } = &self.records;
        let own_key = key_line.as_ref().map(|_| KeyLine::place_of_key());
        let of_fields = self.fields.iter().map(|field| &field.at).filter(|at| Some(*at) != own_key.as_ref());
        let version = if let Version::At(place) = version { Some(place) } else { None };
        let others = updated.iter().chain(created).map(|(place, _)| place).chain(version).chain([id]);
        let places = of_fields.chain(others).chain(key_line.iter().map(|line| &line.at));
        let of_public = || self.records.public.iter().flat_map(|public| public.members_of("record"));
        let for_new_tasks = self.new_tasks.iter().flat_map(|new_tasks| new_tasks.columns().chain(of_public()));
        Vec::from_iter(BTreeSet::from_iter(places.filter_map(Place::column).chain(for_new_tasks)))
    }

    pub(crate) fn read(
        name: &Id,
        entry: &Entry,
        links: &[&Link],
        templates: &Templates,
    ) -> Result<Target, ConfigError> {
        let declares_files = entry.members()?.iter().any(|(key, it)| *key == "files" && it.flag().is_err());
        let target = profile::with_profile(entry, |entry| Self::read_whole(name, entry, links, templates))?;
        let has_files = |link: &&Link| link.files.is_some() && target.subscription.serves(link.name.as_str());
        if declares_files && !links.iter().any(has_files) {
            return Err(entry.error("has `files`, and none of its links has", "add [links.NAME.files], with its mode"));
        }
        Ok(target)
    }

    fn read_whole(name: &Id, entry: &Entry, links: &[&Link], templates: &Templates) -> Result<Target, ConfigError> {
        let table = entry.table()?;
        let url: Url = table.require("url", r#""https://erp.example/api""#)?;
        let test_url: Option<Url> = table.get("test_url")?;
        for (key, url) in [("url", Some(&url)), ("test_url", test_url.as_ref())] {
            if url.is_some_and(|url| url.query().is_some()) {
                return Err(table.error(key, "has a query", "put that in each request under `records`"));
            }
        }
        let mut templates = templates.with_variables(&table)?;
        let mut read = |kind: MemberKind| {
            table.unless_off(kind.plural()).map(|entry| Members::read(kind, entry, &table, &mut templates)).transpose()
        };
        let members = ByKind { comments: read(MemberKind::Comment)?, files: read(MemberKind::File)? };
        let records = Records::read(&table, members.iter().all(|(_, it)| it.is_listed_by_poll()), &mut templates)?;

        let names = Vec::from_iter(links.iter().map(|link| link.name.as_str()));
        let subscription = Subscription {
            events: vec!["task.created", "task.updated"],
            is_action: true,
            is_for_peers_tasks: true,
            has_test_url: test_url.is_some(),
            ..Subscription::default()
        };
        let creates_at = |base: &Url| super::Destination::Written(records.create.path.under(base));
        let mut target = Target::read_shared(name, &table, &names, subscription, creates_at(&url))?;
        let served = Vec::from_iter(links.iter().copied().filter(|it| target.subscription.serves(it.name.as_str())));
        let (fields, expressions) = fields::read(&table, &records, &served, &templates)?;

        target.method = records.create.method;
        target.test_url = test_url.as_ref().map(creates_at);
        target.rules.settle = table.duration("settle", Duration::ZERO..=DAY)?.unwrap_or(target.rules.settle);
        target.rules.needs_reference = true;
        target.rules.lookup_first = records.find.is_some();
        target.rules.on_unknown = if records.find.is_some() { OnUnknown::Lookup } else { OnUnknown::Manual };
        target.action = Some(action(&table, &records, &url)?);
        let fixed = fields::read_fixed(&table, &fields)?;
        let new_tasks = table.unless_off("new_tasks").map(|entry| NewTasks::read(name, entry, &records, &served));
        let new_tasks = new_tasks.transpose()?;
        if new_tasks.is_some() && target.has_task_fields() {
            let problem = "needs a task's content, and a record is marked with it before it has a task";
            return Err(table.error("key", problem, "make it of the ids alone, or remove `new_tasks`"));
        }
        move_token(&table, &mut target)?;
        let backend = Self { url, test_url, records, members, new_tasks, fields, expressions, fixed, templates };
        target.backend = Some(Box::new(backend));
        Ok(target)
    }
}

impl TaskValues<'_> {
    /// The error says why a computed field has none.
    pub fn of(&self, field: &Field) -> Result<Value, String> {
        let Backend { expressions, templates, .. } = self.backend;
        match &field.origin {
            Origin::Task(path) => Ok(path.get(self.document).cloned().unwrap_or_default()),
            Origin::Key => Ok(self.key.into()),
            Origin::Computed(code) => {
                let context = self.context.get_or_init(|| {
                    let mut names = Backend::names(self.task, self.key);
                    names["task"] = self.document.clone();
                    templates.context(names.as_object_mut().map(std::mem::take).unwrap_or_default())
                });
                let expression = expressions.iter().find(|expression| expression.code() == code);
                expression.map_or(Ok(Value::Null), |expression| expression.value(templates, context))
            }
        }
    }
}

/// For a backend that takes its token alone, in a header of its own.
fn move_token(table: &Table, target: &mut Target) -> Result<(), ConfigError> {
    let Some(entry) = table.entry("token_header") else { return Ok(()) };
    check_header(entry.text()?, "").map_err(|problem| entry.error(problem, "write the header's name alone"))?;
    match target.auth.take() {
        Some(TargetAuth::Bearer(Outbound::Token(token))) => target.headers.push((entry.read()?, token)),
        other => target.auth = other,
    }
    Ok(())
}

/// Only the engine's bookkeeping reads this action's URLs. The calls are made by the backend's own requests.
fn action(table: &Table, records: &Records, url: &Url) -> Result<Action, ConfigError> {
    let key = table.get_with("key", |entry| Pattern::key(entry, false))?;
    let lookup =
        |find: &Listing| Lookup { url: find.request.path.under(url), found: None, reference: Default::default() };
    Ok(Action {
        key: key.unwrap_or_else(|| Pattern::built_in(DEFAULT_KEY)),
        id_fields: Vec::new(),
        reference: Default::default(),
        reference_pattern: None,
        lookup: records.find.as_ref().map(lookup),
        shares_references: false,
    })
}

/// Two backends that both write a field to the peer would overrule each other for ever.
pub(crate) fn check_writers(root: &Table, targets: &[&Target]) -> Result<(), ConfigError> {
    let written = targets.iter().flat_map(|target| {
        let fields = target.backend.iter().flat_map(|backend| backend.fields(true));
        fields.filter_map(move |field| Some((*target, field.to_peer()?)))
    });
    let written = Vec::from_iter(written);
    for (index, (one, path)) in written.iter().enumerate() {
        let shares_link = |other: &Target| {
            let (ours, theirs) = (&one.subscription, &other.subscription);
            ours.links.is_empty() || ours.links.iter().any(|link| theirs.serves(link))
        };
        let clashes =
            |(other, theirs): &&(&Target, &equitri_protocol::Pointer)| theirs.overlaps(path) && shares_link(other);
        if let Some((other, theirs)) = written[..index].iter().find(clashes) {
            let problem = format!("{} writes {theirs} to the peer, and {} writes {path}", other.name, one.name);
            return Err(root.error("backends", problem, r#"give one of the two fields only = "to_backend""#));
        }
    }
    Ok(())
}
