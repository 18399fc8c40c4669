//! Copies the rows of one table to another, from where an earlier run stopped.

use std::cell::RefCell;
use std::io::Write;
use std::pin::pin;
use std::time::Duration;

use anyhow::Context;
use equitri_protocol::{Retry, RetryMode};
use equitri_table::{Change, Expected, Key, Row, Table};
use futures::{Stream, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::pace::Pace;
use crate::terminal::printable;

const PAGE_ROWS: usize = 100;
const WRITES_AT_ONCE: usize = 64;
const SAVE_EVERY: Duration = Duration::from_secs(1);
const WRITE_TIMEOUT: Duration = Duration::from_secs(60);
/// Together they wait for about ten minutes.
const MAX_TRIES: u32 = 40;
const RETRY: Retry =
    Retry { mode: RetryMode::Exponential, interval: Duration::from_millis(100), max: Duration::from_secs(20) };

/// Every row up to `last` has been written. Some later ones may have been, and are written again.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Copied {
    pub rows: usize,
    last: Option<Key>,
}

/// Nothing else may write to either table, from the first run to the last. `save` is called now and then, and at the end.
pub async fn copy_rows(
    from: &dyn Table,
    to: &dyn Table,
    mut copied: Copied,
    mut save: impl FnMut(&Copied) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let count = async |count: usize, _| Ok(count.saturating_add(1));
    let total = rows_after(from, copied.last.clone()).try_fold(copied.rows, count).await?;
    let percent = |copied: &Copied| copied.rows.saturating_mul(100) / total.max(1);
    let show = |copied: &Copied| say(format!("Copied {} of {total} items.", copied.rows));
    show(&copied);

    let pace = RefCell::new(Pace::new());
    // The writes overlap, and their keys come out in order.
    let writes = rows_after(from, copied.last.clone()).map_ok(|row| write(to, row, &pace));
    let mut written = pin!(writes.try_buffered(WRITES_AT_ONCE));
    let mut saved_at = Instant::now();
    let mut shown_percent = percent(&copied);
    while let Some(key) = written.try_next().await? {
        copied = Copied { rows: copied.rows.saturating_add(1), last: Some(key) };
        if saved_at.elapsed() >= SAVE_EVERY {
            save(&copied)?;
            saved_at = Instant::now();
            if percent(&copied) > shown_percent {
                show(&copied);
                shown_percent = percent(&copied);
            }
        }
    }
    save(&copied)
}

fn rows_after(table: &dyn Table, after: Option<Key>) -> impl Stream<Item = anyhow::Result<Row>> {
    let pages = stream::try_unfold(after, move |after| async move {
        let page = table.scan(after.as_ref(), PAGE_ROWS).await?;
        let last = page.last().map(|row| row.key.clone());
        anyhow::Ok(last.map(|last| (stream::iter(page.into_iter().map(Ok)), Some(last))))
    });
    pages.try_flatten()
}

/// Any failure may be throttling, so each slows the pace.
async fn write(table: &dyn Table, row: Row, pace: &RefCell<Pace>) -> anyhow::Result<Key> {
    let mut failures = 0;
    loop {
        let start = pace.borrow_mut().book(&row);
        sleep_until(start).await;
        let put = table.commit(Change::Put(row.clone(), Expected::Anything).into());
        let error = match timeout(WRITE_TIMEOUT, put).await.context("the table did not answer") {
            Ok(Ok(())) => return Ok(row.key),
            Ok(Err(error)) => error.into(),
            Err(error) => error,
        };
        failures += 1;
        if failures == MAX_TRIES {
            return Err(error);
        }
        if pace.borrow().is_full() {
            say(format!("Slowing down, and trying again: {error}"));
        }
        pace.borrow_mut().slow_down();
        sleep(RETRY.wait(failures)).await;
    }
}

/// A move goes on when nobody reads its progress any more.
fn say(line: String) {
    writeln!(std::io::stderr(), "{}", printable(line)).ok();
}
