//! The deliver function, cut at every read, write and call.

use equitri_protocol::Timestamp;
use equitri_protocol::delivery::{Call, Claim, DeliveryId, Facts, Outcome, Step, Verdict};

use super::ledger::{Item, Target, Work};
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
    StoreClaim(Item, Claim),
    Call(DeliveryId, Claim),
    /// Waiting for the call to end at that time.
    Finish(DeliveryId, Claim, Outcome, Timestamp),
}

impl Worker {
    pub fn new(work: Work) -> Self {
        match work {
            Work::Deliver(id) => Self::woken_for(id),
            Work::Probe(target) => Self::Probe(target),
        }
    }

    pub fn woken_for(id: DeliveryId) -> Self {
        Self::Load { id, probe: false }
    }

    /// Takes one step. `None` when the invocation has ended.
    pub fn advance(self, world: &mut World) -> Option<Self> {
        let World { ledger, backend, rules, now, sabotage, .. } = world;
        Some(match self {
            Self::Probe(target) => {
                ledger.health(target).claim_probe(rules, *now).then_some(())?;
                Self::Load { id: ledger.oldest_due(target, *now)?, probe: true }
            }
            Self::Load { id, probe } => Self::Decide { item: ledger.read(&id), probe },
            Self::Decide { item, probe } => return Self::decide(item, probe, world),
            Self::Store(item, other) => {
                ledger.commit(&Vec::from_iter([&item].into_iter().chain(other.as_deref())));
                Self::woken_for(item.delivery.id().clone())
            }
            Self::StoreClaim(item, claim) => {
                match sabotage {
                    Some(Sabotage::NoConditionOnClaim) => ledger.overwrite(&item),
                    _ => ledger.commit(&[&item]).then_some(())?,
                }
                Self::Call(item.delivery.id().clone(), claim)
            }
            Self::Call(id, claim) => {
                let (task, target) = ledger.subject(&id);
                let (outcome, ends) = match claim.call {
                    _ if *now >= claim.deadline => (Outcome::new(Verdict::Unavailable, "too late to start"), *now),
                    Call::Lookup => backend.look_up(task, *now, claim.deadline),
                    Call::Send => backend.send(task, target, &id, *now, claim.deadline),
                };
                Self::Finish(id, claim, outcome, ends)
            }
            Self::Finish(.., ends) if *now < ends => self,
            Self::Finish(id, claim, outcome, _) => {
                ledger.health(ledger.subject(&id).1).observe(&id, claim.call, &outcome, rules, *now);
                ledger.change(&id, |delivery| delivery.finish(claim, outcome, rules, *now));
                Self::woken_for(id)
            }
        })
    }

    fn decide(mut item: Item, probe: bool, world: &mut World) -> Option<Self> {
        let World { ledger, rules, now, sabotage, .. } = world;
        let delivery = &mut item.delivery;
        match delivery.step(*now) {
            Step::Rest => return None,
            Step::Release(waiter) => {
                ledger.change(&waiter, |waiter| waiter.resume(*now));
                delivery.released(&waiter);
            }
            Step::Report => {
                ledger.report(delivery.id());
                delivery.reported();
            }
            Step::Meet(awaited) => {
                let mut other = ledger.read(&awaited);
                delivery.meet(Some(&mut other.delivery), *now);
                let signs_up = !other.delivery.is_finished() && *sabotage != Some(Sabotage::NoSignUp);
                return Some(Self::Store(item, signs_up.then(|| Box::new(other))));
            }
            Step::Recover => delivery.recover(rules, *now),
            Step::Claim => {
                (probe || ledger.health(ledger.subject(delivery.id()).1).is_open()).then_some(())?;
                if let Some(claim) = delivery.claim(rules, Facts { probe, ..Facts::default() }, *now) {
                    return Some(Self::StoreClaim(item, claim));
                }
            }
        }
        Some(Self::Store(item, None))
    }
}
