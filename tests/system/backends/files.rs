//! Photos and documents, between a task and its record.

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Method;
use serde_json::{Value, json};

use super::{BACKEND, COMMENTS, FILES, OURS, Site, THEIRS, assert_says, texts, with_settings};
use crate::harness::{Mock, Reply};

const ADD: &str = r#"add = "POST /orders/{reference}/files?name={name}""#;
const DOWNLOAD: &str = r#"download = "GET /files/{id}""#;

impl Site {
    async fn with_files(files: &str) -> Self {
        Self::with_record(&format!("{BACKEND}{COMMENTS}{files}"), json!({})).await
    }

    async fn peer_attaches(&self, name: &str, content: &str) {
        let path = format!("/v1/tasks/{THEIRS}/attachments/{name}");
        self.send(Method::PUT, &path, &[("content-type", "image/jpeg")], content).await.operation();
        self.advance(150).await;
    }

    async fn planner_attaches(&self, name: &str, content: &[u8]) {
        self.erp.records().attach(1, name, content);
        self.advance(150).await;
    }

    /// Each as its name and its content.
    async fn peers_files(&self) -> Vec<String> {
        let mut files = Vec::new();
        for file in self.list(&format!("/v1/tasks/{THEIRS}/attachments")).await {
            let content = self.get(&format!("/v1/tasks/{THEIRS}/attachments/{}", file["id"].as_str().unwrap())).await;
            files.push(format!("{} {}", file["name"].as_str().unwrap(), content.text));
        }
        files
    }

    fn records_files(&self) -> Vec<String> {
        let (names, contents) = (texts(&self.erp.record(1)["files"], "name"), self.erp.records().contents.clone());
        names
            .iter()
            .zip(contents)
            .map(|(name, content)| format!("{name} {}", String::from_utf8(content).unwrap()))
            .collect()
    }

    fn downloads(&self) -> usize {
        self.erp.take().iter().filter(|request| request.path.starts_with("/files/")).count()
    }
}

#[tokio::test]
async fn a_file_goes_up_in_each_form_and_comes_down_in_each() {
    let in_two_steps = r#"add = [
        { request = "POST /uploads", file = "raw" },
        { request = "POST /two/{reference}", body = '{"name": {{ name }}, "token": {{ answer.token }}}' },
    ]"#;
    for (add, download) in [
        (ADD, DOWNLOAD),
        (
            "add = { request = 'POST /form/{reference}', file = 'multipart', body = '{\"kind\": \"photo\"}' }",
            "url = '/link'",
        ),
        (
            "add = { request = 'POST /json/{reference}', body = '{\"name\": {{ name }}, \"data\": {{ content }}}' }",
            DOWNLOAD,
        ),
        (in_two_steps, "download = { request = 'POST /content/{id}', base64 = '/data' }"),
    ] {
        let site = Site::with_files(&FILES.replace(ADD, add).replace(DOWNLOAD, download)).await;
        site.erp.at_each_save(|record| {
            let files = record["files"].as_array_mut().into_iter().flatten();
            files.for_each(|file| file["link"] = format!("/files/{}?signed={}", file["id"], fastrand::u32(..)).into());
        });
        site.erp.intercept(|request, records| {
            let (body, text) = (request.json(), String::from_utf8_lossy(&request.body).into_owned());
            let content = match request.path.split('/').nth(1)? {
                "uploads" => return Some(Reply::json(201, json!({"token": text}))),
                "content" => {
                    return Some(Reply::json(200, json!({"data": BASE64_STANDARD.encode(&records.contents[1])})));
                }
                "two" => body["token"].as_str()?.into(),
                "json" => BASE64_STANDARD.decode(body["data"].as_str()?).ok()?,
                "form"
                    if text.contains("name=\"kind\"\r\n\r\nphoto\r\n") && text.contains("filename=\"meter.jpg\"") =>
                {
                    text.rsplit("\r\n").nth(2)?.into()
                }
                _ => return None,
            };
            records.attach(1, body["name"].as_str().unwrap_or("meter.jpg"), &content);
            Some(Reply::status(204))
        });
        site.peer_attaches("meter.jpg", "a meter").await;
        site.planner_attaches("cable.jpg", b"a cable").await;
        site.advance(90_000).await;
        assert_eq!(site.peers_files().await, ["meter.jpg a meter", "cable.jpg a cable"], "{add}");
        assert_eq!(site.records_files(), site.peers_files().await);
        assert!(site.downloads() <= 1);
        site.assert_needs_nobody().await;
    }
}

