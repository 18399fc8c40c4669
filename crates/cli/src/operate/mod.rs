//! What the console does, from a terminal. Each command calls the backend's API and makes a [`Report`].

mod backends;
mod client;
mod connector;
mod deliveries;
mod difference;
mod editing;
mod export;
mod files;
mod health;
mod jobs;
mod layout;
mod losses;
mod operations;
mod report;
mod sources;
mod task_arguments;
mod tasks;

use anyhow::{Context, Result};
use clap::error::ErrorKind;
use clap::{Args, Subcommand};

use client::Client;
use report::Report;

pub use operations::Unconfirmed;

const DEFAULT_URL: &str = "http://127.0.0.1:8080";

#[derive(Subcommand)]
pub enum Command {
    /// List tasks, see what needs attention, and mend it
    Tasks(Group<tasks::Command, tasks::Listing>),
    /// Show what needs a person by its cause, and mend many losses at once
    Losses(Group<losses::Command>),
    /// Follow the backend's writes, wait for one, or cancel it
    #[command(subcommand_required = true)]
    Operations(Group<operations::Command>),
    /// List what goes to the backend, and retry or resolve it
    Deliveries(Group<deliveries::Command, deliveries::Listing>),
    /// Show the health of the links, and pause or resume one
    Links(Group<health::Links>),
    /// Show the health of the backends, try, pause or resume one, and settle its differences
    Backends(Group<backends::Command>),
    /// Show the health of the targets, and pause, resume, retry or backfill one
    Targets(Group<health::Targets>),
    /// Show the health of the sources, list their messages, and retry those that failed
    Sources(Group<sources::Command>),
    /// Show how the connector itself stands
    Health(Group<connector::Health>),
    /// Show whether the table is a restored one, and settle that
    Restore(Group<connector::Restore>),
    /// Bring in open tasks, with the orders that the backend already has for them. Exit with 1 if a row fails
    Adopt(jobs::Adoption),
    /// Follow adoptions, backfills and indexing, or cancel one
    Jobs(Group<jobs::Command>),
    /// Write tasks to standard output, as JSON lines or as CSV
    Export(export::Export),
}

// Without a command, it lists.
#[derive(Args)]
#[command(after_help = "The API key is read from EQUITRI_API_KEY.")]
pub struct Group<C: Subcommand, L: Args = Unfiltered> {
    #[command(subcommand)]
    command: Option<C>,
    #[command(flatten)]
    listing: L,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Args)]
struct Connection {
    /// The connector's address, without /v1. If a private authority signed its certificate, EQUITRI_CA names a PEM file
    #[arg(long, global = true, env = "EQUITRI_URL", hide_env_values = true, default_value = DEFAULT_URL)]
    url: String,
    /// Print JSON, for a script
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Args, Default, PartialEq)]
pub struct Unfiltered {}

pub async fn run(command: Command) -> Result<()> {
    match command {
        Command::Tasks(group) => group.run(|listing| Some(tasks::Command::List(listing)), tasks::run).await,
        Command::Losses(group) => group.run(|_| Some(losses::Command::Groups), losses::run).await,
        Command::Operations(group) => group.run(|_| None, operations::run).await,
        Command::Deliveries(group) => {
            group.run(|listing| Some(deliveries::Command::List(listing)), deliveries::run).await
        }
        Command::Links(group) => group.run(|_| Some(health::Links::List), health::links).await,
        Command::Backends(Group { command, connection, .. }) => {
            backends::run(&connection.url, command.unwrap_or(backends::Command::List)).await?.print(connection.json)
        }
        Command::Targets(group) => group.run(|_| Some(health::Targets::List), health::targets).await,
        Command::Sources(group) => group.run(|_| Some(sources::Command::List), sources::run).await,
        Command::Health(group) => group.run(|_| Some(connector::Health::Show), connector::health).await,
        Command::Restore(group) => group.run(|_| Some(connector::Restore::Show), connector::restore).await,
        Command::Adopt(adoption) => jobs::adopt(adoption).await,
        Command::Jobs(group) => group.run(|_| Some(jobs::Command::List(Default::default())), jobs::run).await,
        Command::Export(export) => export::run(export).await,
    }
}

impl<C: Subcommand, L: Args + Default + PartialEq> Group<C, L> {
    async fn run(self, list: fn(L) -> Option<C>, run: impl AsyncFnOnce(&Client, C) -> Result<Report>) -> Result<()> {
        // Clap's own check for this would refuse --url and --json before a command too.
        if self.command.is_some() && self.listing != L::default() {
            clap::Error::raw(ErrorKind::ArgumentConflict, "a list's options go after the command\n").exit();
        }
        let command = self.command.or_else(|| list(self.listing)).context("name a command")?;
        run(&Client::new(&self.connection.url)?, command).await?.print(self.connection.json)
    }
}
