use serde_json::json;

use super::*;
use crate::harness::{Mock, Reply};

#[tokio::test]
async fn each_secret_is_read_and_judged_and_none_is_shown() {
    let (peer, secrets_manager) = (Mock::start().await, Mock::start().await);
    peer.answer(|_| Reply::status(404));
    secrets_manager.answer(|request| match request.json()["SecretId"].as_str().unwrap_or_default() {
        "equitri/peer" => Reply::json(200, json!({"SecretString": r#"{"token": "hush-stored"}"#})),
        "equitri/denied" => Reply::json(400, json!({"__type": "AccessDeniedException"})),
        _ => Reply::json(400, json!({"__type": "ResourceNotFoundException"})),
    });
    let keys = "[api.keys]\n\
        sound = { access = 'read', secret = 'env:SOUND' }\n\
        unset = { access = 'read', secret = 'env:UNSET' }\n\
        short = { access = 'read', secret = 'plain:hush' }\n\
        twin = { access = 'read', secret = 'plain:a-long-token-for-peer' }\n\
        lines = { access = 'read', secret = 'env:LINES' }\n\
        gone = { access = 'read', secret = 'secretsmanager:equitri/gone' }\n\
        denied = { access = 'read', secret = 'secretsmanager:equitri/denied' }\n\
        [callbacks]\nsecrets = ['env:SOUND']\n";
    let config = format!("{keys}{}auth.token = 'secretsmanager:equitri/peer#token'", link("peer", &peer.url));
    let environment =
        [("AWS_ENDPOINT_URL", &*secrets_manager.url), ("SOUND", "hush-and-long-enough"), ("LINES", "hush\nhush")];
    let examined = doctor(&config, &[], &environment).await;

    examined.assert("ok", "api.keys.sound.secret", &["env:SOUND"]);
    examined.assert("FAIL", "api.keys.unset.secret", &["set the environment variable UNSET"]);
    examined.assert("warn", "api.keys.short.secret", &["guess", "openssl rand"]);
    examined.assert("warn", "api.keys.twin.secret", &["the same as links.peer.accept_tokens[0]"]);
    examined.assert("FAIL", "api.keys.lines.secret", &["line break"]);
    examined.assert("FAIL", "api.keys.gone.secret", &["does not exist", "region"]);
    examined.assert("FAIL", "api.keys.denied.secret", &["AccessDeniedException", "credentials"]);
    examined.assert("FAIL", "callbacks.secrets[0]", &["whsec_"]);
    examined.assert_failures(5);
    assert!(!examined.text.contains("hush") && !examined.text.contains("a-long-token"), "{}", examined.text);
    assert_eq!(peer.received()[0].header("authorization"), Some("Bearer hush-stored"));
}