#[tokio::test]
async fn each_of_many_is_downloaded_once_and_before_the_final_status_and_a_replaced_one_arrives() {
    let site = Site::with_files(FILES).await;
    (0..18).for_each(|number| drop(site.erp.records().attach(1, "photo.jpg", format!("photo {number}").as_bytes())));
    site.planner_sets(json!({"crew": "north"})).await;
    site.planner_sets(json!({"crew": "south"})).await;
    assert_eq!((site.peers_files().await.len(), site.downloads()), (18, 18));

    let mut files = site.erp.record(1)["files"].take();
    (files[4]["version"], site.erp.records().contents[4]) = (json!(2), b"a better one".to_vec());
    site.planner_sets(json!({"files": files, "state": "Void"})).await;
    assert_eq!((site.peers_files().await.pop().unwrap(), site.downloads()), ("photo.jpg a better one".to_owned(), 1));
    assert_eq!((&site.record().await["state"], site.attention(OURS).await), (&json!("closed"), vec![]));
}

#[tokio::test]
async fn a_bad_file_has_attention_alone_and_the_planner_reads_why() {
    let site = Site::with_files(FILES).await;
    let bad: [(&str, &[u8], &str); 5] = [
        ("large.jpg", &[7; 2000], "max_file"),
        ("phone.heic", b"a photo", "only these types"),
        ("sign-in.jpg", b"<!DOCTYPE html><title>Sign in</title>", "a web page"),
        ("error.jpg", br#"{"error": "expired"}"#, "JSON"),
        ("gone.jpg", b"?", "404"),
    ];
    bad.iter().for_each(|(name, content, _)| drop(site.erp.records().attach(1, name, content)));
    site.erp.intercept(|request, _| (request.path == "/files/5").then(|| Reply::status(404)));
    site.erp.records().attach(1, "good.jpg", b"a meter");
    site.planner_sets(json!({"state": "Scheduled"})).await;

    assert_eq!(
        (site.peers_files().await, &site.task(THEIRS).await["status"]),
        (vec!["good.jpg a meter".into()], &json!("PLANNED"))
    );
    let record = site.record().await;
    assert_eq!(texts(&record["unpaired"], "label"), bad.map(|(name, ..)| name));
    bad.iter().enumerate().for_each(|(index, (.., cause))| assert_says(&record["unpaired"][index]["cause"], cause));
    assert_says(&site.erp.record(1)["notes"][0]["text"], r#"the file "large.jpg""#);

    // A file that is removed needs nobody, and neither does one that a person leaves.
    let files = site.erp.record(1)["files"].take();
    site.planner_sets(json!({"files": [files[0], files[5]]})).await;
    assert_eq!(site.shown("out_of_step").await, json!([["record-file:1", null, "large.jpg"]]));
    site.resolve(json!({"keep": "task"})).await.ok();
    site.assert_needs_nobody().await;
}

#[tokio::test]
async fn reading_the_record_settles_a_lost_answer_also_if_the_file_gets_another_name() {
    for (name, size) in [("meter.jpg", "size = '/size'"), ("meter.jpg", ""), ("0001.bin", "size = '/size'")] {
        let site = Site::with_files(&format!("{FILES}{size}")).await;
        site.erp.intercept(move |request, records| {
            let is_upload = request.method == "POST";
            is_upload.then(|| records.attach(1, name, &request.body)).map(|_| Reply::reset())
        });
        site.peer_attaches("meter.jpg", "a meter").await;
        site.advance(300).await;
        assert_eq!((site.records_files().len(), site.peers_files().await.len()), (1, 1));
        site.assert_needs_nobody().await;
    }
}

#[tokio::test]
async fn an_empty_place_whose_bytes_have_not_followed_is_not_taken_for_the_file() {
    let in_two_steps = r#"add = [
        { request = "POST /orders/{reference}/files?name={name}", body = "{}" },
        { request = "PUT /bytes/{answer.id}", file = "raw" },
    ]"#;
    for status in [504, 413] {
        let site = Site::with_files(&FILES.replace(ADD, in_two_steps).replace("not item.private", "false")).await;
        site.erp.intercept(move |request, _| request.path.starts_with("/bytes").then(|| Reply::status(status)));
        site.peer_attaches("meter.jpg", "a meter").await;
        assert_eq!(site.shown("out_of_step").await, json!([["task-file:meter.jpg", "meter.jpg", null]]));
    }
}

#[tokio::test]
async fn a_download_has_its_own_headers() {
    let download = r#"download = { request = "GET /files/{id}", headers = { Accept = "image/jpeg" } }"#;
    let site = Site::with_files(&FILES.replace(DOWNLOAD, download)).await;
    site.planner_attaches("box.jpg", b"a box").await;
    let request = site.erp.take().into_iter().find(|request| request.path == "/files/1").unwrap();
    assert_eq!(request.header("accept"), Some("image/jpeg"));
}

#[tokio::test]
async fn a_file_whose_bytes_we_were_not_given_is_reported() {
    let site = Site::with_files(FILES).await;
    site.patch(OURS, json!({"attachments": [{"id": "far", "name": "far.jpg"}]})).await;
    site.advance(150).await;
    assert_eq!(site.shown("out_of_step").await, json!([["task-file:far", "far.jpg", null]]));
}

#[tokio::test]
async fn a_file_that_comes_with_a_final_status_reaches_the_record_first() {
    let site = Site::with_files(FILES).await;
    site.erp.intercept(|request, records| {
        (request.method != "GET" && records.all[0]["state"] == "Void").then(|| Reply::status(403))
    });
    let photo = json!({"id": "p", "name": "door.jpg", "content": BASE64_STANDARD.encode("a door")});
    site.peer_sets(json!({"status": "CANCELLED", "attachments": [photo]})).await;
    assert_eq!(
        (site.records_files(), &site.record().await["state"]),
        (vec!["door.jpg a door".into()], &json!("closed"))
    );
}

#[tokio::test]
async fn only_the_backends_own_origin_gets_the_credentials_and_a_private_file_stays() {
    let (storage, backend) = (Mock::start().await, with_settings("auth.token = 'plain:our-secret'"));
    storage.answer(|_| Reply::bytes(b"a cable"));
    let files = FILES.replace(DOWNLOAD, &format!("{DOWNLOAD}\nallowed_addresses = ['127.0.0.1/32']"));
    let site = Site::with_record(&format!("{backend}{files}"), json!({})).await;
    let elsewhere = storage.url.clone();
    site.erp.intercept(move |request, _| {
        let is_ours = request.header("authorization") == Some("Bearer our-secret");
        request
            .path
            .starts_with("/files/")
            .then(|| Reply::status(if is_ours { 302 } else { 401 }).header("location", &elsewhere))
    });
    let files: Value = json!([{"id": 1, "name": "cable.jpg"}, {"id": 2, "name": "invoice.txt", "private": true}]);
    site.planner_sets(json!({"files": files})).await;
    assert_eq!(site.peers_files().await, ["cable.jpg a cable"]);
    assert_eq!(Vec::from_iter(storage.received().iter().map(|request| request.header("authorization"))), [None]);
}
