//! The ETags and cursors that a release handed out, which a backend may still hold after an upgrade.

use std::collections::BTreeMap;

use super::*;

const TASKS: [&str; 3] = ["hub/ORG/ODD", "contractor/ORG/CROSSED", "contractor/ORG/WAITING"];
/// One for each kind of cursor. The feed's is in the [`fixture::Account`].
const LISTS: [&str; 8] = [
    "/v1/tasks?limit=2",
    "/v1/tasks?link=hub&order=newest&limit=2",
    "/v1/tasks?attention=true&limit=1",
    "/v1/tasks/contractor/ORG/CROSSED/history?limit=3",
    "/v1/tasks/contractor/ORG/WAITING/operations?limit=1",
    "/v1/deliveries?limit=2",
    "/v1/deliveries?taskId=CROSSED&limit=1",
    "/v1/links?limit=1",
];

#[derive(Default, Serialize, Deserialize)]
struct Tokens {
    /// By task.
    etags: BTreeMap<String, String>,
    /// The items of each list's second page, by its address with the cursor.
    second_pages: Map<String, Value>,
}

#[tokio::test]
async fn a_cursor_leads_to_the_same_page() {
    for fixture in Fixture::all() {
        let (opened, tokens) = (Opened::resting(fixture).await, Tokens::of(fixture));
        assert_eq!(tokens.second_pages.len(), LISTS.len());
        for (path, then) in &tokens.second_pages {
            let now = &opened.app.get(path).await.ok()["items"];
            assert!(holds(now, then), "{fixture}, {path}:\nthen {then}\nnow {now}");
        }
    }
}

#[tokio::test]
async fn an_etag_holds_until_its_task_changes() {
    for fixture in Fixture::all() {
        let (opened, tokens) = (Opened::from(fixture).await, Tokens::of(fixture));
        for task in TASKS {
            let (app, path, etag) = (&opened.app, format!("/v1/tasks/{task}"), tokens.etags[task].as_str());
            assert_eq!(app.send(Method::GET, &path, &[("If-None-Match", etag)], "").await.status, 304);
            for (crew, status) in [("north", 202), ("south", 412)] {
                let answer = app.send(Method::PATCH, &path, &[("If-Match", etag)], json!({"crew": crew})).await;
                assert_eq!(answer.status, status, "{fixture}, {task}: {}", answer.text);
            }
        }
    }
}

/// Adds them to the fixture of this release's format.
pub async fn record() {
    let (opened, mut tokens) = (Opened::resting(Fixture::CURRENT).await, Tokens::default());
    for task in TASKS {
        let answer = opened.app.get(&format!("/v1/tasks/{task}")).await;
        tokens.etags.insert(task.to_owned(), answer.header("etag").unwrap().to_owned());
    }
    for list in LISTS {
        let first = opened.app.get(list).await.ok();
        let path = format!("{list}&cursor={}", first["next"].as_str().expect(list));
        let items = opened.app.get(&path).await.ok()["items"].take();
        assert_ne!(items, json!([]), "{path}");
        tokens.second_pages.insert(path, items);
    }
    std::fs::write(Fixture::CURRENT.dir().join("tokens.json"), json!(tokens).to_string() + "\n").unwrap();
}

impl Tokens {
    fn of(fixture: Fixture) -> Self {
        serde_json::from_slice(&std::fs::read(fixture.dir().join("tokens.json")).unwrap()).unwrap()
    }
}
