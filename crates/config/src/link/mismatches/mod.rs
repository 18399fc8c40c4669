//! Holds a link's paths and messages against the peer's OpenAPI file, without calling anyone.

mod body;
mod request;

use super::Link;
use crate::ConfigError;
use crate::proposal::Exchange;
use crate::schema::Api;
use crate::wire::Message;

/// One way in which a message of ours departs from the file.
struct Mismatch {
    problem: String,
    mend: String,
}

impl Link {
    /// Each way in which our messages would break the file that `wire.openapi` names. `None` if it names none.
    pub fn mismatches(&self) -> Option<Vec<ConfigError>> {
        let (file, setting) = self.wire.openapi.as_ref()?;
        let api = match Api::load(file) {
            Ok(api) => api,
            Err(problem) => return Some(vec![setting.error(problem, "name the peer's file, saved beside this one")]),
        };
        let called = Message::ALL.map(|message| request::operation(self, &api, message));
        // Where a path is wrong, the rest is held against the operation that was probably meant.
        let exchanges = Exchange::find_all(&api).unwrap_or_default();
        let is_called = |exchange: &&Exchange| {
            Message::ALL.iter().any(|it| called.iter().flatten().any(|known| std::ptr::eq(*known, exchange.of(*it))))
        };
        let meant = exchanges.iter().find(is_called).or(exchanges.first());

        let mut found = Vec::new();
        for (message, operation) in Message::ALL.into_iter().zip(called) {
            if operation.is_none() {
                found.push(request::unknown_path(self, message, meant));
            }
            if let Some(operation) = operation.or(meant.map(|exchange| exchange.of(message))) {
                found.extend(request::parameters(self, message, operation));
                found.extend(body::mismatches(self, &api, message, operation, meant));
            }
        }
        Some(found.into_iter().map(|mismatch| setting.error(mismatch.problem, mismatch.mend)).collect())
    }
}
