//! An operator who gives commands at any moment, whether or not they are called for.

use std::rc::Rc;

use serde_json::json;

use super::api::{Call, get, list, post};
use super::{desk, jobs};
use crate::engine::record::Occurrence;
use crate::engine::tasks::{Task, members, text};
use crate::engine::world::{World, sleep};
use crate::sync::party::{MINUTE, Millis, SECOND};

pub async fn give_any(world: &Rc<World>, task: &Task) {
    world.record.count(Occurrence::Command);
    let (path, edition) = (world.path(task), world.deployment.edition());
    let target = world.pick(&[edition.orders(), "updates".to_owned(), "callbacks".to_owned()]).clone();
    match world.draw(..14) {
        0 => drop(post(world, &format!("{path}/{}", world.pick(&["refresh", "resend", "release"]))).await),
        1 => pause(world, &format!("/v1/links/{}", edition.link(task.link))).await,
        2 if world.setup.backend.is_some() => pause(world, &format!("/v1/backends/{}", edition.orders())).await,
        2..4 => pause(world, &format!("/v1/targets/{target}")).await,
        4 => drop(post(world, &format!("/v1/targets/{target}/retry")).await),
        5 => {
            let last = task.writes.borrow().last().map(|write| write.operation.clone());
            post(world, &format!("/v1/operations/{}/cancel", last.as_deref().unwrap_or("none"))).await;
        }
        6 => {
            // To dismiss a failed delivery or file is to give it up, which would leave the checks nothing to ask.
            let code = world.pick(&["refused", "overruled", "unanswered", "reopened", "unverified"]);
            post(world, &format!("{path}/dismiss?code={code}")).await;
        }
        7 => {
            if let Some(file) = world.pick_any(list(world, &format!("{path}/attachments")).await) {
                post(world, &format!("{path}/attachments/{}/retry", text(&file["id"]))).await;
            }
        }
        8 => jobs::cancel(world).await,
        9 => {
            for page in ["status", "history", "operations", "remote", "records"] {
                get(world, &format!("{path}/{page}")).await;
            }
        }
        _ => command_a_delivery(world, task).await,
    }
}

pub async fn erase(world: &Rc<World>, task: &Task) {
    let path = format!("{}?force={}", world.path(task), world.happens(70));
    // A request that got no answer may have erased it all the same.
    task.erased_at.set(Some(Millis::MAX));
    if matches!(Call::new("desk", "DELETE", &path).send(world).await.status, 202 | 204) {
        world.record.count(Occurrence::Erasure);
    }
    task.erased_at.set(Some(world.now()));
    if world.happens(50) {
        sleep(world.draw(..*world.pick(&[10, SECOND, 5 * MINUTE]))).await;
        refresh_erased(world, task).await;
    }
}

pub async fn refresh_erased(world: &Rc<World>, task: &Task) {
    if post(world, &format!("{}/refresh", world.path(task))).await.status == 200 {
        world.record.count(Occurrence::RefreshAfterErasure);
    }
}

async fn pause(world: &Rc<World>, path: &str) {
    post(world, &format!("{path}/pause")).await;
    sleep(world.draw(..3 * world.setup.pace)).await;
    post(world, &format!("{path}/resume")).await;
}

async fn command_a_delivery(world: &Rc<World>, task: &Task) {
    let deliveries = desk::deliveries_of(world, task).await;
    let open = deliveries.iter().filter(|it| !["completed", "skipped"].contains(&text(&it["state"])));
    let Some(chosen) = world.pick_any(open).or_else(|| world.pick_any(&deliveries)) else { return };
    let path = format!("/v1/deliveries/{}", text(&chosen["id"]));
    let delivery = get(world, &path).await.json;
    let (retry, resolve) = (format!("{path}/retry"), format!("{path}/resolve"));
    let is_order = delivery["kind"] == "action" && delivery["target"] != "photos";
    match world.draw(..6) {
        0..2 => drop(Call::new("desk", "POST", &retry).body(json!({"latest": world.happens(50)})).once(world).await),
        // The operator has looked at the wrong line of the ERP's list.
        2..4 if is_order => {
            if let Some(reference) = world.erp.order_in_use(world, |other| other.number != task.number) {
                let finding = json!({"state": "completed", "reference": reference});
                Call::new("desk", "POST", &resolve).body(finding).once(world).await;
            }
        }
        4 if members(&delivery, "attempts").is_empty() && !world.setup.restores => {
            task.is_given_up.set(true);
            let call = Call::new("desk", "POST", &resolve).header("if-match", text(&delivery["etag"]));
            call.body(json!({"state": "skipped"})).once(world).await;
        }
        _ if delivery["needsPerson"] == true => desk::mend_delivery(world, task, &delivery).await,
        _ => {}
    }
}
