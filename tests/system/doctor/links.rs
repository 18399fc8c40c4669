use serde_json::json;

use super::*;
use crate::harness::{App, JOINED, Mock, Reply};
use crate::peers::callers::key_set;

const TOKEN: &str = "auth.token = 'plain:ours'\n";
const SCHEMA: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/system/peers/task.yaml#/components/schemas/Task");

fn oauth(token_url: &str) -> String {
    format!("auth.oauth2 = {{ token_url = '{token_url}', client_id = 'erp', client_secret = 'plain:hush-hush' }}\n")
}

fn jwt(keys_url: &str) -> String {
    format!("accept_jwt = {{ issuer = 'issuer', audience = 'us', keys_url = '{keys_url}' }}\n")
}

#[tokio::test]
async fn a_sound_link_passes_and_its_peer_gets_one_test_fetch() {
    let server = Mock::start().await;
    server.answer(|request| match request.path.as_str() {
        "/token" => Reply::json(200, json!({"access_token": "granted"})),
        "/keys" => Reply::json(200, key_set(1)),
        _ => Reply::status(404),
    });
    let url = &server.url;
    let settings = [oauth(&format!("{url}/token")), jwt(&format!("{url}/keys")), format!("schema = '{SCHEMA}'")];
    let examined = doctor(&(link("peer", &format!("{url}/api")) + &settings.concat()), &[], &[]).await;
    examined.assert_failures(0);
    for key in ["schema", "accept_jwt", "auth", "url", "auth.oauth2.client_secret"] {
        examined.assert("ok", &format!("links.peer.{key}"), &[]);
    }
    assert!(!examined.text.contains("hush-hush") && !examined.text.contains("granted"));

    let calls: Vec<_> = server.take().into_iter().filter(|request| request.path.starts_with("/api")).collect();
    let [call] = &calls[..] else { panic!("{calls:?}") };
    let headers = (call.header("authorization"), call.header("x-gridsz-test"));
    assert_eq!((call.method.as_str(), headers), ("GET", (Some("Bearer granted"), Some("TRUE"))));
}

#[tokio::test]
async fn every_broken_link_is_named_with_its_mend_in_one_run() {
    let server = Mock::start().await;
    server.answer(|request| match request.path.split('/').nth(1).unwrap() {
        "reset" => Reply::reset(),
        "page" => Reply::json(200, "<html>"),
        "token" => Reply::json(400, json!({"error": "invalid_client"})),
        "keys" => Reply::json(200, json!({"keys": []})),
        status => Reply::status(status.parse().unwrap()),
    });
    let at = |path: &str| format!("{}/{path}", server.url);
    let mut config = ["reset", "page", "301", "400", "401", "403", "503"].map(|it| link(it, &at(it)) + TOKEN).concat();
    config += &(link("client", &at("404")) + &oauth(&at("token")));
    config += &(link("files", &at("404")) + TOKEN + &jwt(&at("keys")) + "schema = 'missing.yaml'");

    let examined = doctor(&config, &[], &[]).await;
    examined.assert("FAIL", "links.reset.url", &["connection broke", "the peer is running"]);
    examined.assert("FAIL", "links.page.url", &["not to a web page"]);
    examined.assert("FAIL", "links.301.url", &["the address that it redirects to"]);
    examined.assert("warn", "links.400.url", &["--task"]);
    examined.assert("FAIL", "links.401.url", &["401", "check auth"]);
    examined.assert("FAIL", "links.403.url", &["egress address"]);
    examined.assert("FAIL", "links.503.url", &["try again later"]);
    examined.assert("FAIL", "links.client.auth", &["invalid_client", "check client_id"]);
    examined.assert("FAIL", "links.files.accept_jwt", &["jwks_uri"]);
    examined.assert("FAIL", "links.files.schema", &["missing.yaml"]);
    examined.assert_failures(9);
}

#[tokio::test]
async fn a_real_task_proves_the_layout_and_the_schema_and_is_left_as_it_was() {
    let app = App::start(JOINED).await;
    app.create("hub/ORG/good", json!({"status": "NEW", "taskType": "INSTALL", "DHid": "1"})).await;
    app.create("hub/ORG/nested", json!({"status": "NEW", "taskType": "INSTALL"})).await;
    app.create("hub/ORG/odd", json!({"status": "NEW", "lines": {"\u{1b}[2J": "many"}})).await;
    app.idle().await;
    let before = app.list("/v1/tasks").await;

    let config = link("hub", &format!("{}/equitri/hub", app.url));
    let config = format!("{config}auth.token = 'plain:from-contractor'\nschema = '{SCHEMA}'\n");
    let arguments = ["good", "nested", "odd", "lost"].map(|id| format!("--task=hub/ORG/{id}"));
    let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
    let examined = doctor(&config, &arguments, &[]).await;
    examined.assert("ok", "task hub/ORG/good", &["version 1"]);
    examined.assert("warn", "task hub/ORG/nested", &["/DHid", "fields.connection"]);
    examined.assert("FAIL", "task hub/ORG/odd", &[r"/lines/\u001b[2J", "`type`"]);
    examined.assert("FAIL", "task hub/ORG/lost", &["404", "wire.paths.fetch"]);
    examined.assert_failures(2);
    doctor(&(config + "schema_mode = 'warn'"), &arguments, &[]).await.assert("warn", "task hub/ORG/odd", &["`type`"]);
    assert_eq!(app.list("/v1/tasks").await, before);
}

#[tokio::test]
async fn a_file_that_leaves_nothing_to_try_is_an_error() {
    let server = Mock::start().await;
    let sound = link("peer", &server.url) + TOKEN;
    for (config, arguments, cause) in [
        ("[retention]\nrecords = '2d'", &[][..], "has no link"),
        (&sound.replace("system_id", "systemid"), &[], "line 4: links.peer.systemid"),
        (&sound, &["--task", "other/ORG/T1"], "has no link other"),
        (&sound, &["--task", "T1"], "LINK/ORG/TASK"),
        (&sound, &["missing.toml"], "missing.toml: cannot be read"),
    ] {
        let examined = doctor(config, arguments, &[]).await;
        assert!(examined.code != 0 && examined.text.contains(cause), "{}", examined.text);
    }
    assert!(server.received().is_empty());
}
