//! What is wrong with a configuration, where, and how to mend it.

use std::fmt;
use std::sync::Arc;

/// It never quotes a value from the file, since any value may be a misplaced secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {problem}\n  mend: {mend}")]
pub struct ConfigError {
    pub place: Place,
    pub problem: String,
    pub mend: String,
}

/// Where a setting stands. What is checked after loading keeps one, to report on it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub file: Arc<str>,
    /// Counted from 1.
    pub line: Option<usize>,
    /// Such as `links.gridsz.retry.interval`. Empty for the file as a whole.
    pub key: String,
}

impl Place {
    pub(crate) fn file(file: &str) -> Self {
        Self { file: file.into(), line: None, key: String::new() }
    }

    pub(crate) fn error(&self, problem: impl fmt::Display, mend: impl fmt::Display) -> ConfigError {
        ConfigError { place: self.clone(), problem: problem.to_string(), mend: mend.to_string() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        if let Some(line) = self.line {
            write!(f, ", line {line}")?;
        }
        if !self.key.is_empty() {
            write!(f, ": {}", self.key)?;
        }
        Ok(())
    }
}
