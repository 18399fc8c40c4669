//! The backend's API, with its preconditions, patches, queries and callback headers.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Body;
use axum::http::{Request, StatusCode};
use equitri_config::Config;
use equitri_engine::work::WakeUp;
use equitri_engine::{Connector, Services, Waker};
use equitri_store::files::FileStore;
use equitri_table::memory::Memory;
use equitri_wire::Clock;
use tokio::runtime::Runtime;
use tower::ServiceExt;

use crate::{LINK, first_line};

const SETTINGS: &str = r#"
[api.keys]
fuzz = { secret = "plain:key", access = "operate" }

[callbacks]
allowed_hosts = ["erp.example"]

[links.plain.index]
id = "/DHid"

[links.plain.files]
mode = "inline"

[templates]
empty = "{}"

[sources.erp]
verify = { token = "plain:key" }
task = { link = "plain", org_id = "body.org", task_id = "body.task" }
id = "body.event"
template = "empty"
"#;

const CREATE: &[u8] = br#"PUT TASK
If-None-Match: *

{"status": "NEW", "DHid": "1", "a": {"b": [1.10, null]}, "comments": [{"id": "c1", "created": "2026-03-01T10:00:00"}]}"#;

/// A table that only grew would make a long run ever slower.
const INPUTS_PER_TABLE: u32 = 500;

struct Api {
    router: Router,
    inputs: u32,
    runtime: Runtime,
}

/// No worker runs, so no callback is made.
struct NoQueues;

/// A method and a target, headers, an empty line and a body. `TASK` in the target stands for a task that is new.
pub fn request(bytes: &[u8]) {
    static API: Mutex<Option<Api>> = Mutex::new(None);
    let mut api = API.lock().unwrap();
    api.take_if(|api| api.inputs == INPUTS_PER_TABLE);
    let api = api.get_or_insert_with(Api::start);
    api.inputs += 1;
    let task = format!("/v1/tasks/plain/ORG/{}", api.inputs);
    let Some(request) = read(bytes, &task) else { return };
    if request.uri().path().starts_with(&task) {
        assert_eq!(api.answer(read(CREATE, &task).unwrap()), StatusCode::ACCEPTED);
    }
    let status = api.answer(request);
    assert!(!status.is_server_error() || status == StatusCode::BAD_GATEWAY, "{status}");
}

impl Api {
    fn start() -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let config = Config::parse(&format!("{LINK}{SETTINGS}"), "").unwrap();
        let services = Services::new(Arc::new(Memory::new()), Arc::new(NoQueues), Clock::default());
        let connector = Connector::new(config, Services { files: Some(FileStore::in_memory()), ..services });
        Self { router: equitri_http::api::router(connector), inputs: 0, runtime }
    }

    fn answer(&self, request: Request<Body>) -> StatusCode {
        self.runtime.block_on(self.router.clone().oneshot(request)).unwrap().status()
    }
}

#[async_trait::async_trait]
impl Waker for NoQueues {
    async fn send(&self, _: Vec<WakeUp>) {}
}

fn read(bytes: &[u8], task: &str) -> Option<Request<Body>> {
    let (line, mut rest) = first_line(bytes);
    let (method, target) = line.split_once(' ')?;
    let mut request = Request::builder().method(method).uri(target.replace("TASK", task));
    loop {
        let (line, after) = first_line(rest);
        let Some((name, value)) = line.split_once(": ") else {
            return request.header("authorization", "Bearer key").body(after.to_vec().into()).ok();
        };
        (request, rest) = (request.header(name, value), after);
    }
}
