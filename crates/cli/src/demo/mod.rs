//! `equitri demo`: the life of one work order, on the real handlers and over real HTTP.

mod outside;
mod stage;

use std::sync::atomic::Ordering::SeqCst;

use anyhow::{Result, ensure};
use serde_json::json;

use stage::Stage;

pub async fn run() -> Result<()> {
    let stage = Stage::set().await?;
    println!("A network's hub (the master) and a contractor (the follower) share one task.");
    println!("Every message below is a real one, on loopback. The clock jumps over each wait.");
    order(&stage).await?;
    accept(&stage).await?;
    cross(&stage).await?;
    refuse(&stage).await?;
    deliver(&stage).await?;

    let (master, follower) = (stage.task("hub").await?, stage.task("contractor").await?);
    ensure!(master == follower, "the copies differ:\n{master}\n{follower}");
    println!("\n✓ Both copies are equal: {master}");
    let (orders, actions) = (stage.outside.orders.load(SeqCst), stage.get("/deliveries?kind=action").await?);
    ensure!(orders == 1, "there are {orders} work orders");
    println!("✓ There is exactly one work order, though its answer was lost: {}", actions["items"][0]["reference"]);
    Ok(())
}

async fn order(stage: &Stage) -> Result<()> {
    println!("\n1. The hub orders a fibre connection. Its first INDICATION is lost, and repeated.");
    stage.outside.lose_next_indication.store(true, SeqCst);
    let task = json!({"taskType": "FTTH_CONNECT", "DHid": "DH-7731", "status": "NEW", "address": "Lindenlaan 12"});
    let created = stage.create("creates the task", task).await?;
    stage.expect(&[(&created, "confirmed")]).await
}

async fn accept(stage: &Stage) -> Result<()> {
    println!("\n2. The contractor accepts it. After the SYNC it reads the master's copy back, to be sure.");
    let accepted = stage.change("contractor", "sets the status ACCEPTED", json!({"status": "ACCEPTED"})).await?;
    stage.expect(&[(&accepted, "confirmed")]).await
}

async fn cross(stage: &Stage) -> Result<()> {
    println!("\n3. Both edit at once, and each has a version 3. Followed to the letter, the protocol loses the date.");
    for link in ["hub", "contractor"] {
        stage.link(link, "pause").await?;
    }
    let moved = stage.change("hub", "corrects the address", json!({"address": "Lindenlaan 12b"})).await?;
    let plan = json!({"status": "PLANNED", "plannedDate": "2027-01-18"});
    let planned = stage.change("contractor", "sets the status PLANNED, and a date", plan).await?;
    for link in ["contractor", "hub"] {
        stage.link(link, "resume").await?;
    }
    stage.expect(&[(&moved, "confirmed"), (&planned, "confirmed")]).await?;
    let task = stage.task("hub").await?;
    ensure!(task["address"] == "Lindenlaan 12b" && task["plannedDate"] == "2027-01-18", "an edit was lost: {task}");
    stage.outside.show("", "✓ both edits survive");
    Ok(())
}

async fn refuse(stage: &Stage) -> Result<()> {
    println!("\n4. The contractor skips a step. The hub refuses, and the writer is told why.");
    let early = stage.change("contractor", "sets the status DELIVERED", json!({"status": "DELIVERED"})).await?;
    stage.expect(&[(&early, "rejected")]).await
}

async fn deliver(stage: &Stage) -> Result<()> {
    println!("\n5. The contractor builds the connection, and the hub closes the task.");
    let report = json!({"status": "BUILT", "comments": [{"id": "c1", "text": "Spliced; 0.2 dB loss"}]});
    let built = stage.change("contractor", "sets the status BUILT, with a comment", report).await?;
    stage.expect(&[(&built, "confirmed")]).await?;
    let delivered = stage.change("hub", "sets the status DELIVERED", json!({"status": "DELIVERED"})).await?;
    stage.expect(&[(&delivered, "confirmed")]).await
}
