//! The table: items with revisions, and an index of what is due.

use std::collections::{BTreeMap, BTreeSet};

use equitri_protocol::delivery::{Delivery, DeliveryId, EventPosition, Health, Subscription};
use equitri_protocol::{Id, TaskKey, Timestamp};

use super::Sabotage;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Orders,
    Updates,
}

#[derive(Clone)]
pub enum WakeUp {
    Deliver(DeliveryId),
    Probe(Target),
}

#[derive(Clone)]
pub struct Item {
    pub delivery: Delivery,
    revision: u32,
    task: usize,
    target: Target,
}

#[derive(Default)]
pub struct Table {
    items: BTreeMap<DeliveryId, Item>,
    /// The action that holds each task's key.
    keys: BTreeMap<usize, DeliveryId>,
    health: [Health; 2],
    /// The deliveries that a person has been told about.
    attention: BTreeSet<DeliveryId>,
    events: u32,
}

impl Table {
    /// One more event of a task: it asks for the order again, and makes the update that is returned.
    pub fn fan_out(&mut self, task: usize, sabotage: Option<Sabotage>, now: Timestamp) -> DeliveryId {
        self.events += 1;
        let (order, holder) = (self.next_id(task, Target::Orders, now), self.keys.get(&task));
        let held = holder.is_some_and(|holder| holder.keeps_key_from(&order, Some(&self.items[holder].delivery)));
        if !held || sabotage == Some(Sabotage::NoKeys) {
            let orders =
                Subscription { is_action: sabotage != Some(Sabotage::RepeatBlindly), ..Subscription::default() };
            self.add(task, Target::Orders, orders.begin(order.clone(), false, None, now), sabotage);
            self.keys.insert(task, order);
        }
        let (update, action) = (self.next_id(task, Target::Updates, now), self.keys.get(&task).cloned());
        let updates = Subscription { is_follow_up: true, ..Subscription::default() };
        self.add(task, Target::Updates, updates.begin(update.clone(), false, action, now), sabotage);
        update
    }

    pub fn read(&self, id: &DeliveryId) -> Item {
        self.items[id].clone()
    }

    /// Writes all the items, or none if one has changed since it was read.
    pub fn commit(&mut self, items: &[&Item]) -> bool {
        let unchanged = items.iter().all(|item| self.items[item.delivery.id()].revision == item.revision);
        if unchanged {
            items.iter().for_each(|item| self.overwrite(item));
        }
        unchanged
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
        self.items.keys().cloned().collect()
    }

    pub fn subject(&self, id: &DeliveryId) -> (usize, Target) {
        (self.items[id].task, self.items[id].target)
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
        [Target::Orders, Target::Updates].into_iter().flat_map(|target| {
            let health = &self.health[target as usize];
            let probe = health.next_probe().filter(|_| self.due_of(target).next().is_some());
            let deliveries = self.due_of(target).filter(|_| health.is_open());
            deliveries
                .map(|(at, id)| (at, WakeUp::Deliver(id.clone())))
                .chain(probe.map(|at| (at, WakeUp::Probe(target))))
        })
    }

    fn due_of(&self, target: Target) -> impl Iterator<Item = (Timestamp, &DeliveryId)> {
        let items = self.items.iter().filter(move |(_, item)| item.target == target);
        items.filter_map(|(id, item)| Some((item.delivery.due()?, id)))
    }

    fn next_id(&self, task: usize, target: Target, now: Timestamp) -> DeliveryId {
        let name: Id = task.to_string().parse().expect("a number is an id");
        let key = TaskKey { link: name.clone(), org_id: name.clone(), task_id: name };
        let position = EventPosition { record: self.events, event: 0, element: 0, time: now };
        DeliveryId::new(&key, &format!("{target:?}"), position)
    }

    fn add(&mut self, task: usize, target: Target, mut delivery: Delivery, sabotage: Option<Sabotage>) {
        let id = delivery.id().clone();
        let last = self.items.range(..id.clone()).next_back().filter(|(last, _)| last.sequence() == id.sequence());
        if let Some((_, last)) = last.filter(|_| sabotage != Some(Sabotage::NoOrder)) {
            delivery.follow(&last.delivery);
        }
        self.items.insert(id, Item { delivery, revision: 0, task, target });
    }
}
