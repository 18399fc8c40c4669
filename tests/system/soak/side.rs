//! One connector, with faults on the wire that leads to it. Its table is SQLite, or DynamoDB with faults before it.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use equitri_emulator::Emulator;
use tokio::sync::{Mutex, watch};

use super::Scale;
use super::faults::{Faults, Mishap};
use crate::harness::{Api, Fault, FaultyTable, Mock, Received, Reply, Served, isolated};

const STORE_FAULT_RATE: f64 = 0.02;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Master,
    Follower,
}

pub struct Side {
    pub role: Role,
    pub wire_faults: Faults<Mishap>,
    pub store_faults: Faults<Fault>,
    /// `None` while it is down. Each life has another port.
    api: watch::Sender<Option<Api>>,
    process: Mutex<Option<Served>>,
    /// The address by which its peer knows it.
    wire: Mock,
    dynamodb: Option<(FaultyTable, Emulator)>,
    program: PathBuf,
    dir: PathBuf,
    config: String,
    renamed: AtomicBool,
}

impl Role {
    pub fn link(self) -> &'static str {
        match self {
            Self::Master => "hub",
            Self::Follower => "contractor",
        }
    }
}

impl Side {
    /// In the order of [`Role`].
    pub(super) async fn pair(
        dir: &Path,
        program: &Path,
        target: &str,
        random: &mut fastrand::Rng,
        scale: &Scale,
    ) -> [Self; 2] {
        let rate = scale.fault_rate;
        let mut hub = Self::new(Role::Master, dir, program, random, rate).await;
        let mut contractor = Self::new(Role::Follower, dir, program, random, rate).await;
        let on_dynamodb = if random.bool() { &mut hub } else { &mut contractor };
        if scale.has_emulator {
            on_dynamodb.move_to_dynamodb().await;
        }
        hub.config =
            config(&hub, &contractor, target) + "role = 'master'\ntransitions = { NEW = ['PLANNED'], PLANNED = [] }";
        contractor.config = config(&contractor, &hub, target);
        tokio::join!(hub.start(), contractor.start());
        [hub, contractor]
    }

    /// Waits until it is up.
    pub async fn api(&self) -> Api {
        self.api.subscribe().wait_for(Option::is_some).await.unwrap().clone().unwrap()
    }

    /// `kill -9`.
    pub async fn crash(&self, downtime: Duration) {
        self.kill().await;
        tokio::time::sleep(downtime).await;
        self.start().await;
    }

    /// SIGTERM, after which it must end by itself and say that all went well.
    pub async fn restart(&self, downtime: Duration) {
        let served = self.process.lock().await.take().unwrap();
        served.stop().await;
        self.forget_port();
        tokio::time::sleep(downtime).await;
        self.start().await;
    }

    /// From its next start, its link and its target have new names. Its peer and its backend go on using the old.
    pub fn rename(&self) {
        self.renamed.store(true, Ordering::Relaxed);
    }

    pub fn heal(&self) {
        self.wire_faults.heal();
        self.store_faults.heal();
    }

    /// Returns the panics in its log.
    pub async fn stop(self) -> Vec<String> {
        self.kill().await;
        let log = std::fs::read(self.dir.join("log")).unwrap();
        String::from_utf8_lossy(&log).lines().filter(|line| line.contains("panicked")).map(str::to_owned).collect()
    }

    async fn new(role: Role, dir: &Path, program: &Path, random: &mut fastrand::Rng, rate: f64) -> Self {
        let store_kinds = [Fault::AppliedButFailed, Fault::Conflict, Fault::Throttled, Fault::Failed];
        let side = Self {
            role,
            wire_faults: Faults::new(random.fork(), rate, &Mishap::ALL),
            store_faults: Faults::new(random.fork(), STORE_FAULT_RATE, &store_kinds),
            api: watch::Sender::default(),
            process: Mutex::default(),
            wire: Mock::forgetful().await,
            dynamodb: None,
            program: program.to_owned(),
            dir: dir.join(role.link()),
            config: String::new(),
            renamed: AtomicBool::new(false),
        };
        std::fs::create_dir(&side.dir).unwrap();
        let (faults, api) = (side.wire_faults.clone(), side.api.subscribe());
        side.wire
            .answer_later(move |request| Mishap::befall(faults.draw(|_| true), relay(api.borrow().clone(), request)));
        side
    }

    async fn move_to_dynamodb(&mut self) {
        let (emulator, faults) = (Emulator::start().await, self.store_faults.clone());
        let table = FaultyTable::before(emulator.url()).await;
        table.inject(move |call| {
            faults.draw(|fault| call.is_write() || matches!(fault, Fault::Throttled | Fault::Failed))
        });
        self.dynamodb = Some((table, emulator));
    }

    async fn start(&self) {
        let mut config = self.config.clone();
        if self.renamed.load(Ordering::Relaxed) {
            for (section, name) in [("links", self.role.link()), ("targets", "work-orders")] {
                let renamed = format!("[{section}.{name}-2]\nformerly = ['{name}']");
                config = config.replace(&format!("[{section}.{name}]"), &renamed);
            }
        }
        let faults = self.dynamodb.as_ref().map(|(faults, _)| faults);
        let served = Served::run(isolated(&self.program), &self.dir, &config, &[], faults).await;
        self.api.send_replace(Some(Api::clone(&served)));
        *self.process.lock().await = Some(served);
    }

    async fn kill(&self) {
        let mut served = self.process.lock().await.take().unwrap();
        assert!(served.is_running(), "the {} ended by itself", self.role.link());
        self.forget_port();
        served.kill().await;
    }

    /// Another program may be given it.
    fn forget_port(&self) {
        self.api.send_replace(None);
    }
}

async fn relay(api: Option<Api>, request: Received) -> Reply {
    let answer = async {
        let call = api?.request(request.method, &request.path).headers(request.headers).body(request.body);
        let answer = call.send().await.ok()?;
        Some(Reply::json(answer.status().as_u16(), answer.text().await.ok()?))
    };
    answer.await.unwrap_or_else(Reply::reset)
}

/// Waits are as short as the protocol allows. Lines that are appended belong to the link.
fn config(side: &Side, peer: &Side, target: &str) -> String {
    let (link, peer_link, peer_url) = (side.role.link(), peer.role.link(), &peer.wire.url);
    format!(
        r#"
[targets.work-orders]
events = ["task.created"]
url = "{target}"
key = "{{taskId}}"
on_unknown = "lookup"
lookup_url = "{target}/{{key}}"
settle = "15s"
timeout = "5s"
retry = {{ mode = "constant", interval = "2s", attempts = 100 }}

[links.{link}]
url = "{peer_url}/equitri/{peer_link}"
system_id = "{link}"
accept_tokens = ["plain:from-{peer_link}"]
auth = {{ token = "plain:from-{link}" }}
timeout = "5s"
retry = {{ mode = "constant", interval = "10s" }}
files = {{ mode = "inline", timeout = "5s" }}
"#
    )
}
