//! The one loop by which anything changes: load, decide, commit on condition, and try again after a lost race.

use std::error::Error;

use equitri_protocol::Retry;
use equitri_store::{Commit, Record, StoreError, Stored};

use crate::connector::Connector;

const MAX_LOST_RACES: u32 = 60;

/// What a caller has read already, so that the first attempt need not read it again.
pub(crate) trait Loaded: Send {
    /// Throws away what a lost attempt has made of it.
    fn reload(&mut self, connector: &Connector) -> impl Future<Output = Result<(), StoreError>> + Send;

    /// What the attempt has made of it is now stored.
    fn committed(&mut self) {}
}

impl Connector {
    /// `attempt` loads, decides, and adds its writes to the commit. It runs again if another writer comes first, or if
    /// it returns [`StoreError::Conflict`] itself. So it must do nothing that cannot be done twice.
    pub(crate) async fn transact<T, E: Error + From<StoreError> + 'static>(
        &self,
        attempt: impl AsyncFnOnce(&mut Commit) -> Result<T, E> + Clone,
    ) -> Result<T, E> {
        self.transact_from(&mut (), async |(), commit| attempt.clone()(commit).await).await
    }

    /// As [`Self::transact`], for an attempt that changes what is loaded in place.
    ///
    /// Box the call where `L` or `T` has a lifetime. Otherwise the compiler cannot tell that its future is `Send`.
    pub(crate) async fn transact_from<L: Loaded, T, E: Error + From<StoreError> + 'static>(
        &self,
        loaded: &mut L,
        attempt: impl AsyncFnOnce(&mut L, &mut Commit) -> Result<T, E> + Clone,
    ) -> Result<T, E> {
        for lost in 1..=MAX_LOST_RACES {
            let mut commit = self.store.begin();
            let decided = match attempt.clone()(loaded, &mut commit).await {
                Err(error) if matches!((&error as &dyn Error).downcast_ref(), Some(StoreError::Conflict)) => None,
                decided => Some(decided?),
            };
            if let Some(result) = decided
                && self.try_commit(commit).await?
            {
                loaded.committed();
                return Ok(result);
            }
            tokio::time::sleep(Retry::LOST_RACE.wait(lost).mul_f64(self.random.fraction())).await;
            loaded.reload(self).await?;
        }
        Err(StoreError::Contended.into())
    }

    /// Makes the changes, and then sends their wake-ups.
    pub(crate) async fn commit(&self, commit: Commit) -> Result<(), StoreError> {
        self.wake(self.store.commit(commit).await?).await;
        Ok(())
    }

    /// For changes that are not tried again. `false` if another writer came first.
    pub(crate) async fn try_commit(&self, commit: Commit) -> Result<bool, StoreError> {
        match self.commit(commit).await {
            Err(StoreError::Conflict) => Ok(false),
            result => result.map(|()| true),
        }
    }

    /// Writes one record, unless it has changed since it was read. Whether it did.
    pub(crate) async fn try_put<R: Record>(&self, record: &mut Stored<R>) -> Result<bool, StoreError> {
        let mut commit = self.store.begin();
        commit.put(record)?;
        self.try_commit(commit).await
    }
}

impl Loaded for () {
    async fn reload(&mut self, _: &Connector) -> Result<(), StoreError> {
        Ok(())
    }
}

impl<R: Record> Loaded for Stored<R> {
    async fn reload(&mut self, connector: &Connector) -> Result<(), StoreError> {
        connector.store.reload(self).await
    }
}
