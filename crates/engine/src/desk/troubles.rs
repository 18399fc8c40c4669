//! What holds up many tasks at once: a link, a target or a backend that fails, or the connector itself.

use equitri_protocol::Timestamp;
use equitri_protocol::alerts::{Told, Trouble};
use equitri_protocol::health::Health;
use equitri_store::StoreError;
use equitri_store::health::Callee;

use crate::connector::Connector;
use crate::{names, restore};

pub(super) async fn find(connector: &Connector, told: &Told) -> Result<Vec<Trouble>, StoreError> {
    let mut troubles = Vec::new();
    for (callee, health) in connector.store.healths().await? {
        let (subject, failure) = match &callee {
            Callee::Link(name) => (Trouble::of_link(name), owned(health.failure())),
            Callee::Target(name) => {
                let subject = Trouble::of_target(name);
                let failure = failure_of_target(connector, name, &health, told.knows_of(&subject)).await?;
                (subject, failure)
            }
        };
        troubles.extend(failure.map(|(since, cause)| Trouble {
            subject,
            since,
            state: "is failing",
            cause: Some(cause),
        }));
    }

    let (failing, provenance, gone) =
        futures::try_join!(connector.store.failing_work(), restore::provenance(connector), names::gone(connector))?;
    let own = |subject: &str, state, since| Trouble { subject: subject.to_owned(), since, state, cause: None };
    // The waits between tries double, so one that is far off comes after many failures.
    let is_lasting = |(_, next_try): &(_, Timestamp)| next_try.since(connector.clock.now()).as_secs() > 120;
    let work = "The connector's background work";
    if failing.iter().any(is_lasting) || (told.knows_of(work) && !failing.is_empty()) {
        troubles.push(own(work, "keeps failing for some tasks, and the log says why", Timestamp::default()));
    }
    if gone.count() > 0 {
        let state = "has lost a link, a target or a source that still has work";
        troubles.push(own("The configuration", state, Timestamp::default()));
    }
    let restored = "has been restored from a backup, and new orders wait until that is settled";
    troubles.extend(provenance.unsettled().map(|restore| own("The connector", restored, restore.noticed)));
    Ok(troubles)
}

/// One refused delivery leaves a target's latest call failed, and is no outage. So some work has to be waiting.
async fn failure_of_target(
    connector: &Connector,
    name: &str,
    health: &Health,
    is_told: bool,
) -> Result<Option<(Timestamp, String)>, StoreError> {
    let mut failure = owned(health.failure());
    if failure.is_some() && !is_told && health.held_since().is_none() {
        let backlog = connector.store.target_backlog(name).await?;
        failure.take_if(|_| backlog.waiting + backlog.exhausted == 0);
    }
    if connector.config.deliveries.backend(name).is_none() {
        return Ok(failure);
    }
    let poll = connector.store.poll_of(name).await?.value.poll;
    let stopped =
        poll.has_stopped(connector.clock.now()).then(|| (Timestamp::default(), "its poll has stopped".to_owned()));
    let of_pairs = owned(health.pair_failure().filter(|_| is_told || health.are_pairs_failing()));
    Ok(failure.or(of_pairs).or(poll.failure).or(stopped))
}

fn owned(failure: Option<(Timestamp, &str)>) -> Option<(Timestamp, String)> {
    failure.map(|(since, cause)| (since, cause.to_owned()))
}
