//! Runs without chance events, each of which sets up one situation: a backlog, a slow table, an index that is behind.

use std::rc::Rc;

use equitri_table::memory::Unkindness;
use serde_json::{Value, json};

use super::outside::{Outage, start_peers};
use super::people::{Call, get, jobs, planner};
use super::setup::{Edition, Faults, Setup};
use super::world::{World, sleep};
use super::{Options, within};
use crate::sync::party::{HOUR, MINUTE, Party, SECOND, Write};

fn calm(change: impl FnOnce(&mut Setup)) -> impl FnOnce(&mut Setup) {
    |setup| {
        (setup.faults, setup.backend) = (Faults::default(), None);
        (setup.files, setup.rate_limit, setup.has_lines, setup.has_notices) = (None, None, false, false);
        setup.masters.iter_mut().flatten().for_each(|master| master.habits = Default::default());
        change(setup);
    }
}

/// The wake-ups, and the rows read, for each order.
fn cost_of_an_order(orders: usize, setup: impl FnOnce(&mut Setup), begin: impl Fn(&Rc<World>)) -> [f64; 2] {
    within(0, Options::default(), calm(setup), async |world| {
        start_peers(world);
        begin(world);
        sleep(20 * MINUTE).await;
        assert_eq!(world.erp.ledger.borrow().len(), orders);
        [world.record.run().wake_ups.into(), world.deployment.rows_read()].map(|cost: u64| cost as f64 / orders as f64)
    })
}

#[track_caller]
fn assert_does_not_grow(few: [f64; 2], many: [f64; 2]) {
    assert!(many[0] < 1.5 * few[0] && many[1] < 1.5 * few[1], "{few:?} have become {many:?}");
}

#[test]
fn an_order_that_waits_for_a_rate_limit_costs_no_more_among_many() {
    let cost = |orders| {
        let setup = |setup: &mut Setup| (setup.tasks, setup.rate_limit) = (orders, Some(1));
        cost_of_an_order(orders, setup, |world| world.tasks.iter().for_each(|task| planner::create(world, task)))
    };
    assert_does_not_grow(cost(100), cost(400));
}

#[test]
fn a_line_costs_no_more_among_many() {
    let cost = |lines| {
        let task =
            json!({"status": "NEW", "lines": Value::from_iter((0..lines).map(|id| json!({"id": format!("L{id}")})))});
        let write = Write { number: 0, task, depends_on: None, test: false };
        cost_of_an_order(
            lines,
            |setup| setup.has_lines = true,
            |world| {
                world.tasks[0].at_peer(|party| party.write(0, &write));
            },
        )
    };
    assert_does_not_grow(cost(20), cost(200));
}

#[test]
fn a_job_ends_although_each_step_outlasts_its_lease_or_its_worker() {
    for latency_ms in [400, 2000] {
        within(0, Options::default(), calm(|_| {}), async |world| {
            let rows = String::from_iter((0..120).map(|number| format!("north;ORG;A{number};OLD-{number}\n")));
            let adopt = Call::new("desk", "POST", "/v1/targets/orders/adopt?dryRun=true");
            let job = adopt.body(format!("link;orgId;taskId;reference\n{rows}")).send(world).await.json;
            let latency = std::time::Duration::from_millis(latency_ms);
            world.deployment.set_unkindness(Unkindness { latency, ..Unkindness::default() });
            sleep(2 * HOUR).await;
            let job = get(world, &format!("/v1/jobs/{}", job["id"].as_str().unwrap())).await.json;
            assert_eq!((&job["state"], &job["counts"]["changed"]), (&json!("completed"), &json!(120)), "{latency_ms}");
        });
    }
}

#[test]
fn a_quick_reader_gets_the_whole_feed_although_the_index_is_behind() {
    within(0, Options::default(), calm(|setup| setup.tasks = 30), async |world| {
        start_peers(world);
        world.tasks.iter().for_each(|task| planner::create(world, task));
        sleep(20 * MINUTE).await;
        let index_lag = std::time::Duration::from_secs(60);
        world.deployment.set_unkindness(Unkindness { index_lag, ..Unkindness::default() });
        let (mut after, mut events) = (String::new(), 0);
        loop {
            let page = get(world, &format!("/v1/events?limit=2{after}")).await.json;
            match page["items"].as_array().unwrap().len() {
                0 => break,
                count => events += count,
            }
            after = format!("&after={}", page["next"].as_str().unwrap());
        }
        assert_eq!(events, 30);
    });
}

#[test]
fn an_adoption_that_has_yet_to_begin_holds_back_the_successor_of_its_target() {
    within(0, Options::default(), calm(|_| {}), async |world| {
        start_peers(world);
        let file = format!("link;orgId;taskId;reference\nnorth;ORG;{};OLD-1", world.tasks[0].id);
        assert_eq!(Call::new("desk", "POST", "/v1/targets/orders/adopt").body(file).send(world).await.status, 202);
        world.deployment.crash();
        for rename_is_unexplained in [true, false] {
            world.deployment.deploy(Edition { target_is_renamed: true, rename_is_unexplained, ..Edition::default() });
            if rename_is_unexplained {
                planner::create(world, &world.tasks[0]);
            }
            sleep(20 * MINUTE).await;
            assert_eq!(world.erp.ledger.borrow().len(), 0);
        }
        let actions = get(world, "/v1/deliveries?kind=action&state=completed").await.json;
        assert_eq!(actions["items"][0]["reference"], "OLD-1");
    });
}

#[test]
fn a_follow_up_finds_its_order_although_the_clock_has_gone_back() {
    [false, true].into_iter().for_each(follow_up_after_a_jump_back);
}

fn follow_up_after_a_jump_back(is_adopted: bool) {
    within(0, Options::default(), calm(|setup| setup.orders_only_new_tasks = true), async |world| {
        start_peers(world);
        let task = &world.tasks[0];
        if is_adopted {
            world.erp.outage.set(Some((Outage::NoConnection, 10 * SECOND)));
            jobs::adopt(world, task).await;
        } else {
            planner::create(world, task);
        }
        sleep(MINUTE).await;
        world.deployment.jump_clock(-5 * MINUTE as i64);
        // Under a name that is not explained, the follow-up has to seek its order once the name is.
        assert_eq!(Call::new("desk", "POST", "/v1/targets/updates/pause").send(world).await.status, 200);
        for rename_is_unexplained in [true, false] {
            world.deployment.deploy(Edition { target_is_renamed: true, rename_is_unexplained, ..Edition::default() });
            if rename_is_unexplained {
                let changed = json!({"status": "NEW", "brief": "later"});
                task.at_peer(|party| {
                    party.write(0, &Write { number: 0, task: changed, depends_on: None, test: false })
                });
            }
            sleep(MINUTE).await;
        }
        Call::new("desk", "POST", "/v1/targets/updates/resume").send(world).await;
        sleep(20 * MINUTE).await;
        assert_eq!(world.erp.ledger.borrow()[0].brief, "later");
    });
}
