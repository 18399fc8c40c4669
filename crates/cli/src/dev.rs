//! `equitri dev`

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use anyhow::ensure;
use equitri_config::Config;
use equitri_engine::logs;
use equitri_server::{Folder, Setup};
use equitri_wire::Clock;

use crate::serve::listen;

#[derive(clap::Args)]
pub struct Options {
    /// The configuration [default: the links hub and contractor, joined to each other, and the API key "dev"]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The address and port to listen on
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: String,
    /// Where the table is kept
    #[arg(long, value_name = "DIR", default_value = ".equitri")]
    data: PathBuf,
}

/// Runs until it is stopped, in whichever way: all that was acknowledged is on disk.
pub async fn run(options: Options) -> anyhow::Result<()> {
    let listener = listen(&options.listen).await?;
    let address = listener.local_addr()?;
    let config = match &options.config {
        Some(file) => Config::load(file)?,
        None => joined_links(address)?,
    };
    let folder = Folder::open(&options.data).await?;
    let links: Vec<_> = config.links.keys().map(ToString::to_string).collect();
    logs::start();
    let _running = Setup::in_folder(config, listener, &folder, Clock::default())?.start().await?;

    eprintln!("listening on http://{address}");
    eprintln!("  console  http://{address}/console");
    eprintln!("  links    {}", links.join(", "));
    eprintln!("  data     {}", options.data.display());
    if options.config.is_none() {
        let warning = if address.ip().is_loopback() { "" } else { " (anyone who can reach this port can guess it)" };
        eprintln!("  API key  dev{warning}");
    }
    std::future::pending().await
}

fn joined_links(mut address: SocketAddr) -> anyhow::Result<Config> {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    ensure!(
        address.ip().is_loopback(),
        "the built-in links call each other on loopback: listen there, or give --config"
    );
    Ok(Config::parse(&include_str!("dev.toml").replace("ADDRESS", &address.to_string()), "")?)
}
