//! A table whose keys are known.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::time::Duration;

use equitri_protocol::{Id, Retry};

use super::{Entry, FromEntry, suggest};
use crate::settings::Setting;
use crate::{ConfigError, Place};

const MAX_NAME_CHARS: usize = 64;

pub(crate) struct Table<'a> {
    pub place: Place,
    members: Vec<(&'a str, Entry<'a>)>,
}

impl<'a> Entry<'a> {
    /// A table that has no keys but those which are declared for its place in the file.
    pub fn table(&self) -> Result<Table<'a>, ConfigError> {
        let members = self.members()?;
        let known = Vec::from_iter(self.kind.settings().map(|setting| setting.key));
        match members.iter().find(|(name, _)| !known.contains(name)) {
            Some((name, entry)) => Err(entry.error("is an unknown key", suggest(name, &known))),
            None => Ok(Table { place: self.place.clone(), members }),
        }
    }

    /// For a setting that is a text, or a table which has that text under `main`. Gives the text, and the table.
    pub fn text_or_table(&self, main: &str, example: &str) -> Result<(Self, Table<'a>), ConfigError> {
        if self.members().is_err() {
            return Ok((self.clone(), Table { place: self.place.clone(), members: Vec::new() }));
        }
        let table = self.table()?;
        let text =
            table.entry(main).ok_or_else(|| table.error(main, "is missing", format!("add {main} = {example}")))?;
        Ok((text.clone(), table))
    }
}

impl<'a> Table<'a> {
    pub fn entry(&self, key: &str) -> Option<&Entry<'a>> {
        self.members.iter().find(|(name, _)| *name == key).map(|(_, entry)| entry)
    }

    /// The key of the first of these settings that this table has.
    pub fn first_of(&self, settings: &[Setting]) -> Option<&'static str> {
        settings.iter().map(|setting| setting.key).find(|key| self.entry(key).is_some())
    }

    /// Adds the members of another table that this one lacks.
    pub fn or(mut self, defaults: Self) -> Self {
        let lacking = Vec::from_iter(defaults.members.into_iter().filter(|(name, _)| self.entry(name).is_none()));
        self.members.extend(lacking);
        self
    }

    /// `None` also for `false`, by which a user turns off a section that a profile has.
    pub fn unless_off(&self, key: &str) -> Option<&Entry<'a>> {
        self.entry(key).filter(|entry| !matches!(entry.flag(), Ok(false)))
    }

    pub fn get<T: FromEntry>(&self, key: &str) -> Result<Option<T>, ConfigError> {
        self.get_with(key, Entry::read)
    }

    pub fn get_with<T>(
        &self,
        key: &str,
        read: impl FnOnce(&Entry<'a>) -> Result<T, ConfigError>,
    ) -> Result<Option<T>, ConfigError> {
        self.entry(key).map(read).transpose()
    }

    /// `example` is a value as TOML spells it, for the mend.
    pub fn require<T: FromEntry>(&self, key: &str, example: &str) -> Result<T, ConfigError> {
        self.get(key)?.ok_or_else(|| self.error(key, "is missing", format!("add {key} = {example}")))
    }

    /// An error on the line of `key`, or on the table's own if the key is missing.
    pub fn error(&self, key: &str, problem: impl Display, mend: impl Display) -> ConfigError {
        self.place_of(key).error(problem, mend)
    }

    /// An inner table. One that is missing is empty.
    pub fn table(&self, key: &str) -> Result<Self, ConfigError> {
        let table = self.get_with(key, Entry::table)?;
        Ok(table.unwrap_or_else(|| Self { place: self.place_of(key), members: Vec::new() }))
    }

    /// Sections that the user names, such as `[links.NAME]`. Names end up in paths, keys and metrics.
    pub fn named<T>(
        &self,
        key: &str,
        read: impl Fn(&Id, &Entry<'a>) -> Result<T, ConfigError>,
    ) -> Result<BTreeMap<Id, T>, ConfigError> {
        let section = |(name, entry): (&str, Entry<'a>)| {
            let plain =
                name.len() <= MAX_NAME_CHARS && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
            let name = name.parse().ok().filter(|_| plain).ok_or_else(|| {
                entry.error("is not a usable name", format!("use 1 to {MAX_NAME_CHARS} of A-Z, a-z, 0-9, - and _"))
            })?;
            let value = read(&name, &entry)?;
            Ok((name, value))
        };
        self.get_with(key, Entry::members)?.unwrap_or_default().into_iter().map(section).collect()
    }

    pub fn duration(&self, key: &str, range: RangeInclusive<Duration>) -> Result<Option<Duration>, ConfigError> {
        self.get_with(key, |entry| entry.duration(range))
    }

    /// This table's `mode`, `interval` and `max`, with both times within `range`.
    pub fn retry(&self, default: Retry, range: RangeInclusive<Duration>) -> Result<Retry, ConfigError> {
        let mode = self.get("mode")?.unwrap_or(default.mode);
        match (self.duration("interval", range.clone())?, self.duration("max", range)?) {
            (Some(interval), Some(max)) if max < interval => {
                Err(self.error("max", "is shorter than the interval", "raise max, or shorten the interval"))
            }
            // A default gives way to what the user wrote.
            (interval, max) => {
                let interval = interval.unwrap_or(default.interval.min(max.unwrap_or(Duration::MAX)));
                Ok(Retry { mode, interval, max: max.unwrap_or(default.max.max(interval)) })
            }
        }
    }

    fn place_of(&self, key: &str) -> Place {
        let missing = || {
            let dot = if self.place.key.is_empty() { "" } else { "." };
            Place { key: format!("{}{dot}{key}", self.place.key), ..self.place.clone() }
        };
        self.entry(key).map_or_else(missing, |entry| entry.place.clone())
    }
}
