//! What a release has stored opens, whole, in every later one.
//!
//! `tests/fixtures/format-N` and `format-N-full` each have a table as a release of that format left it, and what its
//! API said of it. A fixture never changes. A new format gets its own from [`record`].

mod fixture;
mod folder;
mod outside;
mod record;
pub mod table;
mod tokens;
mod unfinished;

use equitri_emulator::Emulator;
use equitri_protocol::delivery::{DeliveryRecord, EventRecord, NameRegister};
use equitri_protocol::erasure::Erasure;
use equitri_protocol::indexed::IndexPlan;
use equitri_protocol::job::Job;
use equitri_protocol::{Pending, TaskRecord};
use equitri_store::files::InventoryRecord;
use equitri_store::formats::{self, FORMAT};
use equitri_store::health::HealthRecord;
use equitri_store::sources::{FailedMessages, FirstSeen, MessageRecord, MirrorRecord, PlaceInLine};
use equitri_store::tasks::{LogRecord, OperationRecord};
use equitri_table::{Key, Row};
use equitri_wire::Clock;
use reqwest::Method;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::harness::{Answer, Api, App, JOINED, Mock, Reply};
use fixture::{Fixture, Opened};

/// Nothing expires while the fixtures are in use.
const SETTINGS: &str = r#"
[retention]
records = "36500d"

[callbacks]
allowed_hosts = ["127.0.0.1"]
require_https = false
retry = { attempts = 1 }

[targets.orders]
events = ["task.created"]
links = ["contractor"]
url = "{ERP}/orders"
key = "{taskId}"
on_unknown = "manual"
timeout = "50s"

[targets.notices]
events = ["task.updated"]
links = ["contractor"]
url = "{ERP}/notices"
timeout = "50s"

[links.contractor.files]
mode = "inline"

[maps.status]
PLANNED = "Scheduled"

[templates]
from-erp = '{"status": {{ body.state | to_peer("status") }}}'
from-planning = '{"status": {{ body.state | to_peer("status") }}, "window": {{ body.window }}}'

[sources.erp]
verify = { token = "plain:hook" }
task = { target = "orders", reference = "body.order" }
template = "from-erp"
"#;

#[tokio::test]
async fn the_api_still_says_all_that_it_said() {
    for fixture in Fixture::all() {
        let resting = Opened::resting(fixture).await;
        assert_same_answers(&resting.app, &resting.account.answers, &fixture.to_string()).await;
        let Opened { app, account, .. } = &Opened::from(fixture).await;
        // All the work of a thin fixture is paused, so its answers also hold once the workers have started.
        if !fixture.is_full {
            assert_same_answers(app, &account.answers, &fixture.to_string()).await;
        }
        assert_eq!(app.get("/v1/tasks/contractor/ORG/ODD").await.text, record::ODD_JSON);
        assert_eq!(app.task("contractor/ORG/LARGE").await, record::large_task());

        let replay = keyed_write(app).await;
        assert_eq!((replay.header("idempotent-replayed"), &replay.operation()), (Some("true"), &account.keyed));
        let headers = [("If-Match", "*"), ("Idempotency-Key", "first-comment")];
        let other = app.send(Method::PATCH, "/v1/tasks/contractor/ORG/WAITING", &headers, "{}").await;
        assert_eq!(other.problem(), (422, "idempotency_key_reused"));
        let late = app.get(&format!("/v1/events?after={}", account.feed_cursor)).await.ok();
        let of_contractor = late["items"].as_array().unwrap().iter().filter(|it| it["data"]["link"] == "contractor");
        assert_eq!(of_contractor.count(), 1, "{late}");
    }
}

