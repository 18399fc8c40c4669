//! A connector without workers. It answers requests, and all work stays in the table as it is.

use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use equitri_engine::Connector;
use equitri_engine::metrics::Metrics;
use equitri_http::{Origin, api, peer};
use equitri_store::files::FileStore;
use equitri_store::tasks::TaskRecord;
use equitri_store::wakeup::{WakeUp, Waker};
use equitri_wire::{Clock, Secrets};
use tokio::task::JoinSet;

use super::app::parse_config;
use super::{Api, listen};

/// It is also its own [`Api`], with the key `operator`.
pub struct Resting {
    api: Api,
    connector: Arc<Connector>,
    _server: JoinSet<()>,
}

struct Nobody;

#[async_trait::async_trait]
impl Waker for Nobody {
    async fn send(&self, _: Vec<WakeUp>) {}
}

impl Resting {
    /// It takes the same arguments as [`super::App::with_files`].
    pub async fn with_files(table_url: &str, dir: &Path, clock: Clock, config: &str) -> Self {
        let (listener, url) = listen().await;
        let files = FileStore::in_folder(&dir.join("files")).unwrap();
        let store = equitri_server::store(table_url, clock.clone(), Arc::new(Nobody)).with_files(files);
        let secrets = Secrets::new(clock.clone());
        let connector = Connector::new(parse_config(config, &url), store, clock, Metrics::in_memory(), secrets);
        let routes = api::router(connector.clone()).merge(peer::indication(connector.clone()));
        let router = equitri_http::complete(routes).layer(axum::Extension(Origin::default()));
        let mut server = JoinSet::new();
        server.spawn(async { axum::serve(listener, router).await.unwrap() });
        Self { api: Api::new(&url, "operator"), connector, _server: server }
    }

    /// Fetches and stores a task that the peer has announced. The work that follows from that is left undone.
    pub async fn merge(&self, link: &str, task_id: &str) {
        let [link, org_id, task_id] = [link, "ORG", task_id].map(|id| id.parse().unwrap());
        let key = TaskRecord::key_of(&equitri_protocol::TaskKey { link, org_id, task_id });
        equitri_engine::merge::handle(&self.connector, &key).await.unwrap();
    }
}

impl Deref for Resting {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}
