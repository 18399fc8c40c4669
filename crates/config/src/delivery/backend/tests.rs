use serde_json::json;

use super::profile;
use crate::{Config, ConfigError};

const PLAIN: &str = r#"[backends.erp]
url = "https://erp.example/api"
[backends.erp.records]
key = "/external"
updated = "/updated"
create = "POST /orders"
read = "GET /orders/{reference}"
update = "PATCH /orders/{reference}"
find = { request = "GET /orders?external={key}", items = "/value" }
changed = { request = "GET /orders?since={since}", items = "/value" }
[backends.erp.fields]
"/address" = "/subject"
"#;

/// A source that would hear of our own updates.
const FOLLOWED: &str = r#"templates.t = '{}'
targets.orders = { events = ["task.created"], url = "https://erp.example/", key = "{taskId}", on_unknown = "manual" }
targets.changes = { events = ["task.updated"], url = "https://erp.example/{reference}", after = "orders" }
sources.s = { verify.token = "plain:x", task = { target = "orders", reference = "body.id" }, template = "t" }
"#;

fn load(text: &str) -> Result<Config, ConfigError> {
    let config = Config::parse(text, "")?;
    config.verify().map(|()| config)
}

#[test]
fn each_mistake_is_shown_with_its_key_and_its_mend() {
    let (with, other) = (|line: &str| format!("{PLAIN}{line}"), PLAIN.replace("backends.erp", "backends.crm"));
    let source =
        |lines: &str| with(&format!("[templates]\nt = '{{}}'\n[sources.s]\nverify.token = 'plain:x'\n{lines}"));
    let comments = |lines: &str| with(&format!("[backends.erp.comments]\npublic = 'true'\n{lines}"));
    let files = |lines: &str| with(&format!("[backends.erp.files]\npublic = 'true'\nlist = '/files'\n{lines}"));
    for (text, key, words) in [
        (PLAIN.replace("/api", "/api?x=1"), "url", "in each request"),
        (PLAIN.replace("create =", "#"), "records.create", "POST /orders"),
        (PLAIN.replace("POST /orders", "/orders"), "records.create", "a method and a path"),
        (PLAIN.replace("POST /orders", "POST https://other.example/"), "records.create", "with a slash"),
        (PLAIN.replace("POST /orders", "GET /orders"), "records.create", "POST, PUT or PATCH"),
        (PLAIN.replace("GET /orders/{reference}", "GET /orders"), "records.read", "{reference}"),
        (PLAIN.replace("GET /orders/{reference}", "GET /orders/{refrence}"), "records.read", "`reference`"),
        (
            PLAIN.replace("\"PATCH /orders/{reference}\"", "{ request = 'PUT /{reference}', body = '{}' }"),
            "records.update",
            "{{ fields }}",
        ),
        (PLAIN.replace("PATCH /orders/{reference}", "PUT /{reference}/{version}"), "records.version", "header:ETag"),
        (PLAIN.replace("key = ", "#"), "records.find", "key = "),
        (PLAIN.replace("={key}", "=1"), "records.find", "{key}"),
        (PLAIN.replace("updated = ", "#"), "records.changed", "updated = "),
        (PLAIN.replace("{since}", "{since}&after={cursor}"), "records.changed.next", "next = "),
        (PLAIN.replace("update = ", "#"), "/address", "update = "),
        (PLAIN.replace("\"/address\"", "#"), "fields", "a place in the task"),
        (with("address = '/a'"), "address", "a slash"),
        (with("'/a' = 'a'"), "/a", "a slash"),
        (with("'/a' = '/subject/line'"), "/a", "a place of its own"),
        (with("'/a' = '/id'"), "/a", "to_peer"),
        (with("'/a' = { at = '/a', map = 'nope' }"), "map", "maps"),
        (with("'/a' = { at = '/a', default = 1 }"), "default", "add the map"),
        (with("'/a' = { at = '/a', time = '%Y-%m-%d %H:%M' }"), "time", "needs a zone"),
        (with("'/a' = { at = '/a', time = '%Y-%m-%d', zone = 'Mars' }"), "zone", "Europe/Amsterdam"),
        (with("'/a' = { at = '/a', time = '%Y-%m-%d %H:%m:%S', zone = 'UTC' }"), "time", "%M"),
        (with("'/a' = { at = '/a', only = 'tobackend' }"), "only", "to_backend"),
        (with("[backends.erp.computed]\n'/title' = 'tsk.street'"), "/title", "`task`"),
        (with("[backends.erp.comments]\nlist = '/notes'"), "comments.public", "not item.private"),
        (with("[backends.erp.comments]\npublic = 'true'"), "comments.list", "{reference}"),
        (comments("list = 'GET /notes'"), "comments.list", "{reference}"),
        (comments("list = '/notes'\nadd = 'POST /notes'"), "comments.add", "{reference}"),
        (
            comments("list = '/notes'\nadd = { request = 'POST /{reference}', body = '{}' }"),
            "comments.add",
            "{{ text }}",
        ),
        (with("[backends.erp.comments]\nlist = '/notes'\npublic = 'note.public'"), "comments.public", "`item`"),
        (files(""), "files.download", "url = "),
        (files("download = 'POST /files/{id}'"), "files.download", "base64 = "),
        (files("url = '/link'\nadd = ['POST /{reference}', 'PUT /{answer.id}']"), "files.add", "just one"),
        (files("url = '/link'"), "backends.erp", "[links.NAME.files]"),
        (with("[backends.erp.new_tasks]\nlink = 'intask'"), "new_tasks", "`created`"),
        (PLAIN.replace("url =", "profile = 'redmin'\nurl ="), "profile", "`redmine`"),
        (PLAIN.replace("url =", "profile = 'ours.toml'\nurl ="), "profile", "cannot be read"),
        (profile::named("redmine").unwrap().starter.replace("variables =", "#"), "records", "variables.project"),
        (FOLLOWED.to_owned(), "sources.s", r#"formerly = ["orders", "changes"]"#),
        (with(&other), "backends", "to_backend"),
        (source("task = { backend = 'erp', reference = 'body.id' }\ntemplate = 't'"), "template", "the record is read"),
        (source("task = { backend = 'erp', reference = 'body.id' }\norder = 'body.n'"), "order", "remove it"),
    ] {
        let error = load(&text).err().unwrap_or_else(|| panic!("no error for {key} in\n{text}"));
        assert!(error.place.key.contains(key) && error.to_string().contains(words), "{key}, {words}: {error}");
    }
}

#[test]
fn a_plain_api_gets_each_value_at_its_place_and_text_stays_text() {
    let config = load(PLAIN).unwrap();
    let (_, backend) = config.deliveries.backend("erp").unwrap();
    let task = equitri_protocol::TaskKey::parse("gridsz/ORG/T1").unwrap();
    let create = backend.create(&task, "ORG-T1", &json!({"address": "\"Dam\" 1"}), false).unwrap();
    assert_eq!((create.method, create.url.as_str()), ("POST", "https://erp.example/api/orders"));
    assert_eq!(create.body, json!({"subject": "\"Dam\" 1", "external": "ORG-T1"}).to_string());

    let read = backend.prepare(&backend.records.read, &json!({"reference": "../a?b"}), false).unwrap();
    assert_eq!(read.url.as_str(), "https://erp.example/api/orders/..%2Fa%3Fb");
}

#[test]
fn a_change_says_which_fields_lose_their_agreements() {
    let changed = load(&PLAIN.replace("/subject", "/title")).unwrap().consequences(&load(PLAIN).unwrap());
    assert_eq!(Vec::from_iter(changed.iter().map(|it| (&*it.setting, it.waits))), [("backends.erp.fields", true)]);
    assert_eq!(load(PLAIN).unwrap().consequences(&load(PLAIN).unwrap()).len(), 0);
}

#[test]
fn a_source_may_have_a_template_unless_a_follow_up_updates_the_whole_order() {
    let for_each_line = FOLLOWED.replace("{taskId}", "{item.id}").replace("events =", "for_each = '/lines', events =");
    for text in [for_each_line, FOLLOWED.replace("task.updated", "attachment.added")] {
        load(&text).unwrap();
    }
}

#[test]
fn each_profile_is_joined_in_25_lines_and_works_as_a_file_of_the_users() {
    let dir = tempfile::tempdir().unwrap();
    for profile in profile::BUILT_IN {
        assert!(profile.starter.lines().count() <= 25, "{}", profile.name);
        let declaration = |config: Config| config.deliveries.backend("erp").unwrap().1.declaration();
        std::fs::write(dir.path().join("copy.toml"), profile.text).unwrap();
        let copied = profile.starter.replace(&format!("profile = \"{}\"", profile.name), "profile = 'copy.toml'");
        let built_in = load(profile.starter).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(declaration(Config::parse(&copied, dir.path()).unwrap()), declaration(built_in));
    }
}

#[test]
fn a_users_settings_are_laid_over_the_profiles() {
    let own = "records.changed.every = '5s'\nrecords.key = '/custom_fields/[id=1]/value'\ncomments = false\nurl =";
    let config = load(&profile::named("redmine").unwrap().starter.replace("url =", own)).unwrap();
    let (target, backend) = config.deliveries.backend("erp").unwrap();
    let changed = backend.records.changed.as_ref().unwrap();
    assert_eq!((changed.every.as_secs(), changed.is_oldest_first), (5, true));
    assert!(
        backend.members.comments.is_none() && backend.members.files.is_some() && backend.records.key_line.is_none()
    );
    assert!(target.auth.is_none() && target.headers[0].0 == "X-Redmine-API-Key");
    assert!(backend.fields(true).iter().any(|field| field.write.to_string() == "/status_id"));
}