#[tokio::test]
async fn unfinished_work_goes_on_and_no_order_is_made_again() {
    for fixture in Fixture::all() {
        let opened = Opened::from(fixture).await;
        let (app, erp) = (&opened.app, &opened.erp);
        for paused in ["links/hub", "links/contractor", "targets/notices"] {
            app.post(&format!("/v1/{paused}/resume"), "").await.ok();
        }
        app.settle().await;

        for id in &opened.account.pending {
            assert_eq!(app.operation(id).await["state"], "confirmed", "{fixture}");
        }
        for id in record::TASKS {
            assert_eq!(app.task(&format!("hub/ORG/{id}")).await, app.task(&format!("contractor/ORG/{id}")).await);
        }
        assert_eq!(app.list("/v1/deliveries?kind=callback").await.len(), 1);
        assert_eq!(app.list("/v1/deliveries?state=unknown").await.len(), 1);
        let told: Vec<_> = erp.received().iter().map(|it| json!([it.path, it.json()["data"]["taskId"]])).collect();
        assert_eq!(told.len(), 2, "{told:?}");
        assert!(["CROSSED", "ODD"].iter().all(|id| told.contains(&json!(["/notices", id]))), "{told:?}");
    }
}

#[tokio::test]
async fn old_tasks_are_found_adopted_and_erased_with_no_step_by_hand() {
    for fixture in Fixture::all() {
        let indexed = |config| format!("{config}\n[links.contractor.index]\nstate = '/status'");
        let opened = Opened::with(fixture, indexed).await;
        let Opened { app, erp, .. } = &opened;
        let all = app.list("/v1/tasks?link=contractor").await;
        let new = all.iter().filter(|task| task["status"] == "NEW").count();
        for query in ["status=new", "where=state:NEW"] {
            let found = app.get(&format!("/v1/tasks?link=contractor&{query}")).await.ok();
            assert_eq!((found["items"].as_array().unwrap().len(), found.get("incomplete")), (new, None));
        }
        assert!(new > 0);

        let orders = app.list("/v1/deliveries?target=orders&state=completed").await;
        let order = orders.iter().find(|order| order["reference"].is_string()).unwrap();
        let (id, reference) = (order["taskId"].as_str().unwrap(), order["reference"].as_str().unwrap());
        let found = app.list(&format!("/v1/tasks?reference={reference}")).await;
        assert!(found.iter().any(|task| task["taskId"] == id), "{fixture}");
        for (given, state) in [(reference, "completed"), ("ANOTHER", "failed")] {
            let file = format!("link,orgId,taskId,reference\ncontractor,ORG,{id},{given}");
            let job = app.post("/v1/targets/orders/adopt", file).await.ok();
            app.advance(1).await;
            assert_eq!(app.get(&format!("/v1/jobs/{}", job["id"].as_str().unwrap())).await.ok()["state"], state);
        }

        for task in app.list("/v1/tasks").await {
            let path = format!("/v1/tasks/{}/ORG/{}", task["link"].as_str().unwrap(), task["taskId"].as_str().unwrap());
            assert_eq!(app.send(Method::DELETE, &format!("{path}?force=true"), &[], "").await.status, 204);
        }
        app.settle().await;
        let text = opened.stored_text().await;
        assert!(!text.contains("Zoë") && !text.contains("\"NEW\""), "{fixture}: {text}");
        assert!(erp.received().iter().all(|request| request.path != "/orders"));
    }
}

/// Format 1 did not store the names in use, so only a task's own action can show that one has gone.
#[tokio::test]
async fn a_target_that_is_renamed_with_the_upgrade_makes_no_order_again() {
    let renamed = |config: String| {
        config
            .replace("[targets.orders]\nevents = [\"task.created\"]", "[targets.work]\nevents = ['task.updated']")
            .replace("target = \"orders\"", "target = 'work'")
    };
    let Opened { app, erp, .. } = &Opened::with(Fixture::FIRST, renamed).await;
    for link in ["hub", "contractor"] {
        app.post(&format!("/v1/links/{link}/resume"), "").await.ok();
    }
    app.settle().await;
    assert!(erp.received().iter().all(|request| request.path != "/orders"));
    let waiting = app.list("/v1/deliveries?target=work").await;
    assert_eq!(waiting[0]["waitingBecause"]["code"], "name_unaccounted");
}

