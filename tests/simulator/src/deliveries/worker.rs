//! The deliver function, cut at every read, write and call.

use std::rc::Rc;

use equitri_protocol::Timestamp;
use equitri_protocol::delivery::{Address, Call, CallPermit, CallResult, DeliveryId, Facts, GoneNames, Step, Verdict};

use super::backend::Place;
use super::fan_out::FanOut;
use super::setup::{Renamed, Setup};
use super::table::{Item, Target, WakeUp};
use super::{Sabotage, World};

/// One invocation, with the configuration that was deployed when it began.
#[derive(Clone)]
pub struct Worker {
    setup: Rc<Setup>,
    stage: Stage,
}

#[derive(Clone)]
enum Stage {
    FanOut(FanOut),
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
    /// About to store that an action yields, on condition that its rival has not changed.
    StoreYield(Item, Box<Item>),
    StoreClaim(Item, Allowance),
    Call(DeliveryId, Allowance),
    /// Waiting for the call to end at that true time.
    Finish(DeliveryId, CallPermit, CallResult, Timestamp),
}

/// A permit, with its deadline in true time, as a monotonic clock measures it.
type Allowance = (CallPermit, Timestamp);

impl Worker {
    pub fn new(work: WakeUp, setup: &Rc<Setup>) -> Self {
        let stage = match work {
            WakeUp::FanOut(task) => Stage::FanOut(FanOut::Load(task)),
            WakeUp::Deliver(id) => Stage::load(id),
            WakeUp::Probe(target) => Stage::Probe(target),
        };
        Self { setup: setup.clone(), stage }
    }

    /// Takes one step. `None` when the invocation has ended.
    pub fn advance(self, world: &mut World) -> Option<Self> {
        Some(Self { stage: self.stage.advance(&self.setup, world)?, setup: self.setup })
    }

    pub fn crash(self, world: &mut World) {
        if let Stage::FanOut(fan_out) = self.stage {
            fan_out.crash(world);
        }
    }
}

impl Stage {
    fn load(id: DeliveryId) -> Self {
        Self::Load { id, probe: false }
    }

    fn advance(self, setup: &Rc<Setup>, world: &mut World) -> Option<Self> {
        let now = world.clock();
        let World { table, backend, rules, true_time, sabotage, .. } = world;
        Some(match self {
            Self::FanOut(fan_out) => Self::FanOut(fan_out.advance(setup, world)?),
            Self::Probe(target) => {
                table.health(target).claim_probe(rules, now).then_some(())?;
                Self::Load { id: table.oldest_due(target, now)?, probe: true }
            }
            Self::Load { id, probe } => Self::Decide { item: table.read(&id), probe },
            Self::Decide { item, probe } => return Self::decide(item, probe, setup, world),
            Self::Store(item, other) => {
                table.commit(&Vec::from_iter([&item].into_iter().chain(other.as_deref())));
                Self::load(item.delivery.id().clone())
            }
            Self::StoreYield(item, rival) if table.is_current(&rival) => {
                Self::Store(item, None).advance(setup, world)?
            }
            Self::StoreYield(item, _) => Self::load(item.delivery.id().clone()),
            Self::StoreClaim(item, allowance) => {
                match sabotage {
                    Some(Sabotage::NoConditionOnClaim) => table.overwrite(&item),
                    _ => table.commit(&[&item]).then_some(())?,
                }
                Self::Call(item.delivery.id().clone(), allowance)
            }
            Self::Call(id, (permit, deadline)) => {
                let (task, target) = table.subject(&id);
                let place = Place { task, system: setup.system };
                let (outcome, ends) = match permit.call {
                    _ if now >= permit.deadline || *true_time >= deadline => {
                        (CallResult::new(Verdict::Unavailable, "too late to start"), *true_time)
                    }
                    Call::Lookup => backend.look_up(place, *true_time, deadline),
                    Call::Send => backend.send(place, target, &id, *true_time, deadline),
                };
                Self::Finish(id, permit, outcome, ends)
            }
            Self::Finish(.., ends) if *true_time < ends => self,
            Self::Finish(id, permit, outcome, _) => {
                table.health(table.subject(&id).1).observe(&id, permit.call, &outcome, rules, now);
                table.change(&id, |delivery| delivery.finish(permit, outcome, rules, now));
                Self::load(id)
            }
        })
    }

