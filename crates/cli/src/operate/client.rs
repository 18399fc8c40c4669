//! Calls to the backend's API, and what to tell a person when one fails.

use std::error::Error;
use std::fmt;
use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use equitri_config::is_loopback;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue, IF_MATCH, LOCATION};
use reqwest::{Certificate, Method, RequestBuilder, Response, StatusCode, Url, redirect};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::layout::{FAULTY_ROWS, members, table};
use crate::terminal::printable;

const KEY_VARIABLE: &str = "EQUITRI_API_KEY";
const CA_VARIABLE: &str = "EQUITRI_CA";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// The gateway gives up after 30 s.
const TIMEOUT: Duration = Duration::from_secs(35);
/// A large file on a slow line.
const FILE_TIMEOUT: Duration = Duration::from_secs(600);
const DEFAULT_LIMIT: usize = 50;
/// Between the tries of a read within a long command, which one throttled request must not end.
const PAUSES: [Duration; 3] = [Duration::from_millis(200), Duration::from_secs(1), Duration::from_secs(3)];

pub struct Client {
    http: reqwest::Client,
    base: Url,
}

/// How much of a list to read.
#[derive(Clone, Copy, Default, PartialEq, clap::Args)]
pub struct Extent {
    /// Show no more than this [default: 50]
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// Show all, however many
    #[arg(long, conflicts_with = "limit")]
    all: bool,
}

#[derive(Default)]
pub struct List {
    pub items: Vec<Value>,
    /// The list was not read to its end.
    pub more: bool,
    /// The index that it came from is still being built.
    pub incomplete: bool,
}

/// A problem document of the API's.
#[derive(Debug)]
pub struct Refused {
    status: StatusCode,
    pub code: String,
    detail: String,
    /// Those of a file that are at fault.
    rows: Vec<Value>,
}

#[derive(Deserialize)]
struct Page {
    items: Vec<Value>,
    next: Option<String>,
    #[serde(default)]
    incomplete: bool,
}

impl Extent {
    pub const ALL: Self = Self { limit: None, all: true };

    fn limit(self) -> usize {
        if self.all { usize::MAX } else { self.limit.map_or(DEFAULT_LIMIT, NonZeroUsize::get) }
    }
}

impl Client {
    pub fn new(url: &str) -> Result<Self> {
        let base = base(url)?;
        let builder = reqwest::Client::builder()
            .user_agent(concat!("equitri/", env!("CARGO_PKG_VERSION")))
            .default_headers(HeaderMap::from_iter([(AUTHORIZATION, authorization()?)]))
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(TIMEOUT);
        let builder = authorities()?.into_iter().fold(builder, reqwest::ClientBuilder::add_root_certificate);
        // A proxy would carry the key off this machine in the clear.
        Ok(Self { http: if is_loopback(&base) { builder.no_proxy() } else { builder }.build()?, base })
    }

    pub async fn get(&self, path: &[&str]) -> Result<Value> {
        self.get_with(path, &()).await
    }

    pub async fn get_with(&self, path: &[&str], query: &impl Serialize) -> Result<Value> {
        self.send(self.request(Method::GET, path).query(query)).await
    }

    /// As [`Self::get_with`], and tries again unless the connector has refused the request itself.
    pub async fn get_patiently(&self, path: &[&str], query: &impl Serialize) -> Result<Value> {
        for pause in PAUSES {
            match self.get_with(path, query).await {
                Err(error) if error.downcast_ref().is_none_or(|it: &Refused| it.status.is_server_error()) => {
                    tokio::time::sleep(pause).await;
                }
                answer => return answer,
            }
        }
        self.get_with(path, query).await
    }

    /// The gateway passes a body of this type on as it is, whatever its encoding.
    pub async fn post_bytes(&self, path: &[&str], query: &impl Serialize, body: Vec<u8>) -> Result<Value> {
        self.send(
            self.request(Method::POST, path).query(query).header(CONTENT_TYPE, "application/octet-stream").body(body),
        )
        .await
    }

