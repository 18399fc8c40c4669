//! A request from a link's peer.

use axum::body::Bytes;
use axum::extract::Request;
use axum::http::header::HOST;
use equitri_config::{Link, MAX_MESSAGE_BYTES, Message, WireError, is_loopback};
use equitri_engine::sync::unread;
use equitri_engine::{Connector, logs};
use equitri_protocol::Trace;
use percent_encoding::percent_decode_str;

use crate::{Origin, Problem, read_body};

/// The optional headers are stored with the task, whose item must stay small.
const MAX_HEADER_CHARS: usize = 128;

pub struct PeerCall<'a> {
    pub link: &'a Link,
    /// What follows the link's name.
    pub path: String,
    pub trace: Trace,
    pub body: Bytes,
}

impl<'a> PeerCall<'a> {
    /// Finds the link, and checks the caller before it reads the body.
    pub async fn accept(connector: &'a Connector, request: Request) -> Result<Self, Problem> {
        let (head, body) = request.into_parts();
        let rest = head.uri.path().trim_start_matches("/equitri/");
        let (name, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let link = connector.link(&percent_decode_str(name).decode_utf8_lossy()).ok_or_else(Problem::unknown_link)?;
        let address = head.extensions.get::<Origin>().and_then(|origin| origin.address);
        connector
            .auth
            .peer(link, &head.headers, address)
            .await
            .map_err(|error| Problem::caller_refused(connector, error, name))?;

        let names = &link.wire.headers;
        let header =
            |name: &String| Some(head.headers.get(name)?.to_str().ok()?.chars().take(MAX_HEADER_CHARS).collect());
        let trace = Trace {
            test: names.mark_test(head.headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes()))),
            correlation_id: header(&names.correlation_id),
            request_id: header(&names.request_id),
            request_time: header(&names.request_time),
        };
        logs::about_conversation(trace.correlation_id.as_deref());
        Ok(Self { link, path: path.to_owned(), trace, body: read_body(body, MAX_MESSAGE_BYTES).await? })
    }

    /// Reads the call as `message`. One that cannot be read is noted for the link's health, and refused.
    pub async fn read<T>(
        &self,
        connector: &Connector,
        message: Message,
        read: impl FnOnce(&Link, &str, &[u8]) -> Result<T, WireError>,
    ) -> Result<T, Problem> {
        let error = match read(self.link, &self.path, &self.body) {
            Ok(read) => return Ok(read),
            Err(error) => error,
        };
        unread::note(connector, self.link, self.link.unread_call(message, &self.path, &self.body, &error)).await;
        Err(error.into())
    }
}

/// The connector's root, as the caller has addressed it.
pub fn address_of(request: &Request) -> String {
    let origin = request.extensions().get::<Origin>().cloned().unwrap_or_default();
    let named = request.headers().get(HOST).and_then(|host| host.to_str().ok());
    let host =
        origin.host.as_deref().or(named).or(request.uri().authority().map(|it| it.as_str())).unwrap_or("localhost");
    // A proxy may have ended TLS for us, and only loopback goes without.
    let is_plain = !origin.tls && format!("http://{host}").parse().is_ok_and(|url| is_loopback(&url));
    format!("{}://{host}{}", if is_plain { "http" } else { "https" }, origin.base_path)
}
