//! Which task a message is about, and which messages are about a task.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use equitri_config::Config;
use equitri_config::delivery::{Context, Expression, Templates};
use equitri_config::source::{Source, TaskFinder};
use equitri_protocol::delivery::DeliveryRecord;
use equitri_protocol::{Id, TaskKey};
use equitri_store::keys::TaskItem;
use equitri_store::sources::{MessageRecord, line_of};
use equitri_store::{Key, Store, StoreError, Stored};
use serde_json::Value;

use super::apply::Setback;
use crate::connector::Connector;
use crate::task::OpenTask;

/// What a message names its task by.
pub(super) enum Subject<'a> {
    Reference { target: &'a str, reference: String },
    Ids(TaskKey),
}

impl<'a> Subject<'a> {
    pub fn of(source: &'a Source, templates: &Templates, context: &Context) -> Result<Self, String> {
        let given = |setting: &str, expression: &Expression| {
            text(&expression.value(templates, context)?)
                .ok_or_else(|| format!("task.{setting} gives no text or number"))
        };
        let id = |setting: &str, text: String| Id::try_from(text).map_err(|error| format!("task.{setting} {error}"));
        Ok(match &source.task {
            TaskFinder::ByReference { target, reference } => {
                Self::Reference { target, reference: given("reference", reference)? }
            }
            TaskFinder::ByIds { link, org_id, task_id } => Self::Ids(TaskKey {
                link: id("link", link.clone())?,
                org_id: id("org_id", given("org_id", org_id)?)?,
                task_id: id("task_id", given("task_id", task_id)?)?,
            }),
        })
    }

    pub async fn find<'c>(&self, connector: &'c Connector) -> Result<OpenTask<'c>, Setback> {
        let key = match self {
            Self::Ids(key) => key.clone(),
            Self::Reference { target, reference } => by_reference(connector, target, reference).await?,
        };
        let link = connector.link(key.link.as_str());
        let link = link.ok_or_else(|| Setback::Failed(format!("the link {} has left the configuration", key.link)))?;
        let task = OpenTask::load(connector, link, &key).await?;
        if task.record().task.erased_at().is_some() {
            return Err(Setback::Erased);
        }
        if task.record().view.is_none() {
            return Err(Setback::Early(format!("there is no task {key}")));
        }
        Ok(task)
    }
}

/// Without the name of the link or the target, which may change.
impl fmt::Display for Subject<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reference { reference, .. } => f.write_str(reference),
            Self::Ids(key) => write!(f, "{}/{}", key.org_id, key.task_id),
        }
    }
}

async fn by_reference(connector: &Connector, target: &str, reference: &str) -> Result<TaskKey, Setback> {
    let mut actions = connector.store.actions_with(reference).await?;
    actions.retain(|action| action.target == target);
    // The system behind a test_url counts its orders for itself.
    if actions.iter().any(|action| !action.event.is_test()) {
        actions.retain(|action| !action.event.is_test());
    }
    let mut tasks: BTreeSet<_> = actions.iter().map(|action| connector.config.shown(&action.task)).collect();
    match (tasks.pop_first(), tasks.pop_first()) {
        (Some(task), None) => Ok(task),
        (Some(one), Some(other)) => {
            Err(Setback::Failed(format!("both {one} and {other} have the reference {reference}")))
        }
        (None, _) => Err(Setback::Early(format!("no action of {target} has the reference {reference}"))),
    }
}

/// The messages about a task, also those that have not found it yet. `items` are the keys of its partition, and
/// `deliveries` are its own.
pub(crate) async fn messages_about(
    store: &Store,
    config: &Config,
    task: &TaskKey,
    items: &[Key],
    deliveries: &[Stored<DeliveryRecord>],
) -> Result<Vec<Stored<MessageRecord>>, StoreError> {
    // By line: whether its subject can only mean this task. A mirror also leads to the messages of a source that has
    // been removed, and to those under a reference that has been corrected.
    let mut lines = BTreeMap::new();
    for key in items {
        if let Some(TaskItem::Mirror(line)) = TaskItem::at(key) {
            lines.insert(line, false);
        }
    }
    for source in config.sources.values() {
        let subjects: Vec<_> = match &source.task {
            TaskFinder::ByIds { link, .. } => {
                let is_its_link = config.link_names.shown(link) == config.link_name(&task.link).as_str();
                is_its_link.then(|| Subject::Ids(task.clone()).to_string()).into_iter().collect()
            }
            TaskFinder::ByReference { target, .. } => {
                let actions = deliveries.iter().filter(|action| action.target == *target);
                actions.filter_map(|action| action.delivery.reference().map(str::to_owned)).collect()
            }
        };
        for subject in subjects {
            lines.extend(source.names().iter().map(|name| (line_of(name, &subject), true)));
        }
    }
    let mut found = Vec::new();
    for (line, is_ours) in lines {
        let messages = store.messages_in(&line).await?.into_iter();
        found.extend(messages.filter(|message| message.task.as_ref().map_or(is_ours, |about| about == task)));
    }
    Ok(found)
}

/// `None` for what cannot name anything.
pub(super) fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        Value::Null | Value::Bool(_) => None,
        Value::Array(parts) if parts.iter().any(Value::is_null) => None,
        other => Some(other.to_string()),
    }
}
