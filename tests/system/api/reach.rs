//! A key that is limited to some links. Its link is `contractor`, and `hub` has the same task.

use serde_json::Value;

use super::*;
use crate::harness::{JOINED, Mock, Reply};

const MORE: &str = r#"
[api.keys.sub]
secret = "plain:sub"
access = "operate"
links = ["contractor"]

[targets.all]
events = ["task.created", "operation.ended"]
url = "{ERP}/events"

[backends.tickets]
url = "{ERP}"
links = ["hub"]
records = { create = "POST /tickets", read = "GET /tickets/{reference}" }
fields = { "/status" = { at = "/state", only = "create" } }

[alerts.desk]
format = "slack"
url = "{ERP}/chat"

[templates]
empty = "{}"

[sources.erp]
verify = { token = "plain:hook" }
task = { link = "hub", org_id = "'ORG'", task_id = "'T1'" }
template = "empty"
"#;

async fn site() -> (App, Mock) {
    let erp = Mock::start().await;
    erp.answer(|_| Reply::status(200));
    let links = JOINED.replace("system_id", "files.mode = 'inline'\nsystem_id");
    let app = App::start(&format!("{links}{}", MORE.replace("{ERP}", &erp.url))).await;
    app.create("hub/ORG/T1", json!({"status": "NEW"})).await;
    app.advance(30).await;
    app.with_key("hook").post("/v1/sources/erp", "{}").await.ok();
    app.advance(30).await;
    (app, erp)
}

/// The route's path for something of `hub`'s. A placeholder that is not known here fails the test.
async fn about_hub(app: &App, route: &str) -> String {
    let mut path = String::new();
    for segment in route.split('/').skip(1) {
        let of_hub = async |list: &str, member: &str| {
            let items = app.list(list).await;
            let mut items = items.iter().filter(|item| item.get("link").is_none_or(|link| link == "hub"));
            items.find_map(|item| item[member].as_str()).unwrap_or_else(|| panic!("{list} has none")).to_owned()
        };
        let value = match (path.rsplit('/').next().unwrap_or_default(), segment) {
            (_, "{link}") | ("links", "{name}") => "hub".to_owned(),
            (_, "{orgId}") => "ORG".to_owned(),
            (_, "{taskId}") => "T1".to_owned(),
            ("targets", "{name}") => "all".to_owned(),
            ("backends", "{name}") | (_, "{backend}") => "tickets".to_owned(),
            (_, "{reference}") => "1".to_owned(),
            ("alerts", "{name}") => "desk".to_owned(),
            ("sources", "{name}") => "erp".to_owned(),
            ("attachments", "{id}") => "p1".to_owned(),
            ("versions", _) => of_hub("/v1/tasks/hub/ORG/T1/history", "version").await,
            ("operations", _) => of_hub("/v1/tasks/hub/ORG/T1/operations", "id").await,
            ("jobs", _) => {
                let job = app.post("/v1/targets/all/adopt?dryRun=true", "link,orgId,taskId\nhub,ORG,T1").await.ok();
                job["id"].as_str().unwrap().to_owned()
            }
            ("deliveries" | "messages", "{id}") => of_hub(&path, "id").await,
            _ if segment.starts_with('{') => panic!("say what {segment} of {route} is for the link hub"),
            _ => segment.to_owned(),
        };
        path = format!("{path}/{value}");
    }
    path
}

