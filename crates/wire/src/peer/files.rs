//! The calls to a peer that bring files: a FETCH with their contents, and the download of one.

use equitri_config::{Files, Link, Message, WireError};
use equitri_protocol::files::FileFailure;
use equitri_protocol::{TaskKey, Trace};
use reqwest::{Method, Response};
use url::Url;

use super::{Call, FetchAnswer, Keeper, PeerFailure, Peers, inline, is_gone};
use crate::download::{Download, Downloaded, redirection};

impl Peers {
    /// The link's credentials go along only to the link's own origin.
    pub async fn download(&self, link: &Link, files: &Files, url: &str, test: bool) -> Result<Downloaded, FileFailure> {
        let trace = Trace { test, ..Trace::default() };
        self.downloader(link, files).file(url, files.rules.max_file, |url| self.get(link, url, &trace)).await
    }

    /// A peer that cannot answer with so much itself may redirect.
    pub(super) async fn fetch_inline(
        &self,
        link: &Link,
        files: &Files,
        key: &TaskKey,
        trace: &Trace,
        keeper: Option<&dyn Keeper>,
    ) -> Result<FetchAnswer, PeerFailure> {
        let mut response = self.call(&Call::of(link, Message::Fetch, key, None, trace)).await?;
        if is_gone(&response) {
            return Ok(FetchAnswer::Gone(response.status()));
        }
        if let Some(url) = redirection(&response) {
            let redirected = self.downloader(link, files).get(url, |url| self.get(link, url, trace)).await;
            response =
                redirected.map_err(|failure| format!("the peer redirects its answer, and {}", failure.cause()))?;
        }
        let body = inline::read(self.successful(response)?, &files.rules, keeper).await?;
        let task = body.map_err(|limit| WireError::TooLarge { limit }).and_then(|body| link.read_task(&body));
        Ok(task.map_or_else(FetchAnswer::Invalid, |(count, document)| FetchAnswer::Version(count, document)))
    }

    async fn get(&self, link: &Link, url: Url, trace: &Trace) -> Result<Response, String> {
        let call = Call { link, method: Method::GET, url, accept: "*/*", body: None, trace };
        self.call(&call).await.map_err(|failure| failure.cause)
    }

    fn downloader<'a>(&'a self, link: &'a Link, files: &'a Files) -> Download<'a> {
        Download { network: &*self.network, home: Some(&link.url), downloads: &files.downloads, timeout: files.timeout }
    }
}
