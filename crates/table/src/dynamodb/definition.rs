//! Makes the table, where no template does.

use std::time::Duration;

use aws_sdk_dynamodb::Error;
use aws_sdk_dynamodb::client::Waiters;
use aws_sdk_dynamodb::error::BuildError;
use aws_sdk_dynamodb::operation::create_table::builders::CreateTableFluentBuilder;
use aws_sdk_dynamodb::types::{
    AttributeDefinition, BillingMode, GlobalSecondaryIndex, KeySchemaElement, KeyType,
    PointInTimeRecoverySpecification, Projection, ProjectionType, ScalarAttributeType, TableDescription, Tag,
    TimeToLiveSpecification, TimeToLiveStatus,
};
use futures::FutureExt;

use super::backoff::Backoff;
use super::item::index_attributes;
use super::{DynamoDb, described, failed};
use crate::{Index, TableError};

const CREATION_TIME: Duration = Duration::from_secs(600);
const MAKER_TAG: &str = "equitri-made-by";

impl DynamoDb {
    /// `false` if it was there already, and is left as it is.
    pub async fn create(&self) -> Result<bool, TableError> {
        send(self.definition().map_err(failed)?).await
    }

    /// Creates it with a tag that names its maker, who can then know it again even if this call is never answered.
    pub async fn create_as(&self, maker: &str) -> Result<bool, TableError> {
        let tag = Tag::builder().key(MAKER_TAG).value(maker).build().map_err(failed)?;
        send(self.definition().map_err(failed)?.tags(tag)).await
    }

    pub async fn exists(&self) -> Result<bool, TableError> {
        Ok(self.description().await?.is_some())
    }

    /// Whether [`Self::create_as`] made it for this maker. Ask once it is ready.
    pub async fn was_made_by(&self, maker: &str) -> Result<bool, TableError> {
        let Some(arn) = self.description().await?.and_then(|table| table.table_arn) else { return Ok(false) };
        let mut request = self.client.list_tags_of_resource().resource_arn(arn);
        loop {
            let page = request.clone().send().boxed().await.map_err(failed)?;
            let is_found = page.tags().iter().any(|tag| tag.key == MAKER_TAG && tag.value == maker);
            match page.next_token {
                Some(token) if !is_found => request = request.next_token(token),
                _ => return Ok(is_found),
            }
        }
    }

    /// On AWS, a new table takes a while.
    pub async fn await_ready(&self) -> Result<(), TableError> {
        let waiter = self.client.wait_until_table_exists().table_name(&self.name);
        waiter.wait(CREATION_TIME).boxed().await.map(drop).map_err(described)
    }

    /// Turns on what the template's own table has: expiry, backups, and protection from deletion. It may be repeated.
    pub async fn protect(&self) -> Result<(), TableError> {
        // DynamoDB refuses to turn on an expiry that is on.
        let expiry = self.client.describe_time_to_live().table_name(&self.name).send().boxed().await.map_err(failed)?;
        let status = expiry.time_to_live_description.and_then(|it| it.time_to_live_status);
        if !matches!(status, Some(TimeToLiveStatus::Enabled | TimeToLiveStatus::Enabling)) {
            let expiry = TimeToLiveSpecification::builder().attribute_name("expires").enabled(true).build();
            let request = self.client.update_time_to_live().table_name(&self.name);
            request.time_to_live_specification(expiry.map_err(failed)?).send().boxed().await.map_err(failed)?;
        }

        let backups = PointInTimeRecoverySpecification::builder().point_in_time_recovery_enabled(true).build();
        let request = self.client.update_continuous_backups().table_name(&self.name);
        let request = request.point_in_time_recovery_specification(backups.map_err(failed)?);
        let is_too_early = |error: &Error| matches!(error, Error::ContinuousBackupsUnavailableException(_));
        Backoff::NEW_TABLE.repeat(is_too_early, || request.clone().send()).await.map_err(failed)?;

        if self.description().await?.and_then(|table| table.deletion_protection_enabled) != Some(true) {
            let request = self.client.update_table().table_name(&self.name).deletion_protection_enabled(true);
            request.send().boxed().await.map_err(failed)?;
        }
        Ok(())
    }

    pub(super) async fn description(&self) -> Result<Option<TableDescription>, TableError> {
        match self.client.describe_table().table_name(&self.name).send().boxed().await.map_err(Error::from) {
            Err(Error::ResourceNotFoundException(_)) => Ok(None),
            answer => Ok(answer.map_err(failed)?.table),
        }
    }

    fn definition(&self) -> Result<CreateTableFluentBuilder, BuildError> {
        let text = |name: &str| {
            AttributeDefinition::builder().attribute_name(name).attribute_type(ScalarAttributeType::S).build()
        };
        let table = self.client.create_table().table_name(&self.name).billing_mode(BillingMode::PayPerRequest);
        let table = table.attribute_definitions(text("pk")?).attribute_definitions(text("sk")?);
        let mut table = table.set_key_schema(Some(key_schema("pk", "sk")?));
        for index in Index::ALL {
            let (pk, sk) = index_attributes(index);
            let keys_only = Projection::builder().projection_type(ProjectionType::KeysOnly).build();
            let index = GlobalSecondaryIndex::builder().index_name(index.name()).projection(keys_only);
            table = table.attribute_definitions(text(&pk)?).attribute_definitions(text(&sk)?);
            table = table.global_secondary_indexes(index.set_key_schema(Some(key_schema(&pk, &sk)?)).build()?);
        }
        Ok(table)
    }
}

fn key_schema(pk: &str, sk: &str) -> Result<Vec<KeySchemaElement>, BuildError> {
    let element = |name, kind| KeySchemaElement::builder().attribute_name(name).key_type(kind).build();
    Ok(vec![element(pk, KeyType::Hash)?, element(sk, KeyType::Range)?])
}

async fn send(definition: CreateTableFluentBuilder) -> Result<bool, TableError> {
    match definition.send().boxed().await.map_err(Error::from) {
        Err(Error::ResourceInUseException(_)) => Ok(false),
        answer => answer.map(|_| true).map_err(failed),
    }
}
