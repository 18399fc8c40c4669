//! The names of the protocol's headers.

use crate::ConfigError;
use crate::read::Table;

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

impl Headers {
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
        let table = wire.table("headers", &["test", "request_id", "correlation_id", "request_time", "token"])?;
        let mut taken = TAKEN.map(str::to_owned).to_vec();
        let mut name = |key, default: &str| {
            let name = table.get::<String>(key)?.map_or_else(|| default.to_owned(), |name| name.to_ascii_lowercase());
            if name.len() > 128 || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) {
                return Err(table.error(key, "is not a header name", "use letters, digits and hyphens"));
            }
            if taken.contains(&name) {
                return Err(table.error(key, "names a header that has another use", "give it a name of its own"));
            }
            taken.push(name.clone());
            Ok(name)
        };
        Ok(Self {
            token: name("token", AUTHORIZATION)?,
            test: name("test", TEST_SPELLINGS[0])?,
            request_id: name("request_id", "x-request-id")?,
            correlation_id: name("correlation_id", "x-correlation-id")?,
            request_time: name("request_time", "requesttime")?,
        })
    }
}
