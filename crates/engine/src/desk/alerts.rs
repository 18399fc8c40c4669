//! Tells the desk's channels what needs a person. A message may come twice, and is never dropped.

use equitri_config::alerts::Alert;
use equitri_protocol::alerts::{Letter, OpenLoss, Situation, Told};
use equitri_protocol::{TaskRecord, Timestamp};
use equitri_store::StoreError;
use equitri_store::work::{DuePartition, WakeUp, Work};

use super::{survey, troubles};
use crate::connector::Connector;
use crate::wake::Outcome;

pub(crate) async fn tell(connector: &Connector, name: &str) -> Result<Outcome, StoreError> {
    let Some(alert) = connector.config.alerts.get(name) else { return Ok(Outcome::Done) };
    let (mut record, now) = (connector.store.alert(&alert.name).await?, connector.clock.now());
    if now < record.told.quiet_until(now) {
        return Ok(Outcome::Done);
    }
    let links = connector.config.links.keys().cloned().collect();
    let (survey, troubles) = futures::try_join!(survey(connector, links), troubles::find(connector, &record.told))?;
    let losses = Vec::from_iter(survey.tasks.iter().flat_map(|task| open_losses(connector, task)));
    let situation = Situation { losses: &losses, troubles: &troubles, every: alert.every };
    let due = record.told.due(situation, now);
    if due.is_none_or(|due| now < due) {
        return Ok(Outcome::not_yet(due.map(|due| wake_up(alert, due)), now));
    }

    let bulletin = record.told.claim(situation, now);
    if !connector.try_put(&mut record).await? {
        return Ok(Outcome::Done);
    }
    let sent = send(connector, alert, &bulletin.letter(alert.details)).await;
    let storing = connector.transact_from(&mut record, async |record, commit| {
        match sent.clone() {
            Ok(()) => record.told.sent(&bulletin, alert.every, connector.clock.now()),
            Err(cause) => record.told.failed(cause, connector.clock.now()),
        }
        commit.put(record)
    });
    futures::FutureExt::boxed(storing).await.map(|()| Outcome::Done)
}

/// The inner error says why the message did not get through. One that does ends the channel's failure.
pub async fn send_test(connector: &Connector, alert: &Alert) -> Result<Result<(), String>, StoreError> {
    let sent = send(connector, alert, &Letter::test()).await;
    if sent.is_ok() {
        let mut record = connector.store.alert(&alert.name).await?;
        record.told.got_through(connector.clock.now());
        connector.try_put(&mut record).await?;
    }
    Ok(sent)
}

/// Each channel, with what it has been told.
pub async fn standing(connector: &Connector) -> Result<Vec<(&Alert, Told)>, StoreError> {
    let mut channels = Vec::new();
    for alert in connector.config.alerts.values() {
        channels.push((alert, connector.store.alert(&alert.name).await?.value.told));
    }
    Ok(channels)
}

pub(crate) fn wake_up(alert: &Alert, at: Timestamp) -> WakeUp {
    DuePartition::probes().wake_up(Work::Alert(alert.name.to_string()), at)
}

async fn send(connector: &Connector, alert: &Alert, letter: &Letter) -> Result<(), String> {
    let Connector { config, network, secrets, console, .. } = connector;
    let sent = equitri_wire::alert::send((&**network, &config.network), secrets, alert, letter, console.as_ref()).await;
    sent.inspect_err(|cause| tracing::warn!(alert = alert.name.as_str(), cause, "an alert did not get through"))
}

fn open_losses<'a>(connector: &'a Connector, record: &'a TaskRecord) -> impl Iterator<Item = OpenLoss> {
    let open = |loss| OpenLoss { task: connector.config.shown(&record.key), title: record.title.clone(), loss };
    record.task.losses().iter().cloned().map(open)
}
