//! The table: items with revisions, and an index of what is due.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::rc::Rc;

use equitri_protocol::Timestamp;
use equitri_protocol::delivery::{Delivery, DeliveryId, KnownAction, NameHistory, Purpose};
use equitri_protocol::health::Health;
use serde_json::Value;

use super::setup::Setup;
use super::{Sabotage, TASKS};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Orders,
    Updates,
}

#[derive(Clone)]
pub enum WakeUp {
    FanOut(usize),
    Deliver(DeliveryId),
    Probe(Target),
}

/// One event of a task. Each makes an update.
pub struct Event {
    pub task: usize,
    pub number: u32,
    pub asks_for_order: bool,
    /// The task's one line, as this version spells it.
    pub line: Value,
}

#[derive(Clone)]
pub struct Item {
    pub delivery: Delivery,
    pub target: Target,
    pub event: Rc<Event>,
    /// The configuration under which it was made.
    pub made_with: Rc<Setup>,
    revision: u32,
}

#[derive(Default)]
pub struct Table {
    items: BTreeMap<DeliveryId, Item>,
    /// Actions whose transaction has begun to show. Reads miss them, and a write waits for them.
    half_seen: BTreeSet<DeliveryId>,
    /// The events of each task that are still to be fanned out.
    pub events: [VecDeque<Rc<Event>>; TASKS],
    pub names: NameHistory,
    health: [Health; 2],
    /// The deliveries that a person has been told about.
    attention: BTreeSet<DeliveryId>,
}

impl Item {
    pub fn new(delivery: Delivery, target: Target, event: &Rc<Event>, setup: &Rc<Setup>) -> Self {
        Self { delivery, target, event: event.clone(), made_with: setup.clone(), revision: 0 }
    }

    pub fn as_action(&self) -> KnownAction<'_> {
        KnownAction { delivery: &self.delivery, purpose: self.event.purpose(&self.made_with) }
    }
}

impl Event {
    pub fn purpose<'a>(&'a self, setup: &'a Setup) -> Purpose<'a> {
        Purpose { test: false, item: Some(&self.line), id_fields: &setup.id_fields }
    }
}

impl Table {
    /// Stores it where there is none. An action is stored with its key, in a transaction.
    pub fn create(&mut self, mut item: Item, sabotage: Option<Sabotage>) {
        let id = item.delivery.id().clone();
        if self.items.contains_key(&id) {
            return self.show(&id);
        }
        let last = self.items.range(..id.clone()).next_back().filter(|(last, _)| last.sequence() == id.sequence());
        if let Some((_, last)) = last.filter(|_| sabotage != Some(Sabotage::NoOrder)) {
            item.delivery.follow(&last.delivery);
        }
        self.half_seen.extend((item.target == Target::Orders).then(|| id.clone()));
        self.items.insert(id, item);
    }

    /// Ends the transaction that stores this action.
    pub fn show(&mut self, id: &DeliveryId) {
        self.half_seen.remove(id);
    }

    /// What a query for the task's actions finds.
    pub fn actions(&self, task: usize) -> Vec<Item> {
        let actions = self.items.values().filter(|item| item.event.task == task && item.target == Target::Orders);
        actions.filter(|item| !self.half_seen.contains(item.delivery.id())).cloned().collect()
    }

    pub fn read(&self, id: &DeliveryId) -> Item {
        self.items[id].clone()
    }

    /// Writes all the items, or none if one has changed since it was read.
    pub fn commit(&mut self, items: &[&Item]) -> bool {
        let unchanged = items.iter().all(|item| self.is_current(item));
        if unchanged {
            items.iter().for_each(|item| self.overwrite(item));
        }
        unchanged
    }

    pub fn is_current(&self, item: &Item) -> bool {
        self.items[item.delivery.id()].revision == item.revision
    }

    pub fn overwrite(&mut self, item: &Item) {
        self.change(item.delivery.id(), |stored| stored.clone_from(&item.delivery));
    }

    /// Reads, changes and writes, as a caller does that repeats until it wins.
    pub fn change<R>(&mut self, id: &DeliveryId, change: impl FnOnce(&mut Delivery) -> R) -> R {
        let item = self.items.get_mut(id).expect("nothing expires here");
        item.revision += 1;
        change(&mut item.delivery)
    }

    pub fn health(&mut self, target: Target) -> &mut Health {
        &mut self.health[target as usize]
    }

    pub fn report(&mut self, id: &DeliveryId) {
        match self.items[id].delivery.needs_person() {
            true => self.attention.insert(id.clone()),
            false => self.attention.remove(id),
        };
    }

    pub fn reported(&self) -> Vec<DeliveryId> {
        self.attention.iter().filter(|id| self.items[*id].delivery.needs_person()).cloned().collect()
    }

    pub fn ids(&self) -> Vec<DeliveryId> {
        self.items.keys().filter(|id| !self.half_seen.contains(id)).cloned().collect()
    }

    pub fn subject(&self, id: &DeliveryId) -> (usize, Target) {
        (self.items[id].event.task, self.items[id].target)
    }

    /// What the scheduler would wake.
    pub fn due(&self, now: Timestamp) -> Vec<WakeUp> {
        self.schedule().filter(|(at, _)| *at <= now).map(|(_, work)| work).collect()
    }

    pub fn next_due(&self) -> Option<Timestamp> {
        self.schedule().map(|(at, _)| at).min()
    }

    pub fn oldest_due(&self, target: Target, now: Timestamp) -> Option<DeliveryId> {
        self.due_of(target).min().filter(|(at, _)| *at <= now).map(|(_, id)| id.clone())
    }

    fn schedule(&self) -> impl Iterator<Item = (Timestamp, WakeUp)> {
        let events = self.events.iter().filter_map(VecDeque::front);
        let fan_outs = events.map(|event| (Timestamp::default(), WakeUp::FanOut(event.task)));
        fan_outs.chain([Target::Orders, Target::Updates].into_iter().flat_map(|target| {
            let health = &self.health[target as usize];
            let probe = health.next_probe().filter(|_| self.due_of(target).next().is_some());
            let deliveries = self.due_of(target).filter(|_| health.is_open());
            deliveries
                .map(|(at, id)| (at, WakeUp::Deliver(id.clone())))
                .chain(probe.map(|at| (at, WakeUp::Probe(target))))
        }))
    }

    fn due_of(&self, target: Target) -> impl Iterator<Item = (Timestamp, &DeliveryId)> {
        let items = self.items.iter().filter(move |(id, item)| item.target == target && !self.half_seen.contains(id));
        items.filter_map(|(id, item)| Some((item.delivery.due()?, id)))
    }
}
