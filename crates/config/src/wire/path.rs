//! The paths of the three messages: filled in for a call, and matched for a request.

use std::fmt;

use equitri_protocol::{Id, TaskKey};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::layout::Field;
use super::{Message, WireError};
use crate::ConfigError;
use crate::read::{Entry, Table};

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
    pub segments: Vec<Segment>,
    pub trailing_slash: bool,
}

/// The ids that a request's path held.
#[derive(Default)]
pub(crate) struct PathIds {
    pub org_id: Option<Id>,
    pub task_id: Option<Id>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Segment {
    Literal(String),
    OrgId,
    /// The link's `org_id`, whichever organisation the task belongs to.
    OurOrgId(Id),
    TaskId,
}

impl Paths {
    /// A path that is not given is `like`'s. A SYNC goes where its FETCH does.
    pub fn read(wire: &Table, key: &str, like: Self, our_org: Option<&Id>) -> Result<Self, ConfigError> {
        let table = wire.table(key)?;
        let of_task = |entry: &Entry| {
            let path = PathPattern::read(entry, our_org)?;
            if !path.carries(Field::TaskId) || !(path.carries(Field::OrgId) || our_org.is_some()) {
                return Err(entry.error("does not identify a task", "put both {orgId} and {taskId} in it"));
            }
            Ok(path)
        };
        let indication = table.get_with("indication", |entry| PathPattern::read(entry, our_org))?;
        let fetch = table.get_with("fetch", of_task)?;
        Ok(Self {
            indication: indication.unwrap_or(like.indication),
            sync: table.get_with("sync", of_task)?.or_else(|| fetch.clone()).unwrap_or(like.sync),
            fetch: fetch.unwrap_or(like.fetch),
        })
    }

    /// The same paths as the peer would call them. Where we name our organisation, it names its own.
    pub fn as_called_by_peer(&self) -> Self {
        let mut paths = self.clone();
        for path in [&mut paths.indication, &mut paths.fetch, &mut paths.sync] {
            if !path.carries(Field::OrgId) {
                let ours = path.segments.iter_mut().filter(|segment| matches!(segment, Segment::OurOrgId(_)));
                ours.for_each(|segment| *segment = Segment::OrgId);
            }
        }
        paths
    }

    /// Whether a FETCH and a SYNC say which organisation their task belongs to.
    pub fn name_the_tasks_org(&self) -> bool {
        self.fetch.carries(Field::OrgId) && self.sync.carries(Field::OrgId)
    }

    pub fn segments(&self) -> impl Iterator<Item = &Segment> {
        [&self.indication, &self.fetch, &self.sync].into_iter().flat_map(|path| &path.segments)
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
            Segment::OurOrgId(id) => format!("/{}", utf8_percent_encode(id.as_str(), ESCAPED)),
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
            Segment::OurOrgId(id) => !part.eq(id.as_str().bytes()),
            Segment::OrgId | Segment::TaskId => false,
        };
        if parts().count() != self.segments.len() || self.segments.iter().zip(parts()).any(differs) {
            return Err(WireError::NoSuchPath);
        }
        let mut ids = PathIds::default();
        for (segment, part) in self.segments.iter().zip(parts()) {
            let (name, id) = match segment {
                Segment::Literal(_) | Segment::OurOrgId(_) => continue,
                Segment::OrgId => ("orgId in the path", &mut ids.org_id),
                Segment::TaskId => ("taskId in the path", &mut ids.task_id),
            };
            let text = part.decode_utf8().map_err(|_| WireError::field(name, "is not UTF-8"))?;
            *id = Some(text.parse().map_err(|error| WireError::field(name, error))?);
        }
        Ok(ids)
    }

    fn read(entry: &Entry, our_org: Option<&Id>) -> Result<Self, ConfigError> {
        let text = entry.text()?;
        let no_org =
            || entry.error("has {ourOrgId}, but the link has no org_id", r#"add org_id = "YOUR-ORGANISATION""#);
        let mut segments = Vec::new();
        for part in split(text) {
            let segment = match part {
                "{orgId}" => Segment::OrgId,
                "{taskId}" => Segment::TaskId,
                "{ourOrgId}" => Segment::OurOrgId(our_org.ok_or_else(no_org)?.clone()),
                _ if is_literal(part) => Segment::Literal(part.to_owned()),
                _ => {
                    let mend =
                        r#"make each segment a plain word, {orgId}, {ourOrgId} or {taskId}: "/{orgId}/tasks/{taskId}""#;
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

/// As the setting spells it.
impl fmt::Display for PathPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for segment in &self.segments {
            match segment {
                Segment::Literal(text) => write!(f, "/{text}")?,
                Segment::OrgId => f.write_str("/{orgId}")?,
                Segment::OurOrgId(_) => f.write_str("/{ourOrgId}")?,
                Segment::TaskId => f.write_str("/{taskId}")?,
            }
        }
        f.write_str(if self.trailing_slash { "/" } else { "" })
    }
}

/// Whether a setting can have this as a plain segment.
pub(crate) fn is_literal(part: &str) -> bool {
    !["", ".", ".."].contains(&part) && part.chars().all(|c| c.is_ascii_alphanumeric() || "-._~:@$,=".contains(c))
}

/// The segments of a path, with or without a slash at either end.
pub(crate) fn split(path: &str) -> impl Iterator<Item = &str> {
    path.strip_prefix('/').unwrap_or(path).split_terminator('/')
}
