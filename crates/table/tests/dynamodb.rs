//! The items that are stored on DynamoDB, and making the table. An emulator plays DynamoDB.

use std::collections::HashMap;

use aws_sdk_dynamodb::types::AttributeValue::{self, B, Bool, N, S};
use equitri_emulator::{Emulator, client_for, table_at};
use equitri_protocol::Timestamp;
use equitri_table::dynamodb::DynamoDb;
use equitri_table::{Index, Key, Read, Row, Table};

use crate::{commit, key, put, row};

fn item<const COUNT: usize>(attributes: [(&str, AttributeValue); COUNT]) -> HashMap<String, AttributeValue> {
    attributes.map(|(name, value)| (name.to_owned(), value)).into()
}

/// The key and its position are from an item that a released version wrote.
#[tokio::test]
async fn a_row_is_stored_in_the_layout_that_deployed_tables_have() {
    let emulator = Emulator::start().await;
    let key = Key::new("dlv_4f7ccb5f68", "dlv_4f7ccb5f6832be6826332d00000001000000b877");
    let time = Timestamp::from_millis(1_798_519_240_823);
    let places = vec![Index::List.busy("orders".into()).at(time), Index::Open.quiet("reference".into()).at(time)];
    commit(&table_at(emulator.url()), [put(Row { key: key.clone(), expires: Some(5), places, ..row("", "r") })])
        .await
        .unwrap();
    let position = S("001798519240823-6d18dc7dc9c5159f".into());
    let expected = item([
        ("pk", S(key.pk)),
        ("sk", S(key.sk)),
        ("v", N("2".into())),
        ("body", B(b"r".to_vec().into())),
        ("rev", S("r".into())),
        ("expires", N("5".into())),
        ("list_pk", S("orders#6".into())),
        ("list_sk", position.clone()),
        ("open_pk", S("reference".into())),
        ("open_sk", position),
    ]);
    assert_eq!(client_for(emulator.url()).scan().table_name("equitri").send().await.unwrap().items(), [expected]);
}

#[tokio::test]
async fn attributes_that_make_no_sense_count_as_missing() {
    let emulator = Emulator::start().await;
    let odd = item([
        ("pk", S("p".into())),
        ("sk", S("odd".into())),
        ("body", S("text".into())),
        ("parts", N("99999999999".into())),
        ("expires", N("-1.5".into())),
        ("due_pk", S("work".into())),
        ("due_sk", S("soon".into())),
        ("unknown", Bool(true)),
    ]);
    client_for(emulator.url()).put_item().table_name("equitri").set_item(Some(odd)).send().await.unwrap();
    assert_eq!(
        table_at(emulator.url()).get(&key("odd"), Read::Plain).await,
        Ok(Some(Row { key: key("odd"), ..Row::default() }))
    );
}

#[tokio::test]
async fn a_table_is_made_once_and_knows_its_maker() {
    let emulator = Emulator::start().await;
    let table = DynamoDb::new(client_for(emulator.url()), "other");
    assert_eq!(table.exists().await, Ok(false));
    assert_eq!(table.create_as("first").await, Ok(true));
    assert_eq!(table.create_as("second").await, Ok(false));
    table.await_ready().await.unwrap();
    assert_eq!(table.was_made_by("first").await, Ok(true));
    assert_eq!(table.was_made_by("second").await, Ok(false));
    assert_eq!(table_at(emulator.url()).was_made_by("first").await, Ok(false));
}
