//! A connector in this process, on a clock that the test moves.

use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use equitri_config::Config;
use equitri_emulator::table_at;
use equitri_engine::work::{self, schedule};
use equitri_engine::{Connector, Services};
use equitri_server::{Folder, Server, Setup};
use equitri_store::files::FileStore;
use equitri_table::Table;
use equitri_table::sqlite::Sqlite;
use equitri_wire::Clock;
use futures::future::join_all;

use super::{Api, KEYS, PATIENCE, Sent, listen};

/// It is also its own [`Api`], with the key `operator`.
pub struct App {
    pub clock: Clock,
    pub files: FileStore,
    api: Api,
    server: Server,
    table: Arc<dyn Table>,
    config: String,
}

impl App {
    /// On SQLite. [`KEYS`] are added to `config`, and `{SELF}` stands for the connector's own URL. The files that it names are
    /// looked for from the root of the repository.
    pub async fn start(config: &str) -> Self {
        Self::launch(Arc::new(Sqlite::in_memory().unwrap()), None, Clock::default(), config).await
    }

    /// On a DynamoDB of the caller's: one that outlives the connector, or has something before it that injects faults.
    pub async fn on(table_url: &str, clock: Clock, config: &str) -> Self {
        Self::launch(dynamodb(table_url), None, clock, config).await
    }

    /// With the bytes of files in the folder, and not in memory. The table may be the folder's, or another.
    pub async fn with_files(table: Arc<dyn Table>, folder: &Folder, clock: Clock, config: &str) -> Self {
        Self::launch(table, Some(folder.clone()), clock, config).await
    }

    async fn launch(table: Arc<dyn Table>, folder: Option<Folder>, clock: Clock, config: &str) -> Self {
        let (listener, url) = listen().await;
        let mut setup = Setup::new(parse_config(config, &url), listener, table.clone(), clock.clone());
        setup.files = folder.as_ref().map_or(setup.files, |folder| folder.files().unwrap());
        let files = setup.files.clone();
        let server = Setup { folder, ..setup }.start().await.unwrap();
        Self { clock, files, api: Api::new(&url, "operator"), server, table, config: config.to_owned() }
    }

    /// Stops it, and starts another with this configuration on the same table and clock.
    pub async fn restart(self, config: &str) -> Self {
        self.advance(0).await;
        drop(self.server);
        Self::launch(self.table, None, self.clock, config).await
    }

    /// Does all that is due, as a worker in another process would: none of its wake-ups merges with one of ours.
    pub async fn work_beside(&self) {
        let sent = Arc::new(Sent::default());
        let services = Services::new(self.table.clone(), sent.clone(), self.clock.clone());
        let other = Connector::new(self.config(), services);
        schedule::wake_what_is_due(&other).await.unwrap();
        let due = sent.take().into_iter().filter(|wake_up| wake_up.at <= self.clock.now());
        join_all(due.map(async |wake_up| work::run(&other, &wake_up.work, work::ANY).await.unwrap())).await;
    }

    pub fn config(&self) -> Config {
        parse_config(&self.config, &self.url)
    }

    pub fn connector(&self) -> &Arc<Connector> {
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

/// With one shard, which spares the emulator seven queries in eight. The tests in `aws` have all of them.
pub fn dynamodb(url: &str) -> Arc<dyn Table> {
    Arc::new(table_at(url).with_shards(1))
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
