//! A connector without workers. It answers requests, and all work stays in the table as it is.

use std::ops::Deref;
use std::sync::Arc;

use equitri_engine::work::{self, Work};
use equitri_engine::{Connector, Services};
use equitri_http::{Origin, api, peer};
use equitri_protocol::TaskKey;
use equitri_server::Folder;
use equitri_table::Table;
use equitri_wire::Clock;
use tokio::task::JoinSet;

use super::app::parse_config;
use super::{Api, Sent, listen};

/// It is also its own [`Api`], with the key `operator`.
pub struct Resting {
    api: Api,
    connector: Arc<Connector>,
    _server: JoinSet<()>,
}

impl Resting {
    /// It takes the same arguments as [`super::App::with_files`].
    pub async fn with_files(table: Arc<dyn Table>, folder: &Folder, clock: Clock, config: &str) -> Self {
        let (listener, url) = listen().await;
        let services =
            Services { files: Some(folder.files().unwrap()), ..Services::new(table, Arc::new(Sent::default()), clock) };
        let connector = Connector::new(parse_config(config, &url), services);
        let routes = api::router(connector.clone()).merge(peer::indication(connector.clone()));
        let router = equitri_http::complete(routes).layer(axum::Extension(Origin::default()));
        let mut server = JoinSet::new();
        server.spawn(async { axum::serve(listener, router).await.unwrap() });
        Self { api: Api::new(&url, "operator"), connector, _server: server }
    }

    /// Fetches and stores a task that the peer has announced. The work that follows from that is left undone.
    pub async fn merge(&self, link: &str, task_id: &str) {
        let [link, org_id, task_id] = [link, "ORG", task_id].map(|id| id.parse().unwrap());
        work::run(&self.connector, &Work::Fetch(TaskKey { link, org_id, task_id }), work::MERGE).await.unwrap();
    }
}

impl Deref for Resting {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}
