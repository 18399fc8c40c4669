//! One member of a task's attachments, read as a file.

use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::{Engine, alphabet};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{FileRef, FileRules, MAX_FILES};
use crate::history::clip;
use crate::{Id, Pointer, canonical};

pub(super) const MAX_NAME_CHARS: usize = 255;
const MAX_URL_CHARS: usize = 8000;
const UNKNOWN_TYPE: &str = "application/octet-stream";

const TYPES: [(&str, &str); 13] = [
    ("jpg", "image/jpeg"),
    ("jpeg", "image/jpeg"),
    ("png", "image/png"),
    ("gif", "image/gif"),
    ("webp", "image/webp"),
    ("heic", "image/heic"),
    ("txt", "text/plain"),
    ("csv", "text/csv"),
    ("pdf", "application/pdf"),
    ("doc", "application/msword"),
    ("docx", "application/vnd.openxmlformats-officedocument.wordprocessingml.document"),
    ("xls", "application/vnd.ms-excel"),
    ("xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
];

/// The field of a member by which its file travels.
#[derive(Clone, Debug, PartialEq)]
pub enum Carrier {
    /// It holds the file in base64.
    Inline(Pointer),
    /// It holds the address from which the file is downloaded.
    Url(Pointer),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    /// The member's id. One that has none, or one that cannot stand in a path, gets a hash in its place.
    pub id: String,
    pub name: String,
    pub content_type: String,
    /// As far as the member shows it.
    pub size: Option<u64>,
    pub whereabouts: Whereabouts,
}

/// Where a member says that its bytes are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Whereabouts {
    Stored(FileRef),
    Url(String),
    /// In the member itself, as the backend wrote it or as it was stored before the link had `files`.
    Text,
    Nowhere,
}

impl Carrier {
    pub fn place(&self) -> &Pointer {
        let (Self::Inline(place) | Self::Url(place)) = self;
        place
    }

    pub fn is_inline(&self) -> bool {
        matches!(self, Self::Inline(_))
    }

    pub fn reference(&self, member: &Value) -> Option<FileRef> {
        FileRef::in_value(self.place().get(member)?)
    }

    /// Whether two members carry the same file. `None` unless both show its hash.
    pub(crate) fn same_file(&self, a: &Value, b: &Value) -> Option<bool> {
        let file = |member| self.reference(member).filter(|file| !file.is_verbatim());
        Some(file(a)? == file(b)?)
    }

    /// Whether a peer that holds this member of ours may show another value in its carrier, or none.
    pub(crate) fn may_differ(&self, member: &Value) -> bool {
        self.is_inline() || self.reference(member).is_some()
    }
}

impl FileRules {
    /// The task's files, each with its member and an id that no other has.
    pub fn attachments<'a>(&self, task: &'a Value) -> Vec<(Attachment, &'a Value)> {
        let mut found: Vec<(Attachment, &Value)> = Vec::new();
        for member in self.set.list(task).iter().take(MAX_FILES) {
            let is_free = |id: &String| found.iter().all(|(earlier, _)| earlier.id != *id);
            let id = self.id_of(member).filter(is_free).or_else(|| Some(self.hashed_id(member)).filter(is_free));
            found.extend(id.map(|id| (self.attachment(id, member), member)));
        }
        found
    }

    pub(super) fn attachment(&self, id: String, member: &Value) -> Attachment {
        let text = |place: &Option<Pointer>| place.as_ref()?.get(member)?.as_str().filter(|text| !text.is_empty());
        let name = clip(text(&self.name).unwrap_or(&id), MAX_NAME_CHARS);
        let declared = self.size.as_ref().and_then(|place| place.get(member)?.as_u64());
        let carried = self.carrier.place().get(member).and_then(Value::as_str).unwrap_or_default();
        let (whereabouts, size) = match (carried.parse::<FileRef>(), &self.carrier) {
            (Ok(file), _) => (Whereabouts::Stored(file.clone()), Some(file.file_size())),
            _ if carried.is_empty() => (Whereabouts::Nowhere, declared),
            (_, Carrier::Inline(_)) => (Whereabouts::Text, Some(carried.trim_end_matches('=').len() as u64 * 3 / 4)),
            (_, Carrier::Url(_)) => (Whereabouts::Url(clip(carried, MAX_URL_CHARS)), declared),
        };
        Attachment { content_type: media_type(text(&self.content_type), &name), id, name, size, whereabouts }
    }

    pub fn id_of(&self, member: &Value) -> Option<String> {
        let id = self.set.id.get(member)?;
        let text = id.as_str().or(id.as_number().map(|number| number.as_str()))?;
        text.parse::<Id>().ok().map(|_| text.to_owned())
    }

    fn hashed_id(&self, member: &Value) -> String {
        let unusable = self.set.id.get(member).filter(|id| !id.is_null() && self.id_of(member).is_none());
        hex::encode(&Sha256::digest(canonical(unusable.unwrap_or(member)))[..8])
    }
}

/// A media type that can stand in a header: the one that was given, or else the one that the name suggests.
pub fn media_type(given: Option<&str>, name: &str) -> String {
    let given = given.unwrap_or_default().split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    let is_token = |part: &str| {
        (1..=127).contains(&part.len()) && part.chars().all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c))
    };
    // These two are what a client sends if it is told nothing.
    let says_nothing = [UNKNOWN_TYPE, "application/x-www-form-urlencoded"].contains(&given.as_str());
    if !says_nothing && given.split_once('/').is_some_and(|(kind, subtype)| is_token(kind) && is_token(subtype)) {
        return given;
    }
    TYPES.iter().find(|(known, _)| has_extension(name, known)).map_or(UNKNOWN_TYPE, |(_, kind)| kind).to_owned()
}

pub(super) fn has_extension(name: &str, wanted: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, extension)| extension.eq_ignore_ascii_case(wanted))
}

/// Reads base64 as systems write it: in lines, without padding, in the alphabet for URLs, or as a `data:` URL.
pub fn decode_text(text: &str) -> Option<Vec<u8>> {
    let text = text.strip_prefix("data:").and_then(|url| url.split_once(";base64,")).map_or(text, |(_, data)| data);
    let plain = |byte| match byte {
        b'-' => b'+',
        b'_' => b'/',
        other => other,
    };
    let text: Vec<u8> = text.bytes().filter(|byte| !byte.is_ascii_whitespace()).map(plain).collect();
    let config = GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
    GeneralPurpose::new(&alphabet::STANDARD, config).decode(text).ok().filter(|bytes| !bytes.is_empty())
}
