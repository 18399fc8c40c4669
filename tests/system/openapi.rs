use crate::harness::{App, JOINED};

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/openapi.json");

#[test]
fn the_file_in_the_docs_is_what_the_code_generates() {
    let generated = equitri_http::api::description().to_pretty_json().unwrap() + "\n";
    if std::env::var_os("UPDATE_OPENAPI").is_some() {
        std::fs::write(FILE, &generated).unwrap();
    }
    let stale = "docs/openapi.json is stale: run UPDATE_OPENAPI=1 cargo test --workspace --test system openapi";
    assert!(std::fs::read_to_string(FILE).unwrap().replace("\r\n", "\n") == generated, "{stale}");
}

#[tokio::test]
async fn every_described_route_is_served_and_needs_a_key() {
    let app = App::start(JOINED).await;
    let stranger = app.with_key("wrong");
    let description = stranger.get("/v1/openapi.json").await.ok();
    let paths = description["paths"].as_object().unwrap();
    assert!(paths.len() > 10);
    // A source's webhook proves itself in its own way.
    for (path, methods) in paths.iter().filter(|(path, _)| *path != "/v1/sources/{name}") {
        for method in methods.as_object().unwrap().keys() {
            let (method, path) = (method.to_uppercase().parse().unwrap(), path.replace(['{', '}'], ""));
            assert_eq!(stranger.send(method, &path, &[], "").await.problem(), (401, "unauthenticated"), "{path}");
        }
    }
}
