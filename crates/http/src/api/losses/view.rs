//! A loss as the API shows it.

use equitri_config::Config;
use equitri_engine::{Connector, StoreError, desk};
use equitri_protocol::{Subject, TaskRecord};
use serde::Serialize;
use utoipa::ToSchema;

use crate::api::backends::records::RecordDifference;
use crate::api::outlook::OfferedCommand;

/// One thing that has gone wrong with a task. It stays until it is mended or dismissed.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Loss {
    /// Unique within its task.
    id: String,
    /// Changes whenever it has something new to say. Give it with a command, to act only on what you have seen.
    serial: u64,
    /// As its attention's.
    code: &'static str,
    /// The same for all losses that have one cause.
    group: String,
    #[schema(format = DateTime)]
    since: String,
    /// What happened, in a planner's words.
    summary: String,
    /// What a planner also needs to know of this one, such as the name of its file.
    detail: Option<String>,
    whose_move: WhoseMove,
    /// What happened, in the protocol's words and with every id.
    message: String,
    remedy: String,
    /// The first few places, each with both values. For a lost write, `record` is what we wrote.
    differences: Vec<RecordDifference>,
    /// The target or the backend that it concerns.
    target: Option<String>,
    operation_id: Option<String>,
    delivery_id: Option<String>,
    file_id: Option<String>,
    /// With the next: a source's message.
    source: Option<String>,
    message_id: Option<String>,
    /// Those that `POST /v1/losses/mend` would take for it, the likeliest first.
    commands: Vec<OfferedCommand>,
}

#[derive(Serialize, ToSchema)]
pub struct WhoseMove {
    /// `desk`; `operator`, who runs the connector; `peer`; or `backend`.
    party: &'static str,
    /// A whole sentence.
    message: &'static str,
}

/// A loss, with what a person needs to know of its task.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskLoss {
    link: String,
    org_id: String,
    task_id: String,
    /// The values at the link's `fields.title`, such as the address.
    title: Option<String>,
    orders: Vec<Order>,
    test: bool,
    erased: bool,
    /// The task's, which `write_again` needs.
    etag: Option<String>,
    loss: Loss,
}

/// A work order that has been made for a task.
#[derive(Serialize, ToSchema)]
pub struct Order {
    target: String,
    reference: String,
}

impl Loss {
    pub fn new(record: &TaskRecord, loss: &equitri_protocol::Loss, config: &Config) -> Self {
        // The routes of a task whose link is gone answer 404.
        let mends = record.task.mends(loss).into_iter().filter(|_| config.link(record.key.link.as_str()).is_some());
        let mut view = Self {
            id: loss.id(),
            serial: loss.serial,
            code: loss.code.as_str(),
            group: loss.group(),
            since: loss.since.to_string(),
            summary: loss.summary().to_owned(),
            detail: loss.detail.clone(),
            whose_move: WhoseMove { party: loss.party().as_str(), message: loss.party().sentence() },
            message: loss.message.clone(),
            remedy: loss.remedy(),
            differences: loss.differences.iter().cloned().map(RecordDifference::from).collect(),
            target: loss.target.as_deref().map(|name| config.deliveries.names.shown(name).to_owned()),
            operation_id: None,
            delivery_id: None,
            file_id: None,
            source: None,
            message_id: None,
            commands: mends
                .map(|(mend, it)| OfferedCommand { name: mend.as_str().to_owned(), effect: it.to_owned() })
                .collect(),
        };
        match loss.subject.clone() {
            Subject::Write(id) => view.operation_id = Some(id),
            Subject::Delivery(id) => view.delivery_id = Some(id.to_string()),
            Subject::File(id) => view.file_id = Some(id),
            Subject::Message { source, id } => (view.source, view.message_id) = (Some(source), Some(id)),
            Subject::Task | Subject::Objection | Subject::Record { .. } => {}
        }
        view
    }
}

impl TaskLoss {
    pub async fn load(
        connector: &Connector,
        record: &TaskRecord,
        loss: &equitri_protocol::Loss,
    ) -> Result<Self, StoreError> {
        let key = connector.config.shown(&record.key);
        Ok(Self {
            link: key.link.to_string(),
            org_id: key.org_id.to_string(),
            task_id: key.task_id.to_string(),
            title: record.title.clone(),
            orders: Order::all_of(connector, record).await?,
            test: record.task.is_test(),
            erased: record.task.erased_at().is_some(),
            etag: record.etag(),
            loss: Loss::new(record, loss, &connector.config),
        })
    }
}

impl Order {
    pub async fn all_of(connector: &Connector, record: &TaskRecord) -> Result<Vec<Self>, StoreError> {
        let orders = desk::orders_of(connector, &record.key).await?;
        Ok(orders.into_iter().map(|desk::Order { target, reference }| Self { target, reference }).collect())
    }
}
