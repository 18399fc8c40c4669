//! The profiles that have met no real system, each against a stand-in that keeps to its vendor's documentation.
//!
//! A stand-in answers 400 to whatever that documentation does not describe.

mod business_central;
mod dataverse;
mod odata;
mod odoo;
mod servicenow;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use equitri_config::backend::profile;
use equitri_protocol::Timestamp;
use equitri_wire::Clock;
use reqwest::Method;
use serde_json::{Value, json};

use super::{OURS, THEIRS, texts};
use crate::harness::{App, JOINED, Mock, Received, Reply};

const LINKS: &str = "[links.hub.files]\nmode = 'inline'\n[links.contractor.files]\nmode = 'inline'\n";

trait Product: Send + Sync + 'static {
    const PROFILE: &str;
    /// The address in its starter, and the path that follows the host there.
    const ADDRESS: (&str, &str);
    /// Its table of records, and where those have the task's address.
    const RECORDS: (&str, &str);

    /// What a user adds to the starter for files to go to the peer.
    const OPT_IN: &str = "";

    /// `None` for a request that the product would not understand.
    fn answer(data: &mut Data, call: &Call) -> Option<Reply>;

    /// The planner's edit of the one record's address.
    fn edit(data: &mut Data, address: &str);

    /// `false` if the product has no comments.
    fn comment(data: &mut Data, text: &str, is_public: bool) -> bool;

    fn attach(data: &mut Data, name: &str, content: &[u8]);

    /// The words of the record's comments.
    fn comments(data: &Data) -> Vec<String>;
}

/// Tables of rows, and the bytes of the files in the order of their coming.
struct Data {
    tables: BTreeMap<&'static str, Vec<Value>>,
    contents: Vec<Vec<u8>>,
    clock: Clock,
}

/// A request, with its path and its query decoded.
struct Call<'a> {
    request: &'a Received,
    path: String,
    query: BTreeMap<String, String>,
}

impl Data {
    fn table(&mut self, name: &'static str) -> &mut Vec<Value> {
        self.tables.entry(name).or_default()
    }

    fn rows(&self, name: &str) -> &[Value] {
        self.tables.get(name).map_or(&[], Vec::as_slice)
    }

    /// In ISO 8601, to the second.
    fn now(&self) -> String {
        Timestamp::from_millis(self.clock.now().seconds() * 1000).to_string()
    }

    /// In UTC, without saying so.
    fn now_without_zone(&self) -> String {
        self.now()[..19].replace('T', " ")
    }
}

impl Call<'_> {
    fn is(&self, method: &str, path: &str) -> bool {
        self.request.method == method && self.path == path
    }

    fn parameter(&self, name: &str) -> &str {
        self.query.get(name).map_or("", String::as_str)
    }
}

fn merge(row: &mut Value, values: &Value) {
    values.as_object().into_iter().flatten().for_each(|(name, value)| row[name] = value.clone());
}

struct Joined {
    app: App,
    data: Arc<Mutex<Data>>,
    _product: Mock,
}

impl Joined {
    async fn start<P: Product>() -> Self {
        let data =
            Arc::new(Mutex::new(Data { tables: BTreeMap::new(), contents: Vec::new(), clock: Clock::default() }));
        let (product, shared) = (Mock::start().await, data.clone());
        product.answer(move |request| {
            let url = url::Url::parse(&format!("http://product{}", request.path)).unwrap();
            let call = Call { request, path: url.path().to_owned(), query: url.query_pairs().into_owned().collect() };
            match call.path.strip_prefix(P::ADDRESS.1) {
                _ if call.path.ends_with("/oauth2/v2.0/token") => {
                    Reply::json(200, json!({"access_token": "granted", "token_type": "Bearer", "expires_in": 3599}))
                }
                _ if request.header("authorization").is_none() => Reply::status(401),
                path => path
                    .and_then(|path| {
                        P::answer(
                            &mut shared.lock().unwrap(),
                            &Call { path: path.to_owned(), query: call.query.clone(), request },
                        )
                    })
                    .unwrap_or_else(|| Reply::json(400, json!({"error": {"message": "not understood"}}))),
            }
        });
        let starter = profile::named(P::PROFILE).unwrap().starter.replace("env:ERP_KEY", "plain:a-secret");
        let starter = starter
            .replace(&format!("url = \"{}", P::ADDRESS.0), &format!("links = ['contractor']\nurl = \"{}", product.url));
        let starter = starter.replace("https://login.microsoftonline.com", &product.url);
        let app = App::start(&format!("{JOINED}{LINKS}{starter}{}", P::OPT_IN)).await;
        data.lock().unwrap().clock = app.clock.clone();
        app.advance(0).await;
        Self { app, data, _product: product }
    }

