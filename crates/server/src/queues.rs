//! In place of SQS: wake-ups that wait in memory. The schedule finds again what a restart loses.
//!
//! Those for the same work merge, unless it allows parallel workers. However many come, it has one worker, and one
//! more run if any came meanwhile.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use equitri_engine::Waker;
use equitri_engine::work::{DuePartition, Queue, WakeUp, Work};
use equitri_protocol::Timestamp;
use equitri_wire::Clock;
use tokio::sync::watch;

/// Each partition has its own, so that a peer that hangs delays no other.
const WORKERS_PER_PARTITION: usize = 16;
/// Further wake-ups are dropped, and the schedule finds their work once there is room.
const MAX_WAKE_UPS_PER_PARTITION: usize = 50_000;

/// Of the wake-ups that come at once for a partition, those beyond this many follow each other at a steady pace. So a
/// backlog's share lasts until the schedule runs again, and does not take the whole machine for a moment.
const WOKEN_AT_ONCE: u32 = 100;
const PACE: Duration = Duration::from_millis(10);

pub struct Queues {
    partitions: watch::Sender<HashMap<DuePartition, Line>>,
    clock: Clock,
}

/// The wake-ups of one partition.
#[derive(Default)]
struct Line {
    /// As they were sent.
    waiting: BTreeSet<(Timestamp, Work)>,
    /// Those that are due, one for each piece of work.
    ready: BTreeSet<(Timestamp, Work)>,
    /// The work that is ready or running, unless it allows parallel workers.
    states: HashMap<Work, State>,
    workers: usize,
    failed: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Ready,
    Running,
    /// Its worker may have read the record before the change that this wake-up is about.
    RunningAndWoken(Timestamp),
}

/// How one queue stands.
#[derive(Clone, Copy, Default)]
pub struct Load {
    /// The work that is due, and has no worker yet.
    pub waiting: u64,
    pub longest_wait: Duration,
    /// Since the start.
    pub failed: u64,
}

#[async_trait::async_trait]
impl Waker for Queues {
    async fn send(&self, wake_ups: Vec<WakeUp>) {
        let (now, mut counts) = (self.clock.now(), HashMap::new());
        self.partitions.send_modify(|partitions| {
            for WakeUp { work, partition, mut at } in wake_ups {
                let earlier: &mut u32 = counts.entry(partition.clone()).or_default();
                // Repeats of work with parallel workers merge only if they keep their time.
                if let Some(beyond) = earlier.checked_sub(WOKEN_AT_ONCE).filter(|_| !work.allows_parallel_workers()) {
                    at = at.max(now + PACE * beyond);
                }
                *earlier += 1;
                let line = partitions.entry(partition).or_default();
                if line.waiting.len() + line.ready.len() < MAX_WAKE_UPS_PER_PARTITION {
                    line.waiting.insert((at, work));
                }
            }
        });
    }
}

impl Queues {
    pub fn new(clock: Clock) -> Self {
        Self { partitions: watch::Sender::default(), clock }
    }

    /// Waits for a wake-up that is due and whose partition has room. Its worker must call [`Self::finish`].
    pub async fn take(&self) -> WakeUp {
        let mut changes = self.partitions.subscribe();
        loop {
            let (now, mut taken) = (self.clock.now(), None);
            self.partitions.send_if_modified(|partitions| {
                partitions.values_mut().for_each(|line| line.merge_due(now));
                let free = partitions.iter_mut().filter(|(_, line)| line.workers < WORKERS_PER_PARTITION);
                let ready = free.filter_map(|(partition, line)| Some((line.ready.first()?.0, partition, line)));
                taken = ready.min_by_key(|(at, ..)| *at).and_then(|(_, partition, line)| line.begin(partition));
                false
            });
            if let Some(wake_up) = taken {
                return wake_up;
            }
            let next = self.next_due().unwrap_or(Timestamp::MAX);
            tokio::time::timeout(next.since(self.clock.now()), changes.changed()).await.ok();
        }
    }

    pub fn finish(&self, WakeUp { work, partition, .. }: WakeUp, failed: bool) {
        self.partitions.send_modify(|partitions| {
            let line = partitions.entry(partition).or_default();
            line.workers -= 1;
            line.failed += u64::from(failed);
            // Work that has failed has its retry, so it is not run again at once.
            if let (Some(State::RunningAndWoken(at)), false) = (line.states.remove(&work), failed) {
                line.waiting.insert((at, work));
            }
        });
    }

