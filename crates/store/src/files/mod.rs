//! The bytes of files: in a bucket on AWS, and in a folder in one process. Both have the same layout.
//!
//! | Path | Holds |
//! |---|---|
//! | `tasks/TASK/SHA256` | A file, written once |
//! | `temporary/TASK/NAME` | In a bucket: an upload, or an answer that is too large for a function. It expires. |
//!
//! `TASK` is a hash of the key under which the task is stored. No two tasks share a file, so that erasing one takes
//! nothing from another.

mod bucket;
mod inventory;
mod transport;
mod versions;

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use equitri_protocol::files::FileRef;
use equitri_protocol::{TaskKey, digest};
use futures::stream::BoxStream;
use futures::{Stream, StreamExt, TryStreamExt};
use object_store::buffered::BufWriter;
use object_store::local::LocalFileSystem;
use object_store::memory::InMemory;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};
use tokio::io::AsyncWriteExt;

use crate::error::StoreError;

pub use bucket::{Bucket, BucketAccess, UPLOAD_LIFETIME, UploadId};
pub use inventory::InventoryRecord;

/// What is larger is written in parts of this size, which is the least that S3 takes.
const PART_BYTES: usize = 5 * 1024 * 1024;

pub type Chunks = BoxStream<'static, Result<Bytes, StoreError>>;

#[derive(Clone)]
pub struct FileStore {
    objects: Arc<dyn ObjectStore>,
    folder: Option<PathBuf>,
    bucket: Option<Bucket>,
}

impl FileStore {
    /// The folder is made if need be. A file is on disk before its write returns.
    pub fn in_folder(folder: &std::path::Path) -> Result<Self, StoreError> {
        std::fs::create_dir_all(folder).map_err(failed)?;
        let objects = LocalFileSystem::new_with_prefix(folder).map_err(failed)?.with_fsync(true);
        Ok(Self { objects: Arc::new(objects), folder: Some(folder.to_owned()), bucket: None })
    }

    pub fn in_memory() -> Self {
        Self { objects: Arc::new(InMemory::new()), folder: None, bucket: None }
    }

    /// Where there is one, a function's limits apply, and large bodies go past it by signed URL.
    pub fn bucket(&self) -> Option<&Bucket> {
        self.bucket.as_ref()
    }

    pub async fn has(&self, task: &TaskKey, file: &FileRef) -> Result<bool, StoreError> {
        Ok(found(self.objects.head(&path_of(task, file)).await)?.is_some_and(|object| object.size == file.size()))
    }

    /// Writes nothing if the task has the file already.
    pub async fn put(&self, task: &TaskKey, file: &FileRef, bytes: Bytes) -> Result<(), StoreError> {
        self.put_chunks(task, file, futures::stream::iter([Ok(bytes)])).await
    }

    /// As [`Self::put`], for bytes that are not all in memory.
    pub async fn put_chunks(
        &self,
        task: &TaskKey,
        file: &FileRef,
        chunks: impl Stream<Item = Result<Bytes, StoreError>> + Unpin,
    ) -> Result<(), StoreError> {
        if self.has(task, file).await? {
            return Ok(());
        }
        write(self.objects.clone(), path_of(task, file), chunks).await
    }

    /// `None` if the task does not have it.
    pub async fn get(&self, task: &TaskKey, file: &FileRef) -> Result<Option<Bytes>, StoreError> {
        let Some(object) = found(self.objects.get(&path_of(task, file)).await)? else { return Ok(None) };
        object.bytes().await.map(Some).map_err(failed)
    }

    /// As [`Self::get`], piece by piece.
    pub async fn chunks(&self, task: &TaskKey, file: &FileRef) -> Result<Option<Chunks>, StoreError> {
        let object = found(self.objects.get(&path_of(task, file)).await)?;
        Ok(object.map(|object| object.into_stream().map_err(failed).boxed()))
    }

    /// Removes all files of a task, with their old versions, its uploads and whatever a crash has left half written.
    pub async fn erase(&self, task: &TaskKey) -> Result<(), StoreError> {
        if let Some(folder) = &self.folder {
            // A list would leave out the files that are half written.
            return match tokio::fs::remove_dir_all(folder.join(kept(task).as_ref())).await {
                Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(failed(error)),
                _ => Ok(()),
            };
        }
        for prefix in [kept(task), temporary(task)] {
            let paths = self.objects.list(Some(&prefix)).map_ok(|object| object.location).boxed();
            self.objects.delete_stream(paths).map_ok(drop).try_collect::<()>().await.map_err(failed)?;
            if let Some(bucket) = &self.bucket {
                bucket.erase_versions(&prefix).await?;
            }
        }
        Ok(())
    }

    /// Whether no task has a file.
    pub async fn is_empty(&self) -> Result<bool, StoreError> {
        Ok(self.objects.list(Some(&Path::from("tasks"))).try_next().await.map_err(failed)?.is_none())
    }

    /// Copies the files of all tasks, except those that the other store has. Returns how many it copied.
    pub async fn copy_to(&self, other: &Self) -> Result<usize, StoreError> {
        let (mut objects, mut copied) = (self.objects.list(Some(&Path::from("tasks"))), 0);
        while let Some(object) = objects.try_next().await.map_err(failed)? {
            // A task may be erased meanwhile.
            if found(other.objects.head(&object.location).await)?.is_none()
                && let Some(source) = found(self.objects.get(&object.location).await)?
            {
                write(other.objects.clone(), object.location, source.into_stream().map_err(failed)).await?;
                copied += 1;
            }
        }
        Ok(copied)
    }
}

/// The object appears whole or not at all.
async fn write(
    objects: Arc<dyn ObjectStore>,
    path: Path,
    mut chunks: impl Stream<Item = Result<Bytes, StoreError>> + Unpin,
) -> Result<(), StoreError> {
    let mut writer = BufWriter::with_capacity(objects, path, PART_BYTES).with_max_concurrency(2);
    while let Some(chunk) = chunks.try_next().await? {
        writer.put(chunk).await.map_err(failed)?;
    }
    writer.shutdown().await.map_err(failed)
}

fn kept(task: &TaskKey) -> Path {
    Path::from(format!("tasks/{}", digest(&task.to_string())))
}

fn temporary(task: &TaskKey) -> Path {
    Path::from(format!("temporary/{}", digest(&task.to_string())))
}

fn path_of(task: &TaskKey, file: &FileRef) -> Path {
    Path::from(format!("{}/{}", kept(task), file.sha256()))
}

fn found<T>(result: object_store::Result<T>) -> Result<Option<T>, StoreError> {
    match result {
        Err(object_store::Error::NotFound { .. }) => Ok(None),
        other => other.map(Some).map_err(failed),
    }
}

fn failed(error: impl Display) -> StoreError {
    StoreError::Files(error.to_string())
}
