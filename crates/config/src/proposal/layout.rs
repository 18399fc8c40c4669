//! Proposes `wire`: the paths, the place of each of the protocol's fields, and the constants.

use equitri_protocol::Pointer;
use serde_json::{Value, json};

use super::Exchange;
use super::text::{Section, quoted};
use crate::schema::Property;
use crate::wire::{ENVELOPE, Field, Message, vocabulary};

const CONSTANT: &str = "the file requires it, and we send this value every time";

/// Returns the tables within `wire`.
pub(super) fn propose(wire: &mut Section, exchange: &Exchange) -> Vec<Section> {
    let mut sections = vec![peer_paths(wire, exchange), our_paths(wire, exchange)];

    let mut envelope = wire.inner("envelope");
    let shared = |field| {
        let [first, others @ ..] = Message::ALL.map(|message| exchange.place(message, field));
        first.filter(|_| ENVELOPE.contains(&field) && others.iter().all(|other| *other == first))
    };
    ENVELOPE.iter().for_each(|&field| shared(field).into_iter().for_each(|it| set_place(&mut envelope, field, it)));
    sections.push(envelope);

    let constants = Message::ALL.map(|message| constants(exchange, message));
    let is_in_all = |place: &Pointer| constants.iter().all(|of_one| of_one.iter().any(|it| it.place == *place));
    let mut in_all = wire.inner("constants");
    constants[0].iter().filter(|it| is_in_all(&it.place)).for_each(|it| set_constant(&mut in_all, "", it));
    sections.push(in_all);

    for (message, constants) in Message::ALL.into_iter().zip(&constants) {
        let mut section = wire.inner(message.body_key());
        for &field in Field::all_of(message).iter().filter(|field| shared(**field).is_none()) {
            match (exchange.place(message, field), field.default_place(message)) {
                (Some(place), _)
                    if field == Field::TaskId && exchange.ids_in(&exchange.of(message).body).count() > 1 =>
                {
                    section.guess(field.key(), quoted(place), "the message has several ids; a creator gives its own");
                }
                (found, usual) if found == usual.as_ref() => {}
                (Some(place), _) => set_place(&mut section, field, place),
                (None, Some(usual)) if field == Field::Reason => {
                    section.guess(field.key(), quoted(usual), "the file has no place for a refusal");
                }
                (None, _) => section.set(field.key(), false),
            }
        }
        let own = constants.iter().filter(|it| !is_in_all(&it.place));
        own.for_each(|property| set_constant(&mut section, "constants.", property));
        sections.push(section);
    }
    sections
}

/// Whether some message names no organisation for its task, so that all tasks have to be under our own.
pub(super) fn has_sole_org(exchange: &Exchange) -> bool {
    let in_path = |message| exchange.path(message, "{orgId}").contains("{orgId}");
    let indication = in_path(Message::Indication) || exchange.place(Message::Indication, Field::OrgId).is_some();
    !(indication && in_path(Message::Fetch) && in_path(Message::Sync))
}

fn peer_paths(wire: &Section, exchange: &Exchange) -> Section {
    let mut section = wire.inner("paths");
    let org = if exchange.paths_name_caller() || has_sole_org(exchange) { "{ourOrgId}" } else { "{orgId}" };
    for message in Message::ALL {
        let path = exchange.path(message, org);
        let doubt =
            path.contains("{ourOrgId}").then_some("a path holds its caller's organisation; if the task's, {orgId}");
        section.set_or_guess(message.path_key(), quoted(path), doubt);
    }
    section
}

/// The peer's file says nothing of our paths, so they are taken to be like its own.
fn our_paths(wire: &Section, exchange: &Exchange) -> Section {
    let mut section = wire.inner("our_paths");
    let org = if has_sole_org(exchange) { "{ourOrgId}" } else { "{orgId}" };
    if exchange.paths_name_caller() && !has_sole_org(exchange) {
        section.remark("{orgId} is the peer's organisation here, so create your own tasks under that id too.");
    }
    for message in Message::ALL {
        section.guess(message.path_key(), quoted(exchange.path(message, org)), "the peer calls us as we call it");
    }
    section
}

fn set_place(section: &mut Section, field: Field, place: &Pointer) {
    let is_protocols = vocabulary::recognise(place).is_some_and(|(_, distance)| distance == 0);
    section.set_or_guess(field.key(), quoted(place), (!is_protocols).then_some("by its name"));
}

fn set_constant(section: &mut Section, prefix: &str, property: &Property) {
    let key = format!("{prefix}{}", quoted(&property.place));
    section.set_or_guess(&key, property.sample(), (property.choices.len() != 1).then_some(CONSTANT));
}

/// What the file requires of this message beyond the protocol's fields. Of a task, only its envelope counts.
fn constants<'a>(exchange: &Exchange<'a>, message: Message) -> Vec<&'a Property> {
    let mut sent = json!({});
    let places = Field::all_of(message).iter().filter_map(|field| exchange.place(message, *field));
    places.for_each(|place| place.set(&mut sent, Value::Bool(true)));
    let mut lacking = exchange.of(message).body.lacking(&sent);
    if message == Message::Fetch {
        let of_indication = constants(exchange, Message::Indication);
        lacking.retain(|it| {
            exchange.is_in_envelope(&it.place) && of_indication.iter().any(|other| other.place == it.place)
        });
    }
    lacking
}