/// Where a field has a default, renaming it would fail no read: its stored value would just be dropped.
#[test]
fn no_stored_field_is_lost_when_its_record_is_written_again() {
    fn rewritten<T: Serialize + DeserializeOwned>(stored: &Value) -> Value {
        json!(serde_json::from_str::<T>(&stored.to_string()).unwrap())
    }
    for fixture in Fixture::recorded() {
        let mut kinds = std::collections::BTreeSet::new();
        for (kind, row, mut stored) in table::bodies(&fixture.dir().join("items.jsonl")) {
            if fixture.format == 1 && kind == "task" {
                drop_the_other_role(&mut stored["task"]);
            }
            if fixture.format < 3 && kind == "link" {
                let upgraded: HealthRecord = formats::read(&row, stored.to_string().as_bytes()).unwrap();
                assert!(holds(&as_link_of_format_2(&upgraded), &stored), "{fixture}: {stored}");
                stored = json!(upgraded);
            }
            if kind == "mirror" {
                drop_what_was_about_echoes(&mut stored["mirror"]);
            }
            if fixture.format < 3 && (kind == "pending" || kind == "~spill") {
                take_losses_apart(row.format, &mut stored);
            }
            let (again, stored) = match kind.as_str() {
                "task" => (rewritten::<TaskRecord>(&stored), &stored),
                "pending" | "~spill" => (rewritten::<Pending>(&stored["pending"]), &stored["pending"]),
                "operation" => (rewritten::<OperationRecord>(&stored), &stored),
                "event" => (rewritten::<EventRecord>(&stored), &stored),
                "dlv" => (rewritten::<DeliveryRecord>(&stored), &stored),
                "link" | "health" => (rewritten::<HealthRecord>(&stored), &stored),
                "files" => (rewritten::<InventoryRecord>(&stored), &stored),
                "job" => (rewritten::<Job>(&stored), &stored),
                "message" if stored.get("body").is_none() => (rewritten::<FirstSeen>(&stored), &stored),
                "message" => (rewritten::<MessageRecord>(&stored), &stored),
                "mirror" => (rewritten::<MirrorRecord>(&stored), &stored),
                "turn" => (rewritten::<PlaceInLine>(&stored), &stored),
                "failed-messages" => (rewritten::<FailedMessages>(&stored), &stored),
                "log" => (rewritten::<LogRecord>(&stored), &stored),
                "erasure" => (rewritten::<Erasure>(&stored), &stored),
                "plan" => (rewritten::<IndexPlan>(&stored), &stored),
                "register" => (rewritten::<NameRegister>(&stored), &stored),
                _ => continue,
            };
            assert!(holds(&again, stored), "{fixture}, {kind}:\nstored {stored}\nrewritten {again}");
            kinds.insert(kind);
        }
        let expected = match fixture {
            Fixture { is_full: true, .. } => 18,
            Fixture { format: 1, .. } => 9,
            _ => 16,
        };
        assert_eq!(kinds.len(), expected, "{fixture}: {kinds:?}");
    }
}

fn as_link_of_format_2(record: &HealthRecord) -> Value {
    let mut link = json!(record.health);
    (link["name"], link["failing"]) = (json!(record)["link"].take(), link["failure"].take());
    link
}

/// Upgrades pending writes, and checks that each loss keeps its code, its serial number, its write and its paths.
fn take_losses_apart(format: u64, stored: &mut Value) {
    let row = Row { key: Key::new("", "pending"), format, ..Row::default() };
    *stored = formats::read(&row, stored.to_string().as_bytes()).unwrap();
    let losses = stored["pending"].as_object_mut().unwrap().remove("losses").unwrap();
    let kept = Vec::from_iter(losses.as_array().unwrap().iter().map(|loss| {
        let parts = Vec::from_iter(loss["paths"].as_array().unwrap().iter().map(|path| json!({"path": path})));
        json!({"code": loss["code"], "serial": loss["serial"], "operation": loss["account"][0], "parts": parts})
    }));
    assert!(holds(&stored["pending"]["lost_writes"], &json!(kept)), "{losses} became {stored}");
}

