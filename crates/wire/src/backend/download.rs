//! Downloading one of a record's files.

use equitri_config::backend::{FileSource, Members, Prepared};
use equitri_protocol::backend::{Place, RecordMember};
use equitri_protocol::files::FileFailure::{self, Lasting, Passing};
use equitri_protocol::files::{decode_text, media_type};
use serde_json::Value;
use tokio::time::Instant;

use super::{BackendClient, Payload};
use crate::download::{Download, Downloaded};

/// Such a file is in memory nearly four times over while it is decoded.
const MAX_BASE64_FILE: u64 = 10_000_000;
/// For the line breaks in base64, and the JSON around it.
const SLACK_BYTES: usize = 1024 * 1024;

impl BackendClient<'_> {
    /// Only the backend's own origin gets the credentials. `limit` is the link's `max_file`.
    pub async fn download(
        &self,
        members: &Members,
        member: &RecordMember,
        names: &Value,
        limit: u64,
    ) -> Result<Downloaded, FileFailure> {
        if member.size.is_some_and(|size| size > limit) {
            return Err(FileFailure::too_large(limit));
        }
        let mut names = names.clone();
        (names["id"], names["item"]) = (member.id.as_str().into(), member.item.clone());
        let prepare = |request| self.prepare(request, &names).map_err(|unsent| Lasting(unsent.detail));
        let downloaded = match &members.source {
            Some(FileSource::Url(place)) => {
                let url = place.text(&member.item).ok_or_else(|| Lasting(format!("it has nothing at {place}")))?;
                self.get(members, &url, &[], limit).await?
            }
            Some(FileSource::Raw(request)) => {
                let Prepared { url, headers, .. } = prepare(request)?;
                self.get(members, url.as_str(), &headers, limit).await?
            }
            Some(FileSource::Base64(request, place)) => self.get_base64(&prepare(request)?, place, limit).await?,
            None => return Err(Lasting("the backend has no `download`".to_owned())),
        };
        let listed = members.content_type.as_ref().and_then(|place| place.text(&member.item));
        downloaded.expected_as(&media_type(listed.as_deref(), &member.text), member.size)
    }

    async fn get(
        &self,
        members: &Members,
        url: &str,
        headers: &[(String, String)],
        limit: u64,
    ) -> Result<Downloaded, FileFailure> {
        let home = self.backend.test_url.as_ref().filter(|_| self.test_header.is_some()).unwrap_or(&self.backend.url);
        let download =
            Download { network: self.network, home: Some(home), downloads: &members.downloads, timeout: self.timeout };
        let headers = Vec::from_iter(
            headers
                .iter()
                .map(|(name, value)| (name.as_str(), value.as_str()))
                .chain(self.test_header.zip(Some("TRUE"))),
        );
        download.file(url, limit, |url| self.credentials.get(self.target, url, &headers)).await
    }

    async fn get_base64(&self, request: &Prepared, place: &Place, limit: u64) -> Result<Downloaded, FileFailure> {
        let too_large = match limit > MAX_BASE64_FILE {
            true => Lasting(format!("it is larger than the {MAX_BASE64_FILE} bytes that can come as base64")),
            false => FileFailure::too_large(limit),
        };
        let limit = limit.min(MAX_BASE64_FILE) as usize;
        let payload = Payload { answer_limit: limit / 3 * 4 + SLACK_BYTES, ..Payload::json(request) };
        let answered = self.send(request, &payload, &[], Instant::now() + self.timeout).await;
        let (answer, _) = answered.map_err(|failure| Passing(failure.unquoted_cause()))?;
        match answer.status {
            200 if answer.body.len() >= payload.answer_limit => return Err(too_large),
            200 => {}
            status => return Err(Passing(format!("the backend answered {status}"))),
        }
        let json: Option<Value> = serde_json::from_slice(&answer.body).ok();
        drop(answer);
        let text = json.as_ref().and_then(|json| place.get(json)?.as_str());
        let bytes =
            text.and_then(decode_text).ok_or_else(|| Passing(format!("the answer has no base64 at {place}")))?;
        if bytes.len() > limit { Err(too_large) } else { Ok(Downloaded { bytes, content_type: None }) }
    }
}
