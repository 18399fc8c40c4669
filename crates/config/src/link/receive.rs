//! The messages that we receive. A `path` here is what follows `/equitri/{link}`.

use equitri_protocol::{Count, Document, DocumentError, Id, Pointer, Refusal, TaskKey, parse_json};
use serde_json::{Map, Value};

use super::Link;
use crate::wire::{Field, Layout, MAX_MESSAGE_BYTES, MAX_TASK_BYTES, Message, PathIds, WireError};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Indication {
    pub key: TaskKey,
    pub count: Count,
    /// The sender's, unless the link's layout has none.
    pub system_id: Option<Id>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyncMessage {
    pub key: TaskKey,
    pub count: Count,
    pub refusal: Option<Refusal>,
}

impl Link {
    pub fn read_indication(&self, path: &str, body: &[u8]) -> Result<Indication, WireError> {
        let ids = self.wire.our_paths.of(Message::Indication).matches(path)?;
        let body = Body::parse(body, MAX_MESSAGE_BYTES, &self.wire.indication)?;
        Ok(Indication { key: self.key(ids, Some(&body))?, count: body.count()?, system_id: body.id(Field::SystemId)? })
    }

    pub fn read_fetch(&self, path: &str) -> Result<TaskKey, WireError> {
        self.key(self.wire.our_paths.of(Message::Fetch).matches(path)?, None)
    }

    pub fn read_sync(&self, path: &str, body: &[u8]) -> Result<SyncMessage, WireError> {
        let ids = self.wire.our_paths.of(Message::Sync).matches(path)?;
        let body = Body::parse(body, MAX_MESSAGE_BYTES, &self.wire.sync)?;
        let refusal = Refusal::new(body.text(Field::Reason)?, body.text(Field::Clarification)?);
        Ok(SyncMessage { key: self.key(ids, Some(&body))?, count: body.count()?, refusal })
    }

    /// Reads the answer to a FETCH. The document is all of it but the envelope.
    pub fn read_task(&self, bytes: &[u8]) -> Result<(Count, Document), WireError> {
        let body = Body::parse(bytes, MAX_TASK_BYTES, &self.wire.task)?;
        let count = body.count().map_err(|error| self.unread_task(&body.value, &error))?;
        let mut task = self.bare(body.value)?;
        self.recognise_our_files(&mut task);
        Ok((count, Document::new(task)?))
    }

    /// Where a task holds its own id, if it has one. It is the place of the id in an INDICATION, or else in a SYNC.
    /// Where only paths have the id, it is `/taskId`, unless the link indexes that as another id of the task.
    pub fn task_id_place(&self) -> Option<Pointer> {
        let named = self.wire.indication.place(Field::TaskId).or(self.wire.sync.place(Field::TaskId));
        let usual = Some(Pointer::new(["taskId"])).filter(|usual| self.index.values().all(|place| place != usual));
        named.cloned().or(usual)
    }

    /// Fails if a fetched task has another task's id, which a cache or a wrong route can cause. `held` is our copy.
    /// If that has the same value there, the field is not the task's id, and the check passes.
    pub fn check_task_id(&self, key: &TaskKey, fetched: &Document, held: Option<&Document>) -> Result<(), WireError> {
        let Some(place) = self.task_id_place() else { return Ok(()) };
        let (named, ours) = (place.get(fetched.value()), key.task_id.as_str());
        let is_another = match named {
            Some(Value::String(id)) => !id.trim().is_empty() && !id.trim().eq_ignore_ascii_case(ours),
            Some(Value::Number(id)) => id.as_str().trim_start_matches('0') != ours.trim_start_matches('0'),
            _ => false,
        };
        if is_another && named != held.and_then(|held| place.get(held.value())) {
            return Err(WireError::field(place, format!("names another task than {ours}")));
        }
        Ok(())
    }

    /// Takes the envelope out of a task, with the objects that held nothing else. Fails if the task
    /// has a value where the envelope needs an object, since sending it would overwrite that value.
    pub fn bare(&self, mut task: Value) -> Result<Value, WireError> {
        for place in self.wire.task.all_places() {
            place.remove(&mut task);
            for depth in (1..place.keys().len()).rev() {
                let parent = Pointer::new(&place.keys()[..depth]);
                match parent.get(&task) {
                    Some(value) if value.is_null() || value.as_object().is_some_and(Map::is_empty) => {
                        parent.remove(&mut task);
                    }
                    None | Some(Value::Object(_)) => {}
                    Some(_) => return Err(WireError::field(parent, format!("must be an object, to hold {place}"))),
                }
            }
        }
        Ok(task)
    }

    /// An id comes from the path, or else from the body.
    fn key(&self, path: PathIds, body: Option<&Body>) -> Result<TaskKey, WireError> {
        // Only the taskId is compared: some peers put their own orgId in the body.
        if let Some((in_path, (place, in_body))) = path.task_id.as_ref().zip(body.and_then(|b| b.get(Field::TaskId)))
            && in_body.as_str().map_or_else(|| in_body.to_string(), str::to_owned) != in_path.as_str()
        {
            return Err(WireError::field(place, "differs from the taskId in the path"));
        }
        let id = |in_path: Option<Id>, field: Field| match (in_path, body) {
            (None, Some(body)) => body.id(field)?.ok_or(WireError::NoSuchPath),
            (in_path, _) => in_path.ok_or(WireError::NoSuchPath),
        };
        let org_id = id(self.wire.sole_org.clone().or(path.org_id), Field::OrgId)?;
        let task_id = id(path.task_id, Field::TaskId)?;
        Ok(TaskKey { link: self.name.clone(), org_id, task_id })
    }
}

/// A JSON object, and where to find things in it.
struct Body<'a> {
    value: Value,
    layout: &'a Layout,
}

