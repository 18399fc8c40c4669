//! The check's side of the peer's FETCH, SYNC and INDICATION.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use equitri_config::{MAX_MESSAGE_BYTES, Message, WireError};
use equitri_http::{Problem, read_body};
use equitri_protocol::{Document, TaskKey};
use tokio::net::TcpListener;

use super::checker::{Checker, Shown, TaskState};
use super::rules::Rule;

const MAX_INDICATIONS_KEPT: usize = 100;

pub(super) async fn serve(listener: TcpListener, checker: Arc<Checker>) {
    axum::serve(listener, Router::new().fallback(receive).with_state(checker)).await.ok();
}

async fn receive(State(checker): State<Arc<Checker>>, request: Request) -> Result<Response, Problem> {
    let (head, body) = request.into_parts();
    let body = read_body(body, MAX_MESSAGE_BYTES).await?;
    let (message, key, answer) = answer(&checker, &head.method, head.uri.path(), &body).inspect_err(|error| {
        let stray = format!("{} {}, which is no message: {error}", head.method, head.uri.path());
        checker.state.send_modify(|state| state.stray = Some(stray));
    })?;
    // Nothing is said or judged about another task: it may be a real one, or that of an earlier run.
    let answer = answer.ok_or_else(Problem::unknown_task)?;
    judge_headers(&checker, message, &key, &head.headers).await;
    Ok(answer)
}

fn answer(
    checker: &Checker,
    method: &Method,
    path: &str,
    body: &[u8],
) -> Result<(Message, TaskKey, Option<Response>), WireError> {
    let link = &checker.links.usual;
    match *method {
        Method::GET => {
            let key = link.read_fetch(path)?;
            let answer = checker.change(&key, |task| show(checker, &key, task));
            Ok((Message::Fetch, key, answer))
        }
        Method::PUT => {
            let sync = link.read_sync(path, body)?;
            let answer = checker.change(&sync.key, |task| {
                task.syncs += 1;
                task.first_sync.get_or_insert_with(|| sync.clone());
                task.sync_failure.unwrap_or(StatusCode::NO_CONTENT).into_response()
            });
            Ok((Message::Sync, sync.key, answer))
        }
        Method::POST => {
            let indication = link.read_indication(path, body)?;
            let answer = checker.change(&indication.key, |task| {
                task.indications.push((indication.count, Instant::now()));
                task.indications.truncate(MAX_INDICATIONS_KEPT);
                StatusCode::ACCEPTED.into_response()
            });
            Ok((Message::Indication, indication.key, answer))
        }
        _ => Err(WireError::NoSuchPath),
    }
}

fn show(checker: &Checker, key: &TaskKey, task: &mut TaskState) -> Response {
    task.fetched = true;
    match &task.shown {
        Shown::Version(count, version) => match Document::new(version.clone()) {
            Ok(it) => Json(checker.links.usual.task_body(key, &it, *count, checker.clock.now())).into_response(),
            Err(error) => Problem::from(WireError::from(error)).into_response(),
        },
        Shown::BrokenJson => ([(CONTENT_TYPE, "application/json")], r#"{"status": "NE"#).into_response(),
        Shown::Outage => StatusCode::SERVICE_UNAVAILABLE.into_response(),
    }
}

/// A message with a wrong token is still served, so that the other rules can be seen. Its task's id is random.
async fn judge_headers(checker: &Checker, message: Message, key: &TaskKey, headers: &HeaderMap) {
    let (link, names) = (&checker.links.usual, &checker.links.usual.wire.headers);
    let token = match () {
        () if !headers.contains_key(&names.token) => Err(format!("its {message} has no {} header", names.token)),
        () if link.accept.tokens.is_empty() => Ok(()),
        () => checker.auth.peer(link, headers, None).await.map_err(|error| format!("in its {message}, {error}")),
    };
    checker.results.judge(Rule::PresentsToken, token);

    // Once the follower has announced an edit, a FETCH may follow from that, and not from our test.
    if checker.state.borrow().tasks[key].indications.is_empty() {
        let marked = names.mark_test(headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes())));
        let missing = || format!("its {message} lacks {}: TRUE", names.test);
        checker.results.judge(Rule::CarriesTestHeader, marked.then_some(()).ok_or_else(missing));
    }
}
