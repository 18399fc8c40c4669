//! `GET /healthz`: whether a write would be stored. It needs no key.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use equitri_http::Problem;
use equitri_table::{Change, Expected, Key, Row, Table};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use crate::folder::{Folder, TRIAL_BYTES};

/// Anyone may ask, and each trial writes to the disk.
const TRIAL_GAP: Duration = Duration::from_secs(1);
const TRIAL_TIMEOUT: Duration = Duration::from_secs(5);

struct Checkup {
    table: Arc<dyn Table>,
    folder: Option<Folder>,
    stopping: CancellationToken,
    /// When the last trial ended, and whether it worked.
    last: Mutex<Option<(Instant, bool)>>,
}

pub fn router(table: Arc<dyn Table>, folder: Option<Folder>, stopping: CancellationToken) -> Router {
    let checkup = Checkup { table, folder, stopping, last: Mutex::default() };
    Router::new().route("/healthz", get(answer)).with_state(Arc::new(checkup))
}

async fn answer(State(checkup): State<Arc<Checkup>>) -> Result<&'static str, Problem> {
    if checkup.stopping.is_cancelled() {
        Err(stopping())
    } else if checkup.can_write().await {
        Ok("ok\n")
    } else {
        let detail = "the store cannot be written: the log says why";
        Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, "store_unavailable", detail))
    }
}

pub fn stopping() -> Problem {
    Problem::new(
        StatusCode::SERVICE_UNAVAILABLE,
        "stopping",
        "the connector is finishing its calls, and will then stop",
    )
}

impl Checkup {
    async fn can_write(&self) -> bool {
        let mut last = self.last.lock().await;
        if let Some((_, worked)) = last.filter(|(ended, _)| ended.elapsed() < TRIAL_GAP) {
            return worked;
        }
        let trial = tokio::time::timeout(TRIAL_TIMEOUT, self.try_write()).await.context("it took too long").flatten();
        if let Err(error) = &trial {
            tracing::error!(%error, "a trial write failed");
        }
        last.insert((Instant::now(), trial.is_ok())).1
    }

    async fn try_write(&self) -> anyhow::Result<()> {
        if let Some(folder) = self.folder.clone() {
            tokio::task::spawn_blocking(move || folder.try_write()).await??;
        }
        // It has expired already, in case the process ends before it is deleted.
        let key = Key::new("trial", "write");
        let row = Row { key: key.clone(), body: vec![0; TRIAL_BYTES], expires: Some(0), ..Row::default() };
        self.table.commit(Change::Put(row, Expected::Anything).into()).await?;
        Ok(self.table.commit(Change::Delete(key, Expected::Anything).into()).await?)
    }
}
