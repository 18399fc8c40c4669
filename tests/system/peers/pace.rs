use std::time::{Duration, SystemTime};

use equitri_protocol::Timestamp;

use super::*;
use crate::harness::Received;

fn sent_at(call: &Received) -> Timestamp {
    Timestamp::parse(call.header("requesttime").unwrap()).unwrap()
}

/// A slow machine can delay a call but never hasten it, so each is held against the earliest time that it may have.
#[tokio::test]
async fn calls_of_all_three_kinds_share_one_rate_limit_and_none_is_dropped() {
    let peer = Peer::start().await;
    let app = App::start(&(peer.link() + "rate_limit = 4\nretry.interval = '4h'")).await;
    app.post("/v1/links/gridsz/pause", "").await.ok();
    announce(&app, &peer, 1, json!({})).await;
    for n in 0..10 {
        app.create(&format!("gridsz/ORG/N{n}"), "{}").await;
    }
    let start = app.clock.now();
    app.post("/v1/links/gridsz/resume", "").await.ok();
    app.settle().await;

    let mut times: Vec<_> = peer.received().iter().map(|call| sent_at(call).since(start).as_millis()).collect();
    times.sort_unstable();
    assert!(times.iter().zip(0..).all(|(time, earlier_calls)| *time >= earlier_calls * 250), "{times:?}");
    let mut heard = peer.heard();
    heard.sort();
    assert_eq!(heard, [&["FETCH"][..], &["INDICATION 1"; 10], &["SYNC 1"]].concat());
}

#[tokio::test]
async fn retry_after_holds_back_every_task_of_the_link() {
    let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(7200));
    for (status, asked, seconds) in [(429, "1800", 1800), (503, date.as_str(), 7200), (429, "999999999", 4 * 3600)] {
        let (app, peer) = holding(json!({}), "").await;
        let asked = asked.to_owned();
        peer.misbehave(move |_| Some(Reply::status(status).header("retry-after", &asked)));
        assert_eq!(announce(&app, &peer, 2, json!({"a": 1})).await, ["FETCH"]);
        peer.misbehave(|_| None);
        app.create("gridsz/ORG/T2", "{}").await;
        peer.indicate(&app, 2).await;
        assert_eq!(app.get(&format!("/v1/tasks/{TASK}/remote")).await.problem(), (503, "peer_busy"));
        let not_before = Timestamp::parse(the_link(&app).await["notBefore"].as_str().unwrap()).unwrap();
        assert!((seconds - 300..=seconds).contains(&not_before.since(app.clock.now()).as_secs()));

        app.advance(seconds + 600).await;
        assert!(peer.received().iter().all(|call| sent_at(call) >= not_before));
        let heard = peer.heard();
        assert!(["SYNC 2", "INDICATION 1"].iter().all(|call| heard.iter().any(|it| it == call)), "{heard:?}");
        assert_eq!(the_link(&app).await["notBefore"], Value::Null);
    }
}

#[tokio::test]
async fn resuming_ends_a_retry_after_and_the_tasks_that_waited_go_on_at_once() {
    for (asked, waited) in [("14400", 600), ("100", 0)] {
        let (app, peer) = holding(json!({}), "").await;
        peer.misbehave(move |_| Some(Reply::status(429).header("retry-after", asked)));
        assert_eq!(announce(&app, &peer, 2, json!({"a": 1})).await, ["FETCH"]);
        peer.misbehave(|_| None);
        app.create("gridsz/ORG/T2", "{}").await;
        peer.indicate(&app, 2).await;
        app.advance(waited).await;
        app.idle().await;
        assert!(peer.heard().is_empty());

        assert_eq!(app.post("/v1/links/gridsz/resume", "").await.ok()["notBefore"], Value::Null);
        app.idle().await;
        let mut heard = peer.heard();
        heard.sort();
        assert_eq!(heard, ["FETCH", "INDICATION 1", "SYNC 2"], "{asked}");
    }
}

#[tokio::test]
async fn a_short_retry_after_is_not_drawn_out_until_the_next_run_of_the_schedule() {
    let (app, peer) = holding(json!({}), "").await;
    peer.misbehave(|_| Some(Reply::status(429).header("retry-after", "10")));
    announce(&app, &peer, 2, json!({"a": 1})).await;
    peer.misbehave(|_| None);
    app.create("gridsz/ORG/T2", "{}").await;
    app.advance(15).await;
    assert_eq!(peer.heard(), ["INDICATION 1"]);
}

#[tokio::test]
async fn retry_after_counts_also_in_the_answer_to_an_operators_look() {
    let (app, peer) = holding(json!({}), "").await;
    peer.misbehave(|_| Some(Reply::status(429).header("retry-after", "1800")));
    let remote = format!("/v1/tasks/{TASK}/remote");
    assert_eq!(app.get(&remote).await.problem(), (502, "peer_failed"));
    assert_eq!(app.get(&remote).await.problem(), (503, "peer_busy"));
    assert_eq!(peer.heard(), ["FETCH"]);
}

#[tokio::test]
async fn a_retry_after_that_means_nothing_leaves_the_usual_wait() {
    for asked in ["soon", "-3", "Sun, 06 Nov 1994 08:49:37 GMT"] {
        let (app, peer) = holding(json!({}), "retry.interval = '10m'").await;
        peer.misbehave(|_| Some(Reply::status(429).header("retry-after", asked)));
        announce(&app, &peer, 2, json!({"a": 1})).await;
        peer.misbehave(|_| None);
        app.advance(300).await;
        assert!(peer.heard().is_empty());
        app.advance(300).await;
        assert_eq!(peer.heard(), ["FETCH", "SYNC 2"]);
    }
}
