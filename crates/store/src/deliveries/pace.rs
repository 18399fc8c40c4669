//! A target's rate limit, which all workers share.

use std::time::Duration;

use equitri_protocol::Timestamp;
use serde::{Deserialize, Serialize};

use super::{DeliveryRecord, DeliveryStore, targets};
use crate::{Commit, Due, Key, Race, Record, StoreError};

/// A worker waits this long for its turn. A later turn is not worth holding a function for.
const MAX_WAIT: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
struct PaceRecord {
    target: String,
    next_turn: Timestamp,
}

impl DeliveryStore {
    /// Returns at the moment when the delivery's call may be made. `false` if it is woken again for that.
    pub async fn take_turn(&self, delivery: &DeliveryRecord) -> Result<bool, StoreError> {
        let target = self.config.deliveries.target(&delivery.target);
        let Some((name, per_second)) = target.and_then(|it| Some((&it.name, it.rate_limit?))) else { return Ok(true) };
        let gap = Duration::from_millis(1000_u64.div_ceil(per_second.into()));
        let mut race = Race::default();
        loop {
            let mut record = PaceRecord { target: name.to_string(), next_turn: Timestamp::default() };
            let (stored, now) = (self.store.get::<PaceRecord>(&record.key()).await?, self.clock.now());
            // No turn is given out further ahead than this, unless the clock has gone back since.
            let taken = stored.as_ref().map(|it| it.next_turn).filter(|turn| *turn <= now + 2 * (MAX_WAIT + gap));
            let turn = taken.unwrap_or(now).max(now);
            if turn.since(now) > MAX_WAIT {
                let due = Due { partition: targets::due_partition(&delivery.target), at: turn };
                self.store.wake([(Record::key(delivery), due)]).await;
                return Ok(false);
            }
            record.next_turn = turn + gap;
            let mut commit = Commit::default();
            commit.put(&record, stored.as_ref().map(|it| &it.revision))?;
            if race.won(self.store.commit(commit).await).await? {
                tokio::time::sleep(turn.since(self.clock.now())).await;
                return Ok(true);
            }
        }
    }
}

impl Record for PaceRecord {
    fn key(&self) -> Key {
        Key::new(format!("{}{}", targets::PREFIX, self.target), "pace")
    }
}
