//! Starts what is measured, each in a new folder and on loopback, and reads what it uses.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use axum::body::Bytes;
use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::{Child, Command};

const TOKEN: &str = "the-one-token-of-the-whole-benchmark";
const LONGEST_START: Duration = Duration::from_secs(60);
/// Linux counts a process's time in these.
const TICK: Duration = Duration::from_millis(10);

/// Every answer is checked, so a failure is never timed.
#[derive(Clone)]
pub struct Caller {
    client: reqwest::Client,
    url: String,
}

pub struct Program {
    pub caller: Caller,
    /// Where it takes an INDICATION. TASK stands for the task's id.
    pub indication: &'static str,
    processes: Vec<Child>,
    port: u16,
    folder: TempDir,
}

impl Caller {
    pub fn new(url: String) -> Result<Self> {
        Ok(Self { client: reqwest::Client::builder().no_proxy().build()?, url })
    }

    pub async fn call(&self, method: Method, path: &str, body: Option<Value>) -> Result<Bytes> {
        self.call_if(None, method, path, body).await
    }

    /// `precondition` is the name of a header that is sent with the value `*`.
    pub async fn call_if(
        &self,
        precondition: Option<&str>,
        method: Method,
        path: &str,
        body: Option<Value>,
    ) -> Result<Bytes> {
        let request = self.client.request(method, format!("{}{path}", self.url)).bearer_auth(TOKEN);
        let request = precondition.into_iter().fold(request, |request, name| request.header(name, "*"));
        let answer = body.iter().fold(request, |request, body| request.json(body)).send().await?;
        let (status, body) = (answer.status(), answer.bytes().await?);
        ensure!(status.is_success(), "{path} answered {status}: {body:?}");
        Ok(body)
    }

    async fn call_once_up(&self, method: Method, path: &str, body: Option<Value>) -> Result<()> {
        let began = Instant::now();
        while let Err(error) = self.call(method.clone(), path, body.clone()).await {
            ensure!(began.elapsed() < LONGEST_START, error);
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        Ok(())
    }
}

impl Program {
    /// `settings` say where its tasks go.
    pub async fn serve(outside: &str, settings: &str) -> Result<Self> {
        let mut program = Self::blank()?;
        let config = [include_str!("../equitri.toml"), settings].concat();
        std::fs::write(program.path("equitri.toml"), config.replace("OUTSIDE", outside).replace("TOKEN", TOKEN))?;
        program.start_serve().await.map(|()| program)
    }

    pub async fn floor(outside: &str) -> Result<Self> {
        let mut program = Self::blank()?;
        program.run(&std::env::current_exe()?, &["floor", outside, &program.port.to_string()])?;
        program.caller.call_once_up(Method::GET, "/healthz", None).await.map(|()| program)
    }

    pub async fn restate(outside: &str) -> Result<Self> {
        let mut program = Self { indication: "/tasks/TASK/indication/send", ..Self::blank()? };
        let (installed, admin, handler) = (setting("RATE_RESTATE")?, free_port()?, free_port()?);
        let ports = [("NODE_PORT", free_port()?), ("ADMIN_PORT", admin), ("INGRESS_PORT", program.port)];
        let config = include_str!("../restate/restate.toml.in").to_owned();
        let config = ports.iter().fold(config, |config, (name, port)| config.replace(name, &port.to_string()));
        std::fs::write(program.path("restate.toml"), config)?;
        let server = installed.join("node_modules/@restatedev/restate-server-linux-x64/bin/restate-server");
        program.run(&server, &["--config-file", "restate.toml"])?;
        let script = installed.join("handler.mjs");
        program.run(Path::new("node"), &[&script.to_string_lossy(), outside, &handler.to_string()])?;

        let deployment = json!({"uri": url_of(handler)});
        Caller::new(url_of(admin))?.call_once_up(Method::POST, "/deployments", Some(deployment)).await?;
        let first = program.indication.replace("TASK", "first");
        program.caller.call_once_up(Method::POST, &first, Some(json!({}))).await.map(|()| program)
    }

    /// Kills `serve`, and gives the time until it answers again.
    pub async fn restart(&mut self) -> Result<Duration> {
        self.stop().await?;
        let began = Instant::now();
        self.start_serve().await.map(|()| began.elapsed())
    }

    pub async fn stop(&mut self) -> Result<()> {
        for mut process in self.processes.drain(..) {
            process.kill().await?;
        }
        Ok(())
    }

    /// Of all its processes since they began, in the kernel too.
    pub fn processor_time(&self) -> Result<Duration> {
        let mut ticks = 0;
        for stat in self.read_of_each("stat")? {
            let after_name = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
            ticks += after_name.skip(11).take(2).map(str::parse::<u32>).sum::<Result<u32, _>>()?;
        }
        Ok(TICK * ticks)
    }

    pub fn peak_memory_mb(&self) -> Result<f64> {
        let mut kib = 0.0;
        for status in self.read_of_each("status")? {
            let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("it has ended")?;
            kib += line.trim().trim_end_matches(" kB").parse::<f64>()?;
        }
        Ok(kib * 1024.0 / 1e6)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn blank() -> Result<Self> {
        let (port, folder) = (free_port()?, tempfile::tempdir_in(setting("RATE_FOLDER")?)?);
        let caller = Caller::new(url_of(port))?;
        Ok(Self { caller, indication: "/equitri/gridsz/indication", processes: Vec::new(), port, folder })
    }

    async fn start_serve(&mut self) -> Result<()> {
        let address = format!("127.0.0.1:{}", self.port);
        let arguments = ["serve", "--config", "equitri.toml", "--data", "data", "--listen", &address];
        self.run(&setting("RATE_PROGRAM")?, &arguments)?;
        self.caller.call_once_up(Method::GET, "/healthz", None).await
    }

    /// It inherits only the PATH, so no setting of this machine can lead it anywhere. Its log goes to a file.
    fn run(&mut self, program: &Path, arguments: &[&str]) -> Result<()> {
        let log = std::fs::File::options().create(true).append(true).open(self.path("log"))?;
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.folder).stdin(Stdio::null()).stdout(log).kill_on_drop(true);
        command.env_clear().env("PATH", setting("PATH")?).envs([
            ("AWS_ACCESS_KEY_ID", "test"),
            ("AWS_SECRET_ACCESS_KEY", "test"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_ENDPOINT_URL", "http://127.0.0.1:0"),
            ("DO_NOT_TRACK", "1"),
            ("RESTATE_LOGGING", "WARN"),
        ]);
        self.processes.push(command.spawn().with_context(|| format!("cannot start {}", program.display()))?);
        Ok(())
    }

    fn read_of_each(&self, file: &str) -> Result<Vec<String>> {
        let ids = self.processes.iter().filter_map(Child::id);
        ids.map(|id| Ok(std::fs::read_to_string(format!("/proc/{id}/{file}"))?)).collect()
    }
}

fn setting(name: &str) -> Result<PathBuf> {
    std::env::var_os(name).map(PathBuf::from).with_context(|| format!("set {name}, as tests/rate does"))
}

fn free_port() -> Result<u16> {
    Ok(std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?.port())
}

fn url_of(port: u16) -> String {
    format!("http://127.0.0.1:{port}")
}