    fn decide(mut item: Item, probe: bool, setup: &Setup, world: &mut World) -> Option<Self> {
        let now = world.clock();
        let World { table, rules, sabotage, .. } = world;
        let delivery = &mut item.delivery;
        match delivery.step(now) {
            Step::Rest => return None,
            Step::Release(waiter) => {
                table.change(&waiter, |waiter| waiter.resume(now));
                delivery.released(&waiter);
            }
            Step::Report => {
                table.report(delivery.id());
                delivery.reported();
            }
            Step::Meet(awaited) => {
                let mut other = table.read(&awaited);
                delivery.meet(Some(&mut other.delivery), now);
                let signs_up = !other.delivery.is_finished() && *sabotage != Some(Sabotage::NoSignUp);
                return Some(Self::Store(item, signs_up.then(|| Box::new(other))));
            }
            Step::Seek => {
                (!world.blocks(setup, item.event.task, setup.name)).then_some(())?;
                match world.action_to_follow(setup, &item.event) {
                    Some(action) => delivery.after(Some(action)),
                    None => delivery.lacks_action(true, now),
                }
            }
            Step::Recover => delivery.recover(rules, now),
            Step::Claim => return Self::claim(item, probe, setup, world),
        }
        Some(Self::Store(item, None))
    }

    fn claim(mut item: Item, probe: bool, setup: &Setup, world: &mut World) -> Option<Self> {
        (probe || world.table.health(item.target).is_open()).then_some(())?;
        let (now, name, mut rival) = (world.clock(), item.made_with.name, None);
        if item.target == Target::Orders {
            let target_is_gone = world.renamed == Renamed::Target && !setup.knows(name);
            (!target_is_gone && !world.blocks(setup, item.event.task, name)).then_some(())?;
            let mut actions = world.table.actions(item.event.task);
            actions.retain(|other| setup.naming.shown(other.made_with.name) == setup.naming.shown(name));
            let known: Vec<_> = actions.iter().map(Item::as_action).collect();
            let id = item.as_action().purpose.rival(item.delivery.id(), &known);
            let looks = !matches!(world.sabotage, Some(Sabotage::NoKeys | Sabotage::NoRivals));
            rival = actions.iter().find(|other| looks && Some(other.delivery.id()) == id).cloned();
        }
        let facts = Facts {
            probe,
            address: if world.sabotage == Some(Sabotage::NoAddress) { Address::default() } else { setup.address() },
            rival: rival.as_ref().map(|rival| rival.delivery.id().clone()),
            ..Facts::default()
        };
        Some(match (item.delivery.claim(&world.rules, &facts, now), rival) {
            (Some(permit), _) => Self::StoreClaim(item, (permit, world.true_time + permit.deadline.since(now))),
            (None, Some(rival)) => Self::StoreYield(item, Box::new(rival)),
            (None, None) => Self::Store(item, None),
        })
    }
}

impl World {
    /// Notes the names in use and those of the task's actions. Whether what runs under `name` must then wait.
    fn blocks(&mut self, setup: &Setup, task: usize, name: &str) -> bool {
        self.table.names.enrol(setup.naming.in_use.keys());
        for action in self.table.actions(task) {
            self.table.names.enrol([&action.made_with.name.to_owned()]);
        }
        let gone = GoneNames { targets: self.table.names.gone(&setup.naming), ..GoneNames::default() };
        gone.block_of_target(setup.naming.shown(name)).is_some() && self.sabotage != Some(Sabotage::NoBlock)
    }
}
