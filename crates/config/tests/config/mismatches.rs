//! `wire.openapi`: each way in which a link can depart from its peer's file.

use equitri_config::Config;

use crate::repository;

/// The example's link `contractor`, with one change to its settings and one to the peer's file.
fn mismatches(setting: (&str, &str), in_file: (&str, &str)) -> Vec<String> {
    let changed = |name: &str, (old, new): (&str, &str)| {
        let text = std::fs::read_to_string(repository("examples/nested").join(name)).unwrap();
        assert!(text.contains(old), "{old}");
        text.replacen(old, new, 1)
    };
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("tasks.yaml"), changed("tasks.yaml", in_file)).unwrap();
    let config = Config::parse(&changed("equitri.toml", setting), dir.path()).unwrap();
    let found = config.links["contractor"].mismatches().unwrap();
    found.iter().map(|error| format!("{}; {}", error.problem, error.mend)).collect()
}

const SAME: (&str, &str) = ("", "");

#[test]
fn every_link_of_the_examples_fits_the_file() {
    for file in ["equitri.toml", "creator.toml"] {
        for link in Config::load(repository("examples/nested").join(file)).unwrap().links.values() {
            assert_eq!(link.mismatches(), Some(vec![]), "{}", link.name);
        }
    }
}

#[test]
fn each_wrong_setting_is_named_with_the_one_that_fits() {
    let sync_status = ("task_id = false\nstatus =", "task_id = false\n# ");
    for (setting, count, expected) in [
        (
            ("\nconstants =", "\n# "),
            3,
            r#"requires /header/priority, which our INDICATION would not send; set wire.constants = { "/header/priority" = "NORMAL" }"#,
        ),
        (("NORMAL", "URGENT"), 3, r#"correct "/header/priority" under wire.constants"#),
        (
            sync_status,
            1,
            r#"requires /status/mainStatus, which our SYNC would not send; set wire.sync.status = "/status/mainStatus""#,
        ),
        (("\ncreated =", "\n# "), 3, r#"set wire.indication.created = "/header/created""#),
        (("\nsender_org_id =", "\n# "), 3, r#"set wire.indication.sender_org_id = "/header/from/orgId""#),
        (
            ("\nheaders =", "\n# "),
            3,
            r#"requires the header X-Api-Version, which our INDICATION would not send; set headers = { "X-Api-Version" = "1" }"#,
        ),
        (
            ("Version = \"1\"", "Version = \"2\""),
            3,
            "does not allow the value that our INDICATION has in the header X-Api-Version",
        ),
        (
            ("{ org_id = false }", "{}"),
            1,
            "does not allow /orgId, which our INDICATION would send; set wire.indication.org_id = false",
        ),
        (
            ("\"/status/reason\"", "\"/status/why\""),
            1,
            r#"has /status/reason where our SYNC has /status/why; set wire.sync.reason = "/status/reason""#,
        ),
        (("\"ERP\"", "\"A-NAME-OF-MORE-THAN-TWENTY\""), 3, "correct system_id"),
        (
            ("/tasks\", fetch", "/tasks/\", fetch"),
            1,
            r#"has no POST /contractor/{ourOrgId}/tasks/, where our INDICATION would go; set wire.paths.indication = "/contractor/{ourOrgId}/tasks""#,
        ),
        (
            ("{ourOrgId}/tasks/{taskId}", "{taskId}/tasks/{ourOrgId}"),
            2,
            r#"set wire.paths.fetch = "/contractor/{ourOrgId}/tasks/{taskId}""#,
        ),
        (("\"tasks.yaml\"", "\"lost.yaml\""), 1, "cannot be read"),
    ] {
        let found = mismatches(setting, SAME);
        assert!(found.len() == count && found[0].contains(expected), "{setting:?}: {found:#?}");
    }
}

#[test]
fn a_file_that_asks_for_more_is_answered_with_the_setting() {
    let kind = (
        "[header, taskId]\n      properties:",
        "[header, taskId, kind]\n      properties:\n        kind: { enum: [TASK] }",
    );
    let found = mismatches(SAME, kind);
    assert!(found.len() == 1 && found[0].contains("wire.indication.constants"), "{found:#?}");
    assert_eq!(
        mismatches(("{ org_id = false }", "{ org_id = false, constants = { '/kind' = 'TASK' } }"), kind),
        [""; 0]
    );

    let query = ("in: header", "in: query");
    assert!(mismatches(SAME, query)[0].ends_with("end url with ?X-Api-Version=VALUE"));
    assert_eq!(mismatches(("equitri/network", "equitri/network?X-Api-Version=1"), query), [""; 0]);

    let trace = ("name: X-Api-Version", "name: Peer-Request-Id");
    assert!(mismatches(SAME, trace)[0].ends_with(r#"set wire.headers.request_id = "Peer-Request-Id""#));
}

#[test]
fn the_base_may_be_split_between_the_url_and_the_paths_in_any_way() {
    let paths = r#"indication = "/contractor/{ourOrgId}/tasks", fetch = "/contractor"#;
    assert_eq!(mismatches((paths, &paths.replace("/contractor", "/api/contractor")), SAME), [""; 0]);
    assert_eq!(mismatches((paths, &paths.replace("/contractor", "/v9/contractor")), SAME).len(), 3);
    assert_eq!(mismatches((paths, &paths.replace("/contractor", "")), SAME).len(), 3);
}
