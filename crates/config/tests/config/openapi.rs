//! The keywords that Swagger 2.0 and OpenAPI have of their own, as publishers write them.

use equitri_config::Link;
use tempfile::TempDir;

use crate::schemas::{broken_rule, check, link_to};
use crate::{count, document, key, link_in, now};

const VERSIONS: [&str; 3] = ["swagger: '2.0'", "openapi: 3.0.3", "openapi: 3.1.0"];

/// A link to `Task` among `schemas`, in which `@` stands for the start of a reference.
fn link(version: &str, schemas: &str) -> (Link, TempDir) {
    let (heading, list) = match version.starts_with("swagger") {
        true => ("definitions:", "#/definitions/"),
        false => ("components:\n schemas:", "#/components/schemas/"),
    };
    let file = format!("{version}\n{heading}{}", schemas.replace('@', list));
    link_to(&format!("api.yaml{list}Task"), &[("api.yaml", &file)])
}

/// Each case is a task in YAML, and the place and rule that it breaks, or nothing.
#[track_caller]
fn assert_judged(link: &Link, cases: &[(&str, &str)]) {
    for (task, expected) in cases {
        let json = serde_norway::from_str::<serde_json::Value>(task).unwrap().to_string();
        match *expected {
            "" => assert_eq!(check(link, &json), Ok(()), "{task}"),
            _ => assert_eq!(broken_rule(link, &json), *expected, "{task}"),
        }
    }
}

#[test]
fn old_and_careless_spellings_mean_the_same_in_every_version() {
    let schemas = r"
      Task:
        description:
        examples: { one: { $ref: nowhere } }
        required: []
        properties:
          note: { type: string, x-nullable: true, required: true }
          site: { $ref: '@Site «v2»', nullable: true }
          short: { $ref: Site «v2» }
          metres: { maximum: 5, exclusiveMaximum: true, minimum: 1, exclusiveMinimum: false }
          floor: { type: string, enum: [1, G, true] }
          either: { type: [string, null] }
          pair: { items: [{ type: string }], additionalItems: false }
          photo: { type: file }
          large: { type: integer, format: int32 }
          mail: { type: string, pattern: '^[\w-\.]+\_\p{L}$' }
          code: { pattern: '^\d-[.-\d]\-\d[\\w-y]$' }
          $ref: { type: boolean }
          blank:
      Site «v2»: { type: object, required: [zip, zip] }
      Unused: { allOf: [$ref: missing.yaml], type: strnig }";
    for version in VERSIONS {
        assert_judged(
            &link(version, schemas).0,
            &[
                ("{ note: null, site: null, either: null, blank: 1, photo: x, metres: 1, floor: '1', pair: [a] }", ""),
                ("{ large: 1767225600000, mail: a-b.c_é, code: 1---2x }", ""),
                ("{ note: 1 }", "/note type"),
                ("{ site: {} }", "/site/zip required"),
                ("{ short: null }", "/short type"),
                ("{ metres: 5 }", "/metres exclusiveMaximum"),
                ("{ floor: '2' }", "/floor enum"),
                ("{ pair: [1] }", "/pair/0 type"),
                ("{ mail: a b }", "/mail pattern"),
                ("{ $ref: 1 }", "/$ref type"),
            ],
        );
    }
}

#[test]
fn what_stands_beside_a_reference_counts_from_openapi_31_on() {
    let schemas = "
      Task: { properties: { a: { $ref: '@Text', maxLength: 1 } } }
      Text: { type: string }";
    for (version, expected) in VERSIONS.into_iter().zip(["", "", "/a maxLength"]) {
        assert_judged(&link(version, schemas).0, &[("{ a: ab }", expected), ("{ a: 1 }", "/a type")]);
    }
}

