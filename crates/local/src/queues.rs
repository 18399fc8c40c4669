//! In place of SQS: wake-ups that wait in memory. The schedule finds again what a restart loses.

use std::collections::{BTreeSet, HashMap};

use equitri_connector::Clock;
use equitri_connector::store::Key;
use equitri_connector::wakeup::{Lane, WakeUp, Waker};
use equitri_protocol::Timestamp;
use tokio::sync::watch;

/// Each lane has its own, so that a peer that hangs delays no other.
const WORKERS_PER_LANE: usize = 16;

pub struct Queues {
    lanes: watch::Sender<HashMap<Lane, Queue>>,
    clock: Clock,
}

#[derive(Default)]
struct Queue {
    waiting: BTreeSet<(Timestamp, Key)>,
    running: usize,
}

#[async_trait::async_trait]
impl Waker for Queues {
    async fn send(&self, wake_ups: Vec<WakeUp>) {
        self.lanes.send_modify(|lanes| {
            for WakeUp { key, lane, at } in wake_ups {
                lanes.entry(lane).or_default().waiting.insert((at, key));
            }
        });
    }
}

impl Queues {
    pub fn new(clock: Clock) -> Self {
        Self { lanes: watch::Sender::default(), clock }
    }

    /// Waits for a wake-up that is due and whose lane has room. Its worker must call [`Self::finish`].
    pub async fn take(&self) -> WakeUp {
        let mut changes = self.lanes.subscribe();
        loop {
            let (mut taken, mut next) = (None, Timestamp::MAX);
            self.lanes.send_if_modified(|lanes| {
                let free = lanes.iter_mut().filter(|(_, queue)| queue.running < WORKERS_PER_LANE);
                let first =
                    free.filter_map(|(lane, queue)| Some((queue.first()?, lane, queue))).min_by_key(|(at, ..)| *at);
                match first {
                    Some((at, lane, queue)) if at <= self.clock.now() => {
                        queue.running += 1;
                        taken = queue.waiting.pop_first().map(|(at, key)| WakeUp { key, lane: lane.clone(), at });
                    }
                    Some((at, ..)) => next = at,
                    None => {}
                }
                false
            });
            if let Some(wake_up) = taken {
                return wake_up;
            }
            tokio::time::timeout(next.since(self.clock.now()), changes.changed()).await.ok();
        }
    }

    pub fn finish(&self, lane: Lane) {
        self.lanes.send_modify(|lanes| lanes.entry(lane).or_default().running -= 1);
    }

    pub async fn idle(&self) {
        let idle = |queue: &Queue| queue.running == 0 && queue.first().is_none_or(|at| at > self.clock.now());
        self.lanes.subscribe().wait_for(|lanes| lanes.values().all(idle)).await.ok();
    }

    pub fn next_due(&self) -> Option<Timestamp> {
        self.lanes.borrow().values().filter_map(Queue::first).min()
    }

    /// For when the clock has jumped.
    pub fn look_again(&self) {
        self.lanes.send_modify(|_| {});
    }
}

impl Queue {
    fn first(&self) -> Option<Timestamp> {
        self.waiting.first().map(|(at, _)| *at)
    }
}
