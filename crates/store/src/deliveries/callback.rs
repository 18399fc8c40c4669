//! A write's request to be called when its operation ends.

use std::fmt;

use serde::{Deserialize, Serialize};
use url::Url;

/// Its headers and its URL's query may be secrets, so `Debug` shows neither.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Callback {
    pub url: Url,
    pub headers: Vec<(String, String)>,
    pub template: Option<String>,
}

impl fmt::Debug for Callback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Callback").field("host", &self.url.host_str()).finish_non_exhaustive()
    }
}
