//! The folder that holds all of a connector's data.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use equitri_engine::restore;
use equitri_protocol::Timestamp;
use equitri_store::StoreError;
use equitri_store::files::FileStore;
use equitri_store::formats::folder::convert;
use equitri_table::Table;
use equitri_table::sqlite::Sqlite;
use equitri_wire::Clock;

/// SQLite, with its log in `table.sqlite-wal`.
pub(crate) const TABLE: &str = "table.sqlite";
pub(crate) const FILES: &str = "files";
/// In a backup, from before anything is copied until it is first opened. It holds the backup's time.
pub(crate) const BACKUP: &str = "backup.txt";
/// In a folder whose data a stack has taken over. It holds the name of that table.
const MOVED: &str = "moved.txt";
/// In a folder that is being moved, from before the stack's table is made. It holds how far the move has come.
const MOVING: &str = "moving.json";
const LOCK: &str = "lock";
const TRIAL: &str = "trial";
pub(crate) const TRIAL_BYTES: usize = 64 * 1024;

/// No other process can open it until every clone is dropped.
#[derive(Clone)]
pub struct Folder {
    path: PathBuf,
    table: Sqlite,
    _lock: Arc<File>,
}

impl Folder {
    /// Makes it if need be, and converts the table of an earlier release.
    pub async fn open(path: &Path) -> anyhow::Result<Self> {
        let lock = lock(path)?;
        ensure!(
            !path.join(MOVING).try_exists().with_context(|| cannot_keep(path))?,
            "{} is being moved to a stack, which would miss what changed here. Run `equitri move` again to finish. \
             To give the move up, delete the table that it made, and remove {MOVING} from the folder",
            path.display()
        );
        Self::open_locked(path, lock).await
    }

    /// For `move`, which only reads the table. It takes a folder whose move is unfinished, and makes no new one.
    pub async fn open_existing(path: &Path) -> anyhow::Result<Self> {
        require_table(path)?;
        Self::open_locked(path, lock(path)?).await
    }

    async fn open_locked(path: &Path, lock: File) -> anyhow::Result<Self> {
        let (name, file) = (path.display(), path.join(TABLE));
        let cannot = || cannot_keep(path);
        let is_new = !file.try_exists().with_context(cannot)?;
        let is_backup = path.join(BACKUP).try_exists().with_context(cannot)?;
        let backup_time = is_backup.then(|| fs::read_to_string(path.join(BACKUP)).unwrap_or_default());
        ensure!(!is_new || backup_time.is_none(), "{name} is a backup that was not finished");

        if convert(&file).with_context(cannot)? {
            tracing::info!(data = %name, "the table was converted");
        }
        let table = Sqlite::open(&file).with_context(cannot)?;
        if is_new {
            tracing::warn!(data = %name, "the folder had no table, so the connector starts with no tasks");
        } else if let Some(time) = backup_time {
            tracing::warn!(backup = time.trim(), "the folder is a backup, and knows of no work order made since");
            // The mark goes only once the table itself knows.
            let made = Timestamp::parse(time.trim());
            restore::open_backup(Arc::new(table.clone()), made, Clock::default()).await.with_context(cannot)?;
            fs::remove_file(path.join(BACKUP)).with_context(cannot)?;
        }
        Ok(Self { path: path.to_owned(), table, _lock: Arc::new(lock) })
    }

    /// Keep the folder for as long as this is used, since the folder holds the lock.
    pub fn table(&self) -> Arc<dyn Table> {
        Arc::new(self.table.clone())
    }

    pub fn files(&self) -> Result<FileStore, StoreError> {
        FileStore::in_folder(&self.path.join(FILES))
    }

    /// What [`Self::mark_moving`] was last given, if a move is unfinished.
    pub fn unfinished_move(&self) -> io::Result<Option<Vec<u8>>> {
        match fs::read(self.path.join(MOVING)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            progress => progress.map(Some),
        }
    }

    /// From now on only `move` opens it. After a crash, either this progress or the one before is there whole.
    pub fn mark_moving(&self, progress: &[u8]) -> io::Result<()> {
        let next = self.path.join(MOVING).with_extension("next");
        write_durably(&next, progress)?;
        fs::rename(next, self.path.join(MOVING))?;
        sync(&self.path)
    }

    /// From now on it is not opened again.
    pub fn mark_moved(&self, table: &str) -> io::Result<()> {
        write_durably(&self.path.join(MOVED), format!("{table}\n").as_bytes())?;
        sync(&self.path)?;
        // If this stays, nothing comes of it: the other mark is looked at first.
        fs::remove_file(self.path.join(MOVING)).ok();
        Ok(())
    }

    /// Fails on a disk that is full or read-only, also while the table still has free pages of its own.
    pub(crate) fn try_write(&self) -> io::Result<()> {
        let trial = self.path.join(TRIAL);
        write_durably(&trial, &[0; TRIAL_BYTES]).and(fs::remove_file(&trial))
    }
}

/// Takes the folder for this process, unless it has been moved.
fn lock(path: &Path) -> anyhow::Result<File> {
    let name = path.display();
    let cannot = || cannot_keep(path);
    make_private_dir(path).with_context(cannot)?;
    let lock = File::create(path.join(LOCK)).with_context(cannot)?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) => bail!("another process is using {name}"),
        locked => locked.with_context(cannot)?,
    }
    if let Ok(moved_to) = fs::read_to_string(path.join(MOVED)) {
        bail!(
            "{name} was moved to the table {}, and two connectors would each make the same work orders. \
             If no stack has used that table, remove {MOVED} from the folder",
            moved_to.trim()
        );
    }
    Ok(lock)
}

fn cannot_keep(path: &Path) -> String {
    format!("cannot keep data in {}", path.display())
}

pub(crate) fn require_table(path: &Path) -> anyhow::Result<()> {
    let found = path.join(TABLE).try_exists().with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(found, "{} is not a connector's folder: it has no {TABLE}", path.display());
    Ok(())
}

/// Tasks hold people's names and addresses.
pub(crate) fn make_private_dir(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

pub(crate) fn write_durably(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::create(path)?;
    file.write_all(bytes)?;
    file.sync_all()
}

/// Waits until a file, or a directory's list of names, is on disk.
pub(crate) fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}
