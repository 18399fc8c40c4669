//! `equitri check --master`

use futures::future::join_all;
use serde_json::json;

use super::master::Master;
use super::master::Quirk::{self, *};
use super::run::{FOLLOWERS_TOKEN, MASTERS_TOKEN, Relay, Report};
use crate::harness::{App, TASK, equitri, eventually};

/// Each quirk, and the start of the one line that it must bring.
const HABITS: [(Quirk, &str); 12] = [
    (StoresUtc, "Respells instants: /plannedDate"),
    (StoresFloats, "Respells numbers: /metres"),
    (TrimsText, "Respells text: /comments/*/text, /remark"),
    (DropsNulls, "Drops nulls: /crew"),
    (HasColumns, "Adds nulls: /remark"),
    (NumbersComments, "Gives comments its own ids: /comments/*/id"),
    (SignsComments, "Stamps comments: /comments/*/author, /comments/*/created"),
    (ConfirmsNewTasks, "Reacts before its version can be read back: NEW became CONFIRMED, version 1 came back as 2"),
    (ReadsFromReplica, "Shows an older version after its SYNC: version"),
    (HidesNewVersions, "Answers a FETCH with a passing 403 or 404: 403 Forbidden for up to"),
    (Sorts, "Sorts arrays: /lines, /tags"),
    (PricesLines, "Adds fields: /lines/*/price"),
];
const NO_SETTINGS: &str = "# What was seen needs no setting under [links.NAME.compare].\n";

async fn check(quirks: &[Quirk], arguments: &[&str]) -> Report {
    let master = Master::with(quirks).await;
    master.relay.check_master(&master.mock.url, arguments).await
}

fn marked<'a>(report: &'a Report, mark: &str) -> Vec<&'a str> {
    assert_eq!(report.code, 0, "{report:#?}");
    report.text.lines().filter_map(|line| line.strip_prefix(mark)).map(str::trim).collect()
}

fn settings(report: &Report) -> &str {
    report.text.split_once("\n\n").unwrap().1
}

#[tokio::test]
async fn each_habit_is_reported_and_no_other() {
    let alone = async |(quirk, line): (Quirk, &str)| {
        let report = check(&[quirk], &[]).await;
        assert!(matches!(marked(&report, "yes ")[..], [only] if only.starts_with(line)), "{quirk:?}: {report:#?}");
        assert_eq!(marked(&report, "no ").len(), 13, "{quirk:?}: {report:#?}");
    };
    join_all(HABITS.map(alone)).await;
}

#[tokio::test]
async fn our_own_master_has_none() {
    let relay = Relay::start().await;
    let link = format!(
        "[links.hub]\nrole = 'master'\nurl = '{}'\nsystem_id = 'HUB'\naccept_tokens = ['plain:{MASTERS_TOKEN}']\nauth.token = 'plain:t'",
        relay.mock.url
    );
    let app = App::start(&link).await;
    let report = relay.check_master(&format!("{}/equitri/hub", app.url), &[]).await;
    assert_eq!((marked(&report, "no ").len(), settings(&report)), (14, NO_SETTINGS), "{report:#?}");
}

#[tokio::test]
async fn the_layout_comes_from_either_sides_link() {
    for link in ["contractor", "network"] {
        let relay = Relay::start().await;
        let config = crate::peers::nested::example()
            .replace("{SELF}/equitri/contractor", &relay.mock.url)
            .replace("example-contractor-token", MASTERS_TOKEN);
        let app = App::start(&config).await;
        let arguments =
            ["--config", "examples/nested/equitri.toml", "--link", link, "--task", "examples/nested/task.json"];
        let report = relay.check_master(&format!("{}/equitri/network", app.url), &arguments).await;
        assert!(
            marked(&report, "yes ").is_empty() && marked(&report, "no ").contains(&"Stamps comments"),
            "{report:#?}"
        );
    }
}

