//! Where the body of one message keeps the protocol's fields.

use equitri_protocol::{Pointer, Shape};
use serde_json::Value;

use super::Message;
use crate::fields::{protocol_fields, refuse_overlap};
use crate::read::{Entry, Table};
use crate::{ConfigError, constants};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    OrgId,
    SenderOrgId,
    SystemId,
    TaskId,
    UpdateCount,
    Created,
    Reason,
    Clarification,
    Status,
}

/// The fields that describe a message and not its task. Any of the three may have them.
pub(crate) const ENVELOPE: &[Field] = &[Field::SenderOrgId, Field::SystemId, Field::UpdateCount, Field::Created];

#[derive(Clone, Debug)]
pub(crate) struct Layout {
    places: Vec<(Field, Pointer)>,
    /// What we send in every such message, and do not read in the peer's.
    pub constants: Vec<(Pointer, Value)>,
}

impl Field {
    pub fn key(self) -> &'static str {
        match self {
            Self::OrgId => "org_id",
            Self::SenderOrgId => "sender_org_id",
            Self::SystemId => "system_id",
            Self::TaskId => "task_id",
            Self::UpdateCount => "update_count",
            Self::Created => "created",
            Self::Reason => "reason",
            Self::Clarification => "clarification",
            Self::Status => "status",
        }
    }

    /// The fields that the body of this message can have.
    pub fn all_of(message: Message) -> &'static [Self] {
        use Field::{Clarification, Created, OrgId, Reason, SenderOrgId, Status, SystemId, TaskId, UpdateCount};
        match message {
            Message::Indication => &[OrgId, SenderOrgId, SystemId, TaskId, UpdateCount, Created],
            Message::Fetch => ENVELOPE,
            Message::Sync => {
                &[OrgId, SenderOrgId, SystemId, TaskId, UpdateCount, Created, Reason, Clarification, Status]
            }
        }
    }

    pub fn default_place(self, message: Message) -> Option<Pointer> {
        let name = match self {
            Self::UpdateCount => "updateCount",
            Self::SenderOrgId | Self::Created | Self::Status => return None,
            _ if message == Message::Fetch => return None,
            Self::OrgId => "orgId",
            Self::SystemId => "systemId",
            Self::TaskId => "taskId",
            Self::Reason => "reason",
            Self::Clarification => "clarification",
        };
        Some(Pointer::new([name]))
    }
}

impl Layout {
    /// A field's place comes from the message's own table, or else `envelope`, or else the default.
    pub fn read(wire: &Table, message: Message, shape: &Shape) -> Result<Self, ConfigError> {
        let (key, fields) = (message.body_key(), Field::all_of(message));
        let own = wire.table(key)?;
        let envelope = wire.table("envelope")?;

        let mut places = Vec::new();
        for &field in fields {
            let place = match own.entry(field.key()).or(envelope.entry(field.key())) {
                Some(entry) => place_or_none(entry, field)?,
                None => field.default_place(message),
            };
            places.extend(place.map(|place| (field, place)));
        }
        let mut named: Vec<_> = places.iter().map(|(field, place)| (field.key(), place)).collect();
        if message == Message::Fetch {
            named.extend(protocol_fields(shape));
        }
        refuse_overlap(if wire.entry(key).is_some() { &own } else { &envelope }, &named)?;
        let constants = constants::read(&[wire, &own], "constants", &named)?;
        Ok(Self { places, constants })
    }

    pub fn place(&self, field: Field) -> Option<&Pointer> {
        self.places().find(|(known, _)| *known == field).map(|(_, place)| place)
    }

    pub fn places(&self) -> impl Iterator<Item = (Field, &Pointer)> {
        self.places.iter().map(|(field, place)| (*field, place))
    }

    /// The places of its fields and of its constants.
    pub fn all_places(&self) -> impl Iterator<Item = &Pointer> {
        self.places().map(|(_, place)| place).chain(self.constants.iter().map(|(place, _)| place))
    }
}

/// `false` leaves a field out.
fn place_or_none(entry: &Entry, field: Field) -> Result<Option<Pointer>, ConfigError> {
    match entry.flag() {
        Ok(false) if matches!(field, Field::UpdateCount | Field::Reason) => {
            Err(entry.error("cannot be left out: the protocol depends on it", "give its place, as a JSON Pointer"))
        }
        Ok(false) => Ok(None),
        _ => entry.read().map(Some),
    }
}
