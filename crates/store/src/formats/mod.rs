//! Turns a record of an earlier format into today's as it is read. No other code knows that there were others.
//!
//! | Format | Differs from the next in |
//! |---|---|
//! | 1 | An action that got a redirect is rejected, as if it had had no effect. No action is in the index of references. A cursor of the feed has no time. |
//! | 2 | A link's health has a form of its own. A mirror has doubts about echoes, and a task has items `news/…` for those, which now just expire. A lost write has paths and a finished sentence, and no parts. A follower's objection is attention without a subject. A folder's table is an emulated DynamoDB. |
//!
//! A field that was only added has a default, and needs nothing here.

#[cfg(feature = "folder")]
pub mod folder;
#[cfg(test)]
mod tests;

use equitri_table::Row;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::error::StoreError;

/// The format that this release writes, and the newest that it reads.
pub const FORMAT: u64 = 3;

/// Refuses what a later release wrote, since rewriting it would drop what we do not know.
pub(crate) fn check(row: &Row) -> Result<(), StoreError> {
    match row.format {
        1..=FORMAT => Ok(()),
        _ => Err(StoreError::unreadable(&row.key, "its format is not known to this release")),
    }
}

/// `json` is the row's body, inflated.
pub fn read<R: DeserializeOwned>(row: &Row, json: &[u8]) -> serde_json::Result<R> {
    let upgrade = match row.format {
        ..=2 if row.key.sk == "link" => health_of_link,
        ..=2 if row.key.sk.starts_with("mirror/") => without_echoes,
        ..=2 if row.key.sk == "task" => name_objection,
        ..=2 if row.key.sk == "pending" => lost_writes_in_parts,
        // Format 2 wrote such an action again as it found it.
        ..=2 if row.key.sk.starts_with("dlv_") => doubt_redirect,
        _ => return serde_json::from_slice(json),
    };
    // Through text, since serde cannot pass every number from a value through a tagged enum.
    serde_json::from_str(&upgrade(serde_json::from_slice(json)?).to_string())
}

/// Whether a completed action that was written in this format has its place in the index of references.
pub(crate) fn has_reference_indexed(format: u64) -> bool {
    format >= 2
}

fn health_of_link(mut link: Value) -> Value {
    let mut take = |field| link.as_object_mut().and_then(|fields| fields.shift_remove(field));
    let (name, failure) = (take("name"), take("failing"));
    if let Some(fields) = link.as_object_mut() {
        fields.insert("failure".to_owned(), failure.into());
    }
    json!({"link": name, "health": link})
}

/// A value that was taken for an echo may have been an edit. It is reported when the mirror is due, as it would have been.
fn without_echoes(mut record: Value) -> Value {
    let mut unjudged = Vec::new();
    for (path, field) in record["mirror"]["fields"].as_object_mut().into_iter().flatten() {
        if field["doubt"].is_null() {
            field["knew"] = field["rank"]["received"].clone();
        } else {
            unjudged.push(path.clone());
        }
    }
    record["mirror"]["unjudged"] = unjudged.into();
    record
}

/// On a master's link, `refused` stood for the follower's objection.
fn name_objection(mut record: Value) -> Value {
    let objects = !record["task"]["objection"].is_null();
    let attention = record["task"].get_mut("attention").and_then(Value::as_array_mut).into_iter().flatten();
    attention.filter(|it| objects && it["code"] == "refused").for_each(|it| it["subject"] = "objection".into());
    record
}

/// No values were kept, so none can be written again. One without paths could only be dismissed, and stays so.
fn lost_writes_in_parts(mut record: Value) -> Value {
    let in_parts = |loss: &Value| {
        let paths = loss["paths"].as_array().into_iter().flatten();
        let sentence = loss["account"][1].as_str().unwrap_or_default();
        json!({
            "code": loss["code"],
            "serial": loss["serial"],
            "operation": loss["account"][0],
            "reason": sentence.split_once(": ").map_or("the reason is not on record", |(_, reason)| reason),
            "parts": Vec::from_iter(paths.map(|path| json!({"path": path}))),
        })
    };
    record["pending"]["lost_writes"] =
        record["pending"]["losses"].as_array().into_iter().flatten().map(in_parts).collect();
    record
}

/// Many applications redirect to what they have just made, so the action may have had its effect.
fn doubt_redirect(mut record: Value) -> Value {
    let delivery = &record["delivery"];
    let last = delivery["tries"]["log"].as_array().and_then(|log| log.last()).unwrap_or(&Value::Null);
    let was_redirected = last["call"] == "send"
        && last["outcome"]["verdict"] == "refused"
        && last["outcome"]["status"].as_u64().is_some_and(|status| (300..400).contains(&status));
    if was_redirected && delivery["once"] == true && delivery["state"] == "rejected" {
        let doubt = json!({"since": last["started"], "until": delivery["changed"], "resend": delivery["changed"]});
        record["delivery"]["tries"]["doubt"] = doubt;
    }
    record
}
