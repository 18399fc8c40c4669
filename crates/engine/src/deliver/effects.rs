//! What a command does to a delivery, in words.
//!
//! The words come from carrying the command out on a copy and asking what a worker would do next, so that they are
//! the same before and after, and cannot drift from the rules.

use std::collections::BTreeSet;

use equitri_protocol::delivery::{DeliveryId, DeliveryRecord, Kind, Outlook, Resolution, State};
use equitri_store::StoreError;
use equitri_store::deliveries::TaskDeliveries;

use super::attempt::facts;
use super::commands::{DeliveryCommand, DeliveryRefusal, obey};
use super::request::Materials;
use super::shadow::{SentRequest, sent_request};
use super::standing::Standing;
use super::withdraw::{WITHDRAWAL, absent_task};
use crate::connector::Connector;

/// What an operator can do to a delivery now.
pub struct Prospects {
    /// The unfinished deliveries that come after this action, directly or through another.
    pub follow_ups: usize,
    /// Each command that would be accepted, by its name in the API, with its effect.
    pub commands: Vec<(&'static str, String)>,
    pub sent: Option<SentRequest>,
}

/// All that the effect of a command depends on, beside its delivery.
pub(super) struct Surroundings<'a> {
    connector: &'a Connector,
    standing: Standing<'a>,
    deliveries: TaskDeliveries,
}

pub async fn prospects(connector: &Connector, record: &DeliveryRecord) -> Result<Prospects, StoreError> {
    let surroundings = Surroundings::of(connector, record).await?;
    let resolve = DeliveryCommand::Resolve;
    let candidates = [
        ("retry", DeliveryCommand::Retry),
        ("retry_latest", DeliveryCommand::RetryLatest),
        ("resolve_completed", resolve(Resolution::Completed { reference: None })),
        ("resolve_pending", resolve(Resolution::Pending)),
        ("resolve_skipped", resolve(Resolution::Skipped)),
        ("send_again", DeliveryCommand::SendAgain),
    ];
    let correction = ("correct_reference", resolve(Resolution::Completed { reference: Some(String::new()) }));
    let correctable = record.kind == Kind::Action && record.delivery.state() == State::Completed;
    let mut commands = Vec::new();
    for (name, command) in candidates.into_iter().chain(correctable.then_some(correction)) {
        let mut after = record.clone();
        match obey(connector, &mut after, &command, "", &mut connector.store.begin()).await {
            Ok(()) => commands.push((name, surroundings.effect(record, &after, &command).await?)),
            Err(DeliveryRefusal::Store(error)) => return Err(error),
            Err(_) => {}
        }
    }
    commands.extend(absent_task(connector, record).await?.map(|_| ("withdraw", WITHDRAWAL.to_owned())));
    Ok(Prospects {
        follow_ups: surroundings.follow_ups(record.id()),
        commands,
        sent: sent_request(connector, record).await?,
    })
}

impl<'a> Surroundings<'a> {
    pub async fn of(connector: &'a Connector, record: &DeliveryRecord) -> Result<Self, StoreError> {
        let (standing, deliveries) =
            futures::try_join!(Standing::load(connector), connector.store.deliveries_of(&record.task))?;
        Ok(Self { connector, standing, deliveries })
    }

