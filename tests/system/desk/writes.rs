//! A person's own writes, and writing a lost edit again.

use super::*;
use crate::harness::{App, Peer};
use crate::operate::Shell;

const TASK: &str = "gridsz/ORG/T1";

async fn start(link: &str) -> (App, Peer) {
    let peer = Peer::start().await;
    let app = App::start(&format!("{}\n{link}", peer.link())).await;
    peer.hold(1, json!({"status": "NEW", "depth": 60, "lines": [{"id": 1}]}));
    peer.indicate(&app, 1).await;
    app.idle().await;
    (app, peer)
}

async fn refuse(app: &App, peer: &Peer) {
    app.advance(11).await;
    let count = peer.fetch(app).await.ok()["updateCount"].clone();
    peer.sync(app, json!({"updateCount": count, "reason": "SLOT_TAKEN"})).await;
    app.advance(11).await;
}

#[tokio::test]
async fn what_is_left_of_a_refused_write_is_written_again_with_the_etag_that_was_seen() {
    let (app, peer) = start("").await;
    let comments = json!([{"id": "c1", "text": "Ring twice"}]);
    app.patch(TASK, json!({"status": "PLANNED", "planned": "2027-03-14", "comments": comments})).await;
    refuse(&app, &peer).await;
    let stale = app.list("/v1/losses").await;
    app.patch(TASK, json!({"status": "PLANNED"})).await;
    app.advance(11).await;
    peer.accept(&app).await;
    app.idle().await;

    let mut losses = app.list("/v1/losses").await;
    says(&losses[0]["loss"]["message"], "to /planned, /comments was rejected");
    let etag = std::mem::replace(&mut losses[0]["etag"], stale[0]["etag"].clone());
    let refused = app.post("/v1/losses/mend", mending("write_again", &losses)).await.ok();
    says(&refused["failures"][0]["detail"], "the task has changed since you saw it");
    losses[0]["etag"] = etag;
    assert_eq!(app.with_key("writer").post("/v1/losses/mend", mending("write_again", &losses)).await.ok()["done"], 1);

    app.advance(11).await;
    let taken = peer.accept(&app).await;
    app.idle().await;
    assert_eq!(
        (&taken["planned"], &taken["comments"], app.attention(TASK).await),
        (&json!("2027-03-14"), &comments, vec![])
    );
    let operation = app.list(&format!("/v1/tasks/{TASK}/operations")).await.pop().unwrap();
    assert_eq!((&operation["actor"], &operation["changes"][1]["value"]), (&json!("writer"), &json!("Ring twice")));
}

#[tokio::test]
async fn lost_writes_are_repeated_in_the_order_in_which_they_were_made() {
    let (app, peer) = start("").await;
    for planned in ["2027-03-14", "2027-03-15"] {
        app.patch(TASK, json!({"planned": planned})).await;
        refuse(&app, &peer).await;
    }
    let mut losses = app.list("/v1/losses").await;
    losses.reverse();
    assert_eq!(app.post("/v1/losses/mend", mending("write_again", &losses)).await.ok()["done"], 2);
    assert_eq!(app.task(TASK).await["planned"], "2027-03-15");
}

#[tokio::test]
async fn fields_are_set_and_comments_added_from_the_terminal() {
    let (app, _peer) = start("transitions = { NEW = [\"PLANNED\"] }").await;
    let shell = Shell::at(&app.url);
    assert_eq!(app.status(TASK).await["nextStatuses"], json!(["PLANNED"]));
    for (assignment, cause) in
        [("status=DONE", "cannot go from"), ("depth=deep", "holds no text"), ("depth/cm=1", "no place for one")]
    {
        says(shell.error(&format!("tasks set {TASK} {assignment}")).await, cause);
    }
    says(shell.error(&format!("tasks set {TASK} depth=1 --if-match 1-old")).await, "has changed since you saw it");

    shell.ok(&format!("tasks set {TASK} /status=PLANNED depth=80 zip=0123 lines/0/id=2 crew/names:=[\"A\"]")).await;
    shell.ok(&format!("tasks comment {TASK} Ring")).await;
    let mut task = app.task(TASK).await;
    let comment = task.as_object_mut().unwrap().shift_remove("comments").unwrap()[0].clone();
    assert_eq!(
        task,
        json!({"status": "PLANNED", "depth": 80, "lines": [{"id": 2}], "zip": "0123", "crew": {"names": ["A"]}})
    );
    assert_eq!([&comment["text"], &comment["author"]], ["Ring", "operator"]);
}

#[tokio::test]
async fn a_task_whose_indications_all_fail_does_not_say_that_it_has_announced() {
    let (app, peer) = start("").await;
    peer.misbehave(|_| Some(Reply::status(503)));
    app.patch(TASK, json!({"status": "PLANNED"})).await;
    app.advance(11).await;
    says(&app.status(TASK).await["waitingBecause"]["message"], "each call to the peer has failed");
}
