//! Tasks against OpenAPI files and JSON Schemas.

use std::net::TcpListener;

use equitri_config::{Link, SchemaViolation};
use tempfile::TempDir;

use crate::{count, document, key, link_in, nested_link, now, repository};

const OPENAPI_30: &str = r##"
openapi: 3.0.1
paths: { /t: { get: { responses: { 200: { description: x } } } } }
components:
  schemas:
    Task:
      type: object
      required: [updateCount]
      additionalProperties: false
      properties:
        updateCount: { type: integer }
        note: &text { type: string, nullable: true }
        short: { <<: *text, maxLength: 2 }
        enum: { type: string, enum: [A], nullable: true }
        nullable: { type: boolean }
        metres: { type: number, minimum: 0, exclusiveMinimum: true }
        at: { type: string, format: date-time }
        site: { nullable: true, allOf: [$ref: "#/components/schemas/Site"] }
        parts: { type: array, items: { $ref: "#/components/schemas/Task/properties/site" } }
        crew: { $ref: "shared%20parts.yaml#/Crew" }
    Site:
      type: object
      required: [zip]
      properties:
        zip: { type: string, pattern: '^\d{4}$' }
        next: { $ref: "#/components/schemas/Site" }
"##;

/// A link whose schema is `reference`, with the directory that holds `files`.
pub fn link_to(reference: &str, files: &[(&str, &str)]) -> (Link, TempDir) {
    let dir = tempfile::tempdir().unwrap();
    for (name, text) in files {
        std::fs::write(dir.path().join(name), text).unwrap();
    }
    (link_in(dir.path(), &format!("schema = '{reference}'")), dir)
}

pub fn check(link: &Link, task: &str) -> Result<(), SchemaViolation> {
    link.check_schema(&key(link, "1"), &document(task), count(1), now())
}

pub fn broken_rule(link: &Link, task: &str) -> String {
    let violation = check(link, task).expect_err(task);
    format!("{} {}", violation.path, violation.rule)
}

fn failure(reference: &str, files: &[(&str, &str)]) -> String {
    let error = link_to(reference, files).0.schema.unwrap().verify().expect_err(reference);
    assert_eq!((error.place.line, error.place.key.as_str()), (Some(6), "links.peer.schema"));
    error.to_string()
}

