//! `[sources.NAME]`: a webhook of the backend's own. It makes records due, or else becomes a write.

mod verification;

use std::time::Duration;

use equitri_protocol::Id;
use serde_json::{Map, Value};

pub use verification::{Hmac, HmacAlgorithm, SignatureEncoding, TokenAt, Verification};

use crate::delivery::{Context, Deliveries, Expression, MESSAGE_NAMES, Target, Templates, one_of};
use crate::read::{DAY, Entry, MINUTE, SECOND};
use crate::settings::sources::WITH_TEMPLATE;
use crate::{ConfigError, Downloads, Place};

/// What Microsoft's services send.
const DEFAULT_ECHO: &str = "validationToken";

#[derive(Debug)]
pub struct Source {
    pub name: Id,
    /// Its earlier names. A message stays stored under the name that its source had when it came.
    pub formerly: Vec<Id>,
    pub verify: Verification,
    pub task: TaskFinder,
    /// What a repeat of a message has in common with it.
    pub id: Option<Expression>,
    /// What is higher in a later message.
    pub order: Option<Expression>,
    pub when: Option<Expression>,
    /// Without one, a message only makes its records due.
    pub template: Option<String>,
    /// The parameter of the URL that a sender wants echoed before it sends any message.
    pub echo: Option<String>,
    /// How long a message waits for its task, and how long its write may take to come back from the master. Default 15 min.
    pub patience: Duration,
    /// The target whose credentials a download of a file carries, if it is from that target's origin. Default: the one
    /// by whose reference the task is found.
    pub download_as: Option<String>,
    pub downloads: Downloads,
    place: Place,
}

#[derive(Debug)]
pub enum TaskFinder {
    ByReference { target: String, reference: Expression },
    ByIds { link: String, org_id: Expression, task_id: Expression },
}

impl Source {
    /// Its name, and then its earlier ones.
    pub fn names(&self) -> Vec<Id> {
        std::iter::once(&self.name).chain(&self.formerly).cloned().collect()
    }

