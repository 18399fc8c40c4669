//! The names of the protocol's headers, and the headers that a link adds.

use super::vocabulary;
use crate::read::{Entry, Table, is_header_name};
use crate::{ConfigError, SecretRef};

/// The protocol's description has both.
const TEST_SPELLINGS: [&str; 2] = ["x-gridsz-test", "x-gridz-test"];
const AUTHORIZATION: &str = "authorization";
const TAKEN: [&str; 7] =
    ["accept", "connection", "content-length", "content-type", "host", "transfer-encoding", "user-agent"];

/// Every name is a valid header name, in lower case.
#[derive(Clone, Debug)]
pub struct Headers {
    /// The spelling that we send.
    pub test: String,
    pub request_id: String,
    pub correlation_id: String,
    pub request_time: String,
    pub token: String,
}

/// One of a link's `headers`, which go with every call to its peer.
#[derive(Clone, Debug)]
pub struct ExtraHeader {
    /// In lower case.
    pub name: String,
    pub value: SecretRef,
    /// It was written as a secret, and not as the value itself.
    pub is_secret: bool,
}

impl ExtraHeader {
    pub(crate) fn read_all(link: &Table, protocol: &Headers) -> Result<Vec<Self>, ConfigError> {
        let mut headers: Vec<Self> = Vec::new();
        for (name, entry) in link.get_with("headers", Entry::members)?.unwrap_or_default() {
            let (name, text) = (name.to_ascii_lowercase(), entry.read::<String>()?);
            if !is_header_name(&name) {
                return Err(entry.error("is not a header name", "use letters, digits and hyphens"));
            }
            if protocol.is_set_by_us(&name) || headers.iter().any(|header| header.name == name) {
                return Err(entry.error("names a header that is sent already", "remove it"));
            }
            if text.contains(char::is_control) {
                return Err(entry.error("has a line break or another control character", "take it out"));
            }
            let secret = SecretRef::parse(&text);
            headers.push(Self {
                name,
                is_secret: secret.is_some(),
                value: secret.unwrap_or(SecretRef::Plain(text.into())),
            });
        }
        Ok(headers)
    }
}

impl Default for Headers {
    fn default() -> Self {
        Self {
            test: TEST_SPELLINGS[0].to_owned(),
            request_id: "x-request-id".to_owned(),
            correlation_id: "x-correlation-id".to_owned(),
            request_time: "requesttime".to_owned(),
            token: AUTHORIZATION.to_owned(),
        }
    }
}

impl Headers {
    /// The key under `wire.headers` for a header of the peer's that seems to be one which changes with each call.
    pub(crate) fn key_for(name: &str) -> Option<&'static str> {
        let name = vocabulary::plain(name);
        ["request_id", "correlation_id", "request_time"].into_iter().find(|key| name.ends_with(&vocabulary::plain(key)))
    }

    /// Whether the connector itself gives this header its value. `name` is in lower case.
    pub(crate) fn is_set_by_us(&self, name: &str) -> bool {
        let own = [&self.test, &self.request_id, &self.correlation_id, &self.request_time, &self.token];
        TAKEN.contains(&name) || own.iter().any(|known| *known == name)
    }

    /// Whether the headers of a request, as names and values, mark it as a test.
    pub fn mark_test<'a>(&self, headers: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> bool {
        let names = [self.test.as_str(), TEST_SPELLINGS[0], TEST_SPELLINGS[1]];
        headers
            .into_iter()
            .filter(|(name, _)| names.iter().any(|known| known.eq_ignore_ascii_case(name)))
            // A gateway joins repeated headers with commas.
            .flat_map(|(_, value)| value.split(|byte| *byte == b','))
            .any(|value| value.trim_ascii().eq_ignore_ascii_case(b"true"))
    }

    /// `Authorization` has `Bearer` before the token. Any other header has the token alone.
    pub fn token_is_bearer(&self) -> bool {
        self.token == AUTHORIZATION
    }

    pub(super) fn read(wire: &Table) -> Result<Self, ConfigError> {
        let table = wire.table("headers")?;
        let mut taken = TAKEN.map(str::to_owned).to_vec();
        let mut name = |key, default: &str| {
            let name = table.get::<String>(key)?.map_or_else(|| default.to_owned(), |name| name.to_ascii_lowercase());
            if !is_header_name(&name) {
                return Err(table.error(key, "is not a header name", "use letters, digits and hyphens"));
            }
            if taken.contains(&name) {
                return Err(table.error(key, "names a header that has another use", "give it a name of its own"));
            }
            taken.push(name.clone());
            Ok(name)
        };
        let default = Self::default();
        Ok(Self {
            token: name("token", &default.token)?,
            test: name("test", &default.test)?,
            request_id: name("request_id", &default.request_id)?,
            correlation_id: name("correlation_id", &default.correlation_id)?,
            request_time: name("request_time", &default.request_time)?,
        })
    }
}
