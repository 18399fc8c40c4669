//! A target's `file`: its requests carry the file of an `attachment.added`.

use super::events::FILE_EVENT;
use crate::ConfigError;
use crate::read::Table;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FileBody {
    /// The body is the file.
    Raw,
    /// A form, with the file in this field. The members of the target's template are its other fields.
    Multipart { field: String },
}

impl FileBody {
    pub(super) fn read(target: &Table, events: &[&str]) -> Result<Option<Self>, ConfigError> {
        let has = |key| target.entry(key).is_some();
        let raw = target.get_with("file", |entry| entry.choice(&[("raw", true), ("multipart", false)]))?;
        let (key, problem, mend) = match raw {
            Some(true) | None if has("file_field") => ("file_field", "is for a form", r#"add file = "multipart""#),
            None => return Ok(None),
            _ if events != [FILE_EVENT] => ("events", "must be those of files", r#"write ["attachment.added"]"#),
            _ if has("for_each") => ("for_each", "does not go with `file`", "remove it: each file is one delivery"),
            _ if !has("key") => {
                ("file", "needs a key, so that each file goes once", r#"add key = "{orgId}-{taskId}-{item.id}""#)
            }
            Some(true) if has("template") => {
                ("template", "has no place beside a raw file", r#"use file = "multipart""#)
            }
            Some(true) => return Ok(Some(Self::Raw)),
            Some(false) => {
                return Ok(Some(Self::Multipart { field: target.get("file_field")?.unwrap_or_else(|| "file".into()) }));
            }
        };
        Err(target.error(key, problem, mend))
    }
}
