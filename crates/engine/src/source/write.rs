//! What a mirror's reading asks for, as a decision about the task. It passes the same checks as a write by the API.

use equitri_config::Reach;
use equitri_config::source::Source;
use equitri_protocol::source::Reading;
use equitri_protocol::{Count, OperationId, OperationState, Write};

use crate::connector::Connector;
use crate::task::{Decision, OpenTask};
use crate::write::{Edit, Preconditions, WriteRefusal, WriteRequest};

/// The write comes first among the operations that it begins, and the report of what is outdated after that.
pub(super) async fn decide(
    connector: &Connector,
    source: &Source,
    task: &mut OpenTask<'_>,
    reading: &Reading,
) -> Result<Decision, WriteRefusal> {
    let (count, now) = (Count::after(task.record().task.count()), connector.clock.now());
    let request = request(connector, source, task, Edit::Merge(reading.patch.clone().unwrap_or_default()));
    let new_id = |is_needed: bool| is_needed.then(|| OperationId::new(connector.new_id()));
    let (of_write, of_report) = (new_id(reading.patch.is_some()), new_id(!reading.outdated.is_empty()));
    let write =
        |id: &OperationId| Write { id: id.clone(), actor: &request.actor, test: request.test, depends_on: None };
    let deciding = task.decide_contents(|decider, contents| {
        if let Some(id) = &of_write {
            let draft = request.draft(decider, contents, count, now)?;
            decider.write(contents, draft, write(id));
        }
        if let Some(id) = &of_report {
            decider.lose(contents, write(id), (OperationState::Overruled, Reading::OUTDATED), reading.outdated.clone());
        }
        Ok(())
    });
    let (result, mut decision) = deciding.await?;
    decision.operations.extend(of_write.iter().chain(&of_report).map(|id| request.begin(id, task, now)));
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
