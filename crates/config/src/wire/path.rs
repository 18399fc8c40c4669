//! The paths of the three messages: filled in for a call, and matched for a request.

use equitri_protocol::{Id, TaskKey};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::layout::Field;
use super::{Message, WireError};
use crate::ConfigError;
use crate::read::{Entry, FromEntry, Table};

/// All but the unreserved characters, since servers disagree on what `+` and `;` mean in a path.
pub(crate) const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Clone, Debug)]
pub(crate) struct Paths {
    pub indication: PathPattern,
    fetch: PathPattern,
    sync: PathPattern,
}

#[derive(Clone, Debug)]
pub(crate) struct PathPattern {
    segments: Vec<Segment>,
    trailing_slash: bool,
}

/// The ids that a request's path held.
#[derive(Default)]
pub(crate) struct PathIds {
    pub org_id: Option<Id>,
    pub task_id: Option<Id>,
}

#[derive(Clone, Debug, PartialEq)]
enum Segment {
    Literal(String),
    OrgId,
    TaskId,
}

impl Paths {
    /// A path that is not given is `like`'s, or else the default. A SYNC goes where its FETCH does.
    pub fn read(wire: &Table, key: &str, like: Option<&Self>) -> Result<Self, ConfigError> {
        let table = wire.table(key, &["indication", "fetch", "sync"])?;
        let of_task = |entry: &Entry| {
            let path: PathPattern = entry.read()?;
            if !(path.carries(Field::OrgId) && path.carries(Field::TaskId)) {
                return Err(entry.error("does not identify a task", "put both {orgId} and {taskId} in it"));
            }
            Ok(path)
        };
        let like = like.cloned().unwrap_or_default();
        let fetch = table.get_with("fetch", of_task)?;
        Ok(Self {
            indication: table.get("indication")?.unwrap_or(like.indication),
            sync: table.get_with("sync", of_task)?.or_else(|| fetch.clone()).unwrap_or(like.sync),
            fetch: fetch.unwrap_or(like.fetch),
        })
    }

    pub fn of(&self, message: Message) -> &PathPattern {
        match message {
            Message::Indication => &self.indication,
            Message::Fetch => &self.fetch,
            Message::Sync => &self.sync,
        }
    }
}

impl Default for Paths {
    fn default() -> Self {
        let pattern = |segments| PathPattern { segments, trailing_slash: false };
        let task = pattern(vec![Segment::OrgId, Segment::Literal("tasks".into()), Segment::TaskId]);
        Self { indication: pattern(vec![Segment::Literal("indication".into())]), fetch: task.clone(), sync: task }
    }
}

impl PathPattern {
    pub fn carries(&self, id: Field) -> bool {
        self.segments
            .iter()
            .any(|s| matches!((s, id), (Segment::OrgId, Field::OrgId) | (Segment::TaskId, Field::TaskId)))
    }

    pub fn fill(&self, key: &TaskKey) -> String {
        let segment = |segment: &Segment| match segment {
            Segment::Literal(text) => format!("/{text}"),
            Segment::OrgId => format!("/{}", utf8_percent_encode(key.org_id.as_str(), ESCAPED)),
            Segment::TaskId => format!("/{}", utf8_percent_encode(key.task_id.as_str(), ESCAPED)),
        };
        self.segments.iter().map(segment).chain(self.trailing_slash.then(|| "/".to_owned())).collect()
    }

    /// API Gateway hands over a decoded path, and other servers an encoded one. No id or literal
    /// holds a `%`, so decoding once is right for both.
    pub fn matches(&self, path: &str) -> Result<PathIds, WireError> {
        let parts = || split(path).map(percent_decode_str);
        let differs = |(segment, part): (&Segment, percent_encoding::PercentDecode)| match segment {
            Segment::Literal(text) => !part.eq(text.bytes()),
            _ => false,
        };
        if parts().count() != self.segments.len() || self.segments.iter().zip(parts()).any(differs) {
            return Err(WireError::NoSuchPath);
        }
        let mut ids = PathIds::default();
        for (segment, part) in self.segments.iter().zip(parts()) {
            let (name, id) = match segment {
                Segment::Literal(_) => continue,
                Segment::OrgId => ("orgId in the path", &mut ids.org_id),
                Segment::TaskId => ("taskId in the path", &mut ids.task_id),
            };
            let text = part.decode_utf8().map_err(|_| WireError::field(name, "is not UTF-8"))?;
            *id = Some(text.parse().map_err(|error| WireError::field(name, error))?);
        }
        Ok(ids)
    }
}

impl FromEntry for PathPattern {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        let text = entry.text()?;
        let literal = |part: &str| {
            !["", ".", ".."].contains(&part)
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-._~:@$,=".contains(c))
        };
        let mut segments = Vec::new();
        for part in split(text) {
            let segment = match part {
                "{orgId}" => Segment::OrgId,
                "{taskId}" => Segment::TaskId,
                _ if literal(part) => Segment::Literal(part.to_owned()),
                _ => {
                    let mend = r#"make each segment a plain word, {orgId} or {taskId}: "/{orgId}/tasks/{taskId}""#;
                    return Err(entry.error("is not a path", mend));
                }
            };
            if !matches!(segment, Segment::Literal(_)) && segments.contains(&segment) {
                return Err(entry.error(format!("has {part} twice"), "keep one"));
            }
            segments.push(segment);
        }
        Ok(Self { segments, trailing_slash: text.ends_with('/') })
    }
}

/// The segments of a path, with or without a slash at either end.
fn split(path: &str) -> impl Iterator<Item = &str> {
    path.strip_prefix('/').unwrap_or(path).split_terminator('/')
}
