//! What leaves the connector, and what wakes it: queues that lose and repeat messages, and the schedule.

use std::rc::Rc;
use std::sync::Arc;

use equitri_engine::work::{self, WakeUp, schedule};
use equitri_engine::{HORIZON, Waker};
use equitri_protocol::Timestamp;
use equitri_store::work::Work;
use equitri_table::Table;
use equitri_wire::{Network, NoAnswer, Outgoing};
use reqwest::Response;
use tokio::sync::{mpsc, oneshot};

use super::Planted;
use super::functions::invoke;
use crate::engine::outside;
use crate::engine::record::Occurrence;
use crate::engine::world::{World, sleep};
use crate::sync::party::{HOUR, MINUTE, Millis, SECOND};

const WORKER_TIME: Millis = 120 * SECOND;
/// A run that has had so many gets no more, so that it ends even if its wake-ups multiply.
const MAX_WAKE_UPS: u32 = 30_000;
const WAKE_UPS_PER_BLOCKED_MINUTE: u32 = 50;

/// The connector's end of the queues and of the network.
pub struct Outbox {
    to_world: mpsc::UnboundedSender<Arrival>,
    planted: Option<Planted>,
}

pub struct Arrivals(mpsc::UnboundedReceiver<Arrival>);

enum Arrival {
    WakeUp(WakeUp),
    Call(Box<Outgoing>, oneshot::Sender<Result<Response, NoAnswer>>),
}

impl Outbox {
    pub fn new(planted: Option<Planted>) -> (Arc<Self>, Arrivals) {
        let (to_world, arrivals) = mpsc::unbounded_channel();
        (Arc::new(Self { to_world, planted }), Arrivals(arrivals))
    }

    async fn call(&self, request: Outgoing) -> Result<Response, NoAnswer> {
        let (answer, answered) = oneshot::channel();
        self.to_world.send(Arrival::Call(request.into(), answer)).ok();
        match answered.await {
            Ok(result) => result,
            // The other side never answers, so only the caller's timeout ends this.
            Err(_) => std::future::pending().await,
        }
    }
}

#[async_trait::async_trait]
impl Waker for Outbox {
    async fn send(&self, wake_ups: Vec<WakeUp>) {
        wake_ups.into_iter().for_each(|wake_up| drop(self.to_world.send(Arrival::WakeUp(wake_up))));
    }

    fn partitions_share_workers(&self) -> bool {
        true
    }
}

#[async_trait::async_trait]
impl Network for Outbox {
    async fn send(&self, request: Outgoing) -> Result<Response, NoAnswer> {
        match self.planted {
            Some(planted) => planted.call(request, |request| self.call(request)).await,
            None => self.call(request).await,
        }
    }
}

pub fn start(world: &Rc<World>, mut arrivals: Arrivals) {
    world.spawn(run_schedule);
    world.spawn(async move |world| {
        while let Some(arrival) = arrivals.0.recv().await {
            match arrival {
                Arrival::WakeUp(wake_up) => enqueue(world, wake_up),
                Arrival::Call(request, answer) => drop(world.spawn(async move |world| {
                    match request.url.path().ends_with("/changed") {
                        true => world.record.run().polls += 1,
                        false => world.record.run().calls += 1,
                    }
                    outside::answer(world, *request).await.map(|result| answer.send(result));
                })),
            }
        }
    });
}

fn enqueue(world: &Rc<World>, WakeUp { work, at, .. }: WakeUp) {
    let faults = world.faults.get();
    match work {
        Work::Poll(_) => world.record.run().polls += 1,
        _ => world.record.run().wake_ups += 1,
    }
    world.record.run().last_woken = Some(work.key());
    let is_spent = {
        let run = world.record.run();
        // The schedule wakes what an unexplained rename blocks each minute, which is no multiplying.
        let while_blocked = (world.deployment.time_unexplained() / MINUTE) as u32 * WAKE_UPS_PER_BLOCKED_MINUTE;
        run.wake_ups.max(run.polls) > MAX_WAKE_UPS + while_blocked
    };
    if is_spent || world.happens(faults.lost_wake_ups) {
        return world.record.count(Occurrence::LostWakeUp);
    }
    let delay = at.since(world.deployment.clock.now()).as_millis() as Millis + world.draw(1..50);
    let repeat = world.happens(faults.repeated_wake_ups).then(|| world.draw(..*world.pick(&[20, SECOND, MINUTE])));
    repeat.inspect(|_| world.record.count(Occurrence::RepeatedWakeUp));
    for later in [0].into_iter().chain(repeat) {
        let work = work.clone();
        world.spawn(async move |world| {
            sleep(delay + later).await;
            let (connector, name) = (world.deployment.current().0, format!("the worker for {}", work.key()));
            invoke(world, name, WORKER_TIME, async move { work::run(&connector, &work, work::ANY).await }).await;
        });
    }
}

/// It runs each minute. To save time, a run is left out if nothing has been stored since the last and nothing is due.
async fn run_schedule(world: &Rc<World>) {
    let deployment = &world.deployment;
    loop {
        let (connector, table) = (deployment.current().0, deployment.table.borrow().clone());
        let (began, clock) = (world.now(), deployment.clock.clone());
        let was_at_rest = table.has_rested(10 * SECOND);
        let survey = async move {
            schedule::wake_what_is_due(&connector).await?;
            match was_at_rest {
                true => schedule::next_due(&connector, Timestamp::default()).await,
                false => Ok(Some(Timestamp::default())),
            }
        };
        let next_due = match invoke(world, "the schedule".to_owned(), MINUTE, survey).await {
            Some(Ok(next_due)) => next_due.unwrap_or(Timestamp::MAX),
            _ => Timestamp::default(),
        };
        // DynamoDB removes what has expired whenever it likes.
        if world.happens(10) {
            table.remove_expired(clock.now()).await.ok();
        }
        let is_needless = || {
            let is_same_table = Arc::ptr_eq(&table, &deployment.table.borrow());
            let since = world.now() - began;
            is_same_table && table.has_rested(since) && since < 4 * HOUR && clock.now() + HORIZON < next_due
        };
        sleep(MINUTE).await;
        while is_needless() {
            sleep(MINUTE).await;
        }
    }
}
