use super::*;

#[tokio::test]
async fn each_level_of_key_can_do_what_it_should_and_no_more() {
    let (app, _peer) = holding_a_task().await;
    let description = app.get("/v1/openapi.json").await.ok();
    for (path, methods) in description["paths"].as_object().unwrap() {
        for method in methods.as_object().unwrap().keys() {
            let needed = match method.as_str() {
                "get" => 0,
                // No API key opens it.
                "post" if path == "/v1/sources/{name}" => continue,
                "post" if path == "/v1/operations/{id}/cancel" || path.ends_with("/upload") => 1,
                "post" if path == "/v1/losses/mend" || path.ends_with("/comments") => 1,
                "post" | "delete" => 2,
                _ => 1,
            };
            for (level, key) in ["reader", "writer", "operator"].into_iter().enumerate() {
                let (method, path) = (method.to_uppercase().parse().unwrap(), path.replace(['{', '}'], ""));
                let status = app.with_key(key).send(method, &path, &[], "").await.status;
                assert_eq!(status == 403, level < needed, "{key} got {status} at {path}");
            }
        }
    }
    assert_eq!(app.with_key("writer").get("/v1/key").await.ok(), json!({"name": "writer", "access": "write"}));
}

#[tokio::test]
async fn a_peers_token_and_an_api_key_open_only_their_own_door() {
    let (app, _peer) = holding_a_task().await;
    let refused = app.with_key("from-peer").get(PATH).await;
    assert_eq!((refused.problem(), refused.header("www-authenticate")), ((401, "unauthenticated"), Some("Bearer")));
    for (method, path) in [("POST", "indication"), ("GET", "ORG/tasks/T1"), ("PUT", "ORG/tasks/T1")] {
        for token in ["operator", "to-peer", "from-pee", ""] {
            let path = format!("/equitri/gridsz/{path}");
            let answer = app.with_key(token).send(method.parse().unwrap(), &path, &[], "{}").await;
            assert_eq!(answer.problem(), (401, "unauthenticated"));
        }
    }
}

#[tokio::test]
async fn what_no_route_takes_gets_a_problem_document() {
    let (app, _peer) = holding_a_task().await;
    assert_eq!(app.get("/v1/nothing").await.problem(), (404, "not_found"));
    assert_eq!(app.get("/v1/tasks/elsewhere/ORG/T1").await.problem(), (404, "unknown_link"));
    assert_eq!(app.send(Method::POST, PATH, &[ANY], "").await.problem(), (405, "method_not_allowed"));
}
