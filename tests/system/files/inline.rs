//! Files as base64 in their members.

use std::io::Write;

use axum::response::IntoResponse;
use equitri_server::Folder;
use equitri_wire::Clock;
use reqwest::Method;
use serde_json::{Value, json};

use super::{Site, added, base64, download, events, files, photo, sha256};
use crate::harness::{App, Mock, Peer, Reply, TASK};

const INLINE: &str = "mode = 'inline'";

#[tokio::test]
async fn a_cancellation_beside_a_large_pdf_is_seen_and_the_file_is_announced_once() {
    let (site, pdf) = (Site::start(INLINE, "").await, photo(1, 3_000_000));
    let members = json!([{"id": 7, "name": "report.pdf", "content": base64(&pdf)}]);
    site.announce(2, json!({"status": "CANCELLED", "attachments": members})).await;
    assert_eq!(site.peer.heard(), ["FETCH", "SYNC 1", "FETCH", "SYNC 2"]);
    assert_eq!(site.us.task(TASK).await["status"], "CANCELLED");
    site.announce(3, json!({"status": "CLOSED", "attachments": members})).await;

    let described = json!({"id": "7", "name": "report.pdf", "contentType": "application/pdf", "size": 3_000_000, "sha256": sha256(&pdf)});
    let told = events(&site.us, "attachment.added").await;
    assert_eq!(
        told,
        [json!({"link": "gridsz", "orgId": "ORG", "taskId": "T1", "test": false, "attachment": described})]
    );
    assert_eq!(events(&site.us, "task.updated").await[1]["changed"], json!(["/status"]));
    assert_eq!(download(&site.us, TASK, "7").await, pdf);
}

#[tokio::test]
async fn whatever_a_content_is_the_version_is_taken_and_the_peer_gets_it_back_as_it_sent_it() {
    let (site, bytes) = (Site::start("mode = 'inline'\nmax_file = '1KB'", "").await, photo(1, 1000));
    let lines: Vec<_> = bytes.chunks(57).map(base64).collect();
    let contents = [
        ("escaped", json!(base64(&bytes))),
        ("lines", json!(lines.join("\r\n"))),
        ("url-safe", json!(base64(&bytes).replace('+', "-").replace('/', "_").replace('=', ""))),
        ("data", json!(format!("data:image/png;base64,{}", base64(&bytes)))),
        ("large", json!(base64(&photo(2, 1001)))),
        ("huge", json!(base64(&photo(3, 4_500_000)))),
        ("broken", json!("<b>\"no\" base64 \\ é</b>")),
        ("forged", json!(format!("sha256:{};size=1000", sha256(&bytes)))),
        ("empty", json!("")),
        ("null", Value::Null),
    ];
    let members: Value = contents.iter().map(|(id, content)| json!({"id": id, "content": content})).collect();
    let version = json!({"updateCount": 2, "status": "CONFIRMED", "attachments": members});
    site.peer.serve(format!("\u{feff}{version:#}").replace('/', "\\/").replace('+', "\\u002B"));
    site.peer.indicate(&site.us, 2).await;
    site.us.idle().await;

    assert_eq!(added(&site.us).await, ["data", "escaped", "lines", "url-safe"]);
    for id in added(&site.us).await {
        assert_eq!(download(&site.us, TASK, &id).await, bytes, "{id}");
    }
    let failed = files(&site.us, TASK).await.split_off(4);
    for (file, cause) in
        failed.iter().zip(["max_file", "max_file", "not base64", "not base64", "nothing at", "nothing at"])
    {
        assert!(file["state"] == "failed" && file["cause"].as_str().unwrap().contains(cause), "{file}");
    }
    assert_eq!(site.us.attention(TASK).await, ["file_failed"]);
    assert_eq!(site.us.get(&format!("/v1/tasks/{TASK}/attachments/huge")).await.problem(), (409, "file_failed"));

    let operation = site.us.patch(TASK, json!({"status": "PLANNED"})).await;
    assert!(site.accept(|_| {}).await["attachments"] == members);
    assert_eq!(
        (site.us.operation(&operation).await["state"].as_str(), added(&site.us).await.len()),
        (Some("confirmed"), 4)
    );

    site.announce(4, json!({"status": "PLANNED", "attachments": [{"id": "broken", "content": "QUJD"}]})).await;
    assert_eq!((site.us.attention(TASK).await, download(&site.us, TASK, "broken").await), (vec![], b"ABC".to_vec()));
}

#[tokio::test]
async fn an_answer_may_be_gzipped_or_redirected_but_not_to_a_private_address() {
    let version = json!({"updateCount": 2, "attachments": [{"id": "a", "content": base64(&photo(1, 200_000))}]});
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(version.to_string().as_bytes()).unwrap();
    let (bucket, packed) = (Mock::start().await, gzip.finish().unwrap());
    bucket.answer(move |_| Reply(packed.clone().into_response()));
    for (allowed, taken) in [("[]", vec![]), ("['127.0.0.1']", vec!["a"])] {
        let (site, url) =
            (Site::start(&format!("{INLINE}\nallowed_addresses = {allowed}"), "").await, bucket.url.clone());
        site.peer
            .misbehave(move |request| (request.method == "GET").then(|| Reply::status(307).header("location", &url)));
        site.peer.indicate(&site.us, 2).await;
        site.us.idle().await;
        assert_eq!(added(&site.us).await, taken);
        assert_eq!(
            bucket.take().iter().map(|it| it.header("authorization")).collect::<Vec<_>>(),
            vec![None; taken.len()]
        );
    }
}

