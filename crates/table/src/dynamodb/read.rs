//! Consistent reads of rows.

use aws_sdk_dynamodb::types::{AttributeValue, Get, KeysAndAttributes, TransactGetItem};
use futures::FutureExt;

use super::backoff::Backoff;
use super::item::{self, Item};
use super::{DynamoDb, failed};
use crate::{Key, KeyRange, Order, Row, TableError};

const MAX_BATCH_KEYS: usize = 100;

/// Some items, and the token for going on if there may be more.
type Page = (Option<Vec<Item>>, Option<Item>);

impl DynamoDb {
    pub(super) async fn get_plain(&self, key: &Key) -> Result<Option<Row>, TableError> {
        let request = self.client.get_item().table_name(&self.name).consistent_read(true);
        let request = request.set_key(Some(item::from_key(key)));
        let answer = self.persist(|| request.clone().send()).await.map_err(failed)?;
        Ok(answer.item.map(item::into_row))
    }

    pub(super) async fn get_isolated(&self, key: &Key) -> Result<Option<Row>, TableError> {
        let get = Get::builder().table_name(&self.name).set_key(Some(item::from_key(key))).build().map_err(failed)?;
        let request = self.client.transact_get_items().transact_items(TransactGetItem::builder().get(get).build());
        let answer = self.persist(|| request.clone().send()).await.map_err(failed)?;
        let found = answer.responses.into_iter().flatten().find_map(|response| response.item);
        Ok(found.filter(|item| !item.is_empty()).map(item::into_row))
    }

    pub(super) async fn get_in_batches(&self, keys: &[Key]) -> Result<Vec<Row>, TableError> {
        let mut wanted = Vec::from_iter(keys.iter().map(item::from_key));
        let mut rows = Vec::new();
        let mut backoff = Backoff::UNREAD;
        while !wanted.is_empty() {
            let batch = wanted.split_off(wanted.len().saturating_sub(MAX_BATCH_KEYS));
            let batch = KeysAndAttributes::builder().set_keys(Some(batch)).consistent_read(true).build();
            let request = self.client.batch_get_item().request_items(&self.name, batch.map_err(failed)?);
            let answer = self.persist(|| request.clone().send()).await.map_err(failed)?;
            rows.extend(answer.responses.into_iter().flatten().flat_map(|(_, items)| items).map(item::into_row));
            for (_, unread) in answer.unprocessed_keys.unwrap_or_default() {
                wanted.extend(unread.keys);
                if !backoff.pause().await {
                    return Err(TableError::Failed("a batch of reads is throttled".to_owned()));
                }
            }
        }
        Ok(rows)
    }

    pub(super) async fn query(&self, range: &KeyRange) -> Result<Vec<Row>, TableError> {
        let request = self.client.query().table_name(&self.name).consistent_read(true);
        let request = request
            .expression_attribute_values(":pk", AttributeValue::S(range.pk.clone()))
            .scan_index_forward(range.order == Order::OldestFirst)
            .set_projection_expression(range.keys_only.then(|| "pk, sk".to_owned()));
        let request = match range.prefix.as_str() {
            "" => request.key_condition_expression("pk = :pk"),
            prefix => request
                .key_condition_expression("pk = :pk AND begins_with(sk, :prefix)")
                .expression_attribute_values(":prefix", AttributeValue::S(prefix.to_owned())),
        };
        let after = range.after.as_ref().map(|sk| Key::new(&range.pk, sk));
        read_pages(after.as_ref(), range.limit, |start, limit| {
            let request = request.clone().set_exclusive_start_key(start).set_limit(limit);
            let page = self.persist(move || request.clone().send()).boxed();
            page.map(|page| page.map(|page| (page.items, page.last_evaluated_key)).map_err(failed))
        })
        .await
    }

    pub(super) async fn scan_pages(&self, after: Option<&Key>, limit: usize) -> Result<Vec<Row>, TableError> {
        let request = self.client.scan().table_name(&self.name).consistent_read(true);
        read_pages(after, limit, |start, limit| {
            let request = request.clone().set_exclusive_start_key(start).set_limit(limit);
            let page = self.persist(move || request.clone().send()).boxed();
            page.map(|page| page.map(|page| (page.items, page.last_evaluated_key)).map_err(failed))
        })
        .await
    }
}

/// A page ends at 1 MB whatever its limit, and even an empty one can have a next.
async fn read_pages<F: Future<Output = Result<Page, TableError>>>(
    after: Option<&Key>,
    limit: usize,
    read_page: impl Fn(Option<Item>, Option<i32>) -> F,
) -> Result<Vec<Row>, TableError> {
    let mut start = after.map(item::from_key);
    let mut rows = Vec::new();
    while rows.len() < limit {
        let (items, next) = read_page(start, i32::try_from(limit - rows.len()).ok()).await?;
        rows.extend(items.into_iter().flatten().map(item::into_row));
        start = next;
        if start.is_none() {
            break;
        }
    }
    Ok(rows)
}
