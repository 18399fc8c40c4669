//! A link's health shows the messages that it could not read.

use reqwest::Method;

use super::*;
use crate::harness::Peer;

const PATH: &str = "/equitri/gridsz/contractor/NETWORK/tasks";

fn nested_indication() -> Value {
    let header = json!({"from": {"orgId": "NETWORK", "systemId": "HUB"}, "updateCount": 1});
    json!({"header": header, "inId": "jansen", "by": {"0612345678": "Mrs Jansen"}})
}

async fn unread(app: &App) -> Vec<Value> {
    app.list("/v1/links").await[0]["unread"].as_array().unwrap().clone()
}

#[tokio::test]
async fn the_settings_that_the_health_names_make_the_message_readable() {
    let peer = Peer::start().await;
    let app = App::start(&peer.link()).await;
    assert_eq!(app.with_key("from-peer").post(PATH, nested_indication()).await.status, 404);

    let [message] = &unread(&app).await[..] else { panic!() };
    let came = "POST /equitri/gridsz/contractor/{orgId}/tasks with \
                /inId, /header/updateCount, /by/*, /header/from/orgId, /header/from/systemId";
    assert_eq!(message["came"], came);
    for value in ["NETWORK", "HUB", "ansen", "0612345678"] {
        assert!(!message.to_string().contains(value), "{message}");
    }
    let printed =
        equitri().args(["links", "--url", &app.url]).env("EQUITRI_API_KEY", "operator").output().await.unwrap();
    let (printed, mend) = (String::from_utf8(printed.stdout).unwrap(), message["mend"].as_str().unwrap());
    assert!(printed.contains(came) && printed.contains(mend), "{printed}");

    let app = app.restart(&(peer.link() + &mend.trim_start_matches("set ").replace(" and ", "\n"))).await;
    assert_eq!(unread(&app).await, [""; 0]);
    assert_eq!(app.with_key("from-peer").post(PATH, nested_indication()).await.status, 202);
}

#[tokio::test]
async fn each_kind_of_unread_message_is_shown_with_its_mend_for_a_day() {
    let peer = Peer::start().await;
    let app = App::start(&peer.link()).await;
    let as_peer = app.with_key("from-peer");
    let latest = async |came: &str, mend: &str| {
        let message = unread(&app).await.remove(0);
        assert_eq!((message["came"].as_str().unwrap(), message["mend"].as_str().unwrap()), (came, mend));
    };
    as_peer.get("/equitri/gridsz/v2/acme/intasks/jansen").await;
    latest(
        "GET /equitri/gridsz/v2/{orgId}/intasks/{taskId}",
        r#"set wire.our_paths.fetch = "/v2/{orgId}/intasks/{taskId}""#,
    )
    .await;

    as_peer.send(Method::PUT, "/equitri/gridsz/ORG/tasks/T1", &[], json!({"meta": {"update_count": 1}})).await;
    let came = "PUT /equitri/gridsz/{orgId}/tasks/{taskId} with /meta/update_count";
    latest(came, r#"set wire.sync.update_count = "/meta/update_count""#).await;

    as_peer.post("/equitri/gridsz/indication", "<task>Jansen</task>").await;
    latest("POST /equitri/gridsz/indication", "no setting fits this, so ask the peer to correct it").await;

    peer.serve(json!({"header": {"updateCount": 1}, "name": "Jansen"}));
    peer.indicate(&app, 1).await;
    app.idle().await;
    let came = "the answer to our FETCH, with /name, /header/updateCount";
    latest(came, r#"set wire.task.update_count = "/header/updateCount""#).await;

    peer.hold(1, json!({}));
    app.advance(25 * 3600).await;
    assert_eq!(unread(&app).await, [""; 0]);
}

#[tokio::test]
async fn a_stranger_leaves_no_trace_and_the_peer_only_a_few() {
    let app = App::start(&Peer::start().await.link()).await;
    assert_eq!(app.with_key("a-guess").post(PATH, nested_indication()).await.status, 401);
    assert_eq!(unread(&app).await, [""; 0]);

    for letter in 'a'..='z' {
        app.with_key("from-peer").post(&format!("/equitri/gridsz/{letter}"), "").await;
    }
    let came = Vec::from_iter(unread(&app).await.iter().map(|it| it["came"].as_str().unwrap().chars().last().unwrap()));
    assert_eq!(came, ['f', 'e', 'd', 'c', 'b', 'a']);
}
