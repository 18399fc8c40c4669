//! Downloads a file from a URL that the configuration did not give.

use std::net::IpAddr;
use std::time::Duration;

use equitri_config::Downloads;
use equitri_protocol::files::FileFailure::{self, Lasting, Passing};
use reqwest::header::{CONTENT_ENCODING, CONTENT_TYPE, LOCATION};
use reqwest::{Method, Response, StatusCode};
use serde::de::IgnoredAny;
use url::{Host, Url};

use crate::body::{read_as_sent, read_body};
use crate::guard::{Guard, admits};
use crate::{Certificates, Connection, Network, NoAnswer, Obstacle, Outgoing};

const MAX_REDIRECTS: usize = 3;
const PRIVATE: &str = "its host is a private address, which allowed_addresses does not list";

pub struct Download<'a> {
    pub network: &'a dyn Network,
    /// The one origin that the configuration trusts, and that gets its credentials.
    pub home: Option<&'a Url>,
    pub downloads: &'a Downloads,
    pub timeout: Duration,
}

pub struct Downloaded {
    pub bytes: Vec<u8>,
    pub content_type: Option<String>,
}

impl Downloaded {
    /// A 200 is no proof that it is the file which was listed: a sign-in page has one too, and so do some errors.
    pub fn expected_as(self, content_type: &str, size: Option<u64>) -> Result<Self, FileFailure> {
        let cause = match (size, self.bytes.len() as u64) {
            (Some(said), size) if said != size => format!("it has {size} bytes, but its member says {said}"),
            (None, 0) => "it is empty".to_owned(),
            _ => match self.impostor(content_type).filter(|_| size.is_none()) {
                Some(what) => format!("its host answered with {what}"),
                None => return Ok(Self { content_type: Some(self.true_type(content_type)), ..self }),
            },
        };
        Err(Passing(cause))
    }

    /// What has come in place of a file of this type, if it is the sort of thing that stands for an error.
    fn impostor(&self, expected: &str) -> Option<&'static str> {
        let has_type = |wanted| self.content_type.as_ref().is_some_and(|it| it.contains(wanted));
        let is_binary = infer::is_mime_supported(expected) && !expected.starts_with("text/");
        let is_json = || {
            self.bytes.trim_ascii_start().starts_with(b"{") && serde_json::from_slice::<IgnoredAny>(&self.bytes).is_ok()
        };
        match () {
            () if expected != "text/html" && (has_type("text/html") || infer::text::is_html(&self.bytes)) => {
                Some("a web page")
            }
            () if is_binary && infer::text::is_xml(&self.bytes) => Some("XML"),
            () if (is_binary || (expected.starts_with("text/") && has_type("json"))) && is_json() => Some("JSON"),
            () => None,
        }
    }

    /// A phone can save a HEIC as `.jpg`. Of other types the bytes say too little: a `.docx` is a zip file.
    fn true_type(&self, expected: &str) -> String {
        let image = infer::get(&self.bytes).filter(|found| found.matcher_type() == infer::MatcherType::Image);
        let given = Some(expected).filter(|it| *it != "application/octet-stream").or(self.content_type.as_deref());
        image.map(|found| found.mime_type()).or(given).unwrap_or(expected).to_owned()
    }
}

impl Download<'_> {
    /// `at_home` makes a GET with the credentials. No message quotes the URL, whose query may hold a secret.
    pub async fn file<F: Future<Output = Result<Response, String>>>(
        &self,
        url: &str,
        limit: u64,
        at_home: impl Fn(Url) -> F,
    ) -> Result<Downloaded, FileFailure> {
        let url = Url::options().base_url(self.home).parse(url);
        let url = url.map_err(|error| Lasting(format!("its address is not a URL: {error}")))?;
        let download = async {
            let response = self.get(url, at_home).await?;
            if response.status() != StatusCode::OK {
                return Err(Passing(format!("its host answered {}", response.status())));
            }
            let header =
                |name| response.headers().get(name).and_then(|it| it.to_str().ok()).map(str::to_ascii_lowercase);
            let (content_type, encoding) = (header(CONTENT_TYPE), header(CONTENT_ENCODING));
            // Without that header, what looks like gzip is the file itself.
            let bytes = match encoding.filter(|encoding| encoding != "identity") {
                Some(_) => read_body(response, limit as usize).await,
                None => read_as_sent(response, limit as usize).await,
            };
            Ok(Downloaded {
                bytes: bytes.map_err(Passing)?.ok_or_else(|| FileFailure::too_large(limit))?,
                content_type,
            })
        };
        let late = |_| Passing(format!("it did not arrive within {} s", self.timeout.as_secs()));
        tokio::time::timeout(self.timeout, download).await.map_err(late)?
    }

    /// Follows redirects, each through the guard. Once one has led away from home, none gets the credentials.
    pub(crate) async fn get<F: Future<Output = Result<Response, String>>>(
        &self,
        mut url: Url,
        at_home: impl Fn(Url) -> F,
    ) -> Result<Response, FileFailure> {
        let mut home = self.home;
        for _ in 0..=MAX_REDIRECTS {
            if !url.username().is_empty() || url.password().is_some() {
                return Err(Lasting("its URL holds credentials".to_owned()));
            }
            home = home.filter(|home| home.origin() == url.origin() && home.scheme() == url.scheme());
            let response = match home {
                Some(_) => at_home(url).await.map_err(Passing)?,
                None => self.abroad(url).await?,
            };
            match redirection(&response) {
                Some(next) => url = next,
                None => return Ok(response),
            }
        }
        Err(Passing(format!("it is redirected more than {MAX_REDIRECTS} times")))
    }

    async fn abroad(&self, url: Url) -> Result<Response, FileFailure> {
        check(self.downloads, &url).map_err(|cause| Lasting(cause.to_owned()))?;
        let guard = Some(Guard { allowed: self.downloads.allowed.clone() });
        let connection = Connection::Strict { guard, connect_timeout: self.timeout, is_new: false };
        let mut request = Outgoing { connection, ..Outgoing::new(Method::GET, url, Certificates::default()) };
        request.set_header("accept", "*/*");
        self.network.send(request).await.map_err(failure)
    }
}

/// Where an answer redirects to.
pub(crate) fn redirection(response: &Response) -> Option<Url> {
    let location = response.headers().get(LOCATION).filter(|_| response.status().is_redirection())?;
    response.url().join(location.to_str().ok()?).ok()
}

/// What can be told from the URL alone. A name is checked by the resolver that the connection uses.
fn check(downloads: &Downloads, url: &Url) -> Result<(), &'static str> {
    let address = match url.host() {
        Some(Host::Ipv4(address)) => Some(IpAddr::from(address)),
        Some(Host::Ipv6(address)) => Some(address.into()),
        _ => None,
    };
    match url.scheme() {
        _ if address.is_some_and(|address| !admits(&downloads.allowed, address)) => Err(PRIVATE),
        "https" => Ok(()),
        "http" if address.is_some_and(|address| downloads.lists(address)) => Ok(()),
        _ => Err("its URL is not HTTPS"),
    }
}

fn failure(failure: NoAnswer) -> FileFailure {
    if failure.obstacle == Obstacle::PrivateAddress { Lasting(PRIVATE.to_owned()) } else { Passing(failure.into()) }
}
