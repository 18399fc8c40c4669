//! In place of API Gateway.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{ConnectInfo, Request, State};
use axum::http::StatusCode;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum_server::Handle;
use axum_server::tls_rustls::RustlsAcceptor;
use equitri_engine::Connector;
use equitri_http::{Origin, Problem};
use futures::channel::mpsc;
use futures::{SinkExt, StreamExt};
use ipnet::IpNet;
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::connections::Connections;
use crate::entrance::{self, Entrance};
use crate::health;
use crate::prometheus::{self, Answers};
use crate::queues::Queues;

/// For a request's head. It is also how long an idle connection stays open, and so is
/// longer than the minute for which proxies keep theirs.
const SILENCE: Duration = Duration::from_secs(75);
/// At a stop, for the requests that are under way. API Gateway waits as long.
const LAST_REQUESTS: Duration = Duration::from_secs(30);
/// Enough for the peers and targets that call us before they answer. A flood would keep the workers from the table.
const REQUESTS_WHILE_STOPPING: usize = 16;
const MAX_CONNECTIONS: usize = 2000;
const MAX_REQUESTS_ON_A_CONNECTION: u32 = 32;
/// What a connection holds of a head, or of a body that its handler has yet to read.
const BUFFER_BYTES: usize = 64 * 1024;
/// A body has this long, and a second more for each [`SLOWEST_BYTES_A_SECOND`] that has come.
const BODY_TIME: Duration = Duration::from_secs(30);
const SLOWEST_BYTES_A_SECOND: f64 = 32_000.0;
/// Of a body that its handler has not wanted.
const MAX_DISCARDED_BYTES: usize = 10 * 1024 * 1024;
const DISCARDING_TIME: Duration = Duration::from_secs(10);

/// It takes requests until it is closed or dropped.
pub struct Gateway {
    connections: Handle<SocketAddr>,
    requests: TaskTracker,
    listening: JoinSet<io::Result<()>>,
}

struct Reception {
    tls: bool,
    proxies: Vec<IpNet>,
    requests: TaskTracker,
    answers: Arc<Answers>,
    stopping: CancellationToken,
}

impl Gateway {
    pub fn open(
        entrance: Entrance,
        connector: &Arc<Connector>,
        queues: &Arc<Queues>,
        health: Router,
        stopping: CancellationToken,
    ) -> Self {
        let (connections, requests, answers) = (Handle::new(), TaskTracker::new(), Arc::<Answers>::default());
        let router = equitri_http::api::router(connector.clone())
            .merge(equitri_http::peer::indication(connector.clone()))
            .merge(equitri_http::peer::fetch(connector.clone()))
            .merge(equitri_http::peer::sync(connector.clone()))
            .merge(prometheus::router(connector.clone(), queues.clone(), answers.clone()))
            .merge(health);
        let (tls, proxies) = (entrance.certificate.is_some(), entrance.proxies);
        let reception = Arc::new(Reception { tls, proxies, requests: requests.clone(), answers, stopping });
        let service = equitri_http::complete(router).layer(middleware::from_fn_with_state(reception, receive));
        let service = service.into_make_service_with_connect_info::<SocketAddr>();

        let mut server = axum_server::Server::<SocketAddr>::from_listener(entrance.listener)
            .handle(connections.clone())
            .first_request_timeout(SILENCE)
            .accept_error_handler(|address, error| {
                tracing::info!(address = address.map(ToString::to_string), %error, "a connection was not made");
            });
        server.http_builder().http1().header_read_timeout(SILENCE).max_buf_size(BUFFER_BYTES);
        server.http_builder().http2().keep_alive_interval(SILENCE).max_concurrent_streams(MAX_REQUESTS_ON_A_CONNECTION);
        let (mut listening, bounded) = (JoinSet::new(), Connections::up_to(MAX_CONNECTIONS));
        match entrance.certificate {
            Some(it) => {
                listening.spawn(server.acceptor(RustlsAcceptor::new(it.loaded).acceptor(bounded)).serve(service))
            }
            None => listening.spawn(server.acceptor(bounded).serve(service)),
        };
        Self { connections, requests, listening }
    }

    /// Takes no more connections, and returns when every handler has ended.
    pub async fn close(&mut self) {
        self.connections.graceful_shutdown(Some(LAST_REQUESTS));
        self.ended().await;
        self.requests.close();
        self.requests.wait().await;
    }

    pub async fn ended(&mut self) {
        self.listening.join_next().await;
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        self.connections.graceful_shutdown(None);
    }
}

/// As a function does, a handler runs to its end although its caller has gone.
async fn receive(
    State(reception): State<Arc<Reception>>,
    ConnectInfo(socket): ConnectInfo<SocketAddr>,
    request: Request,
    next: Next,
) -> Response {
    let (mut head, body) = request.into_parts();
    let address = entrance::caller(socket.ip(), &head.headers, &reception.proxies);
    head.extensions.insert(Origin { address, tls: reception.tls, ..Origin::default() });
    let (to_handler, pieces) = mpsc::channel(0);
    let is_refused = reception.stopping.is_cancelled() && reception.requests.len() >= REQUESTS_WHILE_STOPPING;
    let admitted = (!is_refused).then_some(Request::from_parts(head, Body::from_stream(pieces)));
    let handling = async {
        match admitted {
            Some(request) => next.run(request).await,
            None => health::stopping().into_response(),
        }
    };
    let handled = reception.requests.spawn(async { tokio::join!(handling, pass_on(body, to_handler)).0 });
    let failed = |_| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", "the function failed").into_response();
    let response = handled.await.unwrap_or_else(failed);
    reception.answers.count(response.status());
    response
}

/// Passes the body on as the handler reads it, so a stranger's takes no memory. What the handler leaves is read and
/// dropped: a caller who is refused would otherwise see a reset, and not the answer.
async fn pass_on(body: Body, mut to_handler: mpsc::Sender<Result<Bytes, axum::Error>>) {
    let (mut pieces, mut discarded) = (body.into_data_stream(), 0);
    let mut deadline = Instant::now() + BODY_TIME;
    let too_slow = |elapsed| Some(Err(axum::Error::new(elapsed)));
    while let Some(piece) = timeout_at(deadline, pieces.next()).await.unwrap_or_else(too_slow) {
        let (is_cut_off, bytes) = (piece.is_err(), piece.as_ref().map_or(0, Bytes::len));
        let handed = Instant::now();
        if to_handler.send(piece).await.is_ok() {
            let earned = handed.elapsed() + Duration::from_secs_f64(bytes as f64 / SLOWEST_BYTES_A_SECOND);
            deadline = (deadline + earned).min(Instant::now() + SILENCE);
        } else {
            discarded += bytes;
            deadline = deadline.min(handed + DISCARDING_TIME);
        }
        if is_cut_off || discarded > MAX_DISCARDED_BYTES {
            break;
        }
    }
}
