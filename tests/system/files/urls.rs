//! Files that travel by URL.

use axum::response::IntoResponse;
use reqwest::Method;
use serde_json::{Value, json};

use super::{Site, added, download, events, files, photo};
use crate::harness::{Mock, Received, Reply, TASK, eventually};

const URL: &str = "mode = 'url'";

fn bytes(bytes: Vec<u8>) -> Reply {
    Reply(bytes.into_response())
}

fn downloads(host: &Mock) -> Vec<Received> {
    host.received().into_iter().filter(|request| request.path.starts_with("/files/")).collect()
}

impl Site {
    fn serve_files(&self, reply: impl Fn(&str) -> Reply + Send + Sync + 'static) {
        self.peer.misbehave(move |request| request.path.strip_prefix("/files/").map(&reply));
    }

    fn member(&self, id: &str) -> Value {
        json!({"id": id, "url": format!("{}/files/{id}", self.peer.url)})
    }
}

#[tokio::test]
async fn ours_are_served_to_the_peer_alone_and_never_downloaded_from_ourselves() {
    let (site, photo) = (Site::start(URL, "").await, photo(1, 100_000));
    let operation = site.attach("p1?name=a.jpg", &photo).await.operation();
    let offer = site.accept(|_| {}).await;
    assert_eq!(site.us.operation(&operation).await["state"], "confirmed");
    assert_eq!((site.states().await, added(&site.us).await), (vec!["p1: stored".to_owned()], vec![]));
    assert_eq!(events(&site.us, "task.updated").await.len(), 0);

    let path = offer["attachments"][0]["url"].as_str().unwrap().strip_prefix(&site.us.url).unwrap();
    let answer = site.us.with_key("from-peer").request(Method::GET, path).send().await.unwrap();
    assert_eq!(answer.headers()["content-type"], "image/jpeg");
    assert_eq!(answer.bytes().await.unwrap(), photo);
    for key in ["", "operator"] {
        assert_eq!(site.us.with_key(key).get(path).await.status, 401);
    }
    assert_eq!(site.us.with_key("from-peer").get(&path.replace("/T1/", "/T2/")).await.status, 404);
}

#[tokio::test]
async fn a_master_may_show_our_file_under_its_own_address_and_id() {
    for (id, expected_downloads) in [("p1", 0), ("9001", 1)] {
        let site = Site::start("mode = 'url'\nour_url = 'https://connector.example/stage/'", "").await;
        site.serve_files(|_| bytes(b"photo".to_vec()));
        let (operation, theirs) = (site.attach("p1?name=a.jpg", b"photo").await.operation(), site.member(id));
        let rehost = |task: &mut Value| {
            task["attachments"][0].as_object_mut().unwrap().extend(theirs.as_object().unwrap().clone())
        };
        let offer = site.accept(rehost).await;
        assert!(
            offer["attachments"][0]["url"]
                .as_str()
                .unwrap()
                .starts_with("https://connector.example/stage/equitri/gridsz/")
        );
        assert_eq!(site.us.operation(&operation).await["state"], "confirmed");
        assert_eq!((added(&site.us).await, downloads(&site.peer).len()), (vec![], expected_downloads));
        assert_eq!(download(&site.us, TASK, "p1").await, b"photo");
        let ours = offer["attachments"][0]["url"].as_str().unwrap().replace("https://connector.example/stage", "");
        assert_eq!(site.us.with_key("from-peer").get(&ours).await.text, "photo");
        assert_eq!((site.attach("p1", b"photo").await.status, site.attach("p1", b"other").await.status), (202, 422));
    }
}

#[tokio::test]
async fn a_file_that_cannot_be_had_holds_up_nothing_and_stays_in_our_offer() {
    let site = Site::start("mode = 'url'\nmax_file = '1KB'", "").await;
    site.serve_files(|id| match id {
        "down" => Reply::status(503),
        "large" => bytes(photo(1, 1001)),
        "login" => Reply(axum::response::Html("Sign in").into_response()),
        _ => bytes(b"ABC".to_vec()),
    });
    let mut members: Value = ["down", "large", "login", "short", "good"].iter().map(|id| site.member(id)).collect();
    members[3]["size"] = json!(4);
    site.announce(2, json!({"status": "CANCELLED", "attachments": members})).await;
    assert_eq!(site.us.status(TASK).await["state"], "in_sync");
    assert_eq!(site.us.get(&format!("/v1/tasks/{TASK}/attachments/down")).await.problem(), (409, "file_pending"));
    site.us.advance(10).await;
    assert_eq!(
        site.states().await,
        ["down: failed", "large: failed", "login: failed", "short: failed", "good: stored"]
    );
    let message = site.us.status(TASK).await["attention"][0]["message"].to_string();
    assert!(["503", "max_file", "web page", "says 4"].iter().all(|cause| message.contains(cause)), "{message}");
    site.us.patch(TASK, json!({"crew": "A"})).await;
    assert_eq!(site.accept(|_| {}).await["attachments"], members);

    site.serve_files(|_| bytes(b"ABCD".to_vec()));
    site.us.advance(60).await;
    assert_eq!(added(&site.us).await, ["down", "good", "login", "short"]);
    assert_eq!(site.us.attention(TASK).await, ["file_failed"]);
    site.us.post(&format!("/v1/tasks/{TASK}/attachments/large/retry"), "").await.ok();
    site.us.idle().await;
    assert_eq!((site.us.attention(TASK).await, download(&site.us, TASK, "large").await), (vec![], b"ABCD".to_vec()));
    assert_eq!(downloads(&site.peer).iter().filter(|request| request.path.ends_with("good")).count(), 1);
}

