//! Writes proposed settings as TOML, with a mark on each that a person must look at.

use std::fmt::Display;

use serde_json::Value;

/// One table. Its values are given as TOML spells them.
pub(super) struct Section {
    name: String,
    lines: Vec<String>,
    guesses: Vec<String>,
}

impl Section {
    pub fn new(name: String) -> Self {
        Self { name, lines: Vec::new(), guesses: Vec::new() }
    }

    pub fn inner(&self, key: &str) -> Self {
        Self::new(format!("{}.{key}", self.name))
    }

    pub fn set(&mut self, key: &str, value: impl Display) {
        self.lines.push(format!("{key} = {value}"));
    }

    /// A setting that no file can know.
    pub fn ask(&mut self, key: &str, value: impl Display, what: &str) {
        self.lines.push(format!("{:<43} # yours: {what}", format!("{key} = {value}")));
    }

    pub fn guess(&mut self, key: &str, value: impl Display, why: &str) {
        self.lines.push(format!("{:<43} # guess: {why}", format!("{key} = {value}")));
        self.guesses.push(format!("{}.{key} = {value} ({why})", self.name));
    }

    /// It is a guess if there is a doubt.
    pub fn set_or_guess(&mut self, key: &str, value: impl Display, doubt: Option<&str>) {
        match doubt {
            Some(why) => self.guess(key, value, why),
            None => self.set(key, value),
        }
    }

    pub fn remark(&mut self, sentence: &str) {
        self.lines.push(format!("# {sentence}"));
    }

    /// An empty table is left out.
    pub fn append_to(self, text: &mut String, guesses: &mut Vec<String>) {
        if !self.lines.is_empty() {
            *text += &format!("\n[{}]\n{}\n", self.name, self.lines.join("\n"));
        }
        guesses.extend(self.guesses);
    }
}

/// A JSON string is also a TOML one, but for the character DEL.
pub(crate) fn quoted(text: impl Display) -> String {
    Value::from(text.to_string()).to_string().replace('\u{7f}', "\\u007f")
}

pub(super) fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    format!("[{}]", Vec::from_iter(items.into_iter().map(quoted)).join(", "))
}
