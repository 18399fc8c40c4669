//! The desk. It does what the connector asks of it, truthfully, and nothing that is not asked. So whatever is still
//! missing afterwards was lost in silence.

use std::rc::Rc;

use futures::future::join_all;
use serde_json::{Value, json};

use super::api::{Call, get, list, post};
use super::commands::refresh_erased;
use super::differences;
use crate::engine::outside::{Made, Subject};
use crate::engine::record::Occurrence;
use crate::engine::setup::Edition;
use crate::engine::tasks::{Task, members, text};
use crate::engine::world::{World, sleep};
use crate::sync::party::{MINUTE, Millis};

/// A request that is under way shows in the ERP within this time.
const BEFORE_LOOKING: Millis = 4 * MINUTE;

/// Looks once at all that needs a person. Whether there was anything.
pub async fn work(world: &Rc<World>) -> bool {
    let mut has_worked = tend_links_and_targets(world).await;
    let statuses = list(world, "/v1/tasks?attention=true").await;
    has_worked |= join_all(statuses.iter().map(|status| tend_task(world, status))).await.contains(&true);
    has_worked
}

/// The runbook's steps after a restore: erase again, fetch what has changed, and settle once no order is in question.
pub async fn follow_runbook(world: &Rc<World>) {
    let Some((backup, _)) = world.deployment.forgotten() else { return };
    for task in world.tasks.iter().filter(|task| task.maker.get().is_some()) {
        if task.erased_at.get().is_some_and(|at| backup <= at) {
            Call::new("desk", "DELETE", &format!("{}?force=true", world.path(task))).send(world).await;
            task.erased_at.set(Some(world.now()));
        }
        if task.is_followed && task.peers_copy().is_some() {
            post(world, &format!("{}/refresh", world.path(task))).await;
        }
    }
}

pub async fn settle_restore(world: &Rc<World>) -> bool {
    let is_asked = get(world, "/v1/health").await.json["restore"]["state"] == "unsettled";
    is_asked && post(world, "/v1/restore/settle").await.status == 200
}

pub async fn deliveries_of(world: &Rc<World>, task: &Task) -> Vec<Value> {
    let mut deliveries = list(world, &format!("/v1/deliveries?limit=200&taskId={}", task.id)).await;
    deliveries.retain(|delivery| task.is_named(text(&delivery["link"]), &task.id));
    deliveries
}

pub async fn mend_delivery(world: &Rc<World>, task: &Task, delivery: &Value) {
    let path = format!("/v1/deliveries/{}", text(&delivery["id"]));
    let is_search_in_doubt = ["have the key", "another task holds"].map(|it| text(&delivery["lastCause"]).contains(it));
    if delivery["state"] == "unknown" || is_search_in_doubt.contains(&true) {
        sleep(BEFORE_LOOKING).await;
        world.record.count(Occurrence::Resolution);
        let finding = match find(world, task, delivery) {
            Some(reference) => json!({"state": "completed", "reference": reference}),
            None => json!({"state": "pending"}),
        };
        let resolve = format!("{path}/resolve");
        Call::new("desk", "POST", &resolve).header("if-match", text(&delivery["etag"])).body(finding).once(world).await;
        return;
    }
    let retry = format!("{path}/retry");
    let is_erased = text(&delivery["lastCause"]).contains("erased");
    let is_fileless = text(&delivery["lastCause"]).contains("not about a file");
    if is_fileless
        || Call::new("desk", "POST", &retry).body(json!({"latest": is_erased})).once(world).await.json["code"]
            == "cannot_rebuild"
    {
        // What it carried has been erased. An order is made anew if its task comes back.
        task.is_given_up.set(task.is_given_up.get() || delivery["target"] == "photos");
        Call::new("desk", "POST", &format!("{path}/resolve")).body(json!({"state": "skipped"})).once(world).await;
    }
}

async fn tend_links_and_targets(world: &Rc<World>) -> bool {
    let mut has_worked = false;
    for kind in ["links", "targets", "backends"] {
        for item in list(world, &format!("/v1/{kind}")).await {
            // A backend's creates are a target's. Its reads go on by themselves.
            let item = item.get("creates").unwrap_or(&item);
            let is_held = item["health"] == "held";
            let is_idle = item["backlog"] == 0;
            if is_held {
                world.record.count(Occurrence::HeldTarget);
            }
            if item["health"] == "gone" {
                world.deployment.deploy(Edition { rename_is_unexplained: false, ..world.deployment.edition() });
            } else if item["paused"] == true || (is_held && (item["stranded"].is_string() || is_idle)) {
                post(world, &format!("/v1/{kind}/{}/resume", text(&item["name"]))).await;
            } else {
                continue;
            }
            has_worked = true;
        }
    }
    if list(world, "/v1/jobs")
        .await
        .iter()
        .any(|job| job["state"] == "running" && text(&job["reason"]).contains("formerly"))
    {
        world.deployment.deploy(Edition { rename_is_unexplained: false, ..world.deployment.edition() });
        has_worked = true;
    }
    has_worked
}