#[test]
fn openapi_31_has_ids_anchors_and_all_of_json_schema() {
    let schemas = "
      Task:
        properties:
          zip: { $ref: '#zip' }
          crew: { $ref: 'https://peer.example/crew' }
          closed: { allOf: [properties: { a: { const: null } }], unevaluatedProperties: false }
        dependentRequired: { from: [until] }
      Zip: { $anchor: zip, type: string }
      Crew:
        $id: https://peer.example/crew
        items: { $ref: '#/$defs/member' }
        $defs: { member: { type: integer } }";
    assert_judged(
        &link(VERSIONS[2], schemas).0,
        &[
            ("{ zip: a, crew: [1], closed: { a: null } }", ""),
            ("{ zip: 1 }", "/zip type"),
            ("{ crew: [a] }", "/crew/0 type"),
            ("{ closed: { a: 1 } }", "/closed/a const"),
            ("{ closed: { b: 1 } }", "/closed unevaluatedProperties"),
            ("{ from: 1 }", "/until required"),
        ],
    );
}

#[test]
fn a_discriminator_picks_one_of_several_alternatives_that_would_fit() {
    let schemas = "
      Task: { properties: { line: { $ref: '@Line' } } }
      Line:
        nullable: true
        KEYWORD: [$ref: '@Fibre', $ref: '@Copper', $ref: '@Radio', properties: { kind: { enum: [coax, 7] } }]
        discriminator: { propertyName: kind, mapping: { glass: '@Fibre', old: Copper, lost: '@Missing' } }
      Fibre: { properties: { cores: { type: integer } } }
      Copper: { required: [pairs] }
      Radio: { properties: { kind: { enum: [air] }, band: { type: string } } }";
    for (version, keyword) in [(VERSIONS[1], "oneOf"), (VERSIONS[2], "oneOf"), (VERSIONS[2], "anyOf")] {
        assert_judged(
            &link(version, &schemas.replace("KEYWORD", keyword)).0,
            &[
                ("line: { kind: glass, cores: 2, pairs: 1 }", ""),
                ("line: { kind: Fibre, pairs: 1 }", ""),
                ("line: { kind: air }", ""),
                ("line: { kind: coax }", ""),
                ("line: { kind: 7 }", ""),
                ("line: { kind: lost }", ""),
                ("line: null", ""),
                ("line: { kind: glass, cores: two, pairs: 1 }", "/line/cores type"),
                ("line: { kind: old }", "/line/pairs required"),
                ("line: { kind: air, band: 5 }", "/line/band type"),
                ("line: { kind: string }", "/line/kind enum"),
                ("line: { cores: 2 }", if keyword == "oneOf" { "/line oneOf" } else { "" }),
            ],
        );
    }
}

#[test]
fn a_discriminator_on_a_parent_leads_to_its_subtypes() {
    let schemas = "
      Task:
        properties:
          any: { description: wrapped, allOf: [$ref: '@Line'] }
          fibre: { $ref: '@Fibre' }
      Line: { discriminator: DECLARED, required: [kind], properties: { next: { $ref: '@Line' } } }
      Fibre: { allOf: [$ref: '@Line', required: [cores]] }
      Dark: { x-discriminator-value: unlit, allOf: [$ref: '@Fibre'], required: [lessee] }";
    for (version, declared) in VERSIONS.into_iter().zip(["kind", "{ propertyName: kind }", "{ propertyName: kind }"]) {
        assert_judged(
            &link(version, &schemas.replace("DECLARED", declared)).0,
            &[
                ("any: { kind: Line }", ""),
                ("any: { kind: AddedLastMonth }", ""),
                ("any: { kind: unlit, cores: 1, lessee: a }", ""),
                ("any: {}", "/any/kind required"),
                ("any: { kind: Fibre }", "/any/cores required"),
                ("any: { kind: Fibre, cores: 1, next: { kind: unlit, lessee: a } }", "/any/next/cores required"),
                ("fibre: { kind: unlit, cores: 1 }", "/fibre/lessee required"),
            ],
        );
    }
}

/// If a parent were checked both for itself and for its subtype, this would take 2 to the power of 28 steps.
#[test]
fn alternatives_may_build_on_the_schema_that_lists_them_at_any_depth() {
    let schemas = "
      Task:
        properties: { next: { $ref: '@Task' } }
        oneOf: [$ref: '@Install', $ref: '@Repair']
        discriminator: { propertyName: kind }
      Install: { allOf: [$ref: '@Task', required: [site]] }
      Repair: { allOf: [$ref: '@Task'] }";
    let nested = |last| format!("{}{last}{}", "{ kind: Repair, site: a, next: ".repeat(28), "}".repeat(28));
    let broken = format!("{}/site required", "/next".repeat(28));
    let cases =
        [(&*nested("{ kind: Repair }"), ""), (&nested("{ kind: Install }"), &broken), ("kind: x", "/kind enum")];
    assert_judged(&link(VERSIONS[1], schemas).0, &cases);
}

