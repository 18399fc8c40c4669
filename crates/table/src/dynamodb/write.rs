//! Carries out a commit.

use aws_sdk_dynamodb::Error;
use aws_sdk_dynamodb::error::BuildError;
use aws_sdk_dynamodb::types::{AttributeValue, ConditionCheck, Delete, Put, TransactWriteItem};
use futures::FutureExt;
use futures::future::try_join_all;

use super::backoff::is_conflict;
use super::item::{self, Item, number};
use super::{DynamoDb, failed};
use crate::{Change, Expected, Row, TableError};

impl DynamoDb {
    pub(super) async fn put_ahead(&self, rows: Vec<Row>) -> Result<(), TableError> {
        let put = |row| {
            let request =
                self.client.put_item().table_name(&self.name).set_item(Some(item::from_row(row, self.shards)));
            self.persist(move || request.clone().send()).boxed()
        };
        try_join_all(rows.into_iter().map(put)).await.map(drop).map_err(failed)
    }

    pub(super) async fn apply(&self, changes: Vec<Change>) -> Result<(), TableError> {
        let writes: Result<Vec<_>, _> = changes.into_iter().map(|change| self.describe(change)).collect();
        let writes = writes.map_err(failed)?;
        // With the token, a transaction that was applied but answered 500 succeeds when it is repeated.
        let token = uuid::Uuid::new_v4().to_string();
        let result = self.persist(|| self.send(&writes, &token)).await;
        result.map_err(|error| if is_conflict(&error) { TableError::Conflict } else { failed(error) })
    }

    /// A write on its own costs half as much as one in a transaction.
    async fn send(&self, writes: &[TransactWriteItem], token: &str) -> Result<(), Error> {
        match writes {
            [] => {}
            [TransactWriteItem { put: Some(put), .. }] => {
                let request = self.client.put_item().table_name(&self.name).set_item(Some(put.item.clone()));
                let request = request.set_condition_expression(put.condition_expression.clone());
                let request = request.set_expression_attribute_values(put.expression_attribute_values.clone());
                request.send().boxed().await?;
            }
            [TransactWriteItem { delete: Some(delete), .. }] => {
                let request = self.client.delete_item().table_name(&self.name).set_key(Some(delete.key.clone()));
                let request = request.set_condition_expression(delete.condition_expression.clone());
                let request = request.set_expression_attribute_values(delete.expression_attribute_values.clone());
                request.send().boxed().await?;
            }
            _ => {
                let request = self.client.transact_write_items().client_request_token(token);
                request.set_transact_items(Some(writes.to_vec())).send().boxed().await?;
            }
        }
        Ok(())
    }

    fn describe(&self, change: Change) -> Result<TransactWriteItem, BuildError> {
        let write = TransactWriteItem::builder();
        let write = match change {
            Change::Put(row, expected) => {
                let (expression, values) = condition(expected, row.revision.clone()).unzip();
                let put = Put::builder().table_name(&self.name).set_item(Some(item::from_row(row, self.shards)));
                write.put(put.set_condition_expression(expression).set_expression_attribute_values(values).build()?)
            }
            Change::Delete(key, expected) => {
                let (expression, values) = condition(expected, None).unzip();
                let delete = Delete::builder().table_name(&self.name).set_key(Some(item::from_key(&key)));
                let delete = delete.set_condition_expression(expression).set_expression_attribute_values(values);
                write.delete(delete.build()?)
            }
            Change::Check(key, expected) => {
                let (expression, values) = condition(expected, None).unzip();
                let check = ConditionCheck::builder().table_name(&self.name).set_key(Some(item::from_key(&key)));
                let check = check.set_condition_expression(expression).set_expression_attribute_values(values);
                write.condition_check(check.build()?)
            }
        };
        Ok(write.build())
    }
}

/// An expression, and the values that it names.
fn condition(expected: Expected, own_revision: Option<String>) -> Option<(String, Item)> {
    let (expression, value) = match expected {
        Expected::Anything => return None,
        Expected::Nothing(now) => ("attribute_not_exists(pk) OR expires <= :read", number(now.seconds())),
        Expected::WrittenBy(time) => ("attribute_not_exists(written) OR written <= :read", number(time.seconds())),
        Expected::Revision(read) => ("rev = :read", AttributeValue::S(read)),
    };
    let mut values = Item::from([(":read".to_owned(), value)]);
    let Some(ours) = own_revision else { return Some((expression.to_owned(), values)) };
    // A write that was applied but answered 500 must not fail its own condition when the SDK repeats it.
    values.insert(":ours".to_owned(), AttributeValue::S(ours));
    Some((format!("{expression} OR rev = :ours"), values))
}