async fn tend_task(world: &Rc<World>, status: &Value) -> bool {
    let Some(task) = world.task_named(text(&status["link"]), text(&status["taskId"])) else { return false };
    let path = world.path(task);
    for attention in members(status, "attention") {
        let code = text(&attention["code"]);
        world.record.tell("desk", format_args!("{task}: reads {code}: {}", text(&attention["message"])));
        task.audit.was_attended.set(task.audit.was_attended.get() || ["refused", "out_of_step"].contains(&code));
        let is_mended = match code {
            "delivery_failed" => mend_deliveries(world, task, members(attention, "losses")).await,
            "out_of_step" => differences::settle(world, task, attention).await,
            "file_failed" => retry_files(world, &path, members(attention, "losses")).await,
            "reopened" if task.is_followed && world.happens(70) => {
                refresh_erased(world, task).await;
                true
            }
            "peer_behind" | "fetch_failing" if task.is_followed && task.peers_copy().is_some() => {
                post(world, &format!("{path}/refresh")).await.status == 200
            }
            "unanswered" => post(world, &format!("{path}/resend")).await.status == 200,
            _ => false,
        };
        if !is_mended {
            let [link, org_id, task_id] = ["link", "orgId", "taskId"].map(|name| &status[name]);
            let named = |it: &Value| json!({"link": link, "orgId": org_id, "taskId": task_id, "id": it["id"], "serial": it["serial"]});
            let losses = Vec::from_iter(members(attention, "losses").iter().map(named));
            Call::new("desk", "POST", "/v1/losses/mend")
                .body(json!({"command": "dismiss", "losses": losses}))
                .send(world)
                .await;
        }
    }
    !members(status, "attention").is_empty()
}

/// It touches only those that a loss names, so a delivery that has none of its own stays undone.
async fn mend_deliveries(world: &Rc<World>, task: &Task, losses: &[Value]) -> bool {
    let deliveries = deliveries_of(world, task).await;
    let is_named = |delivery: &Value| losses.iter().any(|loss| loss["deliveryId"] == delivery["id"]);
    let stuck = Vec::from_iter(deliveries.iter().filter(|it| it["needsPerson"] == true && is_named(it)));
    for delivery in &stuck {
        // An answer that named no result leaves the follow-ups of that action with nowhere to go.
        let unnamed = |it: &&Value| it["kind"] == "action" && it["state"] == "completed" && it["reference"].is_null();
        for action in deliveries.iter().filter(unnamed).filter(|_| text(&delivery["lastCause"]).contains("reference")) {
            let finding = json!({"state": "completed", "reference": find(world, task, action)});
            let path = format!("/v1/deliveries/{}/resolve", text(&action["id"]));
            Call::new("desk", "POST", &path).body(finding).send(world).await;
        }
        mend_delivery(world, task, delivery).await;
    }
    !stuck.is_empty()
}

async fn retry_files(world: &Rc<World>, path: &str, losses: &[Value]) -> bool {
    let mut files = list(world, &format!("{path}/attachments")).await;
    files.retain(|file| file["name"] == "site.txt" && losses.iter().any(|loss| loss["fileId"] == file["id"]));
    for file in &files {
        post(world, &format!("{path}/attachments/{}/retry", text(&file["id"]))).await;
    }
    !files.is_empty()
}

/// The reference of what the action was to make, if the ERP has it.
fn find(world: &World, task: &Task, action: &Value) -> Option<String> {
    let key = text(&action["key"]);
    let line = action["item"]["id"].as_str().map(str::to_owned);
    let is_it = |made: &&Made| match &made.subject {
        Subject::Photo(_) => made.key == key,
        Subject::Order(made_for) => action["target"] != "photos" && *made_for == line,
    };
    let ledger = world.erp.ledger.borrow();
    ledger.iter().filter(|made| made.task == task.number).find(is_it).map(|made| made.reference.clone())
}
