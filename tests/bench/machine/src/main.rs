//! Measures `equitri serve`, beside its floor and Restate. Start it with `tests/rate`.

mod conversations;
mod erp;
mod floor;
mod outside;
mod parts;
mod programs;

use anyhow::{Result, bail};

const PARTS: [&str; 5] = ["compare", "rates", "calls", "neighbour", "growth"];

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let arguments = Vec::from_iter(arguments.iter().map(String::as_str));
    if let ["floor", outside, port] = arguments[..] {
        return floor::serve(outside, port.parse()?).await;
    }
    for part in if arguments.is_empty() { &PARTS[..] } else { &arguments } {
        match *part {
            "compare" => parts::compare().await?,
            "rates" => parts::rates().await?,
            "calls" => parts::calls().await?,
            "neighbour" => parts::neighbour().await?,
            "growth" => parts::growth().await?,
            _ => bail!("there is no part {part}: the parts are {}", PARTS.join(", ")),
        }
    }
    Ok(())
}
