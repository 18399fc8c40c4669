//! A row as the attributes of an item. An attribute that would hold nothing is left out.
//!
//! | Attribute | Holds |
//! |---|---|
//! | `pk`, `sk` | The key |
//! | `v` | The version of the format |
//! | `rev` | The revision |
//! | `body`, `parts`, `expires`, `written` | The row's fields of those names |
//! | `due_pk`, `due_sk`, and the same for `list` and `open` | The shard and the position in each index |

use std::collections::HashMap;

use aws_sdk_dynamodb::types::AttributeValue;

use super::shards::{partition_of, shard_for};
use crate::{Index, Key, Position, Row};

pub type Item = HashMap<String, AttributeValue>;

pub fn from_row(row: Row, shards: u8) -> Item {
    let mut item = from_key(&row.key);
    for place in &row.places {
        let (pk, sk) = index_attributes(place.partition.index);
        item.insert(pk, AttributeValue::S(shard_for(&row.key, &place.partition, shards)));
        item.insert(sk, AttributeValue::S(Position::of(&row.key, place.at).to_string()));
    }
    let fields = [
        ("v", Some(number(row.format))),
        ("body", (!row.body.is_empty()).then(|| AttributeValue::B(row.body.into()))),
        ("parts", (row.parts > 0).then(|| number(row.parts.into()))),
        ("rev", row.revision.map(AttributeValue::S)),
        ("expires", row.expires.map(number)),
        ("written", row.written.map(number)),
    ];
    item.extend(fields.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))));
    item
}

/// An attribute of an unexpected type counts as missing.
pub fn into_row(mut item: Item) -> Row {
    let body = match item.remove("body") {
        Some(AttributeValue::B(body)) => body.into_inner(),
        _ => Vec::new(),
    };
    let number = |name| item.get(name)?.as_n().ok()?.parse::<u64>().ok();
    let place = |index| {
        let shard = text_of(&item, &index_attributes(index).0)?;
        Some(partition_of(index, shard).at(position_of(&item, index)?.at))
    };
    Row {
        key: key_of(&item),
        format: number("v").unwrap_or(0),
        body,
        parts: number("parts").and_then(|parts| parts.try_into().ok()).unwrap_or(0),
        revision: text_of(&item, "rev").map(str::to_owned),
        expires: number("expires"),
        written: number("written"),
        places: Index::ALL.into_iter().filter_map(place).collect(),
    }
}

pub fn from_key(key: &Key) -> Item {
    [("pk", &key.pk), ("sk", &key.sk)].map(|(name, text)| (name.to_owned(), AttributeValue::S(text.clone()))).into()
}

pub fn key_of(item: &Item) -> Key {
    Key::new(text_of(item, "pk").unwrap_or_default(), text_of(item, "sk").unwrap_or_default())
}

pub fn position_of(item: &Item, index: Index) -> Option<Position> {
    Position::parse(text_of(item, &index_attributes(index).1)?)
}

/// The names of an index's partition key and sort key.
pub fn index_attributes(index: Index) -> (String, String) {
    (format!("{}_pk", index.name()), format!("{}_sk", index.name()))
}

pub fn number(number: u64) -> AttributeValue {
    AttributeValue::N(number.to_string())
}

fn text_of<'a>(item: &'a Item, name: &str) -> Option<&'a str> {
    item.get(name)?.as_s().ok().map(String::as_str)
}