    pub(crate) fn read(name: &Id, entry: &Entry, links: &[&str], deliveries: &Deliveries) -> Result<Self, ConfigError> {
        let table = entry.table()?;
        let missing = |key, example| table.error(key, "is missing", format!("add {key} = {example}"));
        let task = table.get_with("task", |entry| TaskFinder::read(entry, links, deliveries))?;
        let template = table.get_with("template", |entry| one_of(entry, &deliveries.templates.names(), "templates"))?;
        let task = task.ok_or_else(|| missing("task", r#"{ backend = "erp", reference = "body.order" }"#))?;
        let is_for_backend = match &task {
            TaskFinder::ByReference { target, .. } => deliveries.backend(target).is_some(),
            TaskFinder::ByIds { .. } => template.is_none() && deliveries.backends().next().is_some(),
        };
        match (&template, table.first_of(WITH_TEMPLATE)) {
            (None, _) if !is_for_backend => return Err(missing("template", r#""a name under [templates]""#)),
            (None, Some(key)) => {
                return Err(table.error(key, "has no use in a source that only makes records due", "remove it"));
            }
            (Some(_), _) if is_for_backend => {
                return Err(table.error(
                    "template",
                    "would write beside the backend's fields",
                    "remove it: the record is read",
                ));
            }
            _ => {}
        }
        let targets = Vec::from_iter(deliveries.targets.keys().map(Id::as_str));
        let download_as = table.get_with("download_as", |entry| one_of(entry, &targets, "targets"))?;
        Ok(Self {
            download_as: download_as.or_else(|| match &task {
                TaskFinder::ByReference { target, .. } => Some(target.clone()),
                TaskFinder::ByIds { .. } => None,
            }),
            downloads: Downloads::read(&table)?,
            place: entry.place.clone(),
            name: name.clone(),
            formerly: table.get("formerly")?.unwrap_or_default(),
            verify: table.require("verify", r#"{ token = "env:NAME" }"#)?,
            task,
            id: table.get("id")?,
            order: table.get("order")?,
            when: table.get("when")?,
            echo: table.get("echo")?.or_else(|| is_for_backend.then(|| DEFAULT_ECHO.to_owned())),
            template,
            patience: table.duration("patience", SECOND..=DAY)?.unwrap_or(15 * MINUTE),
        })
    }

    pub(crate) fn verify(&self, deliveries: &Deliveries) -> Result<(), ConfigError> {
        self.refuse_echoes(deliveries)?;
        let templates = &deliveries.templates;
        let task = match &self.task {
            TaskFinder::ByReference { reference, .. } => vec![reference],
            TaskFinder::ByIds { org_id, task_id, .. } => vec![org_id, task_id],
        };
        let mut all = [&self.id, &self.order, &self.when].into_iter().flatten().chain(task);
        all.try_for_each(|expression| expression.verify(templates, MESSAGE_NAMES))
    }

    /// Nothing in a message tells a planner's edit from what the sender has made of our own update.
    fn refuse_echoes(&self, deliveries: &Deliveries) -> Result<(), ConfigError> {
        let (TaskFinder::ByReference { target: action, .. }, Some(_)) = (&self.task, &self.template) else {
            return Ok(());
        };
        let updates_its_order = |target: &&Target| {
            let before = deliveries.predecessors(target).next().filter(|it| it.subscription.for_each.is_none());
            let sends_changes =
                target.subscription.events.iter().any(|it| ["task.updated", "task.reverted"].contains(it));
            sends_changes && before.is_some_and(|before| before.name.as_str() == action)
        };
        let Some(follow_up) = deliveries.targets.values().find(updates_its_order).map(|target| &target.name) else {
            return Ok(());
        };
        let problem = format!(
            "writes what the orders of {action} show, while {follow_up} updates them, so our own values would come back \
             as edits"
        );
        let mend = format!(
            "replace the two targets by [backends.NAME] with formerly = [\"{action}\", \"{follow_up}\"], and remove \
             this source's template. docs/guides/erp.md shows how, and CHANGELOG.md the steps"
        );
        Err(self.place.error(problem, mend))
    }
}

impl Templates {
    /// For a source's expressions and template. The names of `headers` are in lower case.
    pub fn message_context(&self, body: Value, headers: Value) -> Context {
        self.context(Map::from_iter([("body".to_owned(), body), ("headers".to_owned(), headers)]))
    }
}

impl TaskFinder {
    fn read(entry: &Entry, links: &[&str], deliveries: &Deliveries) -> Result<Self, ConfigError> {
        let table = entry.table()?;
        let named = table.entry("backend").or(table.entry("target"));
        if let Some(link) = table.entry("link").filter(|_| named.or(table.entry("reference")).is_none()) {
            return Ok(Self::ByIds {
                link: one_of(link, links, "links")?,
                org_id: table.require("org_id", r#""body.customer""#)?,
                task_id: table.require("task_id", r#""body.externalId""#)?,
            });
        }
        let by_ids = ["link", "org_id", "task_id"].iter().any(|key| table.entry(key).is_some());
        let Some(named) = named.filter(|_| !by_ids) else {
            return Err(entry.error(
                "does not say how to find the task",
                "give backend or target, and reference; or link, org_id and task_id",
            ));
        };
        let target = match table.entry("backend") {
            Some(_) => {
                one_of(named, &Vec::from_iter(deliveries.backends().map(|(it, _)| it.name.as_str())), "backends")?
            }
            None => one_of(named, &Vec::from_iter(deliveries.targets.keys().map(Id::as_str)), "targets")?,
        };
        if deliveries.target(&target).is_some_and(|target| target.action.is_none()) {
            return Err(named.error("does not name an action, so it has no references", "name a target that has a key"));
        }
        Ok(Self::ByReference { target, reference: table.require("reference", r#""body.order""#)? })
    }
}
