//! What a peer receives, and what we make of its answers.

use std::convert::Infallible;
use std::io::Read;
use std::time::Duration;

use axum::body::Body;
use axum::response::IntoResponse;
use equitri_config::{MAX_TASK_BYTES, WireError};
use equitri_protocol::{Count, Refusal, Timestamp, Trace};
use equitri_wire::{Clock, FetchAnswer, PeerFailure};
use flate2::Compression;
use flate2::read::GzEncoder;
use futures::stream;
use tokio::io::AsyncReadExt;

use crate::server::{Server, reply, silent};
use crate::{TASK, key, link, peers};

async fn fetch(url: &str) -> FetchAnswer {
    peers(&Clock::default()).fetch(&link(url, ""), &key(), &Trace::default()).await
}

async fn indication_failure(url: &str, settings: &str) -> PeerFailure {
    peers(&Clock::default()).indicate(&link(url, settings), &key(), Count::FIRST, &Trace::default()).await.unwrap_err()
}

#[tokio::test]
async fn a_conversation_carries_its_trace_and_a_new_request_id_on_each_message() {
    let peer = Server::answering(200, &format!("\u{feff}{TASK}")).await;
    let (peers, link) = (peers(&Clock::default()), link(&peer.url, ""));
    let trace = Trace { test: true, correlation_id: Some("c-1".into()), ..Trace::default() };

    peers.indicate(&link, &key(), Count::FIRST, &trace).await.unwrap();
    let FetchAnswer::Version(count, document) = peers.fetch(&link, &key(), &trace).await else { panic!() };
    assert_eq!((count.get(), document.value().to_string().as_str()), (4, r#"{"status":"NEW"}"#));
    peers.sync(&link, &key(), count, None, Refusal::new(Some("FINAL"), None).as_ref(), &trace).await.unwrap();

    let [indication, fetch, sync] = &peer.requests()[..] else { panic!() };
    assert_eq!(
        [&indication.line, &fetch.line, &sync.line],
        ["POST /indication", "GET /ORG/tasks/WO%201", "PUT /ORG/tasks/WO%201"]
    );
    assert_eq!(sync.body, r#"{"orgId":"ORG","systemId":"ERP","taskId":"WO 1","updateCount":4,"reason":"FINAL"}"#);
    assert_eq!(sync.header("content-type"), Some("application/json"));
    for request in [indication, fetch, sync] {
        let values = ["authorization", "x-gridsz-test", "x-correlation-id"].map(|name| request.header(name));
        assert_eq!(values, ["Bearer ours", "TRUE", "c-1"].map(Some));
        assert!(request.header("requesttime").and_then(Timestamp::parse).is_some());
    }
    assert_ne!(indication.header("x-request-id"), fetch.header("x-request-id"));
}

#[tokio::test]
async fn a_link_chooses_its_header_names() {
    let peer = Server::answering(202, "").await;
    let link = link(&peer.url, "wire.headers = { test = 'x-gridz-test', token = 'x-api-key', request_id = 'x-id' }");
    for test in [true, false] {
        let trace = Trace { test, correlation_id: Some("not\r\na header".into()), ..Trace::default() };
        peers(&Clock::default()).indicate(&link, &key(), Count::FIRST, &trace).await.unwrap();
        let request = peer.requests().pop().unwrap();
        assert_eq!((request.header("x-gridz-test").is_some(), request.header("x-api-key")), (test, Some("ours")));
        assert!(request.header("x-id").is_some());
        assert_eq!(["authorization", "x-gridsz-test", "x-correlation-id"].map(|name| request.header(name)), [None; 3]);
    }
}

#[tokio::test]
async fn a_fetch_tells_gone_from_invalid_from_failed() {
    let peer = Server::answering(200, "").await;
    for status in [403, 404, 410] {
        peer.answer(status, TASK);
        assert!(matches!(fetch(&peer.url).await, FetchAnswer::Gone(gone) if gone == status));
    }
    for (body, cause) in
        [("<html>", "not valid JSON"), ("{}", "/updateCount is missing"), (r#"{"a":"\ud83d"}"#, "JSON")]
    {
        peer.answer(200, body);
        assert!(
            matches!(fetch(&peer.url).await, FetchAnswer::Invalid(error) if error.to_string().contains(cause)),
            "{body}"
        );
    }
    for (status, refused) in [(400, false), (401, true), (500, false)] {
        peer.answer(status, "Mrs Jansen");
        let FetchAnswer::Failed(failure) = fetch(&peer.url).await else { panic!("{status}") };
        assert_eq!(failure.credentials_refused, refused);
        assert!(failure.cause.contains(&status.to_string()) && !failure.cause.contains("Jansen"), "{failure}");
    }
    assert_eq!(peer.requests().len(), 9, "no call is repeated, not even after a 401 for a token that is unchanged");
}

#[tokio::test]
async fn an_answer_without_end_is_cut_off() {
    let endless = || Body::from_stream(stream::repeat(Ok::<_, Infallible>(vec![b' '; 65_536])));
    let peer = Server::start(move |_| reply(200, endless())).await;
    assert!(matches!(fetch(&peer.url).await, FetchAnswer::Invalid(WireError::TooLarge { .. })));
    let sent = peers(&Clock::default()).indicate(&link(&peer.url, ""), &key(), Count::FIRST, &Trace::default()).await;
    assert_eq!(sent, Ok(()));
}

#[tokio::test]
async fn a_gzipped_answer_is_read_up_to_the_limit_on_its_unpacked_bytes() {
    let packed = |length: usize| {
        let (text, mut packed) = (TASK.to_owned() + &" ".repeat(length - TASK.len()), Vec::new());
        GzEncoder::new(text.as_bytes(), Compression::fast()).read_to_end(&mut packed).unwrap();
        packed
    };
    let answer = async |encoding: &'static str, body: Vec<u8>| {
        let peer = Server::start(move |_| ([("content-encoding", encoding)], body.clone()).into_response()).await;
        fetch(&peer.url).await
    };
    let plain = answer("identity", TASK.into()).await;
    assert!(matches!(plain, FetchAnswer::Version(..)));
    assert_eq!(answer("gzip", packed(MAX_TASK_BYTES)).await, plain);
    assert_eq!(answer("gzip", TASK.into()).await, plain, "a proxy has unpacked it, and left the header");

    let too_large = FetchAnswer::Invalid(WireError::TooLarge { limit: MAX_TASK_BYTES });
    assert_eq!(answer("gzip", packed(MAX_TASK_BYTES + 1)).await, too_large);
    assert_eq!(answer("gzip", packed(MAX_TASK_BYTES).repeat(20)).await, too_large);
    for (encoding, body, cause) in [("gzip", packed(100)[..30].to_vec(), "damaged"), ("BR", vec![1], "packed with br")]
    {
        assert!(matches!(answer(encoding, body).await, FetchAnswer::Failed(failure) if failure.cause.contains(cause)));
    }
}

#[tokio::test]
async fn the_timeout_covers_the_token_the_head_and_the_body() {
    let (silent, _listener) = silent().await;
    let stalling =
        Server::start(|_| reply(200, Body::from_stream(stream::pending::<Result<String, Infallible>>()))).await;
    let oauth = format!("auth.oauth2 = {{ token_url = '{silent}', client_id = 'a', client_secret = 'plain:b' }}");
    let late = async |url: &str, settings: &str| {
        let link = link(url, &format!("timeout = '1s'\n{settings}"));
        peers(&Clock::default()).fetch(&link, &key(), &Trace::default()).await
    };
    let outcomes = tokio::join!(late(&stalling.url, &oauth), late(&silent, ""), late(&stalling.url, ""));
    for outcome in <[_; 3]>::from(outcomes) {
        assert_eq!(outcome, FetchAnswer::Failed("no answer within 1 s".to_owned().into()));
    }
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let login = Server::answering(200, TASK).await;
    let location = login.url.clone();
    let peer = Server::start(move |_| ([("location", location.clone())], reply(307, "")).into_response()).await;
    assert!(indication_failure(&peer.url, "").await.cause.contains("redirects are not followed"));
    assert!(login.requests().is_empty());
}

#[tokio::test]
async fn retry_after_is_passed_on_up_to_four_hours() {
    for (text, seconds) in [("120", Some(120)), ("99999999999999999999", Some(4 * 3600)), ("soon", None)] {
        let peer = Server::start(move |_| ([("retry-after", text)], reply(429, "")).into_response()).await;
        assert_eq!(indication_failure(&peer.url, "").await.retry_after, seconds.map(Duration::from_secs));
    }
}

#[tokio::test]
async fn a_broken_connection_is_a_failure_that_does_not_show_the_url() {
    let (url, listener) = silent().await;
    let url = format!("{url}/api?code=hunter2");
    let hang_up = async { listener.accept().await.unwrap().0.read_u8().await.unwrap() };
    let (failure, _) = tokio::join!(indication_failure(&url, ""), hang_up);
    assert!(failure.cause.starts_with("the connection broke") && !failure.cause.contains("hunter2"), "{failure}");
}
