//! The `Retry-After` header.

use std::time::{Duration, SystemTime};

use crate::Timestamp;

/// The wait that a `Retry-After` header asks for, or `None` if it asks for none or cannot be read.
///
/// A fraction is rounded up to a whole second. The result can be as long as [`Duration::MAX`]: the
/// caller applies its own cap.
pub fn retry_after(text: &str, now: Timestamp) -> Option<Duration> {
    let text = text.trim();
    let wait = match text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') {
        true => Duration::try_from_secs_f64(text.parse::<f64>().ok()?.ceil()).unwrap_or(Duration::MAX),
        false => {
            let since_epoch = httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::UNIX_EPOCH).ok()?;
            (Timestamp::default() + since_epoch).since(now)
        }
    };
    (!wait.is_zero()).then_some(wait)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wait(text: &str) -> Option<Duration> {
        retry_after(text, Timestamp::parse("2026-03-01T10:00:00Z").unwrap())
    }

    #[test]
    fn seconds_and_dates_ahead_are_obeyed() {
        assert_eq!(wait("120"), Some(Duration::from_secs(120)));
        assert_eq!(wait(" 90.5 "), Some(Duration::from_secs(91)));
        assert_eq!(wait("Sun, 01 Mar 2026 10:05:00 GMT"), Some(Duration::from_secs(300)));
        assert_eq!(wait(&"9".repeat(20)), Some(Duration::MAX));
        assert_eq!(wait(&"9".repeat(400)), Some(Duration::MAX));
    }

    #[test]
    fn anything_else_asks_for_nothing() {
        for text in ["Sun, 01 Mar 2026 09:55:00 GMT", "-3", "soon", "", "0", ".", "1.2.3", "NaN", "inf", "1e9", "é"] {
            assert_eq!(wait(text), None, "{text:?}");
        }
    }
}
