//! Callers without a token, who send large bodies slowly.

use futures::future::join_all;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::{Outside, delivery};
use crate::harness::Served;

const STRANGERS: usize = 250;
const BODY_BYTES: usize = 1_000_000;
const SOURCES: &str = r#"
[sources.by-token]
verify = { token = "plain:hook" }
task = { link = "gridsz", org_id = "'ORG'", task_id = "body.id" }
template = "nothing"
[sources.signed]
verify = { hmac = { secret = "plain:hook", header = "X-Sig" } }
task = { link = "gridsz", org_id = "'ORG'", task_id = "body.id" }
template = "nothing"
[templates]
nothing = "{}"
"#;

/// It sends all of its body but the last byte.
async fn stranger(served: &Served, source: &str) -> TcpStream {
    let mut socket = TcpStream::connect(served.url.trim_start_matches("http://")).await.unwrap();
    let head = format!(
        "POST /v1/sources/{source} HTTP/1.1\r\nHost: here\r\nX-Sig: 00\r\nContent-Length: {BODY_BYTES}\r\n\r\n"
    );
    socket.write_all(head.as_bytes()).await.unwrap();
    socket.write_all(&vec![b' '; BODY_BYTES - 1]).await.ok();
    socket
}

#[tokio::test]
async fn they_take_little_memory_and_the_peer_is_still_served() {
    for source in ["by-token", "signed"] {
        let (outside, dir) = (Outside::start().await, tempfile::tempdir().unwrap());
        let served = Served::start(dir.path(), &(outside.config() + SOURCES), &[]).await;
        let before = served.peak_megabytes();
        let strangers = join_all((0..STRANGERS).map(|_| stranger(&served, source))).await;
        outside.peer.indicate(&served, 1).await;
        delivery(&served, "completed").await;

        let status = async |mut socket: TcpStream| {
            let mut line = [0; 12];
            socket.write_all(b" ").await.ok();
            socket.read_exact(&mut line).await.ok().map(|_| String::from_utf8_lossy(&line[9..]).into_owned())
        };
        let statuses = join_all(strangers.into_iter().map(status)).await;
        assert!(statuses.iter().flatten().all(|status| ["401", "503"].contains(&status.as_str())), "{statuses:?}");
        assert!(statuses.contains(&Some("401".to_owned())));
        let grown = served.peak_megabytes() - before;
        assert!(grown < 120, "{source}: {grown} MB for {STRANGERS} MB of bodies");
    }
}