#[tokio::test]
async fn hosts_that_hang_take_no_worker_from_the_task() {
    let (site, host) = (Site::start("mode = 'url'\nallowed_addresses = ['127.0.0.1']", "").await, Mock::start().await);
    host.answer_later(|_| std::future::pending());
    let members: Value = (0..20).map(|id| json!({"id": id, "url": format!("{}/files/{id}", host.url)})).collect();
    site.peer.hold(2, json!({"attachments": members}));
    site.peer.indicate(&site.us, 2).await;
    eventually("every worker to hang", async || (host.received().len() >= 16).then_some(())).await;
    site.peer.hold(3, json!({"status": "CANCELLED", "attachments": members}));
    site.peer.indicate(&site.us, 3).await;
    eventually("the cancellation", async || (site.us.task(TASK).await["status"] == "CANCELLED").then_some(())).await;
    assert!(files(&site.us, TASK).await.iter().all(|file| file["cause"].is_null()), "it waited for a timeout");
}

#[tokio::test]
async fn the_credentials_stay_at_the_links_origin_and_other_hosts_pass_the_guard() {
    for allowed in [false, true] {
        let settings = if allowed { "mode = 'url'\nallowed_addresses = ['127.0.0.1']" } else { URL };
        let (site, other) = (Site::start(settings, "").await, Mock::start().await);
        let (away, home) = (format!("{}/files/x", other.url), format!("{}/files/back", site.peer.url));
        let members = json!([
            {"id": "relative", "url": "/files/relative"},
            site.member("redirected"),
            {"id": "other", "url": away},
            {"id": "and-back", "url": format!("{}/files/back", other.url)},
            {"id": "named", "url": away.replace("http://127.0.0.1", "https://localhost")},
            {"id": "local", "url": "data:,x"},
        ]);
        site.serve_files(move |id| match id {
            "redirected" => Reply::status(302).header("location", &away),
            _ => bytes(b"ABC".to_vec()),
        });
        other.answer(move |request| match request.path.as_str() {
            "/files/back" => Reply::status(302).header("location", &home),
            _ => bytes(b"ABC".to_vec()),
        });
        site.announce(2, json!({"attachments": members})).await;

        let taken = if allowed { vec!["and-back", "other", "redirected", "relative"] } else { vec!["relative"] };
        assert_eq!((added(&site.us).await == taken, other.received().is_empty()), (true, !allowed));
        assert!(other.received().iter().all(|request| request.header("authorization").is_none()));
        for request in downloads(&site.peer) {
            assert_eq!(request.header("authorization"), (request.path != "/files/back").then_some("Bearer to-peer"));
        }
        let cause = files(&site.us, TASK).await[4]["cause"].to_string();
        assert_eq!(cause.contains("private address"), !allowed, "{cause}");
    }
}

#[tokio::test]
async fn a_paused_link_downloads_nothing_until_it_is_resumed() {
    let site = Site::start(URL, "").await;
    site.serve_files(|_| Reply::status(503));
    site.announce(2, json!({"attachments": [site.member("a")]})).await;
    site.us.post("/v1/links/gridsz/pause", "").await.ok();
    site.serve_files(|_| bytes(b"ABC".to_vec()));
    site.us.advance(60).await;
    assert_eq!(site.states().await, ["a: pending"]);
    site.us.post("/v1/links/gridsz/resume", "").await.ok();
    site.us.idle().await;
    assert_eq!(site.states().await, ["a: stored"]);
}

#[tokio::test]
async fn only_another_query_is_taken_for_the_same_file() {
    let erp = Mock::start().await;
    let photos = "events = ['attachment.added']\nfile = 'raw'\nkey = '{taskId}-{item.id}'\non_unknown = 'manual'";
    let site = Site::start(URL, &format!("[targets.photos]\nurl = '{}'\n{photos}", erp.url)).await;
    site.serve_files(|path| bytes(if path.starts_with("new") { b"new".to_vec() } else { b"old".to_vec() }));
    for (count, path) in (2..).zip(["old?signature=1", "old?signature=2", "old-moved", "new"]) {
        let member = json!({"id": "p1", "name": "a.jpg", "url": format!("{}/files/{path}", site.peer.url)});
        site.announce(count, json!({"status": "NEW", "attachments": [member]})).await;
    }
    assert_eq!((downloads(&site.peer).len(), download(&site.us, TASK, "p1").await), (3, b"new".to_vec()));
    assert_eq!(Vec::from_iter(erp.received().into_iter().map(|request| request.body)), ["old", "new"]);
}
