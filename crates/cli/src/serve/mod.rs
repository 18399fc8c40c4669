//! `equitri serve`

mod signals;

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use equitri_config::Config;
use equitri_engine::logs;
use equitri_server::{Folder, Server, ServerCertificate, Setup};
use equitri_table::dynamodb::DynamoDb;
use equitri_wire::Clock;
use ipnet::IpNet;
use tokio::net::TcpListener;

use crate::aws::sdk_config;
use crate::doctor::readable_secrets;
use signals::{Signal, Signals};

/// As long as a worker may take on AWS.
const GRACE: Duration = Duration::from_secs(120);

const DETAILS: &str = "\
Behind a proxy, every call comes from the proxy's address, so a link's `accept_from` could tell no callers apart.
With `--trust-proxy`, the caller is the last address in X-Forwarded-For that is not a trusted proxy itself. If there
is none, `accept_from` refuses the call. The proxy must append to that header, pass paths on undecoded, and wait 30
seconds for an answer.

At SIGTERM or SIGINT, the connector starts no more work and `/healthz` fails. Calls in flight end and their outcomes
are stored, so no action becomes `unknown`. Meanwhile it answers 16 requests at once, and the rest with 503. It then
exits with 0. After 120 seconds, or at a second signal, it exits with 1. At SIGHUP it reads its certificate again,
and keeps the old one if that fails. A new configuration needs a restart.

It keeps up to 2,000 connections open, each with up to 32 requests, and a further connection closes the oldest. A
request's body has 30 seconds to arrive, and one more for each 32 KB that has come.";

#[derive(clap::Args)]
#[command(after_long_help = DETAILS)]
pub struct Options {
    /// The configuration. The connector does not start unless each of its secrets can be read
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    /// The folder for all data, on a local disk. It is made if need be
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// The address and port for the peer, the backend and the console alike
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: String,
    /// Speak HTTPS, with this certificate and its chain as PEM. SIGHUP reads it again
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_certificate: Option<PathBuf>,
    /// The certificate's private key, as PEM without a password
    #[arg(long, value_name = "FILE", requires = "tls_certificate")]
    tls_key: Option<PathBuf>,
    /// Take the caller's address from X-Forwarded-For if the call comes from this address or range. May be repeated
    #[arg(long, value_name = "RANGE", value_parser = range, value_delimiter = ',')]
    trust_proxy: Vec<IpNet>,
    /// Pause the target of each action before any work is done, until you resume it
    #[arg(long)]
    pause_actions: bool,
    /// For this project's tests: a DynamoDB with the table `equitri`, which takes the place of the folder's
    #[arg(long, hide = true)]
    table_url: Option<String>,
}

pub async fn run(options: Options) -> anyhow::Result<()> {
    let mut signals = Signals::listen()?;
    logs::start();
    let config = Config::load(&options.config)?;
    config.verify()?;
    let secrets = readable_secrets(&config).await?;
    let certificate = match options.tls_certificate.zip(options.tls_key) {
        Some((chain, key)) => Some(ServerCertificate::load(chain, key).await?),
        None => None,
    };
    let folder = Folder::open(&options.data).await?;
    let listener = listen(&options.listen).await?;
    let address = listener.local_addr()?;
    if certificate.is_none() && options.trust_proxy.is_empty() && !address.ip().is_loopback() {
        tracing::warn!("keys and tokens travel in the clear: give --tls-certificate, or --trust-proxy for a proxy");
    }
    if config.deliveries.bus.is_some() {
        tracing::warn!("there is no EventBridge here, so events for [bus] are skipped");
    }

    let mut setup = Setup::in_folder(config, listener, &folder, Clock::default())?;
    (setup.entrance.certificate, setup.entrance.proxies) = (certificate.clone(), options.trust_proxy);
    (setup.secrets, setup.pause_actions) = (secrets, options.pause_actions);
    if let Some(url) = options.table_url {
        let client = aws_sdk_dynamodb::config::Builder::from(&sdk_config().await).endpoint_url(url).build();
        setup.table = Arc::new(DynamoDb::new(aws_sdk_dynamodb::Client::from_conf(client), "equitri"));
    }
    let mut server = setup.start().await?;
    let url = format!("{}://{address}", if certificate.is_some() { "https" } else { "http" });
    tracing::info!(url, data = %options.data.display(), version = env!("CARGO_PKG_VERSION"), "listening on {url}");

    loop {
        tokio::select! {
            () = server.broken() => bail!("a part of the connector has stopped"),
            signal = signals.next() => match signal {
                Signal::Reload => reload(certificate.as_ref()).await,
                Signal::Stop => return stop(server, &mut signals).await,
            },
        }
    }
}

pub async fn listen(address: &str) -> anyhow::Result<TcpListener> {
    TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}: choose another with --listen"))
}

async fn reload(certificate: Option<&ServerCertificate>) {
    let Some(certificate) = certificate else {
        return tracing::warn!("only a certificate is read again, and none is in use");
    };
    match certificate.reload().await {
        Ok(()) => tracing::info!("the certificate was read again"),
        Err(error) => tracing::error!(error = format!("{error:#}"), "the old certificate stays in use"),
    }
}

async fn stop(server: Server, signals: &mut Signals) -> anyhow::Result<()> {
    tracing::info!("stopping, once the calls in flight have ended");
    let told_again = async { while signals.next().await != Signal::Stop {} };
    tokio::select! {
        stopped = tokio::time::timeout(GRACE, server.stop()) => stopped.context("calls in flight were cut off")?,
        () = told_again => bail!("calls in flight were cut off by a second signal"),
    }
    tracing::info!("stopped");
    Ok(())
}

fn range(text: &str) -> Result<IpNet, &'static str> {
    let text = text.trim();
    text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)).map_err(|_| "write 10.0.0.7 or 10.0.0.0/24")
}
