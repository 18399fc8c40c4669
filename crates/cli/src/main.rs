//! The `equitri` command.

mod aws;
mod backup;
mod check;
mod config;
mod demo;
mod dev;
mod doctor;
mod init;
mod moving;
mod operate;
mod serve;
mod template;
mod terminal;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

/// The threads of `serve` free much of what others have allocated, which the C library's allocator is slow at.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A connector for the Equitri protocol: no edit is lost in silence, and no work order is made twice.
#[derive(Parser)]
#[command(name = "equitri", version)]
enum Command {
    /// Play a task's life between a master and a follower, and check the outcome
    Demo,
    /// Run a connector to try things out, with two joined links unless a configuration is given
    Dev(dev::Options),
    /// Run the whole connector on this machine, for production
    Serve(serve::Options),
    /// Copy a connector's folder, also while it runs
    Backup(backup::Options),
    /// Move a stopped connector's folder to a new table on AWS, for a stack to take over
    Move(moving::Options),
    /// Write a commented configuration with fresh secrets
    Init(init::Options),
    /// Try each secret, schema, token, peer, backend and target of a configuration, without changing anything
    Doctor(doctor::Options),
    /// Say which rules an Equitri follower keeps, or which habits a master has
    Check(check::Options),
    /// Work with a configuration file
    #[command(subcommand)]
    Config(config::Command),
    /// Try a configuration's templates
    #[command(subcommand)]
    Template(template::Command),
    #[command(flatten)]
    Operate(operate::Command),
    /// Print a shell's completions for these commands
    Completions {
        /// The shell. In bash, load them with: source <(equitri completions bash)
        shell: clap_complete::Shell,
    },
}

#[tokio::main]
async fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Demo => demo::run().await,
        Command::Dev(options) => dev::run(options).await,
        Command::Serve(options) => serve::run(options).await,
        Command::Backup(options) => backup::run(&options),
        Command::Move(options) => moving::run(options).await,
        Command::Init(options) => init::run(&options),
        Command::Doctor(options) => doctor::run(options).await,
        Command::Check(options) => return check::run(options).await,
        Command::Config(command) => config::run(command),
        Command::Template(command) => template::run(command),
        Command::Operate(command) => operate::run(command).await,
        Command::Completions { shell } => completions(shell),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            writeln!(std::io::stderr(), "error: {error:#}").ok();
            error.downcast_ref().map_or(ExitCode::FAILURE, operate::Unconfirmed::exit_code)
        }
    }
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<()> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "equitri", &mut script);
    terminal::print(script)
}
