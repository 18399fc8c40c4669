use equitri_protocol::Timestamp;

use super::*;
use crate::harness::{JOINED, eventually};

const HOUR: u64 = 3600;

/// The seconds from each INDICATION to the next, by the task's history.
async fn waits(app: &App) -> Vec<u64> {
    let history = app.list(&format!("/v1/tasks/{TASK}/history?limit=500")).await;
    let sent = history.iter().filter(|entry| entry["kind"] == "indication_sent");
    let times: Vec<_> = sent.map(|entry| Timestamp::parse(entry["at"].as_str().unwrap()).unwrap()).collect();
    times.windows(2).map(|pair| pair[1].since(pair[0]).as_secs()).collect()
}

/// Real time passes too, so a wait may be longer than planned, but not by as much as one step of its mode.
#[track_caller]
fn assert_waits(waits: &[u64], planned: &[u64], slack: u64) {
    let as_planned = waits.iter().zip(planned).all(|(wait, planned)| (*planned..planned + slack).contains(wait));
    assert!(waits.len() >= planned.len() && as_planned, "{waits:?} should be {planned:?}");
}

#[tokio::test]
async fn each_retry_mode_paces_the_indications() {
    let modes = [("constant", [1, 1, 1]), ("linear", [1, 2, 3]), ("quadratic", [1, 4, 9]), ("exponential", [1, 2, 4])];
    for (mode, factors) in modes {
        let (app, _peer) = in_sync_at(1, json!({}), &format!("retry = {{ mode = '{mode}', interval = '5m' }}")).await;
        app.patch(TASK, json!({"a": 1})).await;
        app.advance(factors.iter().sum::<u64>() * 300 + 200).await;
        assert_waits(&waits(&app).await, &factors.map(|factor| factor * 300), 60);
    }
}

#[tokio::test]
async fn indications_go_on_without_end_whatever_the_peer_does() {
    let (app, peer) = in_sync_at(1, json!({}), "retry = { interval = '10s' }\ntimeout = '5s'").await;
    peer.misbehave(|_| Some(Reply::reset()));
    let id = app.patch(TASK, json!({"a": 1})).await;
    app.advance(600).await;
    peer.answer_later(
        async |request| if request.method == Method::POST { std::future::pending().await } else { Reply::status(500) },
    );
    app.advance(600).await;
    peer.misbehave(|_| None);
    app.advance(125 * HOUR).await;

    let planned: Vec<_> = (0..40).map(|failures| (10 << failures).min(4 * HOUR)).collect();
    assert_waits(&waits(&app).await, &planned, 60);
    assert_eq!(app.attention(TASK).await, ["unanswered"]);
    peer.accept(&app).await;
    app.idle().await;
    assert_eq!((&app.operation(&id).await["state"], app.attention(TASK).await.len()), (&json!("confirmed"), 0));
}

#[tokio::test]
async fn a_fetched_task_that_is_no_good_is_not_stored_and_gets_no_sync() {
    let good = json!({"DHid": "DH1", "n": 1});
    let huge = json!({"DHid": "DH1", "updateCount": 2, "a": "x".repeat(3 << 20)}).to_string();
    let crowded = json!({"DHid": "DH1", "updateCount": 2, "a": vec![0; 1_000_000]}).to_string();
    for (body, cause) in [
        ("<html>", "JSON"),
        (r#"{"DHid": "DH1"}"#, "updateCount"),
        (r#"{"DHid": "DH2", "updateCount": 2}"#, "/DHid"),
        (r#"{"DHid": "DH1", "updateCount": 2, "text": "\ud83d"}"#, "JSON"),
        (r#"{"DHid": "DH1", "updateCount": 2, "taskId": "T2"}"#, "names another task"),
        (&huge, "larger"),
        (&crowded, "200000 values"),
    ] {
        let (app, peer) = in_sync_at(1, good.clone(), "").await;
        peer.serve(body);
        peer.indicate(&app, 2).await;
        app.idle().await;
        assert_eq!((peer.heard(), app.task(TASK).await), (vec!["FETCH".to_owned()], good.clone()));
        let attention = &app.status(TASK).await["attention"][0];
        assert!(attention["code"] == "invalid_task" && attention["message"].to_string().contains(cause), "{attention}");

        peer.hold(2, json!({"DHid": "DH1", "n": 2}));
        app.advance(90).await;
        assert_eq!((peer.heard().last().unwrap().as_str(), app.attention(TASK).await.len()), ("SYNC 2", 0));
    }
}

#[tokio::test]
async fn a_task_that_was_announced_but_cannot_be_fetched_has_a_status() {
    let peer = Peer::start().await;
    let app = App::start(&peer.link()).await;
    peer.misbehave(|_| Some(Reply::status(500)));
    peer.indicate(&app, 1).await;
    app.settle().await;
    assert_eq!(app.attention(TASK).await, ["fetch_failing"]);
    assert_eq!(app.get(&format!("/v1/tasks/{TASK}")).await.problem(), (404, "unknown_task"));

    let status = command(&app, "dismiss", json!({"code": "fetch_failing"})).await.ok();
    assert_eq!((&status["state"], &status["attention"]), (&json!("in_sync"), &json!([])));
}

#[tokio::test]
async fn a_peer_that_hangs_delays_only_its_own_tasks() {
    let peer = Peer::start().await;
    let app = App::start(&format!("{JOINED}{}timeout = '25s'", peer.link())).await;
    peer.answer_later(|_| std::future::pending());
    for n in 0..20 {
        app.create(&format!("gridsz/ORG/T{n}"), "{}").await;
    }
    let id = app.create("contractor/ORG/T1", json!({"a": 1})).await;
    eventually("the other link", async || (app.operation(&id).await["state"] == "confirmed").then_some(())).await;
    assert!(peer.received().len() < 20, "the hanging link's backlog should still be waiting");
}

#[tokio::test]
async fn a_link_has_a_tenth_of_its_wake_ups_while_its_peer_fails() {
    let (app, peer) = in_sync_at(1, json!({}), "").await;
    let share = async || {
        let shares = equitri_engine::work::schedule::shares(app.connector()).await.unwrap();
        shares.into_iter().find(|(partition, _)| partition.to_string() == "notify/gridsz").unwrap().1
    };
    peer.misbehave(|_| Some(Reply::status(500)));
    app.patch(TASK, json!({"a": 1})).await;
    app.advance(30).await;
    assert_eq!(share().await, 100);
    peer.misbehave(|_| None);
    app.advance(120).await;
    assert_eq!(share().await, 1000);
}
