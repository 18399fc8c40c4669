//! What API Gateway does to a request: stages, decoded paths, encoded bodies.

use serde_json::{Value, json};

use super::functions::{Functions, sample};

const TASKS: &str = "/v1/tasks/gridsz/ORG";

#[tokio::test]
async fn every_stage_gives_the_same_answers_and_a_location_that_resolves() {
    // A named stage leads the path, except behind a custom domain.
    for (stage, base) in [("$default", ""), ("live", "/live"), ("live", "")] {
        let functions = Functions::start().await;
        let send = async |function, mut event: Value| {
            event["requestContext"]["stage"] = json!(stage);
            functions.answer(function, event).await
        };

        let created = send("api", create(&format!("{base}{TASKS}/WO-1"), json!({"status": "NEW"}))).await;
        let location = created.header("location").unwrap();
        assert_eq!(location, format!("{base}/v1/operations/{}", created.operation()));
        assert_eq!(send("api", request("api", "GET", location)).await.ok()["id"], created.operation());
        let fetched = send("fetch", request("fetch", "GET", &format!("{base}/equitri/gridsz/ORG/tasks/WO-1"))).await;
        assert_eq!(fetched.ok(), json!({"status": "NEW", "updateCount": 1}));
    }
}

#[tokio::test]
async fn an_odd_id_is_one_task_of_its_own_whether_or_not_the_gateway_decodes_it() {
    let functions = Functions::start().await;
    let ids = [("WO 12", "WO%2012"), ("WO+12", "WO%2B12"), ("Zoë;a=b&c", "Zo%C3%AB%3Ba%3Db%26c"), ("...", "%2E%2E%2E")];
    for (id, encoded) in ids {
        functions.answer("api", create(&format!("{TASKS}/{id}"), json!({"id": id}))).await.operation();
        for spelling in [id, encoded] {
            let read = functions.answer("api", request("api", "GET", &format!("{TASKS}/{spelling}"))).await;
            assert_eq!(read.ok()["id"], id);
            let fetch = request("fetch", "GET", &format!("/equitri/gridsz/ORG/tasks/{spelling}"));
            assert_eq!(functions.answer("fetch", fetch).await.ok()["id"], id);
        }
    }
}

#[tokio::test]
async fn an_unsafe_id_is_refused_and_leads_to_no_other_task() {
    let functions = Functions::start().await;
    functions.answer("api", create(&format!("{TASKS}/WO"), json!({}))).await.operation();
    let long = "x".repeat(129);
    let refused = ["WO%2F12", "WO%252F12", "WO#12", "WO%2312", "WO?12", "WO\\12", "WO%", "WO%FF", "WO\0", "WO\u{ffff}"];
    let refused = refused.into_iter().chain(["WO ", ".", "..", "%2e%2E", &long]).map(|id| (id, 400));
    // Once decoded, a slash cannot be told from one between two segments.
    for (id, status) in refused.chain([("WO/12", 404), ("x/../WO", 404), ("./WO", 404)]) {
        let api = create(&format!("{TASKS}/{id}"), json!({}));
        let peers = format!("/equitri/gridsz/ORG/tasks/{id}");
        let (fetch, sync) = (request("fetch", "GET", &peers), request("sync", "PUT", &peers));
        for (function, event) in [("api", api), ("fetch", fetch), ("sync", sync)] {
            assert_eq!(functions.answer(function, event).await.problem().0, status, "{function} with {id:?}");
        }
    }
    let tasks = functions.answer("api", request("api", "GET", "/v1/tasks")).await.ok();
    assert_eq!(tasks["items"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn a_mangled_or_endless_query_gets_a_problem_document() {
    let functions = Functions::start().await;
    let (longest, too_long) = (format!("cursor={}", "\"".repeat(8000)), format!("{}link=gridsz", "&".repeat(70_000)));
    for (query, status) in [("cursor=%", 400), ("cursor=a b#é", 400), (&longest, 400), (&too_long, 414)] {
        let mut event = request("api", "GET", "/v1/tasks");
        event["rawQueryString"] = json!(query);
        assert_eq!(functions.answer("api", event).await.problem().0, status, "{query:.20}");
    }
}

#[tokio::test]
async fn entity_tags_that_the_gateway_joins_or_a_proxy_weakens_are_understood() {
    let functions = Functions::start().await;
    let created = functions.answer("api", create(&format!("{TASKS}/WO-1"), json!({}))).await;
    let etag = created.header("etag").unwrap();
    let send = async |mut event: Value, header: &str, value: String| {
        event["headers"][header] = json!(value);
        functions.answer("api", event).await.status
    };

    assert_eq!(send(request("api", "GET", &format!("{TASKS}/WO-1")), "if-none-match", format!("W/{etag}")).await, 304);
    assert_eq!(send(sample("api"), "if-match", format!("W/{etag}")).await, 412);
    assert_eq!(send(sample("api"), "if-match", format!("\"old\",{etag}")).await, 202);
}

#[tokio::test]
async fn a_body_that_the_gateway_encodes_is_decoded() {
    let functions = Functions::start().await;
    let mut event = create(&format!("{TASKS}/WO-1"), json!({}));
    (event["body"], event["isBase64Encoded"]) = (json!("eyJhIjoiWm/DqyJ9"), json!(true));

    functions.answer("api", event).await.operation();

    let read = functions.answer("api", request("api", "GET", &format!("{TASKS}/WO-1"))).await;
    assert_eq!(read.ok(), json!({"a": "Zoë"}));
}

#[tokio::test]
async fn the_callers_address_is_the_gateways_word_and_not_a_headers() {
    let functions = Functions::start().await;
    let mut event = sample("indication");
    event["requestContext"]["http"]["sourceIp"] = json!("198.51.100.7");

    assert_eq!(functions.answer("indication", event).await.problem(), (403, "forbidden"));
}

/// The function's sample, with another method and path.
fn request(function: &str, method: &str, path: &str) -> Value {
    let mut event = sample(function);
    event["headers"].as_object_mut().unwrap().remove("if-match");
    event["rawPath"] = json!(path);
    event["requestContext"]["http"]["path"] = json!(path);
    event["requestContext"]["http"]["method"] = json!(method);
    event
}

fn create(path: &str, task: Value) -> Value {
    let mut event = request("api", "PUT", path);
    event["headers"]["if-none-match"] = json!("*");
    event["headers"]["content-type"] = json!("application/json");
    event["body"] = json!(task.to_string());
    event
}
