//! The kinds of value that several sections use.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use equitri_protocol::{Id, Pointer, RetryMode};
use url::Url;

use super::{Entry, FromEntry};
use crate::{ConfigError, is_loopback};

pub(crate) const SECOND: Duration = Duration::from_secs(1);
pub(crate) const MINUTE: Duration = Duration::from_secs(60);
pub(crate) const HOUR: Duration = Duration::from_secs(3600);
pub(crate) const DAY: Duration = Duration::from_secs(24 * 3600);

const UNITS: [(char, Duration); 4] = [('d', DAY), ('h', HOUR), ('m', MINUTE), ('s', SECOND)];

pub(crate) fn is_header_name(name: &str) -> bool {
    (1..=128).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

impl Entry<'_> {
    pub fn duration(&self, range: RangeInclusive<Duration>) -> Result<Duration, ConfigError> {
        let duration = self.text().ok().and_then(parse_duration).ok_or_else(|| {
            self.error("is not a duration", r#"write a whole number with s, m, h or d, in quotes: "90s", "4h""#)
        })?;
        let (least, most) = (spell(*range.start()), spell(*range.end()));
        match duration {
            _ if duration < *range.start() => Err(self.error("is too short", format!("use \"{least}\" or more"))),
            _ if duration > *range.end() => Err(self.error("is too long", format!("use \"{most}\" or less"))),
            _ => Ok(duration),
        }
    }

    /// Checks `text`, which is this entry's or made from it, as a URL that we may call.
    pub fn url_from(&self, text: &str) -> Result<Url, ConfigError> {
        self.plain_http().callable_url(text).map_err(|unfit| self.error(unfit.problem, unfit.mend))
    }

    /// The URL of an issuer or its keys. Whoever could change that answer could sign in, so `plain_http` does not apply.
    pub fn issuers_url(&self) -> Result<Url, ConfigError> {
        let url = Some(self.read::<Url>()?).filter(|url| url.scheme() == "https" || is_loopback(url));
        url.ok_or_else(|| self.error("is not HTTPS", "start it with https://, which an issuer always needs"))
    }
}

impl FromEntry for bool {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        entry.flag()
    }
}

/// Text that is not empty.
impl FromEntry for String {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        match entry.text()? {
            "" => Err(entry.error("is empty", "give it a value, or remove it")),
            text => Ok(text.to_owned()),
        }
    }
}

impl FromEntry for Id {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        entry.text()?.parse().map_err(|error| entry.error(error, "use an id that is safe as one segment of a path"))
    }
}

impl FromEntry for Pointer {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        let mend = r#"write a JSON Pointer, with a slash before each key: "/header/updateCount""#;
        let pointer = entry.text()?.parse::<Self>().ok().filter(|pointer| !pointer.keys().contains(&String::new()));
        let shallow = pointer.filter(|pointer| pointer.keys().len() < equitri_protocol::MAX_DOCUMENT_DEPTH);
        shallow.ok_or_else(|| entry.error("is not the place of a field", mend))
    }
}

/// HTTPS, or HTTP on loopback and to the hosts in `network.plain_http`.
impl FromEntry for Url {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        entry.url_from(entry.text()?)
    }
}

impl FromEntry for RetryMode {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        entry.choice(&[
            ("constant", Self::Constant),
            ("linear", Self::Linear),
            ("quadratic", Self::Quadratic),
            ("exponential", Self::Exponential),
        ])
    }
}

impl<T: FromEntry> FromEntry for Vec<T> {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        entry.items()?.iter().map(Entry::read).collect()
    }
}

impl<T: FromEntry> FromEntry for BTreeMap<String, T> {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        entry.members()?.iter().map(|(name, value)| Ok(((*name).to_owned(), value.read()?))).collect()
    }
}

fn parse_duration(text: &str) -> Option<Duration> {
    let (number, unit) = UNITS.iter().find_map(|(letter, unit)| Some((text.trim().strip_suffix(*letter)?, unit)))?;
    Some(unit.saturating_mul(number.trim_end().parse().ok()?))
}

fn spell(duration: Duration) -> String {
    let seconds = duration.as_secs();
    let fits = |(_, unit): &(char, Duration)| seconds > 0 && seconds.is_multiple_of(unit.as_secs());
    let (letter, unit) = UNITS.into_iter().find(fits).unwrap_or(('s', SECOND));
    format!("{}{letter}", seconds / unit.as_secs())
}
