//! What `init`, `config check` and `doctor` say about a peer's file.

use super::*;

#[tokio::test]
async fn init_lists_its_guesses_and_gives_each_api_a_link_with_a_token_of_its_own() {
    let dir = tempfile::tempdir().unwrap();
    std::fs::create_dir(dir.path().join("config")).unwrap();
    std::fs::write(dir.path().join("config/peer.yaml"), FILE).unwrap();
    let (code, said) = run(dir.path(), "init config/equitri.toml --openapi config/peer.yaml --backend redmine").await;
    assert!(code == 0 && said.contains(r#"links.gridsz.fields.task_type = "/action" (by its name)"#), "{said}");

    let text = std::fs::read_to_string(dir.path().join("config/equitri.toml")).unwrap();
    assert!(text.contains("[links.gridsz-2]") && text.contains("openapi = \"peer.yaml\""), "{text}");
    let tokens = Vec::from_iter(text.lines().filter(|line| line.starts_with("accept_tokens")));
    assert!(tokens.len() == 2 && tokens[0] != tokens[1], "{tokens:?}");
    assert_eq!(run(dir.path(), "config check config/equitri.toml").await.0, 0);
}

#[tokio::test]
async fn init_writes_nothing_for_a_file_of_another_protocol() {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("other.yaml"), FILE.replace("put:", "patch:")).unwrap();
    for (file, why) in
        [("other.yaml", "does not describe the Equitri protocol: it has no SYNC"), ("none.yaml", "cannot be read")]
    {
        let (code, said) = run(dir.path(), &format!("init --openapi {file}")).await;
        assert!(code == 1 && said.contains(&format!("{file} {why}")), "{said}");
        assert!(!dir.path().join("equitri.toml").exists());
    }
}

#[tokio::test]
async fn a_wrong_path_fails_config_check_and_the_doctor_and_without_the_file_is_called_untried() {
    let file = file_for("contractor");
    let master = StrictMaster::start(&file).await;
    let Setup { dir, text } = Setup::new(&file, &master.url).await;
    let (code, said) = run(dir.path(), "doctor").await;
    assert!(code == 0 && said.contains("ok    links.gridsz.wire.openapi"), "{said}");

    let wrong = text.replace("indication = \"/contractor/{ourOrgId}/tasks\"", "indication = \"/indication\"");
    std::fs::write(dir.path().join("equitri.toml"), &wrong).unwrap();
    for command in ["config check equitri.toml", "doctor"] {
        let (code, said) = run(dir.path(), command).await;
        assert!(
            code == 1 && said.contains("mend: set wire.paths.indication = \"/contractor/{ourOrgId}/tasks\""),
            "{said}"
        );
    }

    std::fs::write(dir.path().join("equitri.toml"), wrong.replace("\nopenapi =", "\n# ")).unwrap();
    let (code, said) = run(dir.path(), "doctor").await;
    assert!(code == 0 && said.contains("note  links.gridsz.wire.paths: not tried: indication and sync"), "{said}");
}