/// A doubt becomes a report, which `unfinished` tests. The rest only served to tell echoes.
fn drop_what_was_about_echoes(mirror: &mut Value) {
    mirror.as_object_mut().unwrap().retain(|name, _| !["trail", "own_members"].contains(&name.as_str()));
    for field in mirror["fields"].as_object_mut().unwrap().values_mut() {
        field.as_object_mut().unwrap().retain(|name, _| !["edit", "echoed", "knows", "doubt"].contains(&name.as_str()));
    }
}

/// Format 1 gave each task the fields of both roles. Those of the other role never held anything.
fn drop_the_other_role(task: &mut Value) {
    let of_master = ["confirmed", "status_since", "authored"];
    for field in if task["role"] == "master" { ["offer", "unverified", "refused"] } else { of_master } {
        let value = task.as_object_mut().unwrap().remove(field).unwrap();
        assert!(value.is_null() || value == false, "{field} is {value}");
    }
}

#[tokio::test]
async fn an_item_of_a_later_format_is_refused_and_left_as_it_is() {
    let (table, erp) = (Emulator::start().await, Mock::start().await);
    let item = json!({"pk": {"S": "task/hub/ORG/T1"}, "sk": {"S": "task"}, "v": {"N": (FORMAT + 1).to_string()}});
    table::put(table.url(), &item).await;
    let app = App::on(table.url(), Clock::default(), &config(&erp)).await;
    let answer = app.send(Method::PUT, "/v1/tasks/hub/ORG/T1", &[("If-None-Match", "*")], "{}").await;
    assert_eq!(answer.problem(), (500, "internal"));
    assert_eq!(table::scan(table.url()).await, [item]);
}

fn config(erp: &Mock) -> String {
    format!("{JOINED}{SETTINGS}").replace("{ERP}", &erp.url)
}

async fn keyed_write(app: &Api) -> Answer {
    let comment = json!({"comments": [{"id": "c1", "created": "2026-03-01T10:00:00Z", "text": "Zoë 🚧"}]});
    let headers = [("If-Match", "*"), ("Idempotency-Key", "first-comment")];
    app.send(Method::PATCH, "/v1/tasks/contractor/ORG/WAITING", &headers, comment).await
}

/// Asks for each path below `/v1/`. A page's cursor is left out, since [`tokens`] tests those.
async fn answers_to(api: &Api, paths: Vec<String>) -> Map<String, Value> {
    let mut answers = Map::new();
    for path in paths.into_iter().map(|path| format!("/v1/{path}")) {
        let mut answer = api.get(&path).await.ok();
        answer.as_object_mut().unwrap().shift_remove("next");
        answers.insert(path, answer);
    }
    answers
}

async fn assert_same_answers(api: &Api, answers: &Map<String, Value>, fixture: &str) {
    assert!(!answers.is_empty());
    for (path, then) in answers {
        let now = api.get(path).await.ok();
        assert!(holds(&now, then), "{fixture}, {path}:\nthen {then}\nnow {now}");
    }
}

/// Whether `now` has all that `then` had. It may have gained members and elements, and advice, which is never
/// stored, may be worded anew.
fn holds(now: &Value, then: &Value) -> bool {
    let is_reworded = |key: &str, now: &Value| ["remedy", "effect"].contains(&key) && now.is_string();
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(key, then)| now.get(key).is_some_and(|now| is_reworded(key, now) || holds(now, then)))
        }
        (Value::Array(now), Value::Array(then)) => {
            let mut now = now.iter();
            then.iter().all(|then| now.any(|now| holds(now, then)))
        }
        _ => now == then,
    }
}
