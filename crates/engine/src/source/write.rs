//! What a mirror's reading asks for, as a decision about the task. It passes the same checks as a write by the API.

use equitri_config::Reach;
use equitri_config::source::Source;
use equitri_protocol::source::Reading;
use equitri_protocol::{Count, OperationId, Write};

use crate::connector::Connector;
use crate::task::{Decision, OpenTask};
use crate::write::{Edit, Preconditions, WriteRefusal, WriteRequest};

pub(super) async fn decide(
    connector: &Connector,
    source: &Source,
    task: &mut OpenTask<'_>,
    reading: &Reading,
) -> Result<Decision, WriteRefusal> {
    let (id, now) = (OperationId::new(connector.new_id()), connector.clock.now());
    let count = Count::after(task.record().task.count());
    let request = reading.patch.clone().map(|patch| request(connector, source, task, Edit::Merge(patch)));
    let (result, mut decision) = task
        .decide_contents(|decider, contents| {
            let write = request.as_ref().map(|request| {
                let write = Write { id: id.clone(), actor: &request.actor, test: request.test, depends_on: None };
                request.draft(decider, contents, count, now).map(|draft| (draft, write))
            });
            write.transpose().map(|write| reading.carry_out(decider, contents, write))
        })
        .await?;
    decision.operations.extend(request.map(|request| request.begin(&id, task, now)));
    result.map(|()| decision)
}

pub(super) fn request<'a>(connector: &Connector, source: &Source, task: &OpenTask<'a>, edit: Edit) -> WriteRequest<'a> {
    WriteRequest {
        link: task.link(),
        task: connector.config.shown(&task.record().key),
        actor: format!("source:{}", source.name),
        edit,
        preconditions: Preconditions { if_match: None, if_none_match: None },
        test: task.record().task.is_test(),
        depends_on: None,
        reach: Reach::Everything,
        callback: None,
    }
}
