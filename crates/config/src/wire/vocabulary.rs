//! Tells from its name what a field of a peer's message is likely to hold.
//!
//! It serves only to propose settings. No message is ever read by it.

use equitri_protocol::Pointer;

use super::Field;

/// In each list, the protocol's own name comes first.
const NAMES: [(Field, &[&str]); 8] = [
    (
        Field::UpdateCount,
        &["updatecount", "updatecounter", "updatenumber", "sequencenumber", "sequence", "revision", "version"],
    ),
    (Field::SystemId, &["systemid", "system", "systemname", "applicationid"]),
    (
        Field::OrgId,
        &[
            "orgid",
            "organisationid",
            "organizationid",
            "org",
            "organisation",
            "organization",
            "partyid",
            "companyid",
            "contractorid",
            "operatorid",
        ],
    ),
    (Field::TaskId, &["taskid", "inid", "workorderid", "orderid", "ticketid", "id"]),
    (Field::Created, &["created", "createdat", "timestamp", "sentat", "sent"]),
    (Field::Reason, &["reason", "reasoncode", "rejectionreason", "errorcode"]),
    (Field::Clarification, &["clarification", "explanation", "reasontext", "errormessage"]),
    (Field::Status, &["status", "mainstatus", "taskstatus", "statuscode", "state"]),
];
const SENDER: [&str; 4] = ["from", "sender", "source", "origin"];
const RECEIVER: [&str; 4] = ["to", "receiver", "recipient", "destination"];

/// A name without its letter case and separators, so that `update_count` equals `updateCount`.
pub fn plain(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

/// The plain name of the field at this place.
pub fn name_of(place: &Pointer) -> String {
    place.keys().last().map(|key| plain(key)).unwrap_or_default()
}

/// The field that this place seems to hold, and how far its name is from the protocol's: 0 is the same.
pub fn recognise(place: &Pointer) -> Option<(Field, usize)> {
    let keys = Vec::from_iter(place.keys().iter().map(|key| plain(key)));
    let (last, parents) = keys.split_last()?;
    let lies_in = |words: &[&str]| parents.iter().any(|parent| words.contains(&parent.as_str()));
    if lies_in(&RECEIVER) || place.keys().iter().any(|key| key == "*") {
        return None;
    }
    let after_sender = SENDER.iter().find_map(|word| last.strip_prefix(word));
    let name = after_sender.unwrap_or(last);
    let found = NAMES.iter().find_map(|(field, names)| Some((*field, names.iter().position(|it| *it == name)?)));
    match found? {
        found if after_sender.is_none() && !lies_in(&SENDER) => Some(found),
        (Field::OrgId, distance) => Some((Field::SenderOrgId, distance)),
        (Field::SystemId, distance) => Some((Field::SystemId, distance)),
        _ => None,
    }
}

/// The field that a parameter of a path seems to hold.
pub fn recognise_name(name: &str) -> Option<Field> {
    recognise(&Pointer::new([name])).map(|(field, _)| field)
}

/// The likeliest of these places for `field`: by its name, and then the least deep.
pub fn likeliest<'a>(field: Field, places: impl IntoIterator<Item = &'a Pointer>) -> Option<&'a Pointer> {
    let ranked = places.into_iter().filter_map(|place| {
        let (_, distance) = recognise(place).filter(|(found, _)| *found == field)?;
        Some(((distance, place.keys().len()), place))
    });
    ranked.min_by_key(|(rank, _)| *rank).map(|(_, place)| place)
}
