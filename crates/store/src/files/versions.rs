//! Old versions of objects. In a bucket with versioning, a delete only hides an object behind a marker.
//!
//! object_store knows nothing of versions, so these calls are made by signed URL.

use object_store::path::Path;
use reqwest::{Method, StatusCode};

use super::{Bucket, failed};
use crate::StoreError;

/// Each has up to 1,000 versions.
const MAX_PAGES: usize = 100;

impl Bucket {
    /// Removes every version and marker under the prefix. A bucket that never had versioning lists none.
    pub(super) async fn erase_versions(&self, prefix: &Path) -> Result<(), StoreError> {
        let prefix = format!("{prefix}/");
        for _ in 0..MAX_PAGES {
            let (status, page) =
                self.call(Method::GET, &Path::default(), &[("versions", ""), ("prefix", &prefix)]).await?;
            if status == StatusCode::FORBIDDEN {
                tracing::warn!("old versions of erased files were not looked for: allow s3:ListBucketVersions");
                return Ok(());
            }
            require_success(status, "list")?;
            for (key, version) in versions_in(&page).filter(|(key, _)| key.starts_with(&prefix)) {
                let (status, _) = self.call(Method::DELETE, &Path::from(key), &[("versionId", version)]).await?;
                require_success(status, "delete")?;
            }
            if element(&page, "IsTruncated") != Some("true") {
                return Ok(());
            }
        }
        Err(failed("a task has more old versions of files than one sweep removes"))
    }
}

/// The key and the id of each version and each marker. Neither our keys nor S3's ids have a character that XML escapes.
fn versions_in(page: &str) -> impl Iterator<Item = (&str, &str)> {
    let entries = |name| {
        let pieces = page.split(format!("<{name}>").as_str()).skip(1).collect::<Vec<_>>();
        pieces.into_iter().filter_map(|entry| element(entry, "Key").zip(element(entry, "VersionId")))
    };
    // Markers go last, so that a crash cannot bring a deleted file back into view.
    entries("Version").chain(entries("DeleteMarker"))
}

/// The text of the first element of this name.
fn element<'a>(xml: &'a str, name: &str) -> Option<&'a str> {
    Some(xml.split_once(&format!("<{name}>"))?.1.split_once('<')?.0)
}

fn require_success(status: StatusCode, verb: &str) -> Result<(), StoreError> {
    let refusal = || failed(format!("the bucket answered {status} when asked to {verb} old versions of a file"));
    status.is_success().then_some(()).ok_or_else(refusal)
}
