//! The bytes of a file on their way to or from a caller: through us, or past a function by a signed URL.

use bytes::Bytes;
use equitri_protocol::Timestamp;
use equitri_protocol::files::{Attachment, FileRef};
use equitri_store::StoreError;
use equitri_store::files::{Bucket, Chunks, FileStore, UPLOAD_LIFETIME, UploadId};
use reqwest::Url;

use super::MAX_FILE_THROUGH_FUNCTION;
use super::headers::{disposition, inert_type};
use crate::connector::Connector;
use crate::task::OpenTask;

pub enum Download {
    Bytes { content_type: String, disposition: String, size: u64, bytes: Chunks },
    Redirect(Url),
}

pub struct Upload {
    pub id: String,
    pub url: Url,
    pub expires: Timestamp,
}

/// `None` if the store does not have the bytes.
pub async fn download(
    task: &OpenTask<'_>,
    attachment: &Attachment,
    file: &FileRef,
) -> Result<Option<Download>, StoreError> {
    let (store, key, disposition) = (task.connector.files()?, &task.record.key, disposition(&attachment.name));
    let content_type = match (inert_type(&attachment.content_type), store.bucket()) {
        (content_type, Some(bucket)) if file.size() > MAX_FILE_THROUGH_FUNCTION => {
            return Ok(Some(Download::Redirect(bucket.download_url(key, file, content_type, &disposition)?)));
        }
        // The Lambda adapter would read such a body as UTF-8, which the file need not be.
        (content_type, Some(_)) if content_type.starts_with("text/") => "application/octet-stream".to_owned(),
        (content_type, _) => content_type.to_owned(),
    };
    let bytes = store.chunks(key, file).await?;
    Ok(bytes.map(|bytes| Download::Bytes { content_type, disposition, size: file.size(), bytes }))
}

/// The peer asks for a file by its bytes, and not by its id.
pub async fn download_for_peer(task: &OpenTask<'_>, file: &FileRef) -> Result<Option<Download>, StoreError> {
    match task.connector.store.inventory(&task.record.key).await?.inventory.with_bytes(file) {
        Some(entry) => download(task, &entry.attachment, file).await,
        None => Ok(None),
    }
}

/// `None` where there is no bucket, so that a request can hold a file of any size.
pub fn begin_upload(task: &OpenTask, size: u64) -> Result<Option<Upload>, StoreError> {
    let Some(bucket) = task.connector.files()?.bucket() else { return Ok(None) };
    let (id, url) = bucket.begin_upload(&task.record.key, size)?;
    Ok(Some(Upload { id: id.to_string(), url, expires: task.connector.clock.now() + UPLOAD_LIFETIME }))
}

/// `None` unless the upload was made for this task, has arrived and has its size.
pub async fn uploaded(task: &OpenTask<'_>, id: &str) -> Result<Option<Bytes>, StoreError> {
    match task.connector.files()?.bucket().zip(UploadId::parse(id)) {
        Some((bucket, id)) => bucket.uploaded(&task.record.key, id).await,
        None => Ok(None),
    }
}

/// That of the signed URLs, if there are any.
pub fn bucket_origin(connector: &Connector) -> Option<String> {
    connector.files().ok().and_then(FileStore::bucket).map(Bucket::origin)
}
