//! `[backends.NAME]`: a system of the user's that has one record for each task.
//!
//! A backend is also a [`Target`], whose action is its create. That gives it the rules for making something once, and
//! a place in adoptions, backfills, renames and health.

mod fields;
mod listing;
mod records;
mod request;
mod sample;
#[cfg(test)]
mod tests;

use std::time::Duration;

use equitri_protocol::backend::{Direction, Field, Origin, Pair, Place, Row};
use equitri_protocol::delivery::{OnUnknown, Subscription};
use equitri_protocol::{Id, TaskKey};
use serde_json::{Value, json};
use url::Url;

pub use listing::{Changed, Listing, Paging};
pub use records::{Records, Version};
pub use request::{Prepared, Request};

use crate::delivery::{Action, Context, Expression, Lookup, Pattern, Target, Templates};
use crate::read::{DAY, Entry, Table};
use crate::{ConfigError, Link};

const OWN_KEYS: &[&str] =
    &["url", "test_url", "key", "settle", "variables", "advances", "records", "fields", "computed", "fixed"];
const DEFAULT_KEY: &str = "{orgId}-{taskId}";

#[derive(Debug)]
pub struct Backend {
    pub url: Url,
    /// Where the records of test tasks are. Without it, they get none.
    pub test_url: Option<Url>,
    pub records: Records,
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
        let mut names = Self::names(task, key);
        names["task"] = document.clone();
        names["fields"] = fields;
        self.prepare(&self.records.create, &names, is_test)
    }

    pub fn prepare(&self, request: &Request, names: &Value, is_test: bool) -> Result<Prepared, String> {
        let base = if is_test { self.test_url.as_ref().ok_or("test_url is gone")? } else { &self.url };
        request.prepare(base, names, &self.templates)
    }

    /// A record in the list of changes. The error says what it lacks.
    pub fn row(&self, record: Value) -> Result<Row, &'static str> {
        let reference = self.records.id.text(&record).ok_or("a record in the list has nothing at `id`")?;
        let asks_by_time = self.records.changed.as_ref().is_some_and(|it| it.listing.request.uses("since"));
        if asks_by_time && self.records.updated.as_ref().is_some_and(|(place, _)| place.text(&record).is_none()) {
            return Err("a record in the list has nothing at `updated`");
        }
        let reading = self.records.reading(record);
        Ok(Row { reference, updated: reading.updated, fingerprint: reading.fingerprint(self.fields(true)) })
    }

    /// No poll finds the changes of a test's record.
    pub fn reread(&self, is_test: bool) -> Duration {
        if is_test { self.records.reread.min(records::UNLISTED_REREAD) } else { self.records.reread }
    }

    /// Changes with each setting after which the records have to be read at once.
    pub fn declaration(&self) -> String {
        let fields = Vec::from_iter(self.fields(true).iter().map(Field::declaration));
        format!("{fields:?} {}", self.records.reread.as_secs())
    }

    pub(crate) fn verify(&self) -> Result<(), ConfigError> {
        self.templates.verify(request::body_names)?;
        self.expressions.iter().try_for_each(|it| it.verify(&self.templates, fields::COMPUTED_NAMES))?;
        self.records.verify()
    }

    pub(crate) fn read(
        name: &Id,
        entry: &Entry,
        links: &[&Link],
        templates: &Templates,
    ) -> Result<Target, ConfigError> {
        let table = entry.table(&[OWN_KEYS, Target::SHARED_KEYS].concat())?;
        let url: Url = table.require("url", r#""https://erp.example/api""#)?;
        let test_url: Option<Url> = table.get("test_url")?;
        for (key, url) in [("url", Some(&url)), ("test_url", test_url.as_ref())] {
            if url.is_some_and(|url| url.query().is_some()) {
                return Err(table.error(key, "has a query", "put that in each request under `records`"));
            }
        }
        let mut templates = templates.with_variables(&table)?;
        let records = Records::read(&table, &mut templates)?;

        let names = Vec::from_iter(links.iter().map(|link| link.name.as_str()));
        let subscription = Subscription {
            events: vec!["task.created", "task.updated"],
            is_action: true,
            is_for_peers_tasks: true,
            has_test_url: test_url.is_some(),
            ..Subscription::default()
        };
        let mut target = Target::read_shared(name, &table, &names, subscription, records.create.path.under(&url))?;
        let served = Vec::from_iter(links.iter().copied().filter(|it| target.subscription.serves(it.name.as_str())));
        let (fields, expressions) = fields::read(&table, &records, &served, &templates)?;

        target.method = records.create.method;
        target.test_url = test_url.as_ref().map(|url| records.create.path.under(url));
        target.rules.settle = table.duration("settle", Duration::ZERO..=DAY)?.unwrap_or(target.rules.settle);
        target.rules.needs_reference = true;
        target.rules.lookup_first = records.find.is_some();
        target.rules.on_unknown = if records.find.is_some() { OnUnknown::Lookup } else { OnUnknown::Manual };
        target.action = Some(action(&table, &records, &url)?);
        let fixed = fields::read_fixed(&table, &fields)?;
        target.backend = Some(Box::new(Self { url, test_url, records, fields, expressions, fixed, templates }));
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
