//! Sending wake-ups, and what a worker says when it has had one.

use std::collections::HashMap;
use std::time::Duration;

use equitri_protocol::Timestamp;
use equitri_store::StoreError;
use equitri_store::work::{DuePartition, WakeUp};
use futures::future::try_join_all;

use crate::connector::Connector;

/// Work that is due within this time is woken by a delayed message. The schedule, which runs each minute at any moment
/// within it, is sure to see the rest before it is due.
pub const HORIZON: Duration = Duration::from_secs(120);
/// The wake-ups that a partition gets in a minute, so that one backlog starves no other.
pub(crate) const PARTITION_SHARE: usize = 1000;
/// A wake-up can be this early because the clocks of two machines differ.
const CLOCK_SKEW: Duration = Duration::from_secs(2);

/// How a piece of work has ended, unless it has failed. A peer or a target that fails is no failure of the work: the
/// outcome of that call is stored, with the time of the next.
pub enum Outcome {
    /// Whatever it has stored with a due time has a wake-up of its own.
    Done,
    /// It is not its time or its turn yet.
    At(WakeUp),
}

impl Outcome {
    /// For a worker that finds nothing due. If its wake-up was only a little early, it may have been the only one.
    pub(crate) fn not_yet(due: Option<WakeUp>, now: Timestamp) -> Self {
        due.filter(|due| now < due.at && due.at <= now + CLOCK_SKEW).map_or(Self::Done, Self::At)
    }

    /// For work that is due, and has to wait all the same.
    pub(crate) fn put_off(due: Option<WakeUp>, at: Timestamp) -> Self {
        due.map_or(Self::Done, |due| Self::At(WakeUp { at, ..due }))
    }
}

impl Connector {
    /// Wakes the workers for what is due soon. The schedule finds the rest, and whatever is lost here.
    pub(crate) async fn wake(&self, wake_ups: Vec<WakeUp>) {
        self.wake_at_pace(wake_ups, PARTITION_SHARE).await;
    }

    /// Wakes the workers for the oldest of what is overdue or due soon, up to `limit` in each partition.
    pub(crate) async fn wake_partitions(&self, partitions: &[DuePartition], limit: usize) -> Result<(), StoreError> {
        let reads = Vec::from_iter(partitions.iter().map(|partition| self.due_soon(partition, limit)));
        self.wake(try_join_all(reads).await?.concat()).await;
        Ok(())
    }

    pub(crate) async fn due_soon(&self, partition: &DuePartition, limit: usize) -> Result<Vec<WakeUp>, StoreError> {
        self.store.due_in(partition, Timestamp::default()..=self.clock.now() + HORIZON, limit).await
    }

    /// For partitions that may each have `share` wake-ups a minute.
    pub(crate) async fn wake_at_pace(&self, mut wake_ups: Vec<WakeUp>, share: usize) {
        let now = self.clock.now();
        wake_ups.retain(|wake_up| wake_up.at <= now + HORIZON);
        if self.waker.partitions_share_workers() {
            pace(&mut wake_ups, share, now);
        }
        if !wake_ups.is_empty() {
            self.waker.send(wake_ups).await;
        }
    }
}

/// Makes a partition's share last a minute. All at once it would take every worker, and other partitions would wait.
fn pace(wake_ups: &mut [WakeUp], share: usize, now: Timestamp) {
    let mut counts = HashMap::new();
    for WakeUp { partition, at, .. } in wake_ups {
        let earlier: &mut usize = counts.entry(&*partition).or_default();
        *at = (*at).max(now + Duration::from_secs((*earlier * 60 / share) as u64));
        *earlier += 1;
    }
}

#[cfg(test)]
mod tests {
    use equitri_store::work::Work;

    use super::*;

    #[test]
    fn a_backlog_is_spread_over_a_minute_and_delays_no_other_partition() {
        let now = Timestamp::from_millis(1_000_000);
        let mut wake_ups = vec![wake_up("stalled", Timestamp::default()); PARTITION_SHARE];
        wake_ups.extend([wake_up("healthy", now), wake_up("stalled", now + HORIZON)]);
        pace(&mut wake_ups, PARTITION_SHARE, now);
        let delay_s = |index: usize| wake_ups[index].at.since(now).as_secs();
        assert_eq!([0, 16, 17, 999, 1000, 1001].map(delay_s), [0, 0, 1, 59, 0, 120]);
    }

    #[test]
    fn the_small_share_of_a_failing_peer_lasts_as_long() {
        let now = Timestamp::from_millis(1_000_000);
        let mut wake_ups = vec![wake_up("hanging", now); 100];
        pace(&mut wake_ups, 100, now);
        assert_eq!([0, 1, 2, 50, 99].map(|index| wake_ups[index].at.since(now).as_secs()), [0, 0, 1, 30, 59]);
    }

    fn wake_up(name: &str, at: Timestamp) -> WakeUp {
        DuePartition::deliveries(name).wake_up(Work::NoteNames, at)
    }
}
