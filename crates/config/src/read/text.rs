//! The text of a configuration, from the file to parsed TOML.

use std::cell::OnceCell;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use toml::de::{DeTable, DeValue};

use super::PlainHttp;
use crate::{ConfigError, Place};

const MAX_FILE_BYTES: u64 = 8 * 1024 * 1024;

/// A configuration's text.
pub(crate) struct ConfigText<'a> {
    pub(super) file: Arc<str>,
    text: &'a str,
    pub(super) dir: &'a Path,
    line_ends: Vec<usize>,
    pub(super) plain_http: OnceCell<PlainHttp>,
}

impl<'a> ConfigText<'a> {
    pub fn new(file: &str, text: &'a str, dir: &'a Path) -> Self {
        let line_ends = text.match_indices('\n').map(|(offset, _)| offset).collect();
        Self { file: file.into(), text, dir, line_ends, plain_http: OnceCell::new() }
    }

    /// Says which of its URLs may be plain HTTP. Call it before the first is read.
    pub fn check_urls_by(&self, plain_http: &PlainHttp) {
        self.plain_http.get_or_init(|| plain_http.clone());
    }

    pub fn parse(&self) -> Result<DeValue<'a>, ConfigError> {
        // The error's own `Display` would print the line, and any secret on it.
        let table = DeTable::parse(self.text).map_err(|error| {
            let line = error.span().map(|span| self.line(span.start));
            // Word processors and chat programs put in look-alikes that an editor does not show.
            let text = line.and_then(|line| self.text.lines().nth(line - 1)).unwrap_or_default();
            let mend = match text.chars().find(|c| "\r\u{a0}\u{200b}‘’“”`".contains(*c)) {
                _ if error.message().contains("duplicate") => "remove one of the two".to_owned(),
                Some('\r') => "save the file with LF or CRLF line ends".to_owned(),
                Some(odd) => format!("retype this line without the character {odd} (U+{:04X})", u32::from(odd)),
                None => "correct this line: text needs quotes around it, and each bracket its partner".to_owned(),
            };
            Place { line, ..Place::file(&self.file) }.error(format!("is not valid TOML: {}", error.message()), mend)
        })?;
        if table.get_ref().is_empty() {
            return Err(Place::file(&self.file).error("has no settings", "`equitri init` writes a file to start from"));
        }
        Ok(DeValue::Table(table.into_inner()))
    }

    pub(super) fn line(&self, offset: usize) -> usize {
        self.line_ends.partition_point(|end| *end < offset) + 1
    }
}

/// The configuration or a file that it names, without its byte order mark.
pub(crate) fn text_file(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    if std::fs::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other("it is larger than 8 MiB"));
    }
    let text = String::from_utf8(bytes).map_err(|_| io::Error::other("it is not UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}
