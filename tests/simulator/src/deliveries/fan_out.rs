//! The fan-out of one event, cut at every read and write.

use std::rc::Rc;

use equitri_protocol::delivery::{DeliveryId, EventPosition, Subscription};
use equitri_protocol::{Id, TaskKey, Timestamp};

use super::setup::{Renamed, Setup};
use super::table::{Event, Item, Target};
use super::{Sabotage, World};

#[derive(Clone)]
pub enum FanOut {
    Load(usize),
    DecideOrder(Rc<Event>),
    StoreOrder(Item),
    /// Waiting for the action's transaction to end.
    AwaitOrder(Item),
    DecideUpdate(Rc<Event>),
    StoreUpdate(Item),
    Publish(Rc<Event>),
}

impl FanOut {
    /// Takes one step. `None` when the invocation has ended.
    pub fn advance(self, setup: &Rc<Setup>, world: &mut World) -> Option<Self> {
        let (now, sabotage) = (world.clock(), world.sabotage);
        Some(match self {
            Self::Load(task) => {
                let event = world.table.events[task].front()?.clone();
                if event.asks_for_order { Self::DecideOrder(event) } else { Self::DecideUpdate(event) }
            }
            Self::DecideOrder(event) => {
                let actions = world.actions_known_to(setup, event.task);
                let known: Vec<_> = actions.iter().map(Item::as_action).collect();
                let orders =
                    Subscription { is_action: sabotage != Some(Sabotage::RepeatBlindly), ..Subscription::default() };
                let id = match world.renamed {
                    Renamed::Link => id(&event, setup.name, "orders"),
                    Renamed::Target => id(&event, "link", setup.name),
                };
                match orders.begin(id, event.purpose(setup), &known, None, now) {
                    Some(order) => Self::StoreOrder(Item::new(order, Target::Orders, &event, setup)),
                    None => Self::DecideUpdate(event),
                }
            }
            Self::StoreOrder(item) => {
                world.table.create(item.clone(), sabotage);
                Self::AwaitOrder(item)
            }
            Self::AwaitOrder(item) => {
                world.table.show(item.delivery.id());
                Self::DecideUpdate(item.event)
            }
            Self::DecideUpdate(event) => {
                let updates = Subscription { is_follow_up: true, ..Subscription::default() };
                let action = world.action_to_follow(setup, &event);
                let update = updates.begin(update_id(&event), event.purpose(setup), &[], action, now)?;
                Self::StoreUpdate(Item::new(update, Target::Updates, &event, setup))
            }
            Self::StoreUpdate(item) => {
                world.table.create(item.clone(), sabotage);
                Self::Publish(item.event)
            }
            Self::Publish(event) => {
                world.table.events[event.task].retain(|waiting| waiting.number != event.number);
                return None;
            }
        })
    }

    /// A transaction ends although its worker has died.
    pub fn crash(self, world: &mut World) {
        if let Self::AwaitOrder(item) = self {
            world.table.show(item.delivery.id());
        }
    }
}

impl World {
    /// The task's actions under the names that this configuration has.
    pub fn actions_known_to(&self, setup: &Setup, task: usize) -> Vec<Item> {
        let mut actions = self.table.actions(task);
        actions.retain(|action| setup.knows(action.made_with.name) && self.sabotage != Some(Sabotage::NoKeys));
        actions
    }

    pub fn action_to_follow(&self, setup: &Setup, event: &Event) -> Option<DeliveryId> {
        let actions = self.table.actions(event.task);
        let known: Vec<_> = actions.iter().filter(|it| setup.knows(it.made_with.name)).map(Item::as_action).collect();
        event.purpose(setup).action_to_follow(&known).cloned()
    }
}

pub fn update_id(event: &Event) -> DeliveryId {
    id(event, "link", "updates")
}

fn id(event: &Event, link: &str, target: &str) -> DeliveryId {
    let name = |text: &str| text.parse::<Id>().expect("it is a plain word");
    let task = TaskKey { link: name(link), org_id: name("org"), task_id: name(&event.task.to_string()) };
    DeliveryId::new(
        &task,
        target,
        EventPosition { record: event.number, event: 0, element: 0, time: Timestamp::default() },
    )
}
