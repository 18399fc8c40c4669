//! Makes the table, where no template does.

use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::types::{
    AttributeDefinition, BillingMode, GlobalSecondaryIndex, KeySchemaElement, KeyType, Projection, ProjectionType,
    ScalarAttributeType,
};

use super::{Index, Store, StoreError};

impl Store {
    /// Leaves a table that is there as it is.
    pub async fn create_table(client: &Client, name: &str) -> Result<(), StoreError> {
        let mut request = client.create_table().table_name(name).billing_mode(BillingMode::PayPerRequest);
        let indexes = Index::ALL.map(|index| (Some(index), index.attributes()));
        for (index, (pk, sk)) in [(None, ("pk".to_owned(), "sk".to_owned()))].into_iter().chain(indexes) {
            request = request.attribute_definitions(text(&pk)?).attribute_definitions(text(&sk)?);
            let keys = Some(vec![key(&pk, KeyType::Hash)?, key(&sk, KeyType::Range)?]);
            request = match index {
                None => request.set_key_schema(keys),
                Some(index) => {
                    let keys_only = Projection::builder().projection_type(ProjectionType::KeysOnly).build();
                    let index = GlobalSecondaryIndex::builder().index_name(index.name()).projection(keys_only);
                    request
                        .global_secondary_indexes(index.set_key_schema(keys).build().map_err(StoreError::unwritable)?)
                }
            };
        }
        match request.send().await {
            Err(error) if error.as_service_error().is_some_and(|error| error.is_resource_in_use_exception()) => Ok(()),
            result => Ok(result.map(drop)?),
        }
    }
}

fn text(name: &str) -> Result<AttributeDefinition, StoreError> {
    AttributeDefinition::builder()
        .attribute_name(name)
        .attribute_type(ScalarAttributeType::S)
        .build()
        .map_err(StoreError::unwritable)
}

fn key(name: &str, kind: KeyType) -> Result<KeySchemaElement, StoreError> {
    KeySchemaElement::builder().attribute_name(name).key_type(kind).build().map_err(StoreError::unwritable)
}
