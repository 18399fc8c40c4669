use super::*;
use crate::harness::{Dev, eventually};

#[tokio::test]
async fn whatever_was_acknowledged_survives_kill_9_and_still_goes_out() {
    let (dir, peer) = (tempfile::tempdir().unwrap(), Peer::start().await);
    let config = peer.link() + "retry = { interval = '10s' }\ntimeout = '5s'";
    let dev = Dev::start(dir.path(), Some(&config)).await;
    peer.answer_later(|_| std::future::pending());
    peer.hold(1, json!({"from": "peer"}));
    peer.indicate(&dev, 1).await;
    dev.create("gridsz/ORG/T2", json!({"from": "backend"})).await;
    eventually("both calls to be under way", async || (peer.received().len() >= 2).then_some(())).await;
    dev.kill().await;

    peer.heard();
    peer.misbehave(|request| (request.path == "/ORG/tasks/T2").then(|| Reply::status(404)));
    let dev = Dev::start(dir.path(), Some(&config)).await;
    let mut heard = Vec::new();
    let both = async || {
        heard.extend(peer.heard());
        ["SYNC 1", "INDICATION 1"].iter().all(|message| heard.iter().any(|heard| heard == message)).then_some(())
    };
    eventually("the SYNC and the INDICATION", both).await;
    assert_eq!(dev.task(TASK).await, json!({"from": "peer"}));
    assert_eq!(dev.task("gridsz/ORG/T2").await, json!({"from": "backend"}));
}
