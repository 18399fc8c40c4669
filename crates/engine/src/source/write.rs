//! What a mirror's reading asks for, as a decision about the task. It passes the same checks as a write by the API.

use equitri_config::source::Source;
use equitri_protocol::source::Reading;
use equitri_protocol::{Count, OperationId, Write};
use uuid::Uuid;

use crate::write::{Edit, Preconditions, WriteRefusal, WriteRequest};
use crate::{Connector, Decision, OpenTask};

pub(super) async fn decide(
    connector: &Connector,
    source: &Source,
    task: &mut OpenTask<'_>,
    reading: &Reading,
) -> Result<Decision, WriteRefusal> {
    let (id, now) = (OperationId::new(Uuid::now_v7().as_u128()), connector.clock.now());
    let (record, link) = (task.record(), task.link());
    let count = Count::after(record.task.count());
    let request = reading.patch.clone().map(|patch| WriteRequest {
        link,
        task: connector.config.shown(&record.key),
        actor: format!("source:{}", source.name),
        edit: Edit::Merge(patch),
        preconditions: Preconditions { if_match: None, if_none_match: None },
        test: record.task.is_test(),
        depends_on: None,
        callback: None,
    });
    let (result, mut decision) = task
        .decide_contents(|decider, contents| {
            let write = request.as_ref().map(|request| {
                let write = Write { id: id.clone(), actor: &request.actor, test: request.test, depends_on: None };
                request.draft(decider, contents, count, now).map(|draft| (draft, write))
            });
            write.transpose().map(|write| reading.carry_out(decider, contents, write))
        })
        .await?;
    decision.operation = request.map(|request| request.begin(&id, task, now));
    result.map(|()| decision)
}
