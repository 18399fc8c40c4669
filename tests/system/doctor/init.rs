use std::collections::BTreeSet;

use super::*;
use crate::harness::{App, Mock, Reply};

async fn written() -> (tempfile::TempDir, String) {
    let dir = tempfile::tempdir().unwrap();
    assert_eq!(run(dir.path(), &["init"], &[]).await.code, 0);
    let text = std::fs::read_to_string(dir.path().join("equitri.toml")).unwrap();
    (dir, text)
}

fn secrets(text: &str) -> Vec<&str> {
    text.split("\"plain:").skip(1).map(|rest| rest.split('"').next().unwrap()).collect()
}

#[tokio::test]
async fn each_file_has_secrets_of_its_own_and_is_never_overwritten() {
    let ((dir, first), (_, second)) = (written().await, written().await);
    let all: BTreeSet<_> = [secrets(&first), secrets(&second)].concat().into_iter().collect();
    assert!(all.len() == 8 && all.iter().all(|secret| secret.len() >= 43), "{all:?}");

    let (again, file) = (run(dir.path(), &["init"], &[]).await, dir.path().join("equitri.toml"));
    assert!(again.code == 1 && again.text.contains("equitri.toml exists"), "{}", again.text);
    assert_eq!(std::fs::read_to_string(&file).unwrap(), first);
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o777, 0o600);
}

#[tokio::test]
async fn the_file_works_once_the_peer_is_filled_in_and_so_does_its_commented_target() {
    let ((dir, text), server) = (written().await, Mock::start().await);
    server.answer(|_| Reply::status(404));
    assert_eq!(run(dir.path(), &["config", "check", "equitri.toml"], &[]).await.code, 0);

    let text = text.replace("https://peer.example", &server.url).replace("https://erp.example", &server.url);
    doctor(&text, &[], &[]).await.assert("FAIL", "links.gridsz.auth.token", &["environment variable GRIDSZ_TOKEN"]);
    let (head, target) = text.split_at(text.find("# [targets").unwrap());
    let text = format!("{head}{}", target.replace("# ", ""));
    let examined = doctor(&text, &[], &[("GRIDSZ_TOKEN", "given")]).await;
    examined.assert("ok", "targets.work-orders.lookup_url", &[]);
    examined.assert_failures(0);
    assert!(!examined.text.contains("warn"), "{}", examined.text);

    let app = App::start(&text.replace("keys.operator", "keys.person")).await;
    assert_eq!(app.with_key(secrets(&text)[0]).get("/v1/tasks").await.status, 200);
}

#[tokio::test]
async fn the_first_line_names_a_schema_beside_the_file_which_the_file_fits() {
    let dir = tempfile::tempdir().unwrap();
    let printed = run(dir.path(), &["config", "schema"], &[]).await.text;
    let validator = jsonschema::validator_for(&serde_json::from_str(&printed).unwrap()).unwrap();
    let openapi = crate::harness::repository::root().join("examples/nested/tasks.yaml");
    let options: [&[&str]; 3] = [&[], &["--backend", "redmine"], &["--openapi", openapi.to_str().unwrap()]];
    for (folder, options) in ["plain", "backend", "proposed"].into_iter().zip(options) {
        std::fs::create_dir(dir.path().join(folder)).unwrap();
        assert_eq!(run(dir.path(), &[&["init", &format!("{folder}/my.toml")], options].concat(), &[]).await.code, 0);
        let read = |name: &str| std::fs::read_to_string(dir.path().join(folder).join(name)).unwrap();
        let text = read("my.toml");
        assert_eq!(read(text.lines().next().unwrap().strip_prefix("#:schema ").unwrap()), printed);
        validator.validate(&toml::from_str(&text).unwrap()).unwrap();
    }
}
