//! A webhook of the backend that names files by URL.

use axum::response::IntoResponse;
use serde_json::{Value, json};

use super::{Site, added, base64};
use crate::harness::{Mock, Reply, TASK};

async fn start() -> (Site, Mock) {
    let erp = Mock::start().await;
    erp.answer(|request| match request.path.strip_prefix("/files/") {
        Some("down") => Reply::status(503),
        Some(name) => Reply(name.as_bytes().to_vec().into_response()).header("content-type", "image/png"),
        None => Reply::json(201, json!({"id": "WO-7"})),
    });
    let settings = format!(
        r#"
        [templates]
        from-erp = '''{{"status": {{{{ body.state }}}}, "attachments": {{{{ body.photos }}}}}}'''

        [targets.orders]
        events = ["task.created"]
        url = "{}/orders/{{taskId}}"
        auth.token = "plain:at-the-erp"
        key = "{{taskId}}"
        on_unknown = "manual"

        [sources.erp]
        verify.token = "plain:hook"
        task = {{ target = "orders", reference = "body.order" }}
        template = "from-erp"
        "#,
        erp.url
    );
    (Site::start("mode = 'inline'", &settings).await, erp)
}

/// Gives the message as it stands once nothing is due.
async fn post(site: &Site, state: &str, photos: Value) -> Value {
    let body = json!({"order": "WO-7", "state": state, "photos": photos});
    let id = site.us.with_key("hook").post("/v1/sources/erp", body).await.ok()["id"].take();
    site.us.idle().await;
    site.us.get(&format!("/v1/sources/erp/messages/{}", id.as_str().unwrap())).await.ok()
}

#[tokio::test]
async fn its_files_are_attached_once_and_before_the_status_that_closes_the_task() {
    let (site, erp) = start().await;
    site.announce(2, json!({"status": "NEW", "attachments": [{"id": "t", "content": base64(b"theirs")}]})).await;
    let photo = |id: Value, name| json!({"id": id, "url": format!("{}/files/{name}", erp.url)});
    let photos = json!([photo(json!(1), "one"), photo(Value::Null, "two"), photo(json!(3), "theirs")]);
    assert_eq!(post(&site, "NEW", json!([photos[0]])).await["state"], "applied");
    site.accept(|_| {}).await;
    assert_eq!(post(&site, "DELIVERED", photos.clone()).await["state"], "applied");
    assert_eq!(post(&site, "DELIVERED", photos).await["state"], "ignored");

    site.accept(|_| {}).await;
    let offer = site.peer.fetch(&site.us).await.ok();
    let contents = Vec::from_iter(offer["attachments"].as_array().unwrap().iter().map(|it| it["content"].clone()));
    assert_eq!(contents, ["theirs", "one", "two"].map(|text| base64(text.as_bytes())));
    assert_eq!((&offer["status"], &offer["attachments"][1]["contentType"]), (&json!("DELIVERED"), &json!("image/png")));
    assert_eq!(added(&site.us).await, ["t"]);
    assert!(erp.received().iter().all(|request| request.header("authorization") == Some("Bearer at-the-erp")));
    assert_eq!(erp.received().iter().filter(|request| request.path == "/files/one").count(), 1);
}

#[tokio::test]
async fn a_bad_file_fails_alone_and_can_be_retried() {
    let ((site, erp), other) = (start().await, Mock::start().await);
    let urls = [format!("{}/x", other.url), format!("{}/files/down", erp.url), format!("{}/files/one", erp.url)];
    let photos = Vec::from_iter(urls.iter().zip(1..).map(|(url, id)| json!({"id": id, "url": url})));
    let waiting = post(&site, "PLANNED", json!(photos)).await;
    assert!(waiting["state"] == "pending" && waiting.to_string().contains("503"), "{waiting}");

    site.us.advance(20).await;
    let path = format!("/v1/sources/erp/messages/{}", waiting["id"].as_str().unwrap());
    let failed = site.us.get(&path).await.ok();
    assert!(failed["state"] == "failed" && failed.to_string().contains("private address"), "{failed}");
    assert_eq!(
        (site.states().await, &site.us.task(TASK).await["status"]),
        (vec!["3: stored".to_owned()], &json!("PLANNED"))
    );
    assert_eq!((site.us.attention(TASK).await, other.received().len()), (vec!["source_failed".to_owned()], 0));

    erp.answer(|_| Reply(b"photo".to_vec().into_response()));
    site.us.post(&format!("{path}/retry"), "").await.ok();
    site.us.idle().await;
    assert_eq!(site.states().await, ["3: stored", "2: stored"]);
}
