//! A copy of a folder, made while its connector runs.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use anyhow::{Context, ensure};
use equitri_protocol::Timestamp;
use equitri_table::sqlite::Sqlite;

use crate::folder::{BACKUP, FILES, TABLE, make_private_dir, require_table, sync, write_durably};

const UNFINISHED_TABLE: &str = "table.unfinished";

pub struct Backup {
    pub table_bytes: u64,
    pub files: u64,
}

/// The copy holds all that was answered before `now`. `to` must be empty, or not exist.
pub fn back_up(data: &Path, to: &Path, now: Timestamp) -> anyhow::Result<Backup> {
    require_table(data)?;
    let cannot = || format!("cannot write the backup in {}", to.display());
    make_private_dir(to).with_context(cannot)?;
    let is_empty = fs::read_dir(to).with_context(cannot)?.next().is_none();
    ensure!(is_empty, "{} is not empty: give each backup a folder of its own", to.display());
    let is_inside = to.canonicalize()?.starts_with(data.canonicalize()?.join(FILES));
    ensure!(!is_inside, "{} is among the files that are to be copied", to.display());
    copy(data, to, now).with_context(cannot)
}

/// The table gets its name last, so that a copy which was cut short is not opened.
fn copy(data: &Path, to: &Path, now: Timestamp) -> anyhow::Result<Backup> {
    write_durably(&to.join(BACKUP), format!("{now}\n").as_bytes())?;
    let files = copy_contents(data, to).inspect_err(|_| {
        // The copy may have filled the connector's own disk.
        fs::remove_file(to.join(UNFINISHED_TABLE)).ok();
        fs::remove_dir_all(to.join(FILES)).ok();
    })?;
    fs::rename(to.join(UNFINISHED_TABLE), to.join(TABLE))?;
    sync(to)?;
    Ok(Backup { table_bytes: fs::metadata(to.join(TABLE))?.len(), files })
}

/// Returns the number of files.
fn copy_contents(data: &Path, to: &Path) -> anyhow::Result<u64> {
    let table = to.join(UNFINISHED_TABLE);
    // This converts nothing, so the connector that runs on the folder may be of an earlier release.
    Sqlite::copy_file(&data.join(TABLE), &table)?;
    sync(&table)?;
    // A file is stored before any version that names it, so each that the copied table names is there by now.
    let files = copy_files(&data.join(FILES), &to.join(FILES))?;
    sync(to)?;
    Ok(files)
}

/// Returns their number. What is erased meanwhile is left out.
fn copy_files(from: &Path, to: &Path) -> io::Result<u64> {
    let copied = if from.is_dir() {
        fs::create_dir(to)?;
        let entries = fs::read_dir(from).and_then(Iterator::collect::<io::Result<Vec<_>>>);
        entries.and_then(|all| all.iter().map(|it| copy_files(&it.path(), &to.join(it.file_name()))).sum())
    } else {
        fs::copy(from, to).map(|_| 1)
    };
    match copied {
        Err(error) if error.kind() == ErrorKind::NotFound && !from.exists() => Ok(0),
        copied => copied.and_then(|count| sync(to).map(|()| count)),
    }
}
