//! Links that are proposed from OpenAPI files, in several layouts and versions.

use std::path::Path;

use equitri_config::{Config, Link, Message, Outbound, Proposal};
use equitri_protocol::Refusal;
use serde_json::json;

use crate::{count, document, key, now, repository};

/// Each link loads as it was proposed, and fits the file.
fn proposed(file: &str) -> (Vec<Link>, Proposal) {
    let file = repository(file);
    let name = file.file_name().unwrap().to_str().unwrap();
    let proposal = Proposal::from_openapi(&file, name, "env:THEIRS").unwrap();
    let config = Config::parse(&proposal.text, file.parent().unwrap());
    let config = config.unwrap_or_else(|error| panic!("{error}\n{}", proposal.text));
    config.verify().unwrap();
    config.links.values().for_each(|link| assert_eq!(link.mismatches(), Some(vec![]), "{}", proposal.text));
    (config.links.into_values().collect(), proposal)
}

fn refusal_of(text: &str) -> String {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("peer.yaml"), text).unwrap();
    Proposal::from_openapi(&dir.path().join("peer.yaml"), "peer.yaml", "env:THEIRS").err().unwrap()
}

#[test]
fn the_nested_file_gives_the_links_of_the_example() {
    let (links, proposal) = proposed("examples/nested/tasks.yaml");
    assert_eq!(links.len(), 2);
    for (link, (file, name)) in links.iter().zip([("equitri.toml", "contractor"), ("creator.toml", "creator")]) {
        let by_hand = Config::load(repository("examples/nested").join(file)).unwrap().links.remove(name).unwrap();
        assert_eq!(link.wire.fingerprint(), by_hand.wire.fingerprint(), "{}", proposal.text);
        assert_eq!((&link.index, &link.policy.final_statuses), (&by_hand.index, &by_hand.policy.final_statuses));
        let mut shape = link.policy.shape.clone();
        assert_eq!(shape.comment_constants, [("/party".parse().unwrap(), json!("VALUE"))]);
        shape.comment_constants.clone_from(&by_hand.policy.shape.comment_constants);
        assert_eq!(shape, by_hand.policy.shape);
    }
    let is_guess =
        |setting: &str| proposal.guesses.iter().any(|it| it.starts_with(&format!("links.gridsz.{setting} =")));
    let guessed = ["final_statuses", "wire.paths.fetch", "wire.constants.\"/header/priority\"", "fields.task_type"];
    assert_eq!(guessed.map(is_guess), [true; 4], "{:#?}", proposal.guesses);
    assert_eq!(["schema", "headers", "wire.envelope.update_count"].map(is_guess), [false; 3]);
}

#[test]
fn a_creator_goes_by_its_own_id_where_a_message_may_also_have_the_masters() {
    let file = std::fs::read_to_string(repository("examples/nested/tasks.yaml")).unwrap();
    let optional = |required: &str| format!("{required}\n      properties:\n        taskId: {{ type: string }}");
    let file = ["[header, status]", "[header, inId]"]
        .iter()
        .fold(file, |file, required| file.replace(&format!("{required}\n      properties:"), &optional(required)));
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("peer.yaml"), file.replace("{inId}", "{taskId}")).unwrap();
    let (links, proposal) = proposed(dir.path().join("peer.yaml").to_str().unwrap());

    let sync = br#"{"header": {"updateCount": 1}, "taskId": "T-900"}"#;
    assert_eq!(links[1].read_sync("/ActiveOperator/ORG/tasks/IN-1", sync).unwrap().key, key(&links[1], "IN-1"));
    assert_eq!(links[1].indication_body(&key(&links[1], "IN-1"), count(1), now())["inId"], "IN-1");
    assert!(proposal.guesses.iter().any(|it| it.contains("the message has several ids")), "{}", proposal.text);
}

