//! Adoptions and backfills.

use std::fmt::Write;
use std::rc::Rc;

use super::api::{Call, list, post};
use super::{dispatcher, planner};
use crate::engine::outside::{Made, Subject};
use crate::engine::record::Occurrence;
use crate::engine::setup::LINKS;
use crate::engine::tasks::{ORG, Task, members, text};
use crate::engine::world::{World, sleep};
use crate::sync::party::{Party, Request, SECOND};

/// An older integration has made the task's orders. The peer may announce the task while they are being adopted.
pub async fn adopt(world: &Rc<World>, task: &Task) {
    world.record.count(Occurrence::Adoption);
    planner::create(world, task);
    let mut file = "link;orgId;taskId;reference;item\n".to_owned();
    for order in make_by_hand(world, task) {
        let Subject::Order(line) = order.subject else { continue };
        let line = line.unwrap_or_default();
        writeln!(file, "{};{ORG};{};{};{line}", LINKS[task.link], task.id, order.reference).ok();
    }
    if world.happens(50) {
        task.at_peer(|party| party.receive(world.now(), Request::Sync { count: 1, refused: false }));
    } else {
        sleep(world.draw(..2 * SECOND)).await;
    }
    let path = || format!("/v1/targets/{}/adopt", world.deployment.edition().orders());
    if world.happens(20) {
        Call::new("desk", "POST", &format!("{}?dryRun=true", path())).body(&file).send(world).await;
    }
    if Call::new("desk", "POST", &path()).body(&file).send(world).await.status == 202 {
        task.adopted_at.set(Some(world.now()));
    }
}

pub async fn backfill(world: &Rc<World>) {
    world.record.count(Occurrence::Backfill);
    let target = if world.happens(50) { world.deployment.edition().orders() } else { "updates".to_owned() };
    post(world, &format!("/v1/targets/{target}/backfill?dryRun={}", world.happens(20))).await;
}

pub async fn cancel(world: &Rc<World>) {
    if let Some(job) = world.pick_any(list(world, "/v1/jobs").await) {
        post(world, &format!("/v1/jobs/{}/cancel", text(&job["id"]))).await;
    }
}

fn make_by_hand(world: &Rc<World>, task: &Task) -> Vec<Made> {
    let copy = task.peers_copy().unwrap_or_default();
    let lines = members(&copy, "lines").iter().map(|line| Some(text(&line["id"]).to_owned()));
    let lines = if world.setup.has_lines { lines.collect() } else { vec![None] };
    let order = |line: Option<String>| {
        // A restore can lose the adoption. Only a lookup that knows the key then prevents a second order.
        let key = format!("{ORG}-{}{}", task.id, line.as_ref().map(|id| format!("-{id}")).unwrap_or_default());
        let key = if world.setup.restores { key } else { String::new() };
        let made = Made::new(world, task, Subject::Order(line), &key, text(&copy["brief"]));
        world.record.tell("erp", format_args!("{task}: has {} as {}, made by hand", made.subject, made.reference));
        if world.setup.backend.is_some() {
            dispatcher::make_by_hand(world, task, &made.reference, &key);
        }
        Made { is_by_hand: true, ..made }
    };
    let orders = Vec::from_iter(lines.into_iter().map(order));
    world.erp.ledger.borrow_mut().extend(orders.clone());
    orders
}