#[test]
fn a_closed_set_of_alternatives_admits_the_properties_of_the_one_that_is_picked() {
    let schemas = "
      Task: { properties: { line: { oneOf: [$ref: '@A', $ref: '@B'], discriminator: { propertyName: kind }, unevaluatedProperties: false } } }
      A: { properties: { kind: {}, a: {} } }
      B: { properties: { kind: {}, b: {} } }";
    let cases = [("line: { kind: A, a: 1 }", ""), ("line: { kind: A, b: 1 }", "/line unevaluatedProperties")];
    assert_judged(&link(VERSIONS[2], schemas).0, &cases);
}

#[test]
fn subtypes_are_found_when_each_schema_has_a_file_of_its_own() {
    let files = [
        (
            "api.yaml",
            "openapi: 3.0.0\ncomponents: { schemas: { Task: { $ref: task.yaml }, Repair: { $ref: r.yaml } } }",
        ),
        ("task.yaml", "discriminator: { propertyName: kind, mapping: { move: ./m.yaml } }\nrequired: [kind]"),
        ("r.yaml", "allOf: [$ref: task.yaml, required: [fault]]"),
        ("m.yaml", "allOf: [$ref: 'api.yaml#/components/schemas/Task', required: [to]]"),
    ];
    let cases =
        [("{ kind: Repair, fault: a }", ""), ("kind: Repair", "/fault required"), ("kind: move", "/to required")];
    assert_judged(&link_to("api.yaml#/components/schemas/Task", &files).0, &cases);
}

#[test]
fn each_side_may_leave_out_what_only_the_other_sends() {
    let schemas = "
      Task:
        allOf:
          - $ref: '@Entity'
          - properties: { pin: { type: string, writeOnly: true }, made: { $ref: '@Text', readOnly: true } }
          - required: [id, pin]
        not: { required: [id, draft] }
      Entity: { required: [made], properties: { id: { $ref: '@Id' }, part: { required: [id] } } }
      Id: { type: string, readOnly: true }
      Text: { type: string }";
    // A task, and what is wrong with it as the master's version and as the follower's.
    let cases = [
        (r#"{"id":"1","made":"a"}"#, "", "/pin"),
        (r#"{"pin":"1","draft":true}"#, "/made", ""),
        (r#"{"id":"1","made":"a","pin":"1"}"#, "", ""),
        (r#"{"id":1,"made":"a","pin":"1"}"#, "/id", "/id"),
        (r#"{"id":"1","made":"a","pin":"1","part":{}}"#, "/part/id", "/part/id"),
    ];
    for version in &VERSIONS[1..] {
        let (follower, dir) = link(version, schemas);
        let master = link_in(dir.path(), "role = 'master'\nschema = 'api.yaml#/components/schemas/Task'");
        for (task, of_master, of_follower) in cases {
            let (key, document) = (key(&master, "1"), document(task));
            let places = [
                follower.check_schema(&key, &document, count(1), now()),
                master.check_our_version(&key, &document, count(1), now()),
                follower.check_our_version(&key, &document, count(1), now()),
                master.check_schema(&key, &document, count(1), now()),
            ]
            .map(|checked| checked.map_or_else(|violation| violation.path, |()| String::new()));
            assert_eq!(places, [of_master, of_master, of_follower, of_follower], "{task}");
        }
    }
}

#[test]
fn schemas_that_build_on_each_other_in_a_circle_end() {
    let schemas = "
      Task: { allOf: [$ref: '@Other', $ref: '@Loop'], discriminator: { propertyName: kind }, required: [a] }
      Other: { allOf: [$ref: '@Task'], discriminator: { propertyName: kind, mapping: { Other: '@Task' } } }
      Loop: { $ref: '@Loop' }";
    assert_judged(&link(VERSIONS[1], schemas).0, &[("{ kind: Task }", "/a required"), ("{ kind: Other, a: 1 }", "")]);
}