    pub async fn effect(
        &self,
        before: &DeliveryRecord,
        after: &DeliveryRecord,
        command: &DeliveryCommand,
    ) -> Result<String, StoreError> {
        let follow_ups = |what: &str| match self.follow_ups(after.id()) {
            0 => String::new(),
            1 => format!(" Its 1 follow-up will {what}."),
            count => format!(" Its {count} follow-ups will {what}."),
        };
        let dropped = || follow_ups("be skipped with it");
        match after.delivery.state() {
            State::Completed if before.delivery.is_finished() => {
                let failed = match self.after(before).filter(|it| it.delivery.has_failed()).count() {
                    0 => String::new(),
                    count => format!(" Those that have failed ({count}) stay so until you retry them."),
                };
                let misled = before
                    .delivery
                    .reference()
                    .zip(Some(self.count_after(before, State::Completed)).filter(|it| *it > 0));
                let misled = misled.map(|(old, count)| format!(
                    " What has gone to {old} stays there ({count} of its follow-ups). Undo that in the target, and use \
                     \"send again\" on the latest, so that the right order gets it."
                ));
                let used = follow_ups("use the new reference");
                return Ok(format!("Nothing is sent for it.{used}{failed}{}", misled.unwrap_or_default()));
            }
            State::Completed if after.delivery.reference().is_some() => {
                return Ok(format!("It counts as done, and is not sent again.{}", follow_ups("go on")));
            }
            State::Completed => {
                let go_on = follow_ups("go on, or be rejected for want of a reference if they need one and have none");
                return Ok(format!("It counts as done, and is not sent again.{go_on}"));
            }
            State::Skipped if after.delivery.holds_key() => {
                return Ok(format!(
                    "It is not sent again.{} It may exist, so no later event makes another.",
                    dropped()
                ));
            }
            State::Skipped if after.kind == Kind::Action => {
                let target = self.connector.config.deliveries.target(&after.target);
                let later = match target.is_some_and(|it| it.subscription.events.contains(&"task.updated")) {
                    true => "A later change of the task can make a new action.",
                    false => "No later event makes another, so the target goes without.",
                };
                let way_back =
                    if after.cannot_be_sent_again().is_none() { "send it again" } else { "backfill the target" };
                return Ok(format!("It is not sent.{} {later} If you change your mind, {way_back}.", dropped()));
            }
            State::Skipped => return Ok("It is not sent. The task's later deliveries go on.".to_owned()),
            _ => {}
        }

        let rules = self.connector.config.deliveries.rules_or_default(&after.target);
        let materials = Materials::unless_for_bus(self.connector, after).await?;
        let facts = facts(self.connector, after, materials.as_ref(), &self.deliveries).await?;
        let unfit = materials.as_ref().and_then(|it| it.request.as_ref().err());
        let is_latest = matches!(command, DeliveryCommand::RetryLatest | DeliveryCommand::SendAgain);
        let version = if is_latest { "as it is now" } else { "as it was at the event" };
        let next = match (after.delivery.outlook(&rules, &facts, self.connector.clock.now()), unfit) {
            (Some(Outlook::Stop(State::Skipped, reason)), _) => {
                let dropped = if facts.rival.is_some() { follow_ups("follow that one") } else { dropped() };
                format!("It will not be sent but skipped, since {reason}.{dropped}")
            }
            (Some(Outlook::Stop(_, reason)), _) => format!("It will not be sent, and stays unknown, since {reason}."),
            (Some(Outlook::Lookup), _) if facts.obsolete => {
                "Its key will be looked up. It will not be sent, since its task is final.".to_owned()
            }
            (Some(Outlook::Lookup), _) => {
                format!(
                    "Its key will be looked up. Only if it was surely not made will it be sent, with the task {version}."
                )
            }
            (_, Some(cause)) => format!("It will be rejected unsent, since {cause}."),
            (_, None) => format!("It will be sent, with the task {version}."),
        };
        let next = match (before.delivery.state(), self.count_after(before, State::Skipped)) {
            (State::Completed, _) => format!("{next} It keeps its id, so a receiver that drops repeats will drop it."),
            (State::Skipped, count @ 1..) => {
                format!("{next} Its follow-ups that were skipped ({count}) stay so, until you send each again.")
            }
            _ => next,
        };
        Ok(
            match self
                .standing
                .wait_of(after)
                .filter(|wait| !["backoff", "settling", "rate_limit"].contains(&wait.code))
            {
                Some(wait) => format!("{next} {}", wait.message),
                None => next,
            },
        )
    }

    fn count_after(&self, action: &DeliveryRecord, state: State) -> usize {
        self.after(action).filter(|follow_up| follow_up.delivery.state() == state).count()
    }

    fn after(&self, action: &DeliveryRecord) -> impl Iterator<Item = &DeliveryRecord> {
        self.deliveries.own.iter().map(|it| &it.value).filter(|it| it.after.as_ref() == Some(action.id()))
    }

    fn follow_ups(&self, action: &DeliveryId) -> usize {
        let (mut found, mut leaders) = (BTreeSet::from([action]), vec![action]);
        while let Some(leader) = leaders.pop() {
            let waiting =
                self.deliveries.own.iter().filter(|it| it.after.as_ref() == Some(leader) && !it.delivery.is_finished());
            leaders.extend(waiting.map(|it| it.id()).filter(|id| found.insert(id)));
        }
        found.len() - 1
    }
}
