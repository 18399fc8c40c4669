//! The table of a folder as the releases up to format 2 kept it: in dynoxide.

use std::path::Path;

use dynoxide::Database;
use equitri_table::Index;
use serde_json::{Value, from_value, json};

/// `items` are in DynamoDB's JSON.
pub fn fill(data: &Path, items: &[Value]) -> Database {
    let database = open(data).unwrap();
    database.create_table(from_value(definition()).unwrap()).unwrap();
    for item in items {
        database.put_item(from_value(json!({"TableName": "equitri", "Item": item})).unwrap()).unwrap();
    }
    database
}

pub fn open(data: &Path) -> dynoxide::Result<Database> {
    Database::new(data.join("table.sqlite").to_str().unwrap())
}

fn definition() -> Value {
    let keys = |prefix: &str| {
        let key = |name, kind| json!({"AttributeName": format!("{prefix}{name}"), "KeyType": kind});
        [key("pk", "HASH"), key("sk", "RANGE")]
    };
    let indexes = Index::ALL.map(Index::name).map(|name| {
        json!({"IndexName": name, "KeySchema": keys(&format!("{name}_")), "Projection": {"ProjectionType": "KEYS_ONLY"}})
    });
    let all_keys = ["", "due_", "list_", "open_"].into_iter().flat_map(keys);
    let attributes = all_keys.map(|key| json!({"AttributeName": key["AttributeName"], "AttributeType": "S"}));
    json!({
        "TableName": "equitri", "BillingMode": "PAY_PER_REQUEST", "KeySchema": keys(""),
        "AttributeDefinitions": Vec::from_iter(attributes), "GlobalSecondaryIndexes": indexes,
    })
}
