//! The backend's side: attaching, the link's limits, and downloading.

use reqwest::Method;
use serde_json::json;

use super::{Site, added, attach, base64, download, files, photo, sha256};
use crate::harness::{Answer, App, Mock, Peer, TASK, equitri};

const INLINE: &str = "mode = 'inline'";

#[tokio::test]
async fn attaching_is_a_write_with_a_key_a_callback_and_a_verdict() {
    let site = Site::start(INLINE, "[callbacks]\nallowed_hosts = ['127.0.0.1']\nrequire_https = false").await;
    let (backend, bytes) = (Mock::start().await, photo(1, 300_000));
    let put = |bytes: &[u8]| {
        let request = site.us.request(Method::PUT, &format!("/v1/tasks/{TASK}/attachments/p1?name=meter.jpg"));
        Answer::of(
            request
                .header("idempotency-key", "k")
                .header("if-none-match", "*")
                .header("callback-url", &backend.url)
                .body(bytes.to_vec()),
        )
    };
    let operation = put(&bytes).await.operation();
    let again = put(&bytes).await;
    assert_eq!((again.operation(), again.header("idempotent-replayed")), (operation.clone(), Some("true")));
    assert_eq!(put(b"other").await.problem(), (422, "idempotency_key_reused"));

    let offer = site.accept(|_| {}).await;
    let member = json!({"id": "p1", "name": "meter.jpg", "contentType": "image/jpeg", "size": 300_000, "content": base64(&bytes)});
    assert_eq!(offer["attachments"], json!([member]));
    assert_eq!(site.us.operation(&operation).await["state"], "confirmed");
    assert_eq!(backend.received()[0].json()["data"]["state"], "confirmed");
    assert_eq!(site.us.task(TASK).await["attachments"][0]["content"], format!("sha256:{};size=300000", sha256(&bytes)));
    assert_eq!((download(&site.us, TASK, "p1").await, added(&site.us).await), (bytes, vec![]));
}

#[tokio::test]
async fn the_same_id_takes_only_the_same_bytes() {
    let site = Site::start(INLINE, "").await;
    let etag = site.attach("p1", b"first").await.header("etag").unwrap().to_owned();
    assert_eq!(site.attach("p1?name=renamed", b"first").await.header("etag"), Some(etag.as_str()));
    assert_eq!(site.attach("p1", b"other").await.problem(), (422, "append_only"));

    // A backend that writes its whole task back changes nothing either.
    let (path, task) = (format!("/v1/tasks/{TASK}"), site.us.task(TASK).await);
    assert_eq!(site.us.send(Method::PUT, &path, &[("If-Match", "*")], task).await.header("etag"), Some(etag.as_str()));
    assert_eq!(site.us.status(TASK).await["pendingOperations"], 1);
}

#[tokio::test]
async fn what_the_peer_would_refuse_is_refused_first_and_not_stored() {
    let limits = "mode = 'inline'\nmax_file = '1KB'\nmax_task = '1.5KB'\nmax_count = 3\ntypes = ['.PDF', 'image/*']";
    let site = Site::start(limits, "").await;
    let refused = async |query: &str, size| {
        let answer = site.attach(query, &photo(9, size)).await;
        let (status, code) = answer.problem();
        let (task, file) = (&site.us.files, equitri_wire::reference_to(&photo(9, size)));
        let key = equitri_protocol::TaskKey {
            link: "gridsz".parse().unwrap(),
            org_id: "ORG".parse().unwrap(),
            task_id: "T1".parse().unwrap(),
        };
        assert!(!task.has(&key, &file).await.unwrap(), "{query}");
        format!("{status} {code}")
    };
    site.attach("a?name=A.Pdf", &photo(1, 1000)).await.operation();
    assert_eq!(refused("b?name=b.jpg", 1001).await, "413 too_large");
    assert_eq!(refused("b?name=b.jpg", 501).await, "422 files_too_large");
    assert_eq!(refused("b?name=b.exe", 10).await, "422 file_type_not_allowed");
    assert_eq!(refused("b?name=b.jpg", 0).await, "422 invalid_file");
    assert_eq!(refused("b?name=b%0D%0Ax.jpg", 10).await, "422 invalid_file");
    assert_eq!(refused("b%2Fc?name=b.jpg", 10).await, "400 invalid_id");
    assert_eq!(refused("b?name=b.jpg&upload=x", 0).await, "422 invalid_upload");
    let announce = async |size: u64| {
        site.us.post(&format!("/v1/tasks/{TASK}/attachments/b/upload"), json!({"name": "b.png", "size": size})).await
    };
    assert_eq!((announce(501).await.status, announce(u64::MAX).await.status), (422, 413));
    assert_eq!(announce(500).await.ok(), json!({"url": null, "upload": null, "expiresAt": null}));

    site.attach("b?name=b.png", &photo(2, 250)).await.operation();
    site.attach("c?name=c.gif", &photo(3, 250)).await.operation();
    assert_eq!(refused("d?name=d.gif", 1).await, "422 too_many_files");
    assert_eq!(attach(&site.us, "gridsz/ORG/T2", "a", b"x").await.problem(), (404, "unknown_task"));
    assert_eq!(attach(&site.us.with_key("reader"), TASK, "a", b"x").await.problem(), (403, "forbidden"));
}

