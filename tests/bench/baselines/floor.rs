//! The floor: a minimal INDICATION handler in Rust, on the same SDK and TLS as the functions.

use std::collections::HashMap;
use std::env;

use aws_config::environment::{EnvironmentVariableCredentialsProvider, EnvironmentVariableRegionProvider};
use aws_sdk_dynamodb::types::AttributeValue::{N, S};
use aws_smithy_http_client::tls::Provider;
use aws_smithy_http_client::tls::rustls_provider::CryptoMode;
use lambda_runtime::{Error, LambdaEvent, service_fn};
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize)]
struct Request {
    headers: HashMap<String, String>,
    body: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Indication {
    org_id: String,
    task_id: String,
    update_count: u32,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let https = aws_smithy_http_client::Builder::new().tls_provider(Provider::Rustls(CryptoMode::Ring)).build_https();
    let sdk = aws_config::from_env()
        .http_client(https)
        .region(EnvironmentVariableRegionProvider::new())
        .credentials_provider(EnvironmentVariableCredentialsProvider::new())
        .load()
        .await;
    let (dynamodb, sqs) = (aws_sdk_dynamodb::Client::new(&sdk), aws_sdk_sqs::Client::new(&sdk));
    let (table, queue) = (env::var("EQUITRI_TABLE")?, env::var("EQUITRI_MERGE_QUEUE")?);
    let expected = format!("Bearer {}", env::var("TOKEN")?);

    let handle = async |request: Request| {
        if request.headers.get("authorization") != Some(&expected) {
            return Ok::<_, Error>(json!({ "statusCode": 401 }));
        }
        let Indication { org_id, task_id, update_count } = serde_json::from_str(&request.body)?;
        let key = format!("{org_id}/{task_id}");
        dynamodb
            .put_item()
            .table_name(&table)
            .item("pk", S(key.clone()))
            .item("sk", S("indication".to_owned()))
            .item("updateCount", N(update_count.to_string()))
            .condition_expression("attribute_not_exists(pk) OR updateCount <= :count")
            .expression_attribute_values(":count", N(update_count.to_string()))
            .send()
            .await?;
        sqs.send_message().queue_url(&queue).message_body(key).send().await?;
        Ok(json!({ "statusCode": 202 }))
    };
    lambda_runtime::run(service_fn(|event: LambdaEvent<Request>| handle(event.payload))).await
}