    fn data(&self) -> MutexGuard<'_, Data> {
        self.data.lock().unwrap()
    }
}

async fn is_joined_in_both_directions<P: Product>() {
    let joined = Joined::start::<P>().await;
    let (app, (table, address)) = (&joined.app, P::RECORDS);
    let comments = json!([{"id": "c1", "text": "Mind the dog & the <gate>\nplease"}]);
    let task = json!({"status": "NEW", "address": "Dam 1", "remark": "Do not drill", "planned": "2031-03-04T14:00:00Z", "comments": comments});
    app.create(THEIRS, &task).await;
    app.send(
        Method::PUT,
        &format!("/v1/tasks/{THEIRS}/attachments/meter.jpg"),
        &[("content-type", "image/jpeg")],
        "a meter",
    )
    .await
    .ok();
    app.advance(150).await;
    assert_eq!(joined.data().rows(table)[0][address], "Dam 1");

    P::edit(&mut joined.data(), "Dam 2");
    app.advance(150).await;
    let has_comments = [("Called ahead", true), ("A slow payer", false)]
        .map(|(text, is_public)| P::comment(&mut joined.data(), text, is_public))[0];
    app.advance(150).await;
    let said = texts(&app.task(THEIRS).await["comments"], "text");
    assert_eq!(said[1..], ["Called ahead"][..usize::from(has_comments)]);
    assert_eq!(P::comments(&joined.data()).len(), if has_comments { 3 } else { 0 });

    P::attach(&mut joined.data(), "cable.jpg", b"a cable");
    app.advance(1000).await;
    app.patch(THEIRS, json!({"address": "Dam 3", "planned": null, "remark": "Drill gently"})).await;
    app.advance(90_000).await;
    let now = app.task(THEIRS).await;
    assert_eq!(
        ["status", "address", "planned", "remark"].map(|name| &now[name]),
        [&task["status"], &json!("Dam 3"), &Value::Null, &json!("Drill gently")]
    );
    assert_eq!(
        (texts(&now["comments"], "text"), texts(&now["attachments"], "name")),
        (said, vec!["meter.jpg".into(), "cable.jpg".into()])
    );
    assert_eq!(joined.data().contents, [b"a meter", b"a cable"]);
    assert_eq!(texts(&joined.data().rows(table).into(), address), ["Dam 3"]);
    assert_eq!(app.status(OURS).await["attention"], json!([]));

    let findings = app.post("/v1/backends/erp/try", "").await.ok()["findings"].take();
    assert!(!texts(&findings, "grade").contains(&"fail".to_owned()), "{findings:#}");
}

#[tokio::test]
async fn servicenow() {
    is_joined_in_both_directions::<servicenow::ServiceNow>().await;
}

#[tokio::test]
async fn dataverse() {
    is_joined_in_both_directions::<dataverse::Dataverse>().await;
}

#[tokio::test]
async fn business_central() {
    is_joined_in_both_directions::<business_central::BusinessCentral>().await;
}

#[tokio::test]
async fn odoo() {
    is_joined_in_both_directions::<odoo::Odoo>().await;
}