#[tokio::test]
async fn the_printed_settings_pass_config_check_and_get_writes_to_that_master_confirmed() {
    let master = Master::with(&[&HABITS.map(|(quirk, _)| quirk)[..], &[StampsTasks, CountsDown]].concat()).await;
    let report = master.relay.check_master(&master.mock.url, &[]).await;
    assert_eq!(marked(&report, "no "), ["Changes or drops values of ours"], "{report:#?}");
    let expected = r#"[links.NAME.compare]
master_owned = ["/lines/*/price", "/modified"]
fetch_only = ["/sla/secondsLeft"]
keyed = { "/lines" = "/id" }
unordered = ["/tags"]
advances = { "NEW" = ["CONFIRMED"] }
# The master set these too. Add one to master_owned only if its value there must always stand:
# ["/assignee", "/sla"]
"#;
    assert_eq!(settings(&report), expected);

    let link = format!(
        "[links.gridsz]\nurl = '{}'\nsystem_id = 'ERP'\naccept_tokens = ['plain:{FOLLOWERS_TOKEN}']\nauth.token = 'plain:t'\n",
        master.mock.url
    );
    let fitted = link.clone() + &settings(&report).replace("NAME", "gridsz");
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, &fitted).unwrap();
    let checked = equitri().args(["config", "check"]).arg(file.path()).output().await.unwrap();
    assert!(checked.status.success(), "{checked:?}");

    for (config, task, state) in [(fitted, TASK, "confirmed"), (link, "gridsz/ORG/T2", "overruled")] {
        let app = App::start(&config).await;
        master.relay.lead_to(format!("{}/equitri/gridsz", app.url));
        let lines = json!([{"id": "y", "metres": 1.5}, {"id": "x"}]);
        let operation = app.create(task, json!({"status": "NEW", "tags": ["b", "a"], "lines": lines})).await;
        let ended = eventually("the operation's end", async || {
            app.advance(5).await;
            Some(app.operation(&operation).await).filter(|operation| operation["state"] != "pending")
        });
        assert_eq!(ended.await["state"], state);
    }
}

#[tokio::test]
async fn a_field_that_the_master_refuses_to_be_sent_is_only_for_fetching() {
    let report = check(&[RefusesItsOwnField, PricesLines], &[]).await;
    assert_eq!(
        marked(&report, "yes  Has fields that are only for fetching:"),
        ["/region is refused when it is sent back"]
    );
    assert!(
        settings(&report).contains("master_owned = [\"/lines/*/price\"]\nfetch_only = [\"/region\"]\n"),
        "{report:#?}"
    );
}

#[tokio::test]
async fn a_value_that_is_lost_is_reported_and_gets_no_setting_that_would_hide_it() {
    let report = check(&[Truncates], &[]).await;
    assert_eq!(marked(&report, "yes "), ["Changes or drops values of ours: /metres is changed, /tags is dropped"]);
    assert!(settings(&report).lines().all(|line| line.starts_with('#')), "{report:#?}");
}

#[tokio::test]
async fn a_habit_that_the_users_task_gives_no_chance_is_not_observed() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        &file,
        r#"{"status": "NEW", "due": "2030-01-01T10:00:00Z", "a\"\u001b": ["x", "y"], "grid": [["x", "y"]],
        "comments": [{"id": "1", "author": "Ada", "text": "Hello"}]}"#,
    )
    .unwrap();
    let report =
        check(&[StoresUtc, StoresFloats, DropsNulls, Sorts, SignsComments], &["--task", file.path().to_str().unwrap()])
            .await;
    assert_eq!(
        marked(&report, "yes "),
        [
            "Respells instants: /due",
            "Stamps comments: /comments/*/author, /comments/*/created",
            r#"Sorts arrays: /a"\u001b, /grid/*"#
        ]
    );
    let unobserved = marked(&report, "- ");
    assert!(matches!(unobserved[..], [a, b] if a.starts_with("Respells numbers") && b.starts_with("Drops nulls")));
    assert_eq!(settings(&report), "[links.NAME.compare]\nunordered = [\"/a\\\"\\u001b\"]\n");
}

#[tokio::test]
async fn nothing_is_said_of_a_master_that_takes_no_task() {
    let report = check(&[RefusesAll], &[]).await;
    assert_eq!((report.code, report.text.as_str()), (2, ""));
    assert!(report.progress.contains("no such\\u001b[2J network") && report.progress.contains("--task"), "{report:#?}");
}
