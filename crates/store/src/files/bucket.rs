//! S3, and the signed URLs by which bodies that are too large for a function go to and from it.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SignatureLocation, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use bytes::Bytes;
use equitri_protocol::TaskKey;
use equitri_protocol::files::FileRef;
use equitri_wire::aws_host;
use object_store::aws::AmazonS3Builder;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt, RetryConfig};
use reqwest::{Method, StatusCode};
use url::Url;
use uuid::Uuid;

use super::transport::Transport;
use super::{Chunks, FileStore, failed, found, path_of, temporary, write};
use crate::StoreError;

/// For how long the URL of an upload can be used.
pub const UPLOAD_LIFETIME: Duration = Duration::from_secs(15 * 60);
/// A redirect is followed at once.
const DOWNLOAD_LIFETIME: Duration = Duration::from_secs(5 * 60);

#[derive(Clone)]
pub struct Bucket {
    objects: Arc<dyn ObjectStore>,
    /// The bucket's root, with a slash at its end.
    url: Url,
    region: String,
    credentials: Credentials,
    transport: Transport,
}

/// Everything is explicit, so that nothing is searched for credentials.
pub struct BucketAccess {
    pub name: String,
    pub region: String,
    /// In place of S3's own address.
    pub endpoint: Option<String>,
    pub key_id: String,
    pub secret: String,
    pub token: Option<String>,
}

/// Names one upload, and the size that it was signed for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UploadId {
    random: Uuid,
    size: u64,
}

impl FileStore {
    /// It makes no call, and builds its HTTP client on first use.
    pub fn in_bucket(access: BucketAccess) -> Result<Self, StoreError> {
        let BucketAccess { name, region, endpoint, key_id, secret, token } = access;
        let is_s3 = endpoint.is_none();
        let endpoint = endpoint.unwrap_or_else(|| format!("https://{name}.{}", aws_host("s3", &region)));
        let url =
            format!("{}/{}", endpoint.trim_end_matches('/'), if is_s3 { String::new() } else { format!("{name}/") });
        let credentials = Credentials::new(&key_id, &secret, token.clone(), None, "bucket");
        let retry = RetryConfig { max_retries: 2, retry_timeout: Duration::from_secs(10), ..RetryConfig::default() };
        let transport = Transport::default();
        let mut builder = AmazonS3Builder::new()
            .with_bucket_name(name)
            .with_region(&region)
            .with_endpoint(endpoint)
            .with_virtual_hosted_style_request(is_s3)
            .with_access_key_id(key_id)
            .with_secret_access_key(secret)
            .with_retry(retry)
            .with_disable_bulk_delete(true)
            .with_http_connector(transport.clone());
        if let Some(token) = token {
            builder = builder.with_token(token);
        }
        let objects = Arc::new(builder.build().map_err(failed)?);
        let bucket =
            Bucket { objects: objects.clone(), url: url.parse().map_err(failed)?, region, credentials, transport };
        Ok(Self { objects, folder: None, bucket: Some(bucket) })
    }
}

impl Bucket {
    /// That of its signed URLs.
    pub fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    /// The URL takes a PUT of exactly this many bytes.
    pub fn begin_upload(&self, task: &TaskKey, size: u64) -> Result<(UploadId, Url), StoreError> {
        let id = UploadId { random: Uuid::new_v4(), size };
        Ok((id, self.signed_url(&Method::PUT, &temporary_path(task, id), &[], Some(size))?))
    }

    /// `None` unless the upload was made for this task, has arrived and has its size.
    ///
    /// Its URL can be used again, so the caller hashes and stores these very bytes, and never copies the object.
    pub async fn uploaded(&self, task: &TaskKey, id: UploadId) -> Result<Option<Bytes>, StoreError> {
        let object = found(self.objects.get(&temporary_path(task, id)).await)?;
        let Some(object) = object.filter(|object| object.meta.size == id.size) else { return Ok(None) };
        object.bytes().await.map(Some).map_err(failed)
    }

    /// S3 answers the URL with the file, and with these values of `Content-Type` and `Content-Disposition`.
    pub fn download_url(
        &self,
        task: &TaskKey,
        file: &FileRef,
        content_type: &str,
        disposition: &str,
    ) -> Result<Url, StoreError> {
        let query = [("response-content-type", content_type), ("response-content-disposition", disposition)];
        self.signed_url(&Method::GET, &path_of(task, file), &query, None)
    }

    /// Stores the answer to a FETCH, and gives the URL at which the peer gets it.
    pub async fn park_answer(&self, task: &TaskKey, json: Chunks) -> Result<Url, StoreError> {
        let path = temporary_path(task, format!("{}.json", Uuid::new_v4().simple()));
        write(self.objects.clone(), path.clone(), json).await?;
        self.signed_url(&Method::GET, &path, &[("response-content-type", "application/json")], None)
    }

    /// Makes a call that object_store lacks. Gives the answer's status and text.
    pub(super) async fn call(
        &self,
        method: Method,
        path: &Path,
        query: &[(&str, &str)],
    ) -> Result<(StatusCode, String), StoreError> {
        let url = self.signed_url(&method, path, query, None)?;
        let unanswered = |error: reqwest::Error| failed(error.without_url());
        let answer = self.transport.client().map_err(failed)?.request(method, url).send().await.map_err(unanswered)?;
        Ok((answer.status(), answer.text().await.map_err(unanswered)?))
    }

    /// With `upload`, it takes exactly that many bytes. object_store's own signer refuses to bind a length.
    fn signed_url(
        &self,
        method: &Method,
        path: &Path,
        query: &[(&str, &str)],
        upload: Option<u64>,
    ) -> Result<Url, StoreError> {
        let mut url = self.url.join(path.as_ref()).map_err(failed)?;
        add_query(&mut url, query.iter().copied());
        let lifetime = if upload.is_some() { UPLOAD_LIFETIME } else { DOWNLOAD_LIFETIME };
        let mut settings = SigningSettings::default();
        (settings.signature_location, settings.expires_in) = (SignatureLocation::QueryParams, Some(lifetime));
        let (identity, length) = (self.credentials.clone().into(), upload.map(|size| size.to_string()));
        let signer = SigningParams::builder().identity(&identity).region(&self.region).name("s3");
        let signer = signer.time(SystemTime::now()).settings(settings).build().map_err(failed)?;
        let headers = length.iter().map(|length| ("content-length", length.as_str()));
        let request = SignableRequest::new(method.as_str(), url.as_str(), headers, SignableBody::UnsignedPayload);
        let signed = sign(request.map_err(failed)?, &signer.into()).map_err(failed)?;
        add_query(&mut url, signed.output().params().iter().map(|(name, value)| (*name, value.as_ref())));
        Ok(url)
    }
}

/// A space is written as `%20`, since servers disagree on a plus.
fn add_query<'a>(url: &mut Url, pairs: impl Iterator<Item = (&'a str, &'a str)>) {
    let query = url.query_pairs_mut().extend_pairs(pairs).finish().query().unwrap_or_default().replace('+', "%20");
    url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
}

impl UploadId {
    pub fn parse(text: &str) -> Option<Self> {
        let (random, size) = text.split_once('-')?;
        Some(Self { random: random.parse().ok()?, size: size.parse().ok()? })
    }
}

impl fmt::Display for UploadId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.random.simple(), self.size)
    }
}

fn temporary_path(task: &TaskKey, name: impl fmt::Display) -> Path {
    Path::from(format!("{}/{name}", temporary(task)))
}