#[tokio::test]
async fn a_member_that_is_written_as_json_meets_the_same_checks() {
    let site = Site::start("mode = 'inline'\nmax_file = '100B'", "").await;
    let add = async |content: String| {
        let patch = json!({"attachments": [{"id": "j", "content": content}]});
        site.us.send(Method::PATCH, &format!("/v1/tasks/{TASK}"), &[("If-Match", "*")], patch).await
    };
    assert_eq!(add(base64(&photo(1, 101))).await.problem(), (413, "too_large"));
    assert_eq!(add("not base64!".into()).await.problem(), (422, "invalid_file"));
    assert_eq!(add(format!("sha256:{};size=5", sha256(b"other"))).await.problem(), (422, "invalid_file"));

    let operation = add(base64(&photo(1, 100))).await.operation();
    site.us.idle().await;
    assert_eq!(site.accept(|_| {}).await["attachments"][0]["content"], base64(&photo(1, 100)));
    assert_eq!(site.us.operation(&operation).await["state"], "confirmed");
    assert_eq!((download(&site.us, TASK, "j").await, added(&site.us).await), (photo(1, 100), vec![]));
}

#[tokio::test]
async fn a_name_or_a_content_never_runs_as_a_page_or_breaks_a_header() {
    let site = Site::start(INLINE, "").await;
    let member = |id, name, kind| json!({"id": id, "name": name, "contentType": kind, "content": base64(b"<script>")});
    let members = [
        member("1", "a\"; x=\r\nSet-Cookie: é/../.html", "text/html"),
        member("2", "b.svg", "image/svg+xml"),
        member("3", "c.PNG", "image/png\r\nX: y"),
    ];
    site.announce(2, json!({"attachments": members})).await;
    let get = async |id| site.us.get(&format!("/v1/tasks/{TASK}/attachments/{id}")).await;
    let first = get(1).await;
    let disposition = "attachment; filename=\"a__ x___Set-Cookie_ __.._.html\"; \
                       filename*=UTF-8''a%22%3B%20x%3D__Set-Cookie%3A%20%C3%A9_.._.html";
    assert_eq!(first.header("content-disposition"), Some(disposition));
    for (id, kind) in [(1, "application/octet-stream"), (2, "application/octet-stream"), (3, "image/png")] {
        let answer = get(id).await;
        assert_eq!(
            (answer.header("content-type"), answer.header("x-content-type-options")),
            (Some(kind), Some("nosniff"))
        );
        assert!(answer.header("content-security-policy").unwrap().contains("sandbox"));
    }
    assert_eq!(get(4).await.problem(), (404, "unknown_attachment"));
}

#[tokio::test]
async fn a_link_without_files_passes_members_through_and_keeps_its_limit() {
    let peer = Peer::start().await;
    let us = App::start(&peer.link()).await;
    let reference = format!("sha256:{};size=1", sha256(b"x"));
    let members =
        json!([{"id": 1, "content": "QUJD"}, {"id": 2, "url": format!("{}/2", peer.url)}, {"content": reference}]);
    peer.hold(1, json!({"attachments": members}));
    peer.indicate(&us, 1).await;
    us.settle().await;
    assert_eq!((&us.task(TASK).await["attachments"], &peer.fetch(&us).await.ok()["attachments"]), (&members, &members));
    assert_eq!((peer.heard(), added(&us).await), (vec!["FETCH".to_owned(), "SYNC 1".to_owned()], vec![]));
    assert_eq!(attach(&us, TASK, "p1", b"x").await.problem(), (404, "files_not_configured"));

    peer.hold(2, json!({"attachments": [{"id": 3, "content": "A".repeat(3_000_000)}]}));
    peer.indicate(&us, 2).await;
    us.idle().await;
    assert_eq!(us.attention(TASK).await, ["invalid_task"]);
}

#[tokio::test]
async fn the_command_line_attaches_lists_and_saves() {
    let (site, dir, bytes) = (Site::start(INLINE, "").await, tempfile::tempdir().unwrap(), photo(1, 50_000));
    std::fs::write(dir.path().join("Meterkast ë.jpg"), &bytes).unwrap();
    let run = async |arguments: &[&str]| {
        let mut command = equitri();
        command.current_dir(&dir).env("EQUITRI_API_KEY", "operator").env("EQUITRI_URL", &site.us.url);
        let output = command.arg("tasks").args(arguments).output().await.unwrap();
        (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    let id = &sha256(&bytes)[..16];
    for _ in 0..2 {
        let (done, said) = run(&["attach", TASK, "Meterkast ë.jpg"]).await;
        assert!(done && said.contains(id), "{said}");
    }
    let [file] = &files(&site.us, TASK).await[..] else { panic!() };
    assert_eq!((&file["name"], &file["contentType"]), (&json!("Meterkast ë.jpg"), &json!("image/jpeg")));
    assert!(run(&["files", TASK]).await.1.contains("50000  backend  stored"));
    assert!(run(&["download", TASK, id, "saved"]).await.0);
    assert_eq!(std::fs::read(dir.path().join("saved")).unwrap(), bytes);
    for (arguments, cause) in [
        (["download", TASK, id, "saved"].as_slice(), "cannot write saved"),
        (&["download", TASK, "none", "other"], "unknown_attachment"),
        (&["retry-file", TASK, "none"], "unknown_attachment"),
        (&["attach", TASK, "missing.jpg"], "cannot read missing.jpg"),
    ] {
        let (done, said) = run(arguments).await;
        assert!(!done && said.contains(cause), "{said}");
    }
}