#[test]
fn a_flat_swagger_file_gives_the_default_layout() {
    let (links, proposal) = proposed("crates/config/tests/peers/flat-2.0.json");
    let [link] = &links[..] else { panic!("{}", proposal.text) };
    assert_eq!(link.wire.fingerprint(), crate::link_with("").wire.fingerprint(), "{}", proposal.text);
    assert_eq!(link.url_for(Message::Fetch, &key(link, "1")).as_str(), "https://flat.example/v1/ORG/tasks/1");
    assert!(matches!(&link.auth, Outbound::OAuth2(client) if client.token_url.as_str() == "https://id.example/token"));
    assert_eq!(link.policy.final_statuses, ["Closed"]);
    assert_eq!(link.policy.shape.connection, ["/DHid".parse().unwrap()]);
    assert_eq!(link.policy.shape.attachments.id.to_string(), "/fileId");
}

#[test]
fn a_file_with_other_names_and_no_organisation_gives_a_link_for_one() {
    let (links, proposal) = proposed("crates/config/tests/peers/renamed-3.1.yaml");
    let (link, meta) = (&links[0], json!({"revision": 2, "sender_system": "ERP", "hops": 0}));
    let task = link.read_fetch("/v3/orders/7").unwrap();
    assert_eq!(task.to_string(), "gridsz/OURS/7");
    assert_eq!(link.url_for(Message::Indication, &task).as_str(), "https://peer.example/test/v3/orders/7/changed");
    assert_eq!(link.indication_body(&task, count(2), now()), json!({"meta": meta, "kind": "CHANGED"}));
    assert_eq!(link.task_body(&task, &document("{}"), count(2), now()), json!({"meta": meta}));
    let sync = link.sync_body(&task, count(2), None, Refusal::new(Some("NO"), Some("Why")).as_ref(), now());
    assert_eq!(sync, json!({"meta": meta, "error": {"reason_code": "NO", "explanation": "Why"}}));
    assert_eq!([&link.wire.headers.token, &link.wire.headers.request_id], ["x-api-key", "peer-request-id"]);

    let shape = &link.policy.shape;
    let places = [&shape.status, &shape.task_type, &shape.connection[0], &shape.comments.path, &shape.comment_text];
    assert_eq!(places.map(ToString::to_string), ["/state", "/order_type", "/site/connection_id", "/notes", "/message"]);
    assert!(proposal.guesses.iter().any(|it| it.contains("update_count = \"/meta/revision\"")), "{}", proposal.text);
}

#[test]
fn a_file_of_something_else_is_refused_with_what_it_lacks() {
    let records = "openapi: 3.0.0\nx-body: &body { content: { application/json: { schema: \
                   { properties: { version: { type: integer }, reason: {} } } } } }\npaths:\n  \
                   /pets: { post: { requestBody: *body } }\n  \
                   /pets/{id}: { get: { responses: { 200: *body } }, put: { requestBody: *body } }";
    for (text, expected) in [
        (records, "its operations carry whole records"),
        (&records.replace("put:", "patch:"), "it has no SYNC (a PUT to one task) whose body has a count"),
        ("openapi: 3.0.0", "it has no INDICATION (a POST), and no FETCH"),
        ("openapi: 3.0.0\npaths: { /a: { $ref: '#/paths/~1a' } }", "a $ref leads in a circle"),
        ("openapi: 3.0.0\npaths: { /a: { $ref: 'https://peer.example/a' } }", "a remote $ref is never fetched"),
        ("openapi: 4.0.0", "is in a version of OpenAPI that is not supported"),
        ("type: object", "is not an OpenAPI or Swagger file"),
        ("{", "cannot be read"),
    ] {
        assert!(refusal_of(text).contains(expected), "{text}: {}", refusal_of(text));
    }
    assert!(Proposal::from_openapi(Path::new("none.yaml"), "none.yaml", "env:THEIRS").is_err());
}

#[test]
fn schemas_that_unfold_without_end_are_read_only_near_their_top() {
    let level = |n: usize| {
        let properties = (0..30).map(|key| format!("p{key}: {{ $ref: '#/definitions/L{}' }}", (n + 1) % 20));
        format!("  L{n}: {{ properties: {{ {} }} }}\n", Vec::from_iter(properties).join(", "))
    };
    let paths = "paths: { '/a/{id}': { get: { responses: { 200: { schema: { $ref: '#/definitions/L0' } } } } } }";
    let text = format!("swagger: '2.0'\n{paths}\ndefinitions:\n{}", String::from_iter((0..20).map(level)));
    assert!(refusal_of(&text).starts_with("does not describe the Equitri protocol"));
}