#[tokio::test]
async fn no_route_shows_or_changes_another_link() {
    let (app, _erp) = site().await;
    app.send(Method::PUT, "/v1/tasks/hub/ORG/T1/attachments/p1", &[], "photo").await.operation();
    let description = app.get("/v1/openapi.json").await.ok();
    let mut requests = Vec::new();
    for (route, methods) in description["paths"].as_object().unwrap() {
        // A route that no API key opens says so.
        for (method, _) in methods.as_object().unwrap().iter().filter(|(_, it)| it.get("security").is_none()) {
            let method: Method = method.to_uppercase().parse().unwrap();
            requests.push((method, route.contains('{'), about_hub(&app, route).await));
        }
    }
    // The operator's turn may change things, so it comes after the other's, and erases last.
    requests.sort_by_key(|(method, ..)| (*method != Method::GET, *method == Method::DELETE));
    let ask = async |key, method: &Method, path: &str| {
        let body = match path.rsplit('/').next().unwrap() {
            "resolve" => r#"{"state": "skipped"}"#,
            "mend" => {
                r#"{"command": "dismiss", "losses": [{"link": "hub", "orgId": "ORG", "taskId": "T1", "id": "x"}]}"#
            }
            _ => "{}",
        };
        app.with_key(key).send(method.clone(), path, &[ANY], body).await
    };
    let is_refused = |it: &Answer| [403, 404].contains(&it.status) || it.json["failures"][0]["code"] == "unknown_task";
    let names_hub = |answer: &Answer| answer.text.contains(r#""hub""#);
    for (method, names_one, path) in &requests {
        let answer = ask("sub", method, path).await;
        let is_list = !names_one || path.ends_with("/differences");
        let is_a_clean_list = is_list && *method == Method::GET && answer.status == 200 && !names_hub(&answer);
        assert!(is_refused(&answer) || is_a_clean_list, "{method} {path}: {} {}", answer.status, answer.text);
    }
    // Each refusal must have been for the key's sake.
    for (method, _, path) in &requests {
        let answer = ask("operator", method, path).await;
        assert!(!is_refused(&answer), "{method} {path}: {} {}", answer.status, answer.text);
    }
}

#[tokio::test]
async fn it_has_all_of_its_own_link() {
    let (app, _erp) = site().await;
    let sub = app.with_key("sub");
    assert_eq!(sub.get("/v1/key").await.ok(), json!({"name": "sub", "access": "operate", "links": ["contractor"]}));
    let operation = sub.patch("contractor/ORG/T1", json!({"crew": "A"})).await;
    app.advance(30).await;
    assert_eq!(sub.operation(&operation).await["state"], "confirmed");
    sub.post("/v1/links/contractor/pause", "").await.ok();

    for (list, member) in [("/v1/tasks", "link"), ("/v1/deliveries", "link"), ("/v1/links", "name")] {
        let all = app.list(list).await;
        let own: Vec<_> = all.iter().filter(|item| item[member] == "contractor").cloned().collect();
        assert!(!own.is_empty() && own.len() < all.len(), "{list}");
        assert_eq!(sub.list(list).await, own);
    }
    assert_eq!(sub.get("/v1/tasks?link=hub").await.problem(), (404, "unknown_link"));
    assert_eq!(sub.get("/v1/targets").await.problem(), (403, "forbidden"));

    let theirs = app.list("/v1/tasks/hub/ORG/T1/operations").await;
    let depends = [ANY, ("Depends-On", theirs[0]["id"].as_str().unwrap())];
    assert_eq!(sub.send(Method::PATCH, "/v1/tasks/contractor/ORG/T1", &depends, "{}").await.status, 422);
}

#[tokio::test]
async fn its_feed_has_each_of_its_events_however_many_others_lie_between() {
    let (app, _erp) = site().await;
    for crew in ["A", "B", "C"] {
        app.patch("hub/ORG/T1", json!({"crew": crew})).await;
        app.advance(30).await;
    }
    let mut all = app.get("/v1/events").await.ok()["items"].take();
    all.as_array_mut().unwrap().retain(|event| event["data"]["link"] == "contractor");
    let (mut read, mut after) = (Vec::new(), String::new());
    loop {
        let mut page = app.with_key("sub").get(&format!("/v1/events?limit=1&after={after}")).await.ok();
        after = page["next"].as_str().unwrap().to_owned();
        let Some(event) = page["items"].as_array_mut().unwrap().pop() else { break };
        read.push(event);
    }
    assert_eq!(read.len(), 4, "{all}");
    assert_eq!(Value::from(read), all);
}
