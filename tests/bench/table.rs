//! Serves an empty table in memory and prints its URL. It ends when its input does.

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let table = equitri_emulator::Emulator::start().await;
    println!("{}", table.url());
    tokio::task::spawn_blocking(|| std::io::stdin().lines().count()).await?;
    Ok(())
}
