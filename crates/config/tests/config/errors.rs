//! What a wrong file is told.

use equitri_config::{Config, ConfigError};

use crate::LINK;

fn error(text: &str) -> ConfigError {
    Config::parse(text, ".").expect_err(text)
}

#[test]
fn an_error_reads_as_file_line_key_and_mend() {
    assert_eq!(
        error(&format!("{LINK}final_status = []")).to_string(),
        "equitri.toml, line 6: links.peer.final_status: is an unknown key\n  mend: did you mean `final_statuses`?"
    );
}

#[test]
fn a_wrong_setting_is_named_with_its_mend() {
    for (setting, key, mend) in [
        ("zzz = 1", "zzz", "use one of `url`"),
        ("role = 'mastr'", "role", "`master`"),
        ("timeout = 10", "timeout", "s, m, h or d"),
        ("timeout = '1h30m'", "timeout", "s, m, h or d"),
        ("timeout = '26s'", "timeout", "\"25s\" or less"),
        ("refetch_after = '4294967295d'", "refetch_after", "or less"),
        ("retry = { interval = '9s' }", "retry.interval", "\"10s\" or more"),
        ("retry = { max = '5h' }", "retry.max", "\"4h\" or less"),
        ("retry = { interval = '2m', max = '1m' }", "retry.max", "raise max"),
        ("retry = { attempts = 3 }", "retry.attempts", "`interval`"),
        ("read_back_patience = '0s'", "read_back_patience", "\"1s\" or more"),
        ("compare = { unorderd = [] }", "compare.unorderd", "`unordered`"),
        ("compare = { unordered = ['tags'] }", "compare.unordered[0]", "JSON Pointer"),
        ("compare = { unordered = ['/tags/*'] }", "compare.unordered[0]", "the array itself"),
        ("compare = { master_owned = ['/lines[*]/price'] }", "compare.master_owned[0]", "/lines/*/price"),
        ("compare = { master_owned = ['/status'] }", "compare.master_owned[0]", "`advances`"),
        ("compare = { fetch_only = ['/comments'] }", "compare.fetch_only[0]", "/comments/*/stamp"),
        ("compare = { keyed = { lines = '/id' } }", "compare.keyed.lines", "\"/lines\" = \"/id\""),
        ("compare = { keyed = { '/lines' = 'id' } }", "compare.keyed./lines", "JSON Pointer"),
        ("rate_limit = 0", "rate_limit", "from 1 to"),
        ("rate_limit = -1", "rate_limit", "from 1 to"),
        ("read_back = 'no'", "read_back", "true or false"),
        ("final_statuses = 'DONE'", "final_statuses", "brackets"),
        ("final_statuses = ['A', 2]", "final_statuses[1]", "quotes"),
        ("transitions = { A = ['B'] }\nfinal_statuses = ['A']", "transitions.A", "final_statuses"),
        ("required = { A = ['date'] }", "required.A[0]", "JSON Pointer"),
        ("accept_from = ['peer.example']", "accept_from[0]", "192.0.2.0/24"),
        ("accept_from = []", "accept_from", "remove it"),
        ("accept_jwt = { issuer = 'i', audience = 'a' }", "accept_jwt.keys_url", "add keys_url"),
        ("schema = 'https://peer.example/api.yaml'", "schema", "beside this file"),
        ("org_id = 'US'", "org_id", "sender_org_id"),
        ("fields = { status = '/comments/status' }", "fields.status", "a place of its own"),
        ("wire.paths.fetch = '/tasks/{taskId}'", "wire.paths.fetch", "{orgId}"),
        ("wire.paths.fetch = '/{orgId}/{inId}'", "wire.paths.fetch", "{taskId}"),
        ("wire.paths.indication = '/../admin'", "wire.paths.indication", "plain word"),
        ("wire.indication.task_id = false", "wire.indication", "in the body, or in the path"),
        ("wire.envelope.update_count = false", "wire.envelope.update_count", "give its place"),
        ("wire.task.update_count = '/status/count'", "wire.task.update_count", "a place of its own"),
        ("wire.sync.reason = '/updateCount'", "wire.sync.reason", "a place of its own"),
        ("wire.headers.test = 'x test'", "wire.headers.test", "hyphens"),
        ("wire.headers.request_id = 'Host'", "wire.headers.request_id", "a name of its own"),
    ] {
        for line_end in ["\n", "\r\n"] {
            let error = error(&format!("{LINK}{setting}\n").replace('\n', line_end));
            assert_eq!((error.place.line, &error.place.key), (Some(6), &format!("links.peer.{key}")), "{error}");
            assert!(error.mend.contains(mend), "{error}");
        }
    }
}