    pub fn load(&self, queue: Queue) -> Load {
        let (now, mut load) = (self.clock.now(), Load::default());
        for (_, line) in self.partitions.borrow().iter().filter(|(partition, _)| partition.queue == queue) {
            load.waiting += line.ready.len() as u64;
            load.longest_wait = load.longest_wait.max(now.since(line.ready.first().map_or(now, |(at, _)| *at)));
            load.failed += line.failed;
        }
        load
    }

    pub async fn idle(&self) {
        let is_due = |line: &Line| line.waiting.first().is_some_and(|(at, _)| *at <= self.clock.now());
        let idle = |line: &Line| line.workers == 0 && line.ready.is_empty() && !is_due(line);
        self.partitions.subscribe().wait_for(|partitions| partitions.values().all(idle)).await.ok();
    }

    pub fn next_due(&self) -> Option<Timestamp> {
        self.partitions.borrow().values().filter_map(|line| Some(line.waiting.first()?.0)).min()
    }

    /// For when the clock has jumped.
    pub fn look_again(&self) {
        self.partitions.send_modify(|_| {});
    }
}

impl Line {
    fn merge_due(&mut self, now: Timestamp) {
        while self.waiting.first().is_some_and(|(at, _)| *at <= now)
            && let Some((at, work)) = self.waiting.pop_first()
        {
            match self.states.get_mut(&work) {
                Some(state @ State::Running) => *state = State::RunningAndWoken(at),
                Some(State::Ready | State::RunningAndWoken(_)) => {}
                None => {
                    self.states.extend((!work.allows_parallel_workers()).then(|| (work.clone(), State::Ready)));
                    self.ready.insert((at, work));
                }
            }
        }
    }

    fn begin(&mut self, partition: &DuePartition) -> Option<WakeUp> {
        let (at, work) = self.ready.pop_first()?;
        self.states.entry(work.clone()).and_modify(|state| *state = State::Running);
        self.workers += 1;
        Some(WakeUp { work, partition: partition.clone(), at })
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    async fn wake(queues: &Queues, work: Work, times: u64) {
        let wake_up = |ago| DuePartition::upkeep().wake_up(work.clone(), Timestamp::from_millis(ago));
        queues.send((0..times).map(wake_up).collect()).await;
    }

    fn take_all(queues: &Queues) -> Vec<WakeUp> {
        std::iter::from_fn(|| queues.take().now_or_never()).collect()
    }

    #[tokio::test]
    async fn a_burst_takes_one_worker_and_brings_one_more_run() {
        let queues = Queues::new(Clock::default());
        wake(&queues, Work::PlanIndexes, 100).await;
        let [first] = take_all(&queues).try_into().unwrap();

        wake(&queues, Work::PlanIndexes, 100).await;
        wake(&queues, Work::NoteNames, 1).await;
        assert_eq!(Vec::from_iter(take_all(&queues).into_iter().map(|it| it.work)), [Work::NoteNames]);

        queues.finish(first, false);
        let [again] = take_all(&queues).try_into().unwrap();
        queues.finish(again, false);
        assert_eq!(take_all(&queues), []);
    }

    #[tokio::test]
    async fn a_backlog_is_spread_over_a_run_of_the_schedule() {
        let queues = Queues::new(Clock::default());
        let before = queues.clock.now();
        wake(&queues, Work::PlanIndexes, 1000).await;
        let times = Vec::from_iter(queues.partitions.borrow()[&DuePartition::upkeep()].waiting.iter().map(|it| it.0));
        assert_eq!(times.iter().filter(|at| **at < before).count(), 100);
        assert_eq!(times[999].since(times[100]), Duration::from_millis(8990));
    }

    #[tokio::test]
    async fn a_backlog_of_files_does_not_grow_with_each_run_of_the_schedule() {
        let queues = Queues::new(Clock::default());
        let task = equitri_protocol::TaskKey::parse("link/ORG/T1").unwrap();
        let files = DuePartition::files(&task.link);
        for _ in 0..3 {
            let wake_up = |at| files.clone().wake_up(Work::TakeFile(task.clone()), Timestamp::from_millis(at));
            queues.send((0..1000).map(wake_up).collect()).await;
            queues.clock.skip(Duration::from_secs(10));
        }
        assert_eq!(queues.partitions.borrow()[&files].waiting.len(), 1000);
    }

    #[tokio::test]
    async fn work_that_has_failed_is_left_to_its_retry() {
        let queues = Queues::new(Clock::default());
        wake(&queues, Work::PlanIndexes, 1).await;
        let [first] = take_all(&queues).try_into().unwrap();
        wake(&queues, Work::PlanIndexes, 1).await;
        assert_eq!(take_all(&queues), []);
        queues.finish(first, true);
        assert_eq!((take_all(&queues), queues.load(Queue::Deliver).failed), (vec![], 1));
    }
}