    /// Whether it is done, and not only accepted.
    pub async fn delete(&self, path: &[&str], query: &impl Serialize) -> Result<bool> {
        let answer =
            self.request(Method::DELETE, path).query(query).send().await.map_err(|error| self.no_answer(&error))?;
        match answer.status() {
            StatusCode::NO_CONTENT => Ok(true),
            StatusCode::ACCEPTED => Ok(false),
            status => self.read(answer).await.and_then(|_| Err(self.stranger(status))),
        }
    }

    pub async fn post(&self, path: &[&str], body: Option<Value>) -> Result<Value> {
        self.send(self.request(Method::POST, path).json(&body.unwrap_or(json!({})))).await
    }

    pub async fn post_if(&self, path: &[&str], body: Value, etag: Option<String>) -> Result<Value> {
        self.send_if(Method::POST, path, body, etag).await
    }

    pub async fn send_if(&self, method: Method, path: &[&str], body: Value, etag: Option<String>) -> Result<Value> {
        let etag = etag.map(HeaderValue::try_from).transpose().context("the etag holds a control character")?;
        let condition = etag.map(|etag| (IF_MATCH, etag)).into_iter().collect();
        self.send(self.request(method, path).headers(condition).json(&body)).await
    }

    pub async fn put_file(
        &self,
        path: &[&str],
        query: &impl Serialize,
        content_type: &str,
        bytes: Vec<u8>,
    ) -> Result<Value> {
        let content_type = HeaderValue::try_from(content_type).context("the type holds a control character")?;
        let request = self.request(Method::PUT, path).query(query).header(CONTENT_TYPE, content_type);
        self.send(request.timeout(FILE_TIMEOUT).body(bytes)).await
    }

    pub async fn upload(&self, url: &str, bytes: Vec<u8>) -> Result<()> {
        signed(Method::PUT, url, bytes).await.map(drop)
    }

    pub async fn download(&self, path: &[&str]) -> Result<Vec<u8>> {
        let answer = self.request(Method::GET, path).timeout(FILE_TIMEOUT).send().await;
        let mut answer = answer.map_err(|error| self.no_answer(&error))?;
        match (answer.status(), answer.headers().get(LOCATION).and_then(|url| url.to_str().ok())) {
            (StatusCode::OK, _) => {}
            (StatusCode::TEMPORARY_REDIRECT, Some(url)) => answer = signed(Method::GET, url, Vec::new()).await?,
            (status, _) => return self.read(answer).await.and(Err(self.stranger(status))),
        }
        Ok(answer.bytes().await.map_err(|error| self.no_answer(&error))?.into())
    }

    pub async fn oldest(&self, path: &[&str], filters: &impl Serialize, extent: Extent) -> Result<List> {
        self.list(path, filters, "oldest", extent).await
    }

    pub async fn latest(&self, path: &[&str], filters: &impl Serialize, extent: Extent) -> Result<List> {
        self.list(path, filters, "newest", extent).await
    }

    /// Follows the pages, of which any may be short or empty.
    async fn list(&self, path: &[&str], filters: &impl Serialize, order: &str, extent: Extent) -> Result<List> {
        let (mut items, mut cursor, mut incomplete) = (Vec::new(), None, false);
        loop {
            let wanted = (extent.limit() - items.len()).min(u32::MAX as usize);
            let request = self.request(Method::GET, path).query(filters).query(&[("order", order)]);
            let page = self.send(request.query(&[("limit", wanted)]).query(&[("cursor", cursor)])).await?;
            let page: Page = serde_json::from_value(page).map_err(|_| self.stranger(StatusCode::OK))?;
            items.extend(page.items);
            (cursor, incomplete) = (page.next, incomplete || page.incomplete);
            if cursor.is_none() || items.len() >= extent.limit() {
                return Ok(List { items, more: cursor.is_some(), incomplete });
            }
        }
    }

    fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().push("v1").extend(path);
        }
        self.http.request(method, url)
    }

    async fn send(&self, request: RequestBuilder) -> Result<Value> {
        self.read(request.send().await.map_err(|error| self.no_answer(&error))?).await
    }

    async fn read(&self, answer: Response) -> Result<Value> {
        let status = answer.status();
        let body = answer.bytes().await.map_err(|error| self.no_answer(&error))?;
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        match (status, body["code"].as_str().zip(body["detail"].as_str())) {
            _ if status.is_success() && body.is_object() => Ok(body),
            (StatusCode::UNAUTHORIZED, Some(_)) => bail!("{} does not accept the key in {KEY_VARIABLE}", self.base),
            (_, Some((code, detail))) if code != "not_found" => {
                let rows = members(&body["rows"]).to_vec();
                Err(Refused { status, code: code.to_owned(), detail: detail.to_owned(), rows }.into())
            }
            _ if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
                bail!("{} answered {status}: try again", self.base)
            }
            _ => Err(self.stranger(status)),
        }
    }

    fn no_answer(&self, error: &reqwest::Error) -> anyhow::Error {
        let causes = std::iter::successors(Some(error as &dyn Error), |&error| error.source());
        let cause = printable(causes.last().unwrap_or(error));
        if cause.contains("UnknownIssuer") {
            anyhow!("cannot trust {}: {cause}. Name its certificate's authority in {CA_VARIABLE}", self.base)
        } else if error.is_connect() {
            anyhow!("cannot reach {}: {cause}. Is the connector running, and is --url or EQUITRI_URL right?", self.base)
        } else {
            anyhow!("no answer from {}: {cause}. The command may still have had its effect", self.base)
        }
    }

    fn stranger(&self, status: StatusCode) -> anyhow::Error {
        anyhow!(
            "{} answered {status}, and not as the API does: give the part of the address that comes before /v1",
            self.base
        )
    }
}

/// A call to a signed URL. It gets no API key, and no message quotes it.
async fn signed(method: Method, url: &str, body: Vec<u8>) -> Result<Response> {
    let url = Url::parse(url).ok().filter(|url| url.scheme() == "https" || is_loopback(url));
    let url = url.context("the connector gave a signed URL that is not HTTPS")?;
    let builder = reqwest::Client::builder().redirect(redirect::Policy::none()).connect_timeout(CONNECT_TIMEOUT);
    let client = if is_loopback(&url) { builder.no_proxy() } else { builder }.timeout(FILE_TIMEOUT).build()?;
    let answer = client.request(method, url).body(body).send().await.and_then(Response::error_for_status);
    answer.map_err(reqwest::Error::without_url).context("the call to the bucket failed")
}

impl fmt::Display for Refused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.rows.len() <= 1 {
            return write!(f, "{} ({})", printable(&self.detail), printable(&self.code));
        }
        let rows = table(&self.rows, FAULTY_ROWS).join("\n");
        write!(f, "nothing was done, since these rows are at fault ({})\n{rows}", printable(&self.code))
    }
}

impl Error for Refused {}

/// No message quotes the text, which may hold a password.
fn base(text: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let url = url.context("the connector's URL must be whole, as in https://host/stage or http://127.0.0.1:8080")?;
    ensure!(
        url.scheme() == "https" || is_loopback(&url),
        "the key goes over plain HTTP on loopback only: use https://"
    );
    let bare = url.username().is_empty() && url.password().is_none() && url.query().or(url.fragment()).is_none();
    ensure!(bare, "the connector's URL must have no user, password, query or fragment");
    Ok(url)
}

/// For a connector whose certificate is from a private authority.
fn authorities() -> Result<Vec<Certificate>> {
    let Some(path) = std::env::var_os(CA_VARIABLE).filter(|path| !path.is_empty()) else { return Ok(Vec::new()) };
    let found =
        equitri_config::read_certificates(path.as_ref()).map_err(|problem| anyhow!("{CA_VARIABLE} {problem}"))?;
    Ok(found.iter().map(|der| Certificate::from_der(der)).collect::<Result<_, _>>()?)
}

/// The key is no argument, since other users of a machine can read those.
fn authorization() -> Result<HeaderValue> {
    let key = std::env::var_os(KEY_VARIABLE).unwrap_or_default();
    let key = key.to_string_lossy();
    let key = key.trim_start_matches('\u{feff}').trim();
    ensure!(!key.is_empty(), "set {KEY_VARIABLE} to an API key (`equitri dev` without a file takes \"dev\")");
    let value = HeaderValue::try_from(format!("Bearer {key}"));
    let mut value = value.map_err(|_| anyhow!("{KEY_VARIABLE} holds a line break or another control character"))?;
    value.set_sensitive(true);
    Ok(value)
}
