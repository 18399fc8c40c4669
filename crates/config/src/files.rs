//! `[links.NAME.files]`: how photos and documents travel on a link.

use std::time::Duration;

use bytesize::{ByteSize, MB};
use equitri_protocol::files::{Carrier, FileRules, MAX_FILES};
use equitri_protocol::{Pointer, SetShape};
use url::Url;

use crate::fields::{optional_place, refuse_overlap};
use crate::read::{Entry, SECOND};
use crate::{ConfigError, Downloads};

/// A function holds a file in memory, beside its base64.
pub const LARGEST_FILE: u64 = 50 * MB;
const LARGEST_TASK: u64 = 250 * MB;

#[derive(Debug)]
pub struct Files {
    pub rules: FileRules,
    /// Within a member, also in the mode `inline`: where a source names a file by its URL.
    pub url: Pointer,
    /// For one download, and in the mode `inline` for a FETCH. Default 30 s.
    pub timeout: Duration,
    pub contents: Resend,
    /// The peer follows a redirect to a signed URL. Default true.
    pub redirect: bool,
    /// The connector's address as the peer knows it. Default: the one that its FETCH came to.
    pub our_url: Option<Url>,
    pub downloads: Downloads,
}

/// Which contents a version that we serve has, in the mode `inline`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resend {
    All,
    /// Only those that the peer is not known to hold.
    New,
}

impl Files {
    /// In place of the link's `timeout`, where a FETCH carries the files.
    pub fn fetch_timeout(&self) -> Option<Duration> {
        self.rules.carrier.is_inline().then_some(self.timeout)
    }

    pub(crate) fn read(entry: &Entry, attachments: &SetShape) -> Result<Self, ConfigError> {
        let table = entry.table()?;
        let inline = table.get_with("mode", |entry| entry.choice(&[("inline", true), ("url", false)]))?;
        let inline = inline.ok_or_else(|| table.error("mode", "is missing", r#"add mode = "inline" or "url""#))?;
        let place = |key| Ok::<_, ConfigError>(table.get(key)?.unwrap_or_else(|| Pointer::new([key])));
        let (content, url) = (place("content")?, place("url")?);
        let (key, carrier) =
            if inline { ("content", Carrier::Inline(content)) } else { ("url", Carrier::Url(url.clone())) };
        let types = table.get_with("types", Entry::items)?.unwrap_or_default();
        let rules = FileRules {
            set: SetShape { carrier: Some(carrier.clone()), ..attachments.clone() },
            carrier,
            name: optional_place(&table, "name", "name")?,
            content_type: optional_place(&table, "content_type", "contentType")?,
            size: optional_place(&table, "size", "size")?,
            max_file: table.get_with("max_file", |entry| size(entry, LARGEST_FILE))?.unwrap_or(5 * MB),
            max_task: table.get_with("max_task", |entry| size(entry, LARGEST_TASK))?.unwrap_or(50 * MB),
            max_count: table.get_with("max_count", |it| it.integer(1..=MAX_FILES as u32))?.unwrap_or(20) as usize,
            types: types.iter().map(file_type).collect::<Result<_, _>>()?,
        };
        let fields = [("name", &rules.name), ("content_type", &rules.content_type), ("size", &rules.size)];
        let fields = fields.into_iter().filter_map(|(key, place)| Some((key, place.as_ref()?)));
        refuse_overlap(
            &table,
            &Vec::from_iter(fields.chain([("the id", &rules.set.id), (key, rules.carrier.place())])),
        )?;
        let contents =
            table.get_with("contents", |entry| entry.choice(&[("all", Resend::All), ("new", Resend::New)]))?;
        Ok(Self {
            rules,
            url,
            timeout: table.duration("timeout", SECOND..=80 * SECOND)?.unwrap_or(30 * SECOND),
            contents: contents.unwrap_or(Resend::All),
            redirect: table.get("redirect")?.unwrap_or(true),
            our_url: table.get("our_url")?,
            downloads: Downloads::read(&table)?,
        })
    }
}

fn size(entry: &Entry, largest: u64) -> Result<u64, ConfigError> {
    let size = entry.text().ok().and_then(|text| text.trim().parse::<ByteSize>().ok()).map(|size| size.as_u64());
    let size =
        size.ok_or_else(|| entry.error("is not a size", r#"write it with a unit, in quotes: "5MB", "512KiB""#))?;
    let mend = || format!("use from \"1B\" to \"{}MB\"", largest / MB);
    (1..=largest).contains(&size).then_some(size).ok_or_else(|| entry.error("is out of range", mend()))
}

fn file_type(entry: &Entry) -> Result<String, ConfigError> {
    let text = entry.text()?.trim().trim_start_matches("*.").trim_start_matches('.').to_ascii_lowercase();
    let is_word =
        |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c));
    match text.split_once('/') {
        Some((kind, subtype)) if is_word(kind) && (subtype == "*" || is_word(subtype)) => Ok(text),
        None if is_word(&text) => Ok(text),
        _ => Err(entry.error("is not a type of file", r#"write an extension or a media type: "pdf", "image/*""#)),
    }
}
