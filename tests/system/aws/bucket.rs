//! Files on AWS: through the gateway, in another partition, and in a bucket that keeps old versions.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use equitri_config::Config;
use equitri_server::Setup;
use equitri_store::files::{BucketAccess, FileStore};
use equitri_table::sqlite::Sqlite;
use equitri_wire::Clock;
use lambda_runtime::{Context, LambdaEvent};
use reqwest::{Method, Url};
use serde_json::{Value, json};

use super::functions::sample;
use crate::harness::{Api, App, KEYS, Mock, Received, Reply};

const HUB: &str = r#"
[links.hub]
role = "master"
url = "{PEER}"
system_id = "HUB"
accept_tokens = ["plain:from-peer"]
auth = { token = "plain:to-peer" }
files = { mode = "url" }
"#;
const TASK: &str = "/v1/tasks/hub/ORG/T1";

fn bucket(region: &str, endpoint: Option<String>) -> FileStore {
    let [name, region, key_id, secret] = ["files", region, "test", "test"].map(str::to_owned);
    FileStore::in_bucket(BucketAccess { name, region, endpoint, key_id, secret, token: None }).unwrap()
}

#[test]
fn the_buckets_address_follows_the_partition() {
    let origin = |region| bucket(region, None).bucket().unwrap().origin();
    assert_eq!(origin("eu-west-1"), "https://files.s3.eu-west-1.amazonaws.com");
    assert_eq!(origin("eusc-de-east-1"), "https://files.s3.eusc-de-east-1.amazonaws.eu");
}

#[tokio::test]
async fn a_text_that_is_not_utf8_is_refused_with_the_way_to_send_it_whole() {
    const LATIN_1: &[u8] = b"Zo\xeb;1041";
    let peer = Mock::start().await;
    let app = App::start(&HUB.replace("{PEER}", &peer.url)).await;
    app.create("hub/ORG/T1", json!({"status": "NEW"})).await;
    let put = async |query: &str, content_type: &str, body: String| {
        let mut event = sample("api");
        event["rawPath"] = json!(format!("{TASK}/attachments/list"));
        event["rawQueryString"] = json!(query);
        event["requestContext"]["http"]["method"] = json!("PUT");
        event["headers"] = json!({"authorization": "Bearer writer", "content-type": content_type});
        (event["body"], event["isBase64Encoded"]) = (json!(body), json!(!content_type.starts_with("text/")));
        let router = equitri_http::complete(equitri_http::api::router(app.connector().clone()));
        let event = LambdaEvent::new(serde_json::from_value(event).unwrap(), Context::default());
        json!(equitri_aws::answer(router, event).await.unwrap())
    };

    let refused = put("", "text/csv", String::from_utf8_lossy(LATIN_1).into_owned()).await;
    assert!(refused["statusCode"] == 415 && refused.to_string().contains("?contentType="), "{refused}");
    let taken = put("contentType=text/csv", "application/octet-stream", BASE64_STANDARD.encode(LATIN_1)).await;
    assert_eq!(taken["statusCode"], 202, "{taken}");

    assert_eq!(app.list(&format!("{TASK}/attachments")).await[0]["contentType"], "text/csv");
    let stored = app.request(Method::GET, &format!("{TASK}/attachments/list")).send().await.unwrap();
    assert_eq!(stored.bytes().await.unwrap(), LATIN_1);
}

/// S3 with versioning, as far as an erasure uses it. It lists two versions on a page.
#[derive(Default)]
struct VersionedBucket {
    versions: Vec<Version>,
    made: usize,
}

struct Version {
    key: String,
    id: String,
    is_marker: bool,
}

impl VersionedBucket {
    fn add(&mut self, key: &str, is_marker: bool) {
        self.made += 1;
        self.versions.push(Version { key: key.to_owned(), id: format!("v+{}", self.made), is_marker });
    }

    fn answer(&mut self, request: &Received) -> Reply {
        let url = Url::parse(&format!("http://127.0.0.1{}", request.path)).unwrap();
        let parameter = |name| url.query_pairs().find(|(given, _)| given == name).map(|(_, value)| value.into_owned());
        let key = url.path().trim_start_matches("/files").trim_start_matches('/');
        match (request.method.as_str(), parameter("versionId")) {
            ("GET", _) => return self.list(&parameter("prefix").unwrap(), parameter("versions").is_some()),
            ("DELETE", Some(id)) => self.versions.retain(|version| version.key != key || version.id != id),
            (method, _) => self.add(key, method == "DELETE"),
        }
        Reply::status(204)
    }

    fn list(&self, prefix: &str, with_versions: bool) -> Reply {
        let found = Vec::from_iter(self.versions.iter().filter(|version| version.key.starts_with(prefix)));
        let page = if with_versions {
            let entries = found.iter().take(2).map(|Version { key, id, is_marker }| {
                let kind = if *is_marker { "DeleteMarker" } else { "Version" };
                format!("<{kind}><Key>{key}</Key><VersionId>{id}</VersionId></{kind}>")
            });
            let (more, entries) = (found.len() > 2, String::from_iter(entries));
            format!("<ListVersionsResult><IsTruncated>{more}</IsTruncated>{entries}</ListVersionsResult>")
        } else {
            let is_latest =
                |version: &Version| found.iter().rfind(|it| it.key == version.key).unwrap().id == version.id;
            let entries = found.iter().filter(|it| !it.is_marker && is_latest(it)).map(|Version { key, .. }| {
                let rest = "<Size>1</Size><LastModified>2026-01-01T00:00:00Z</LastModified>";
                format!("<Contents><Key>{key}</Key>{rest}</Contents>")
            });
            format!("<ListBucketResult>{}</ListBucketResult>", String::from_iter(entries))
        };
        Reply::bytes(page.as_bytes())
    }
}

#[tokio::test]
async fn an_erasure_takes_old_versions_and_an_upload_that_arrives_late() {
    let (s3, peer, objects) = (Mock::start().await, Mock::start().await, Arc::<Mutex<VersionedBucket>>::default());
    let served = objects.clone();
    s3.answer(move |request| served.lock().unwrap().answer(request));
    objects.lock().unwrap().add("tasks/another/file", false);
    let keys = || Vec::from_iter(objects.lock().unwrap().versions.iter().map(|version| version.key.clone()));

    let config = Config::parse(&(HUB.replace("{PEER}", &peer.url) + KEYS), ".").unwrap();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let api = Api::new(&format!("http://{}", listener.local_addr().unwrap()), "operator");
    let setup = Setup::new(config, listener, Arc::new(Sqlite::in_memory().unwrap()), Clock::default());
    let server = Setup { files: bucket("eu-west-1", Some(s3.url.clone())), ..setup }.start().await.unwrap();

    api.create("hub/ORG/T1", json!({"status": "NEW"})).await;
    let signed: Value = api.post(&format!("{TASK}/attachments/p1/upload"), json!({"size": 1})).await.ok();
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let upload = async || client.put(signed["url"].as_str().unwrap()).body("x").send().await.unwrap();
    upload().await;
    upload().await;
    let file = keys()[1].replace("temporary/", "tasks/");
    objects.lock().unwrap().add(&file, false);
    assert_eq!(keys().len(), 4);

    assert_eq!(api.send(Method::DELETE, &format!("{TASK}?force=true"), &[], "").await.status, 204);
    assert_eq!(keys(), ["tasks/another/file"]);

    server.advance(Duration::from_secs(14 * 60)).await.unwrap();
    upload().await;
    assert_eq!(keys().len(), 2);
    server.advance(Duration::from_secs(3600)).await.unwrap();
    assert_eq!(keys(), ["tasks/another/file"]);
}
