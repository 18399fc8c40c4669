//! `equitri config`

use std::path::PathBuf;

use equitri_config::Config;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check a file with its schemas and templates; read no secret and call no one
    Check { file: PathBuf },
}

pub fn run(Command::Check { file }: Command) -> anyhow::Result<()> {
    Config::load(&file)?.verify()?;
    println!("{} is valid", file.display());
    Ok(())
}
