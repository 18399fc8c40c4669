//! The table's items as DynamoDB's JSON, without the store's code between.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use equitri_table::{Key, Row};
use serde_json::{Value, json};

use crate::harness::{Answer, Fault, FaultyTable};

pub async fn put(url: &str, item: &Value) {
    call(url, "PutItem", json!({"TableName": "equitri", "Item": item})).await;
}

/// In the order of their keys.
pub async fn scan(url: &str) -> Vec<Value> {
    let mut page = call(url, "Scan", json!({"TableName": "equitri"})).await;
    assert_eq!(page.get("LastEvaluatedKey"), None);
    let mut items = std::mem::take(page["Items"].as_array_mut().unwrap());
    items.iter_mut().for_each(Value::sort_all_objects);
    items.sort_by_key(|item| format!("{} {}", item["pk"], item["sk"]));
    items
}

pub fn items(file: &Path) -> Vec<Value> {
    let text = std::fs::read_to_string(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The kind, the key with the format, and the body of each item that has a whole one.
pub fn bodies(file: &Path) -> Vec<(String, Row, Value)> {
    let whole = |item: &Value| {
        let (key, format) = (Key::new("", sort_key(item)), item["v"]["N"].as_str()?.parse().ok()?);
        Some((kind(&key.sk), Row { key, format, ..Row::default() }, serde_json::from_slice(&body(item)?).ok()?))
    };
    items(file).iter().filter_map(whole).collect()
}

pub fn sort_key(item: &Value) -> &str {
    item["sk"]["S"].as_str().unwrap()
}

/// Each kind once, in alphabetical order.
pub fn kinds<'a>(sort_keys: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    Vec::from_iter(sort_keys.into_iter().map(kind).collect::<BTreeSet<_>>())
}

/// Its first word, such as `task`, `event` or `dlv`.
fn kind(sort_key: &str) -> String {
    sort_key.split(['/', '_']).next().unwrap().to_owned()
}

/// Stands before a table, and fails each read of an erasure. So a task can be erased, and nothing of it is swept.
pub async fn hiding_erasures(url: &str) -> FaultyTable {
    let faults = FaultyTable::before(url).await;
    faults.inject(|call| {
        (!call.is_write() && String::from_utf8_lossy(&call.body).contains("\"erasure\"")).then_some(Fault::Failed)
    });
    faults
}

pub fn body(item: &Value) -> Option<Vec<u8>> {
    Some(inflate(&BASE64_STANDARD.decode(item["body"]["B"].as_str()?).unwrap()))
}

pub fn inflate(body: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    flate2::read::DeflateDecoder::new(body).read_to_end(&mut bytes).unwrap();
    bytes
}

/// The emulator wants the form of a signature, and checks no more.
async fn call(url: &str, operation: &str, body: Value) -> Value {
    let signature = "AWS4-HMAC-SHA256 Credential=local/20260101/local/dynamodb/aws4_request, \
                     SignedHeaders=host, Signature=0";
    let request = reqwest::Client::builder().no_proxy().build().unwrap().post(url).body(body.to_string());
    let request = request
        .header("content-type", "application/x-amz-json-1.0")
        .header("x-amz-target", format!("DynamoDB_20120810.{operation}"))
        .header("x-amz-date", "20260101T000000Z")
        .header("authorization", signature);
    Answer::of(request).await.ok()
}
