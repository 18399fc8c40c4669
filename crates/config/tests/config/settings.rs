//! What a correct file means.

use std::time::Duration;

use equitri_config::{Access, Config, Outbound, SchemaMode, SecretRef};
use equitri_protocol::{Compare, Policy, Retry, RetryMode, Role};

use crate::{LINK, link_with, repository};

const EVERYTHING: &str = r#"
[api.keys.erp]
secret = "plain:hunter2"
access = "Write"

[retention]
records = "7d"

[links.peer]
role = "master"
url = "http://[::1]:9/api"
system_id = "ERP"
timeout = "25s"
rate_limit = 5
accept_jwt = { issuer = "i", audience = "a", keys_url = "https://issuer.example/keys", subject = "s" }
accept_from = ["192.0.2.0/24", "2001:db8::7"]
auth.oauth2 = { token_url = "https://peer.example/token", client_id = "me", client_secret = "secretsmanager:a/b#c" }
retry = { mode = "quadratic", interval = "10s", max = "2 m" }
final_statuses = ["DONE"]
transitions = { NEW = ["DONE"], DONE = [] }
required = { DONE = ["/report/id"] }
read_back = false
read_back_patience = "5m"
fetch_before_offer = true
compare = { unordered = ["/tags"] }
skip_refused_counts = true
refetch_after = "12h"
loop_limit = 1_000
schema_mode = "warn"
fields = { status = "/state/main", comments = "/notes", comment_id = "/ref", comment_created = "/at" }
"#;

#[test]
fn a_short_link_has_the_protocols_defaults() {
    let link = link_with("");
    assert_eq!(link.policy, Policy::default());
    assert_eq!((link.timeout.as_secs(), link.rate_limit, link.schema_mode), (10, None, SchemaMode::Enforce));
    assert!(link.accept.admits(None));
    assert_eq!(Config::parse(LINK, ".").unwrap().retention.records.as_secs(), 30 * 86_400);
}

#[test]
fn every_setting_takes_effect() {
    let config = Config::parse(EVERYTHING, ".").unwrap();
    assert_eq!(config.keys["erp"].grant.access, Access::Write);
    assert_eq!(config.retention.records.as_secs(), 7 * 86_400);

    let link = &config.links["peer"];
    let mut shape = Policy::default().shape;
    shape.status = "/state/main".parse().unwrap();
    shape.comments.path = "/notes".parse().unwrap();
    shape.comments.id = "/ref".parse().unwrap();
    shape.comments.created = "/at".parse().ok();
    let policy = Policy {
        role: Role::Master,
        shape,
        retry: Retry { mode: RetryMode::Quadratic, interval: Duration::from_secs(10), max: Duration::from_secs(120) },
        longest_call: Duration::from_secs(25),
        final_statuses: vec!["DONE".into()],
        transitions: [("NEW".into(), vec!["DONE".into()]), ("DONE".into(), vec![])].into(),
        required: [("DONE".into(), vec!["/report/id".parse().unwrap()])].into(),
        read_back: false,
        read_back_patience: Duration::from_secs(300),
        fetch_before_offer: true,
        compare: Compare { unordered: vec!["/tags".parse().unwrap()], ..Compare::default() },
        skip_refused_counts: true,
        refetch_after: Duration::from_secs(12 * 3600),
        loop_limit: 1000,
    };
    assert_eq!(link.policy, policy);
    assert_eq!((link.rate_limit, link.schema_mode), (Some(5), SchemaMode::Warn));
    assert_eq!(link.accept.jwt.as_ref().unwrap().subject.as_deref(), Some("s"));
    let Outbound::OAuth2(oauth) = &link.auth else { panic!("{:?}", link.auth) };
    assert!(
        matches!(&oauth.client_secret, SecretRef::SecretsManager { id, field: Some(f) } if id == "a/b" && f == "c")
    );
}

#[test]
fn only_listed_addresses_are_admitted() {
    let config = Config::parse(EVERYTHING, ".").unwrap();
    let admits = |address: &str| config.links["peer"].accept.admits(address.parse().ok());
    assert_eq!(["192.0.2.200", "::ffff:192.0.2.1", "2001:db8::7"].map(admits), [true; 3]);
    assert_eq!(["192.0.3.1", "2001:db8::8", "unknown"].map(admits), [false; 3]);
}

#[test]
fn a_retrys_default_gives_way_to_what_is_written() {
    let retry = link_with(r#"retry = { max = "30s" }"#).policy.retry;
    assert_eq!([retry.wait(1), retry.wait(9)].map(|wait| wait.as_secs()), [30, 30]);
}

#[test]
fn a_file_from_windows_means_the_same() {
    let windows = format!("\u{feff}{}", EVERYTHING.replace('\n', "\r\n"));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, &windows).unwrap();
    let meaning = |config: Config| format!("{config:?}");
    let clean = meaning(Config::parse(EVERYTHING, ".").unwrap());
    assert_eq!(meaning(Config::parse(&windows, ".").unwrap()), clean);
    assert_eq!(meaning(Config::load(&file).unwrap()), clean);
}

#[test]
fn debug_output_hides_secrets() {
    let config = Config::parse(EVERYTHING, ".").unwrap();
    assert!(!format!("{config:?} {}", config.keys["erp"].secret).contains("hunter2"));
}

#[test]
fn the_shipped_files_are_correct() {
    for file in ["examples/nested/equitri.toml", "infra/config/equitri.toml"] {
        let config = Config::load(repository(file)).unwrap();
        config.verify().unwrap();
        assert!(!config.links.is_empty(), "{file}");
    }
}