#[test]
fn a_token_request_names_each_field_once() {
    for (settings, key, mend) in [
        ("client_auth = 'header'", "client_auth", "`basic`"),
        ("parameters = { client_secret = 'b' }, client_auth = 'basic'", "parameters.client_secret", "remove it here"),
        ("parameters = { client_id = 'a' }", "parameters.client_id", "remove it here"),
        ("parameters = { scope = 'a' }, scope = 'b'", "parameters.scope", "remove it here"),
        ("parameters = { tenant = 7 }", "parameters.tenant", "quotes"),
    ] {
        let client = "token_url = 'https://peer.example', client_id = 'a', client_secret = 'env:B'";
        let error = error(&LINK.replace(r#"token = "env:OURS""#, &format!("oauth2 = {{ {client}, {settings} }}")));
        assert_eq!(error.place.key, format!("links.peer.auth.oauth2.{key}"));
        assert!(error.mend.contains(mend), "{error}");
    }
}

#[test]
fn a_missing_setting_is_reported_at_its_section() {
    for key in ["url", "system_id", "accept_tokens", "auth"] {
        let without: Vec<_> = LINK.lines().filter(|line| !line.starts_with(key)).collect();
        let error = error(&format!("# A comment.\n{}", without.join("\n")));
        assert_eq!((error.place.line, &error.place.key), (Some(2), &format!("links.peer.{key}")));
        assert!(error.mend.starts_with(&format!("add {key} = ")), "{error}");
    }
}

#[test]
fn other_sections_are_checked_too() {
    for (text, key) in [
        ("[link.peer]", "link"),
        ("[[links]]", "links"),
        ("[links.'a/b']", "links.a/b"),
        ("retention.records = '23h'", "retention.records"),
        ("api.keys.erp = { secret = 'env:A', access = 'admin' }", "api.keys.erp.access"),
    ] {
        assert_eq!(error(text).place.key, key);
    }
}

#[test]
fn plain_http_is_for_loopback_only() {
    let with = |url| Config::parse(&LINK.replace("https://peer.example/api", url), ".");
    for url in ["http://localhost:8080", "http://127.0.0.2/x", "http://[::1]", "HTTPS://Peer.example"] {
        assert!(with(url).is_ok(), "{url}");
    }
    for url in ["http://peer.example", "http://localhost.peer.example", "http://10.0.0.1", "ftp://localhost", "peer"] {
        assert_eq!(with(url).unwrap_err().place.key, "links.peer.url", "{url}");
    }
}

#[test]
fn a_misplaced_secret_is_never_repeated() {
    for (from, to) in [
        ("env:OURS", "hunter2"),
        ("env:OURS", "vault:hunter2"),
        ("env:OURS", "env:hunter2!"),
        ("\"env:OURS\"", "hunter2"),
        ("\"env:OURS\"", "\"plain:hunter2"),
        ("{ token = \"env:OURS\" }", "\"hunter2\""),
        ("[\"env:THEIRS\"]", "\"plain:hunter2\""),
        ("https://", "https://me:hunter2@"),
    ] {
        let error = error(&LINK.replace(from, to));
        assert!(error.place.line.is_some() && !format!("{error} {error:?}").contains("hunter2"), "{error}");
    }
}

#[test]
fn a_file_that_cannot_be_read_is_named() {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("utf16.toml"), b"\xff\xfe[\0").unwrap();
    for (name, cause) in [("missing.toml", "cannot be read"), ("utf16.toml", "not UTF-8")] {
        let error = Config::load(dir.path().join(name)).unwrap_err().to_string();
        assert!(error.contains(name) && error.contains(cause), "{error}");
    }
}

#[test]
fn damage_that_an_editor_does_not_show_is_named() {
    for (text, told) in [
        (LINK.replace("url =", "url\u{a0}="), "U+00A0"),
        (LINK.replace("\"ERP\"", "“ERP”"), "U+201C"),
        (LINK.replace('\n', "\r"), "line ends"),
        (LINK.replace("token = \"env:OURS\"", "oauth2 = { client_id = 'a', scope = 'a\u{a0}b' }"), "plain spaces"),
        ("\u{feff}# Nothing.\n".to_owned(), "has no settings"),
    ] {
        assert!(error(&text).to_string().contains(told), "{}", error(&text));
    }
}

#[test]
fn endless_nesting_is_refused() {
    assert!(error(&format!("a = {}", "[".repeat(100_000))).problem.contains("TOML"));
    assert!(error(&format!("{}b = 1", "a.".repeat(100_000))).problem.contains("TOML"));
}
