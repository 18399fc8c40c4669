//! A backend's `new_tasks`: the records that become tasks.

use equitri_protocol::backend::{Candidate, HeldKey, Hits};
use equitri_protocol::{Id, Pointer, TaskKey, digest};
use serde_json::{Map, Value, json};

use super::fields::place_in_task;
use super::{Backend, Records};
use crate::delivery::{Context, Expression, Fill, Pattern, Target, Templates, one_of};
use crate::read::Entry;
use crate::{ConfigError, Link};

#[derive(Debug)]
pub struct NewTasks {
    pub link: Id,
    org_id: Id,
    task_id: Pattern,
    when: Expression,
    /// What each task has beside its fields.
    fixed: Vec<(Pointer, Value)>,
    computed: Vec<(Pointer, Expression)>,
}

impl NewTasks {
    /// The task that a record becomes. It follows from the reference alone, so that no record can become two.
    pub fn task_of(&self, reference: &str) -> Result<TaskKey, String> {
        let id_from = |reference: &str| {
            let task_id =
                self.task_id.text_from(&json!({"reference": reference})).map_err(|error| error.to_string())?;
            task_id.parse().map_err(|error| format!("the task's id {error}"))
        };
        // A reference such as `WO/2027/1` cannot be part of an id.
        let task_id = id_from(reference).or_else(|_: String| id_from(&digest(reference)[..16]))?;
        Ok(TaskKey { link: self.link.clone(), org_id: self.org_id.clone(), task_id })
    }

    /// The members of a record that its expressions name.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.expressions().flat_map(|expression| expression.members_of("record"))
    }

    pub(super) fn verify(&self, templates: &Templates) -> Result<(), ConfigError> {
        self.expressions().try_for_each(|expression| expression.verify(templates, &["record"]))
    }

    /// `links` are those that the backend serves.
    pub(super) fn read(backend: &Id, entry: &Entry, records: &Records, links: &[&Link]) -> Result<Self, ConfigError> {
        let table = entry.table()?;
        let needed = [
            (records.changed.is_some(), "`changed`, by which a new record is found"),
            (records.created.is_some(), "`created`, by which a new record is told from an old one"),
            (records.key.is_some() && records.update.is_some(), "`key` and `update`, by which it is marked as taken"),
        ];
        if let Some((_, lacking)) = needed.iter().find(|(is_there, _)| !is_there) {
            return Err(entry.error(format!("needs {lacking}"), "add that under `records`"));
        }

        let link = table.entry("link").ok_or_else(|| table.error("link", "is missing", r#"add link = "intask""#))?;
        let name = one_of(link, &Vec::from_iter(links.iter().map(|link| link.name.as_str())), "links of this backend")?;
        let task_id = table.get_with("task_id", |entry| {
            let pattern = Pattern::with_names(entry, entry.text()?, &["reference"], &Map::new())?;
            let same_for_all = || entry.error("is the same for every record", "put {reference} in it");
            pattern.has("reference").then_some(pattern).ok_or_else(same_for_all)
        })?;
        let by_place = |key| table.get_with(key, Entry::members).map(Option::unwrap_or_default);
        let fixed = by_place("fixed")?.into_iter().map(|(path, it)| Ok((place_in_task(path, &it)?, it.scalar()?)));
        let computed = by_place("computed")?.into_iter().map(|(path, it)| Ok((place_in_task(path, &it)?, it.read()?)));
        Ok(Self {
            link: name.parse().map_err(|error| link.error(error, "name a link"))?,
            org_id: table.require("org_id", r#""the organisation's id in the link's paths""#)?,
            task_id: task_id.unwrap_or_else(|| Pattern::built_in(&format!("{backend}-{{reference}}"))),
            when: table.require("when", r#""record.kind == 'fault'""#)?,
            fixed: fixed.collect::<Result<_, ConfigError>>()?,
            computed: computed.collect::<Result<_, ConfigError>>()?,
        })
    }

    fn expressions(&self) -> impl Iterator<Item = &Expression> {
        self.computed.iter().map(|(_, expression)| expression).chain([&self.when])
    }
}

impl Backend {
    /// A `when` that fails counts as holding, so that the failure is reported with the task that it was to make.
    pub fn candidate(&self, target: &Target, record: &Value) -> Candidate {
        let holds = |it: &NewTasks| {
            self.is_public(record) && it.when.holds(&self.templates, &self.record_context(record)) != Ok(false)
        };
        let own_key = || {
            let task = &self.new_tasks.as_ref()?.task_of(&self.records.id.text(record)?).ok()?;
            target
                .action
                .as_ref()?
                .key
                .to_key(Fill { task, document: None, item: None, key: None, reference: None })
                .ok()
        };
        Candidate {
            fits: self.new_tasks.as_ref().is_some_and(holds),
            key: match self.key_field().and_then(|field| field.at.text(record)) {
                None => HeldKey::None,
                Some(shown) if own_key().is_some_and(|own| Hits::is_key(&own, &shown.as_str().into())) => HeldKey::Own,
                Some(_) => HeldKey::Foreign,
            },
            created: self.records.created.as_ref().and_then(|(place, format)| format.stamp(place.get(record)?)),
        }
    }

    /// What a task that is made from this record has beside its fields. `None` if `when` does not hold.
    pub fn values_of_new_task(&self, record: &Value) -> Result<Option<Vec<(Pointer, Value)>>, String> {
        let (context, templates) = (self.record_context(record), &self.templates);
        let new_tasks = self.new_tasks.as_ref().filter(|_| self.is_public(record));
        let Some(NewTasks { when, fixed, computed, .. }) = new_tasks else { return Ok(None) };
        let computed = computed.iter().map(|(path, it)| Ok((path.clone(), it.value(templates, &context)?)));
        when.holds(templates, &context)?.then(|| fixed.iter().cloned().map(Ok).chain(computed).collect()).transpose()
    }

    fn is_public(&self, record: &Value) -> bool {
        self.records
            .public
            .as_ref()
            .is_none_or(|it| it.holds(&self.templates, &self.record_context(record)) == Ok(true))
    }

    fn record_context(&self, record: &Value) -> Context {
        self.templates.context(Map::from_iter([("record".to_owned(), record.clone())]))
    }
}
