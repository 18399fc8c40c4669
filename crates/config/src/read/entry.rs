//! One value in the file.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::Path;

use toml::de::DeValue;

use super::urls::PlainHttp;
use super::{ConfigText, suggest};
use crate::settings::Kind;
use crate::{ConfigError, Place};

/// A value, and where it stands.
#[derive(Clone)]
pub(crate) struct Entry<'a> {
    pub place: Place,
    /// What is declared for this place.
    pub kind: &'static Kind,
    source: &'a ConfigText<'a>,
    value: &'a DeValue<'a>,
    /// A table that has this one's defaults, as a profile has those of its backend.
    beneath: Option<Box<Self>>,
}

/// A type that one setting can hold.
pub(crate) trait FromEntry: Sized {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError>;
}

impl<'a> Entry<'a> {
    pub fn root(source: &'a ConfigText<'a>, document: &'a DeValue<'a>, kind: &'static Kind) -> Self {
        Self { place: Place::file(&source.file), kind, source, value: document, beneath: None }
    }

    /// This table, with the members of the other that it lacks. Tables within both are merged in the same way.
    pub fn over(mut self, defaults: Self) -> Self {
        let are_tables = self.value.is_table() && defaults.value.is_table();
        self.beneath = are_tables.then(|| Box::new(defaults));
        self
    }

    pub fn read<T: FromEntry>(&self) -> Result<T, ConfigError> {
        T::from_entry(self)
    }

    pub fn error(&self, problem: impl Display, mend: impl Display) -> ConfigError {
        self.place.error(problem, mend)
    }

    /// The directory of the files that the configuration names.
    pub fn dir(&self) -> &'a Path {
        self.source.dir
    }

    pub fn plain_http(&self) -> &'a PlainHttp {
        self.source.plain_http.get_or_init(PlainHttp::default)
    }

    pub fn text(&self) -> Result<&'a str, ConfigError> {
        self.value.as_str().ok_or_else(|| self.wrong_type("text", "write one value, in quotes"))
    }

    pub fn flag(&self) -> Result<bool, ConfigError> {
        self.value.as_bool().ok_or_else(|| self.wrong_type("true or false", "write true or false, without quotes"))
    }

    pub fn integer(&self, range: RangeInclusive<u32>) -> Result<u32, ConfigError> {
        let mend = format!("write a whole number from {} to {}, without quotes", range.start(), range.end());
        let integer = self.value.as_integer().ok_or_else(|| self.wrong_type("a whole number", &mend))?;
        let number = u32::from_str_radix(integer.as_str(), integer.radix()).ok();
        number.filter(|number| range.contains(number)).ok_or_else(|| self.error("is out of range", mend))
    }

    /// Text, a number, or true or false, as JSON.
    pub fn scalar(&self) -> Result<serde_json::Value, ConfigError> {
        let json = match self.value {
            DeValue::String(text) => Some(text.as_ref().into()),
            DeValue::Boolean(flag) => Some((*flag).into()),
            DeValue::Integer(number) => i64::from_str_radix(number.as_str(), number.radix()).ok().map(Into::into),
            DeValue::Float(number) => number.as_str().parse().ok().map(serde_json::Value::Number),
            _ => None,
        };
        json.ok_or_else(|| self.wrong_type("text, a number, or true or false", "put it in quotes"))
    }

    /// One of a few words, in any letter case.
    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T, ConfigError> {
        let text = self.text()?;
        let found = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(text));
        found.map(|(_, value)| *value).ok_or_else(|| {
            let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
            self.error("has an unknown value", suggest(text, &words))
        })
    }

    pub fn items(&self) -> Result<Vec<Self>, ConfigError> {
        let items = self.value.as_array().ok_or_else(|| self.wrong_type("a list", "put it in brackets: [...]"))?;
        let entry = |(index, item): (usize, &'a toml::Spanned<DeValue<'a>>)| {
            self.inner(format!("{}[{index}]", self.place.key), self.kind.of_item(), item.span().start, item.get_ref())
        };
        Ok(items.iter().enumerate().map(entry).collect())
    }

    /// The members of a table whose keys the user chooses, in the file's order.
    pub fn members(&self) -> Result<Vec<(&'a str, Self)>, ConfigError> {
        let mend = || format!("write it as {{ key = value }}, or under a line [{}]", self.place.key);
        let table = self.value.as_table().ok_or_else(|| self.wrong_type("a table", &mend()))?;
        let mut members: Vec<_> = table.iter().collect();
        members.sort_by_key(|(name, _)| name.span().start);
        let entries = members.into_iter().map(|(name, value)| {
            let text: &str = name.get_ref();
            (text, self.inner(self.key_of(text), self.kind.of_member(text), name.span().start, value.get_ref()))
        });
        let mut defaults = self.beneath.as_ref().map_or(Ok(Vec::new()), |beneath| beneath.members())?;
        let merged = Vec::from_iter(entries.map(|(name, entry)| {
            let default = defaults.extract_if(.., |(known, _)| *known == name).next();
            (name, default.into_iter().fold(entry, |entry, (_, default)| entry.over(default)))
        }));
        Ok([merged, defaults].concat())
    }

    fn key_of(&self, name: &str) -> String {
        let dot = if self.place.key.is_empty() { "" } else { "." };
        format!("{}{dot}{}", self.place.key, name.escape_debug())
    }

    fn inner(&self, key: String, kind: &'static Kind, offset: usize, value: &'a DeValue<'a>) -> Self {
        let place = Place { file: self.place.file.clone(), line: Some(self.source.line(offset)), key };
        Self { place, kind, source: self.source, value, beneath: None }
    }

    fn wrong_type(&self, wanted: &str, mend: &str) -> ConfigError {
        self.error(format!("must be {wanted}, but is of type {}", self.value.type_str()), mend)
    }
}