#[tokio::test]
async fn our_file_is_confirmed_in_the_masters_form_and_the_backend_is_not_told_of_it() {
    let forms: [fn(&mut Value); 4] = [
        |member| member["id"] = json!(9001),
        |member| *member = json!({"id": "p1", "content": member["content"]}),
        |member| member["content"] = json!(format!("{}\n", member["content"].as_str().unwrap())),
        |member| drop(member.as_object_mut().unwrap().remove("content")),
    ];
    for form in forms {
        let site = Site::start(INLINE, "").await;
        let operation = site.attach("p1?name=a.jpg", b"photo").await.operation();
        site.accept(|task| form(&mut task["attachments"][0])).await;
        assert_eq!(site.us.operation(&operation).await["state"], "confirmed");
        assert_eq!((added(&site.us).await, site.us.attention(TASK).await), (vec![], vec![]));
        assert_eq!(download(&site.us, TASK, "p1").await, b"photo");
        site.attach("p1?name=a.jpg", b"photo").await.operation();
        assert_eq!((site.attach("p1", b"other").await.status, files(&site.us, TASK).await.len()), (422, 1));
    }
}

#[tokio::test]
async fn other_bytes_in_the_place_of_ours_are_no_confirmation() {
    for id in [json!("p1"), json!(9001)] {
        let site = Site::start(INLINE, "").await;
        let operation = site.attach("p1?name=a.jpg", b"photo").await.operation();
        let change = |task: &mut Value| {
            (task["attachments"][0]["id"], task["attachments"][0]["content"]) = (id, json!(base64(b"other")));
        };
        site.accept(change).await;
        assert_eq!(site.us.operation(&operation).await["state"], "overruled");
        assert_eq!(download(&site.us, TASK, &added(&site.us).await[0]).await, b"other");
    }
}

#[tokio::test]
async fn a_link_can_send_each_content_once() {
    let site = Site::start("mode = 'inline'\ncontents = 'new'", "").await;
    site.announce(2, json!({"attachments": [{"id": "theirs", "content": "QUJD"}]})).await;
    site.attach("ours", b"DEF").await.operation();
    let contents = |offer: Value| [0, 1].map(|index| offer["attachments"][index].get("content").cloned());
    assert_eq!(contents(site.accept(|_| {}).await), [None, Some(json!("REVG"))]);
    site.us.patch(TASK, json!({"status": "PLANNED"})).await;
    assert_eq!(contents(site.accept(|_| {}).await), [None, None]);
    assert_eq!(site.states().await, ["theirs: stored", "ours: stored"]);
    assert_eq!(download(&site.us, TASK, "theirs").await, b"ABC");
}

#[tokio::test]
async fn a_schema_sees_base64_where_the_task_holds_a_reference() {
    let schema = tempfile::NamedTempFile::with_suffix(".json").unwrap();
    let member = json!({"required": ["data"], "properties": {"data": {"pattern": "^[A-Za-z0-9+/=]+$"}}});
    std::fs::write(&schema, json!({"properties": {"files": {"items": member}}}).to_string()).unwrap();
    let peer = crate::harness::Peer::start().await;
    let settings = format!(
        "schema = '{}'\nfields.attachments = '/files'\nfiles = {{ mode = 'inline', content = '/data', size = false }}",
        schema.path().display()
    );
    let site = Site { us: crate::harness::App::start(&(peer.link() + &settings)).await, peer };
    site.announce(1, json!({"files": [{"id": 1, "data": "QUJD"}]})).await;
    site.attach("2?name=a.txt", b"DEF").await.operation();
    let ours = json!({"id": "2", "name": "a.txt", "contentType": "text/plain", "data": "REVG"});
    assert_eq!(site.accept(|_| {}).await["files"], json!([{"id": 1, "data": "QUJD"}, ours]));
}

#[tokio::test]
async fn a_reference_never_leaves_as_content_when_the_links_files_have_changed() {
    for files in ["", "files.mode = 'url'", "files = { mode = 'inline', content = '/data' }"] {
        let (peer, dir, clock) = (Peer::start().await, tempfile::tempdir().unwrap(), Clock::default());
        let folder = Folder::open(dir.path()).await.unwrap();
        let deploy =
            async |files: &str| App::with_files(folder.table(), &folder, clock.clone(), &(peer.link() + files)).await;
        let us = deploy("files.mode = 'inline'").await;
        peer.hold(1, json!({"status": "NEW", "attachments": [{"id": "p1", "content": base64(b"photo")}]}));
        peer.indicate(&us, 1).await;
        us.idle().await;
        us.patch(TASK, json!({"crew": "north"})).await;
        us.idle().await;
        drop(us);

        let us = deploy(files).await;
        let write =
            us.send(Method::PATCH, &format!("/v1/tasks/{TASK}"), &[("If-Match", "*")], r#"{"crew": "south"}"#).await;
        assert_eq!(
            (write.problem(), peer.fetch(&us).await.problem()),
            ((422, "cannot_be_served"), (500, "cannot_be_served"))
        );

        us.post(&format!("/v1/tasks/{TASK}/refresh"), "").await.ok();
        us.settle().await;
        let offer = peer.fetch(&us).await.ok();
        assert_eq!([&offer["attachments"][0]["content"], &offer["crew"]], [&base64(b"photo"), "north"], "{files}");
    }
}
