//! `examples/backend`, with its own configuration.

use std::process::Stdio;
use std::time::{Duration, SystemTime};

use reqwest::Method;
use serde_json::json;
use standardwebhooks::Webhook;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Child;

use crate::harness::{Answer, Api, App, Mock, Received, Reply, isolated};

const SCRIPT: &str = include_str!("../../../examples/backend/backend.py");
const CONFIG: &str = include_str!("../../../examples/backend/equitri.toml");
const SECRET: &str = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=";

/// The connector calls `front`, from where the test hands each request to the backend.
struct Example {
    app: App,
    front: Mock,
    backend: Api,
    _process: (Child, TempDir),
}

impl Example {
    /// The task `T1` has come, and its first request got no answer.
    /// The backend's own calls go to `api_url`, or else to the connector.
    async fn start(api_url: Option<&str>) -> (Self, Received) {
        let front = Mock::start().await;
        front.answer(|_| Reply::reset());
        let config = CONFIG
            .replace("http://127.0.0.1:8080", "{SELF}")
            .replace("http://127.0.0.1:8081", &front.url)
            .replace("env:EQUITRI_API_KEY", "plain:backend")
            .replace("env:SIGNING_SECRET", &format!("plain:{SECRET}"));
        let app = App::start(&config).await;

        let dir = tempfile::tempdir().unwrap();
        let mut python = isolated("python3");
        python.current_dir(&dir).args(["-c", SCRIPT]).env("PATH", std::env::var_os("PATH").unwrap());
        python.envs([("EQUITRI_API_KEY", "backend"), ("SIGNING_SECRET", SECRET), ("PORT", "0")]);
        let mut child = python.env("EQUITRI_URL", api_url.unwrap_or(&app.url)).stdout(Stdio::piped()).spawn().unwrap();
        let first = BufReader::new(child.stdout.as_mut().unwrap()).lines().next_line().await.unwrap().unwrap();
        let backend = Api::new(first.strip_prefix("listening on ").unwrap(), "");

        app.create("hub/ORG/T1", json!({"status": "NEW"})).await;
        app.idle().await;
        let request = front.take().remove(0);
        (Self { app, front, backend, _process: (child, dir) }, request)
    }
}

async fn hand_over(backend: &Api, request: &Received) -> Answer {
    Answer::of(backend.request(Method::POST, &request.path).headers(request.headers.clone()).body(request.body.clone()))
        .await
}

#[test]
fn it_has_under_a_hundred_lines() {
    assert!(SCRIPT.lines().count() < 100);
}

#[tokio::test]
async fn a_request_whose_answer_was_lost_makes_one_order_and_one_write() {
    let (example, first) = Example::start(None).await;
    let (app, backend) = (&example.app, example.backend.clone());
    assert_eq!(hand_over(&backend, &first).await.ok(), json!({"id": "WO-1"}));
    example.front.answer_later(move |request| {
        let backend = backend.clone();
        async move {
            let answer = hand_over(&backend, &request).await;
            Reply::json(answer.status, answer.text)
        }
    });
    app.advance(60).await;
    app.create("hub/ORG/T 2", json!({"status": "NEW"})).await;
    app.advance(60).await;

    let deliveries = app.list("/v1/deliveries").await;
    assert_eq!(deliveries.iter().map(|delivery| &delivery["reference"]).collect::<Vec<_>>(), ["WO-1", "WO-2"]);
    assert_eq!(app.task("hub/ORG/T1").await, json!({"status": "ACCEPTED", "workOrder": "WO-1"}));
    assert_eq!(app.task("hub/ORG/T 2").await["workOrder"], "WO-2");
    assert_eq!(app.list("/v1/tasks/contractor/ORG/T1/operations").await.len(), 1);
}

#[tokio::test]
async fn a_request_that_is_altered_unsigned_or_old_is_refused() {
    let (example, genuine) = Example::start(None).await;
    let signed_at = |time: SystemTime| {
        let (mut request, seconds) = (genuine.clone(), time.duration_since(SystemTime::UNIX_EPOCH).unwrap().as_secs());
        let id = genuine.header("webhook-id").unwrap();
        let signature = Webhook::new(SECRET).unwrap().sign(id, seconds as i64, &genuine.body).unwrap();
        request.headers.insert("webhook-timestamp", seconds.into());
        request.headers.insert("webhook-signature", format!("v1,b2xk {signature}").parse().unwrap());
        request
    };
    let altered =
        Received { body: String::from_utf8_lossy(&genuine.body).replace("T1", "T9").into(), ..genuine.clone() };
    let unsigned = Received { headers: Default::default(), ..genuine.clone() };
    for request in [altered, unsigned, signed_at(SystemTime::now() - Duration::from_secs(600))] {
        assert_eq!(hand_over(&example.backend, &request).await.status, 401);
    }
    assert_eq!(example.app.task("contractor/ORG/T1").await["status"], "NEW");
    assert_eq!(hand_over(&example.backend, &signed_at(SystemTime::now())).await.ok(), json!({"id": "WO-1"}));
}

#[tokio::test]
async fn its_write_names_what_it_read_and_a_mismatch_asks_for_a_repeat() {
    let api = Mock::start().await;
    api.answer(|request| match request.method {
        Method::GET => Reply::json(200, json!({"status": "NEW"})).header("etag", "\"seen\""),
        _ => Reply::status(412),
    });
    let (example, request) = Example::start(Some(&api.url)).await;
    assert_eq!(hand_over(&example.backend, &request).await.status, 503);
    let write = api.take().pop().unwrap();
    assert_eq!(write.header("if-match"), Some("\"seen\""));
    assert_eq!(write.header("idempotency-key"), Some(request.header("webhook-id").unwrap()));
}
