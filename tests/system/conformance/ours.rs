use serde_json::json;

use super::run::{FOLLOWERS_TOKEN, MASTERS_TOKEN, Relay};
use crate::harness::{App, Mock};

/// It takes the protocol's 10 seconds between two INDICATIONs, on real time.
#[tokio::test]
async fn our_follower_keeps_every_rule_that_can_be_observed() {
    let (relay, erp) = (Relay::start().await, Mock::start().await);
    let app = App::start(&format!(
        "[links.gridsz]\nurl = '{}'\nsystem_id = 'ERP'\naccept_tokens = ['plain:{MASTERS_TOKEN}']\n\
         auth.token = 'plain:{FOLLOWERS_TOKEN}'\nretry.interval = '10s'\ntimeout = '25s'\n\
         [targets.orders]\nevents = ['task.created']\nurl = '{}'\nkey = '{{taskId}}'\non_unknown = 'manual'",
        relay.mock.url, erp.url
    ))
    .await;
    let mut run = relay.check(&format!("{}/equitri/gridsz", app.url), &["--edit", "--wait", "120"]).await;
    let edit = app.patch(&format!("gridsz/{}", run.task_to_edit().await), json!({"status": "PLANNED"})).await;
    let report = run.report().await;

    assert_eq!((report.code, report.kept().len()), (0, 22), "{}", report.text);
    assert!(report.text.ends_with("Rules: 22 kept, 0 broken, 9 not observed.\n"));
    assert!(report.not_observed().contains(&"A test starts no physical work"));
    assert!(report.progress.contains("[11/11]"), "{}", report.progress);

    app.idle().await;
    assert!(erp.received().is_empty());
    assert_ne!(app.operation(&edit).await["state"], "rejected");
    for task in app.list("/v1/tasks").await {
        assert_eq!((&task["test"], &task["attention"]), (&json!(true), &json!([])), "{task}");
    }
}

#[tokio::test]
async fn our_follower_passes_in_the_nested_layout_with_its_schema() {
    for link in ["contractor", "network"] {
        let relay = Relay::start().await;
        let config = crate::peers::nested::example()
            .replace("{SELF}/equitri/network", &relay.mock.url)
            .replace("example-network-token", MASTERS_TOKEN)
            .replace("example-contractor-token", FOLLOWERS_TOKEN);
        let app = App::start(&config).await;
        let layout =
            format!("--wait 120 --config examples/nested/equitri.toml --link {link} --task examples/nested/task.json");
        let arguments: Vec<_> = layout.split(' ').collect();
        let report = relay.check(&format!("{}/equitri/contractor", app.url), &arguments).await.report().await;
        assert_eq!((report.code, report.kept().len()), (0, 18), "{}", report.text);
        assert!(report.text.contains("10 seconds apart (not observed: it needs --edit)"));
    }
}
