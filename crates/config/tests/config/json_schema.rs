//! The JSON Schema takes the repository's own configurations, and refuses them once they are misspelt.

use std::path::Path;

use equitri_config::backend::profile::BUILT_IN;
use equitri_config::{Config, json_schema};
use serde_json::{Value, json};

use crate::{LINK, repository};

/// Each TOML file under a folder that is a configuration, or a part of one.
fn configurations(path: &Path) -> Vec<(String, Value)> {
    if let Ok(entries) = std::fs::read_dir(path) {
        return entries.flat_map(|entry| configurations(&entry.unwrap().path())).collect();
    }
    let text = path.extension().filter(|it| *it == "toml").map(|_| std::fs::read_to_string(path).unwrap());
    let document = text.map(|text| toml::from_str::<Value>(&text).unwrap_or_else(|error| panic!("{path:?}: {error}")));
    let is_ours = |document: &Value| ["links", "api", "backends"].iter().any(|key| document.get(key).is_some());
    Vec::from_iter(document.filter(is_ours).map(|document| (path.display().to_string(), document)))
}

#[test]
fn every_configuration_and_profile_in_the_repository_fits() {
    let validator = jsonschema::validator_for(&json_schema()).unwrap();
    let files = ["crates", "examples", "infra", "tests"].map(|folder| configurations(&repository(folder))).concat();
    assert!(files.len() > 25, "{}", files.len());
    let profiles = BUILT_IN
        .iter()
        .map(|it| (it.name.to_owned(), json!({"backends": {"erp": toml::from_str::<Value>(it.text).unwrap()}})));
    for (name, document) in files.into_iter().chain(profiles) {
        let faults = Vec::from_iter(validator.iter_errors(&document).map(|it| format!("{}: {it}", it.instance_path())));
        assert!(faults.is_empty(), "{name}: {faults:#?}");
    }
}

#[test]
fn a_mistake_is_refused_by_the_schema_as_by_the_parser() {
    let validator = jsonschema::validator_for(&json_schema()).unwrap();
    let backend = "[backends.erp]\nprofile = 'redmine'\nurl = 'https://erp.example'\nvariables.project = 'p'\n\
                   fields.'/a' = '/subject'\n";
    let cases = [
        ("final_statuses = ['DONE']", "final_statuses", "final_status"),
        ("role = 'master'", "master", "leader"),
        ("timeout = '5s'", "5s", "5 seconds"),
        ("rate_limit = 5", "5", "5000"),
        ("fields.status = '/state'", "/state", "state"),
        ("files = { mode = 'url', max_file = '1MB' }", "1MB", "large"),
        ("[api.keys.erp]\nsecret = 'env:KEY'\naccess = 'read'", "env:KEY", "hunter2"),
        ("[api.keys.erp]\nsecret = 'env:KEY'\naccess = 'read'", "access = 'read'", ""),
        ("[maps.status]\nNEW = 'Open'\nto_peer = { Open = 'NEW' }", "to_peer", "to_per"),
        ("[retention]", "retention", "retension"),
        (&format!("{backend}records.changed.every = '10s'"), "every", "evry"),
        (&format!("{backend}records.read = 'GET /{{reference}}'"), "GET ", ""),
        (&format!("{backend}files = false"), "false", "true"),
    ];
    for (settings, right, wrong) in cases {
        let verdicts = |settings: &str| {
            let text = format!("{LINK}{settings}");
            (Config::parse(&text, "").is_ok(), validator.is_valid(&toml::from_str(&text).unwrap()))
        };
        assert_eq!(verdicts(settings), (true, true), "{settings}");
        assert_eq!(verdicts(&settings.replace(right, wrong)), (false, false), "{settings} with {wrong:?}");
    }
}