impl<'a> Body<'a> {
    fn parse(bytes: &[u8], limit: usize, layout: &'a Layout) -> Result<Self, WireError> {
        if bytes.len() > limit {
            return Err(WireError::TooLarge { limit });
        }
        match parse_json(bytes)? {
            value @ Value::Object(_) => Ok(Self { value, layout }),
            _ => Err(DocumentError::NotAnObject.into()),
        }
    }

    fn get(&self, field: Field) -> Option<(&Pointer, &Value)> {
        let place = self.layout.place(field)?;
        Some((place, place.get(&self.value).filter(|value| !value.is_null())?))
    }

    /// `None` only if the layout has no such field.
    fn required(&self, field: Field) -> Result<Option<(&Pointer, &Value)>, WireError> {
        let found = |place| self.get(field).ok_or_else(|| WireError::field(place, "is missing"));
        self.layout.place(field).map(found).transpose()
    }

    fn count(&self) -> Result<Count, WireError> {
        let (place, value) = self.required(Field::UpdateCount)?.ok_or(WireError::NoSuchPath)?;
        Count::try_from(value.as_u64().unwrap_or(0)).map_err(|cause| WireError::field(place, cause))
    }

    fn id(&self, field: Field) -> Result<Option<Id>, WireError> {
        let parse = |(place, value): (&Pointer, &Value)| {
            let text = value.as_str().ok_or_else(|| WireError::field(place, "must be a string"))?;
            text.parse().map_err(|error| WireError::field(place, error))
        };
        self.required(field)?.map(parse).transpose()
    }

    /// Also accepts a number, since some peers give the reason for a refusal as a numeric code.
    fn text(&self, field: Field) -> Result<Option<&str>, WireError> {
        match self.get(field) {
            None => Ok(None),
            Some((_, Value::String(text))) => Ok(Some(text)),
            Some((_, Value::Number(code))) => Ok(Some(code.as_str())),
            Some((place, _)) => Err(WireError::field(place, "must be a string")),
        }
    }
}
