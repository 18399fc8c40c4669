//! `equitri backup`

use std::path::PathBuf;

use equitri_server::{Backup, back_up};
use equitri_wire::Clock;

use crate::terminal::print;

const DETAILS: &str = "\
It holds up none of the connector's writes. The copy has everything that was answered before the command began,
unencrypted, and does not have the configuration. A copy that was cut short is refused when it is opened.";

#[derive(clap::Args)]
#[command(after_long_help = DETAILS)]
pub struct Options {
    /// The connector's folder
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// A new or empty folder for the copy, which `equitri serve --data` opens
    #[arg(long, value_name = "DIR")]
    to: PathBuf,
}

pub fn run(Options { data, to }: &Options) -> anyhow::Result<()> {
    let now = Clock::default().now();
    let Backup { table_bytes, files } = back_up(data, to, now)?;
    print(format!("{} is a backup of {now}: a table of {table_bytes} bytes, and {files} files.\n", to.display()))
}