#[test]
fn openapi_30_is_read_as_its_authors_mean_it() {
    let windows = format!("\u{feff}{}", OPENAPI_30.replace('\n', "\r\n"));
    for text in [OPENAPI_30, &windows] {
        let files = [("api.yaml", text), ("shared parts.yaml", "Crew: { type: integer, nullable: true }")];
        let (link, _dir) = link_to("api.yaml#/components/schemas/Task", &files);
        let nulls = r#"{"note":null,"short":null,"enum":null,"site":null,"parts":[null],"crew":null}"#;
        assert_eq!(check(&link, nulls), Ok(()));
        assert_eq!(check(&link, r#"{"metres":0.10,"at":"2026-03-01T10:00:00.1234567","site":{"zip":"1234"}}"#), Ok(()));
        for (task, rule) in [
            (r#"{"note":1}"#, "/note type"),
            (r#"{"short":"abc"}"#, "/short maxLength"),
            (r#"{"enum":"B"}"#, "/enum enum"),
            (r#"{"nullable":null}"#, "/nullable type"),
            (r#"{"metres":0}"#, "/metres exclusiveMinimum"),
            (r#"{"site":{"zip":"1234","next":{}}}"#, "/site/next/zip required"),
            (r#"{"parts":[null,{"zip":"x"}]}"#, "/parts/1/zip pattern"),
            (r#"{"crew":"two"}"#, "/crew type"),
            (r#"{"other":1}"#, " additionalProperties"),
        ] {
            assert_eq!(broken_rule(&link, task), rule);
        }
    }
}

#[test]
fn openapi_31_in_json_keeps_what_stands_beside_a_reference() {
    let file = r##"{"openapi": "3.1.0", "components": {"schemas": {
        "Text": {"type": ["string", "null"]},
        "Task": {"properties": {"a": {"$ref": "#/components/schemas/Text", "maxLength": 1}}}}}}"##;
    let (link, _dir) = link_to("api.json#/components/schemas/Task", &[("api.json", file)]);
    assert_eq!(check(&link, r#"{"a":null}"#), Ok(()));
    assert_eq!([r#"{"a":1}"#, r#"{"a":"ab"}"#].map(|task| broken_rule(&link, task)), ["/a type", "/a maxLength"]);
}

#[test]
fn any_file_name_and_any_place_in_the_file_can_be_named() {
    let file = std::fs::read_to_string(repository("examples/nested/tasks.yaml")).unwrap();
    let place = "/paths/~1contractor~1{orgId}~1tasks~1{taskId}/get/responses/200/content/application~1json/schema";
    let (link, _dir) = link_to(&format!("Zoë [2] 100%.yml#{place}"), &[("Zoë [2] 100%.yml", &file)]);
    assert_eq!(broken_rule(&link, "{}"), "/header required");
}

#[test]
fn a_json_schema_is_read_in_its_own_draft() {
    for draft in ["http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft/2020-12/schema"] {
        let file = format!(
            r##"{{"$schema": "{draft}", "$id": "https://peer.example/task.json",
                "properties": {{"a": {{"$ref": "#/definitions/A"}}}}, "definitions": {{"A": {{"const": 1}}}}}}"##
        );
        let (link, _dir) = link_to("task.json", &[("task.json", &file)]);
        assert_eq!(check(&link, r#"{"a":1}"#), Ok(()));
        assert_eq!(broken_rule(&link, r#"{"a":2}"#), "/a const");
    }
}

#[test]
fn the_wire_form_is_checked_and_no_value_is_quoted() {
    let link = nested_link();
    let task = std::fs::read_to_string(repository("examples/nested/task.json")).unwrap();
    assert_eq!(check(&link, &task), Ok(()), "the schema requires the header, which only the wire form has");
    let violation = check(&link, &task.replace("NEW", "Mrs Jansen")).unwrap_err().to_string();
    assert!(violation.starts_with("/status/mainStatus breaks the schema's rule `enum`"), "{violation}");
    assert!(!violation.contains("Jansen"), "{violation}");
}

#[test]
fn a_number_of_any_size_is_judged_at_once() {
    let file = r#"{"additionalProperties": {"type": "integer", "maximum": 10, "multipleOf": 0.5}}"#;
    let (link, _dir) = link_to("task.json", &[("task.json", file)]);
    for number in ["1e999999999", "1e-999999999", &"9".repeat(2000)] {
        assert_eq!(check(&link, &format!(r#"{{"a":{number}}}"#)).expect_err(number).path, "/a");
    }
}

#[test]
fn a_huge_task_is_judged_without_listing_its_faults() {
    let file = "properties: { a: { anyOf: [{ items: { type: integer } }, { type: string }] } }";
    let (link, _dir) = link_to("task.yaml", &[("task.yaml", file)]);
    let task = |item| format!(r#"{{"a":[{}]}}"#, vec![item; 60_000].join(","));
    assert_eq!(check(&link, &task("1")), Ok(()));
    assert!(check(&link, &task("true")).unwrap_err().detail.contains("more than 50000 values"));
}

#[test]
fn a_remote_reference_is_refused_and_never_fetched() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let remote = format!(r#"{{"properties": {{"a": {{"$ref": "http://{}/a.json"}}}}}}"#, server.local_addr().unwrap());
    let openapi = format!(r#"{{"openapi": "3.0.0", "components": {{"schemas": {{"Task": {remote}}}}}}}"#);
    for (reference, text) in [("s.json", &remote), ("s.json#/components/schemas/Task", &openapi)] {
        let error = failure(reference, &[("s.json", text)]);
        assert!(error.contains("a remote $ref is never fetched"), "{error}");
    }
    assert!(server.accept().is_err());
}

#[test]
fn a_schema_that_would_check_nothing_is_refused() {
    for (reference, text, told) in [
        ("api.yaml", OPENAPI_30, "#/components/schemas/Task"),
        ("api.yaml#/components/schemas", OPENAPI_30, "does not point at a schema"),
        ("api.yaml#/components/schemas/Tsak", OPENAPI_30, "did you mean `#/components/schemas/Task`?"),
        ("api.yaml#/components/schemas/Task", OPENAPI_30, "shared parts.yaml"),
        ("api.yaml", "", "does not point at a schema"),
        ("api.yaml", "a: 1\n b: [", "line 2"),
        ("api.yaml", "swagger: '2.0'\ndefinitions: { Task: {} }", "#/definitions/Task"),
        ("api.yaml#/definitions/Task", "swagger: '2.0'\ndefinitions:\n Task:\n  $ref: #/Other", "put it in quotes"),
        ("api.yaml", "swaggerVersion: '1.2'", "OpenAPI 3.0 or 3.1"),
        ("api.yaml#/definitions/Task", "swagger: '2.0'\ndefinitions: { Task: { type: strnig } }", "at Task.0/type"),
        ("api.yaml#/definitions/Task", "swagger: '2.0'\ndefinitions: { Task: { $ref: '#/Tsak' } }", "#/Tsak"),
        ("api.yaml", "type: strnig", "cannot be used"),
        ("api.yaml", "$ref: '#/nowhere'", "nowhere"),
        ("other.yaml", "", "other.yaml"),
    ] {
        let error = failure(reference, &[("api.yaml", text)]);
        assert!(error.contains(told), "{reference}: {error}");
    }
}

#[test]
fn loading_reads_no_schema_and_a_missing_one_admits_no_task() {
    let (link, _dir) = link_to("missing.yaml", &[]);
    assert!(check(&link, "{}").unwrap_err().detail.contains("cannot be read"));
}

#[test]
fn a_schema_that_refers_to_itself_ends() {
    let (link, _dir) = link_to("s.yaml", &[("s.yaml", "allOf: [$ref: '#']\nrequired: [a]")]);
    assert!(check(&link, "{}").is_err());
}
