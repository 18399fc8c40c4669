//! A connector in this process, on a clock that the test moves.

use std::ops::Deref;
use std::path::Path;
use std::time::Duration;

use equitri_config::Config;
use equitri_engine::Connector;
use equitri_server::{Folder, Server, Setup, Table, client_for};
use equitri_wire::Clock;

use super::{Api, KEYS, PATIENCE, listen};

/// It is also its own [`Api`], with the key `operator`.
pub struct App {
    pub clock: Clock,
    api: Api,
    server: Server,
    _table: Option<Table>,
}

impl App {
    /// [`KEYS`] are added to `config`, and `{SELF}` stands for the connector's own URL. The files that it names are
    /// looked for from the root of the repository.
    pub async fn start(config: &str) -> Self {
        let table = Table::in_memory().await.unwrap();
        let app = Self::on(table.url(), Clock::default(), config).await;
        Self { _table: Some(table), ..app }
    }

    /// On a table of the caller's: one that outlives the connector, or has something before it that injects faults.
    pub async fn on(table_url: &str, clock: Clock, config: &str) -> Self {
        Self::launch(table_url, None, clock, config).await
    }

    /// On a table of the caller's, with the bytes of files in `dir/files` and not in memory.
    pub async fn with_files(table_url: &str, dir: &Path, clock: Clock, config: &str) -> Self {
        Self::launch(table_url, Some(Folder::open(dir).await.unwrap()), clock, config).await
    }

    async fn launch(table_url: &str, folder: Option<Folder>, clock: Clock, config: &str) -> Self {
        let (listener, url) = listen().await;
        let setup = Setup::new(parse_config(config, &url), listener, client_for(table_url), clock.clone());
        let server = Setup { folder, ..setup }.start().await.unwrap();
        Self { clock, api: Api::new(&url, "operator"), server, _table: None }
    }

    pub fn connector(&self) -> &std::sync::Arc<Connector> {
        self.server.connector()
    }

    /// Returns once all that is due now has been done.
    pub async fn idle(&self) {
        tokio::time::timeout(PATIENCE, self.server.idle()).await.expect("the connector never came to rest");
    }

    /// Lets time pass, with all the work that falls due in it.
    pub async fn advance(&self, seconds: u64) {
        let passing = self.server.advance(Duration::from_secs(seconds));
        tokio::time::timeout(PATIENCE, passing).await.expect("the connector never came to rest").unwrap();
    }

    /// Lets enough time pass for any conversation that meets no fault.
    pub async fn settle(&self) {
        self.advance(600).await;
    }
}

pub(super) fn parse_config(config: &str, own_url: &str) -> Config {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let config = Config::parse(&format!("{}\n{KEYS}", config.replace("{SELF}", own_url)), root);
    config.unwrap_or_else(|error| panic!("{error}"))
}

impl Deref for App {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}
