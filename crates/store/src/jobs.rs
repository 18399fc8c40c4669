//! Jobs, and the rows of an adoption while it runs.

use std::time::Duration;

use equitri_protocol::Timestamp;
use equitri_protocol::job::{AdoptionRow, Job, JobId, JobState};
use equitri_table::{Index, Key, Partition, Place};
use serde::{Deserialize, Serialize};

use crate::commit::Commit;
use crate::error::StoreError;
use crate::keys;
use crate::page::{Page, Paging};
use crate::record::{Record, Stored};
use crate::store::Store;
use crate::work::{DuePartition, WakeUp, Work};

const ROWS_IN_A_PART: usize = 1000;
/// The parts of this many rows are written within the request that makes their job.
pub const MAX_ROWS: usize = 50_000;
/// Far longer than an index lags.
const START_LIFETIME: Duration = Duration::from_secs(3600);

/// The job that was last started for a request. The index of running jobs lags, and no commit can depend on it.
#[derive(Serialize, Deserialize)]
struct Start {
    request: String,
    job: JobId,
    at: Timestamp,
}

#[derive(Serialize, Deserialize)]
pub struct Rows {
    job: JobId,
    part: usize,
    rows: Vec<AdoptionRow>,
    /// A dry run keeps its rows until then, so that it can be run for real. Those of any other job go when it ends.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires: Option<Timestamp>,
}

impl Commit {
    pub fn insert_job(&mut self, job: &Job, rows: &[AdoptionRow], retention: Duration) -> Result<(), StoreError> {
        let expires = job.dry_run.then(|| job.created + retention);
        for (part, rows) in rows.chunks(ROWS_IN_A_PART).enumerate() {
            self.put_ahead(&Rows { job: job.id.clone(), part, rows: rows.to_vec(), expires })?;
        }
        self.insert(job)
    }
}

impl Store {
    pub async fn jobs(&self, paging: &Paging) -> Result<Page<Job>, StoreError> {
        Ok(self.page(&[all_jobs()], paging).await?.map(|job| job.value))
    }

    /// Gives the running job that was asked to do the same. If there is none, the commit is made to fail should
    /// somebody else start one first.
    pub async fn claim_request(&self, job: &Job, commit: &mut Commit) -> Result<Option<Job>, StoreError> {
        let ours = || Start { request: job.request.clone(), job: job.id.clone(), at: job.created };
        let mut start = self.get_or(ours()).await?;
        let mut others = self.page::<Job>(&[running_like(job)], &Paging::oldest(1)).await?.items;
        if start.exists() {
            others.extend(self.get_settled(&keys::job(&start.job)).await?);
        }
        let running = others.into_iter().map(|other| other.value).find(|other| other.state == JobState::Running);
        if running.is_none() {
            start.value = ours();
            commit.put(&mut start)?;
        }
        Ok(running)
    }

    /// Up to `limit` rows from this index on. Only at the end are there none. `None` if a dry run's rows have expired.
    pub async fn rows_of(&self, job: &Job, from: usize, limit: usize) -> Result<Option<Vec<AdoptionRow>>, StoreError> {
        if limit == 0 || Some(from) >= job.rows {
            return Ok(Some(Vec::new()));
        }
        let key = rows_key(&job.id, from / ROWS_IN_A_PART);
        match self.get_settled::<Rows>(&key).await? {
            Some(part) => Ok(Some(part.value.rows.into_iter().skip(from % ROWS_IN_A_PART).take(limit).collect())),
            None if job.dry_run => Ok(None),
            None => Err(StoreError::unreadable(&key, "it is missing")),
        }
    }

    /// `None` if some are no longer stored.
    pub async fn all_rows_of(&self, job: &Job) -> Result<Option<Vec<AdoptionRow>>, StoreError> {
        let parts = self.all::<Rows>(&job.key().pk, "rows/").await?;
        let rows = Vec::from_iter(parts.into_iter().flat_map(|part| part.value.rows));
        Ok((rows.len() == job.rows.unwrap_or_default()).then_some(rows))
    }

    /// Any part of its rows that is still stored.
    pub async fn some_rows_of(&self, job: &Job) -> Result<Option<Stored<Rows>>, StoreError> {
        Ok(self.range(&job.key().pk, "rows/", None, Default::default(), 1).await?.pop())
    }
}

impl Record for Job {
    fn key(&self) -> Key {
        keys::job(&self.id)
    }

    fn due(&self) -> Option<WakeUp> {
        Some(DuePartition::upkeep().wake_up(Work::AdvanceJob(self.id.clone()), self.due?))
    }

    fn listed(&self) -> Option<Place> {
        Some(all_jobs().at(self.created))
    }

    fn open(&self) -> Option<Place> {
        (self.state == JobState::Running).then(|| running_like(self).at(self.created))
    }

    fn expires(&self) -> Option<Timestamp> {
        self.expires
    }
}

impl Record for Rows {
    fn key(&self) -> Key {
        rows_key(&self.job, self.part)
    }

    fn expires(&self) -> Option<Timestamp> {
        self.expires
    }
}

impl Record for Start {
    fn key(&self) -> Key {
        Key::new(format!("job-request/{}", self.request), "start")
    }

    fn expires(&self) -> Option<Timestamp> {
        Some(self.at + START_LIFETIME)
    }
}

fn rows_key(job: &JobId, part: usize) -> Key {
    Key::new(keys::job(job).pk, format!("rows/{part:03}"))
}

fn all_jobs() -> Partition {
    Index::List.quiet("jobs".to_owned())
}

fn running_like(job: &Job) -> Partition {
    Index::Open.quiet(format!("jobs/{}", job.request))
}
