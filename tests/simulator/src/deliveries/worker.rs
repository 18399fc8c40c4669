//! The deliver function, cut at every read, write and call.

use equitri_protocol::Timestamp;
use equitri_protocol::delivery::{Call, CallPermit, CallResult, DeliveryId, Facts, Step, Verdict};

use super::table::{Item, Target, WakeUp};
use super::{Sabotage, World};

#[derive(Clone)]
pub enum Worker {
    Probe(Target),
    Load {
        id: DeliveryId,
        probe: bool,
    },
    Decide {
        item: Item,
        probe: bool,
    },
    /// About to store one item, or two together.
    Store(Item, Option<Box<Item>>),
    StoreClaim(Item, CallPermit),
    Call(DeliveryId, CallPermit),
    /// Waiting for the call to end at that time.
    Finish(DeliveryId, CallPermit, CallResult, Timestamp),
}

impl Worker {
    pub fn new(work: WakeUp) -> Self {
        match work {
            WakeUp::Deliver(id) => Self::woken_for(id),
            WakeUp::Probe(target) => Self::Probe(target),
        }
    }

    pub fn woken_for(id: DeliveryId) -> Self {
        Self::Load { id, probe: false }
    }

    /// Takes one step. `None` when the invocation has ended.
    pub fn advance(self, world: &mut World) -> Option<Self> {
        let World { table, backend, rules, now, sabotage, .. } = world;
        Some(match self {
            Self::Probe(target) => {
                table.health(target).claim_probe(rules, *now).then_some(())?;
                Self::Load { id: table.oldest_due(target, *now)?, probe: true }
            }
            Self::Load { id, probe } => Self::Decide { item: table.read(&id), probe },
            Self::Decide { item, probe } => return Self::decide(item, probe, world),
            Self::Store(item, other) => {
                table.commit(&Vec::from_iter([&item].into_iter().chain(other.as_deref())));
                Self::woken_for(item.delivery.id().clone())
            }
            Self::StoreClaim(item, permit) => {
                match sabotage {
                    Some(Sabotage::NoConditionOnClaim) => table.overwrite(&item),
                    _ => table.commit(&[&item]).then_some(())?,
                }
                Self::Call(item.delivery.id().clone(), permit)
            }
            Self::Call(id, permit) => {
                let (task, target) = table.subject(&id);
                let (outcome, ends) = match permit.call {
                    _ if *now >= permit.deadline => (CallResult::new(Verdict::Unavailable, "too late to start"), *now),
                    Call::Lookup => backend.look_up(task, *now, permit.deadline),
                    Call::Send => backend.send(task, target, &id, *now, permit.deadline),
                };
                Self::Finish(id, permit, outcome, ends)
            }
            Self::Finish(.., ends) if *now < ends => self,
            Self::Finish(id, permit, outcome, _) => {
                table.health(table.subject(&id).1).observe(&id, permit.call, &outcome, rules, *now);
                table.change(&id, |delivery| delivery.finish(permit, outcome, rules, *now));
                Self::woken_for(id)
            }
        })
    }

    fn decide(mut item: Item, probe: bool, world: &mut World) -> Option<Self> {
        let World { table, rules, now, sabotage, .. } = world;
        let delivery = &mut item.delivery;
        match delivery.step(*now) {
            Step::Rest => return None,
            Step::Release(waiter) => {
                table.change(&waiter, |waiter| waiter.resume(*now));
                delivery.released(&waiter);
            }
            Step::Report => {
                table.report(delivery.id());
                delivery.reported();
            }
            Step::Meet(awaited) => {
                let mut other = table.read(&awaited);
                delivery.meet(Some(&mut other.delivery), *now);
                let signs_up = !other.delivery.is_finished() && *sabotage != Some(Sabotage::NoSignUp);
                return Some(Self::Store(item, signs_up.then(|| Box::new(other))));
            }
            Step::Recover => delivery.recover(rules, *now),
            Step::Claim => {
                (probe || table.health(table.subject(delivery.id()).1).is_open()).then_some(())?;
                if let Some(permit) = delivery.claim(rules, Facts { probe, ..Facts::default() }, *now) {
                    return Some(Self::StoreClaim(item, permit));
                }
            }
        }
        Some(Self::Store(item, None))
    }
}
