//! `demo`, `dev` and `config check`, as a user runs them.

use serde_json::json;

use crate::harness::{Dev, JOINED, equitri, eventually};

#[tokio::test]
async fn the_demo_plays_its_story_and_checks_it() {
    let output = equitri().arg("demo").output().await.unwrap();
    let shown = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{shown}{}", String::from_utf8_lossy(&output.stderr));
    for line in ["INDICATION 1, lost", "both edits survive", "refused", "copies are equal", "exactly one work order"] {
        assert!(shown.contains(line), "{line} is not in:\n{shown}");
    }
}

#[tokio::test]
async fn dev_joins_two_links_and_keeps_its_data() {
    let dir = tempfile::tempdir().unwrap();
    let dev = Dev::start(dir.path(), None).await;
    assert_eq!(dev.get("/healthz").await.status, 200);
    let id = dev.create("hub/ORG/T1", json!({"status": "NEW"})).await;
    eventually("the confirmation", async || (dev.operation(&id).await["state"] == "confirmed").then_some(())).await;

    let second = equitri().current_dir(&dir).args(["dev", "--listen", "127.0.0.1:0"]).output().await.unwrap();
    assert!(!second.status.success());
    assert!(String::from_utf8_lossy(&second.stderr).contains("another process is using .equitri"));

    dev.kill().await;
    assert_eq!(Dev::start(dir.path(), None).await.task("contractor/ORG/T1").await, json!({"status": "NEW"}));
}

#[tokio::test]
async fn config_check_names_the_line_the_key_and_the_mend() {
    let dir = tempfile::tempdir().unwrap();
    let check = async |text: String| {
        std::fs::write(dir.path().join("a.toml"), text.replace("{SELF}", "http://127.0.0.1:1")).unwrap();
        let output = equitri().current_dir(&dir).args(["config", "check", "a.toml"]).output().await.unwrap();
        (output.status.code(), String::from_utf8(output.stderr).unwrap())
    };
    assert_eq!(check(JOINED.to_owned()).await, (Some(0), String::new()));
    let (code, message) = check(JOINED.replace("role =", "rol =")).await;
    assert_eq!(code, Some(1));
    assert!(message.contains("a.toml, line 3: links.hub.rol") && message.contains("mend:"), "{message}");
}

#[tokio::test]
async fn config_check_against_the_old_file_fails_if_work_would_wait() {
    let (dir, old) = (tempfile::tempdir().unwrap(), JOINED.replace("{SELF}", "http://127.0.0.1:1"));
    std::fs::write(dir.path().join("old.toml"), &old).unwrap();
    let renamed = old.replace("links.contractor", "links.fibre");
    for (new, code, words) in [
        (old.clone(), 0, "does nothing to stored work"),
        (renamed.clone(), 1, "WAITS links.contractor: is gone, so its work waits, and so do the actions of fibre"),
        (format!("{renamed}formerly = ['contractor']"), 0, "note  links.contractor: carries on as fibre"),
    ] {
        std::fs::write(dir.path().join("new.toml"), new).unwrap();
        let arguments = ["config", "check", "new.toml", "--against", "old.toml"];
        let output = equitri().current_dir(&dir).args(arguments).output().await.unwrap();
        let shown = String::from_utf8(output.stdout).unwrap();
        assert!(output.status.code() == Some(code) && shown.contains(words), "{shown}");
    }
}
