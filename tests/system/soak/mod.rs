//! Two `equitri serve` processes, a master and a follower, under every fault at once.
//! `docs/internals/testing.md` has the method.

mod audit;
mod backend;
mod evidence;
mod extras;
mod faults;
mod side;
mod target;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use reqwest::Method;
use serde_json::json;
use tokio::time::sleep;

use backend::Write;
use evidence::Evidence;
use extras::Extra;
use side::{Role, Side};
use target::Target;

const STORM: Duration = Duration::from_secs(5);
const LONGEST_DOWNTIME_MS: u64 = 3000;
/// The first kills, after each of which a side comes back with its link and its target renamed.
const RENAMES: usize = 2;
const TASKS_FOR_AN_EXTRA: usize = 7;
/// The last third of the rounds between two kills may take this much longer than the first, by chance.
const MOST_SLOWDOWN: f64 = 1.15;

struct Scale {
    tasks: usize,
    /// How many tasks the backends work on at once.
    at_once: usize,
    kills: usize,
    /// The share of calls to the peer and to the target that meet a fault, outside a storm.
    fault_rate: f64,
    /// Whether one side keeps its table in the emulator of DynamoDB, with faults before it.
    has_emulator: bool,
    limit: Duration,
}

#[tokio::test(flavor = "multi_thread")]
async fn short() {
    let limit = Duration::from_secs(15 * 60);
    let scale = Scale { tasks: 30, at_once: 30, kills: 4, fault_rate: 0.2, has_emulator: true, limit };
    let (evidence, _) = soak(&scale, 1, Path::new(env!("CARGO_BIN_EXE_equitri"))).await;
    the_audit_notices_damage(&evidence);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "it takes long, and is run by tests/soak"]
async fn full() {
    let setting = |name| std::env::var(name).unwrap_or_else(|_| panic!("set {name}, as tests/soak does"));
    let (tasks, limit) = (setting("SOAK_TASKS").parse().unwrap(), Duration::from_secs(3 * 3600));
    let has_emulator = std::env::var_os("SOAK_DYNAMODB").is_some();
    let scale = Scale { tasks, at_once: 400, kills: 24, fault_rate: 0.05, has_emulator, limit };
    let program = PathBuf::from(setting("SOAK_PROGRAM"));
    let (_, kills) = soak(&scale, setting("SOAK_SEED").parse().unwrap(), &program).await;
    // The first rounds come before both sides have their former names, under which each read has to look too.
    let rounds = Vec::from_iter(kills[RENAMES..].windows(2).map(|pair| (pair[1] - pair[0]).as_secs_f64()));
    let mean = |rounds: &[f64]| rounds.iter().sum::<f64>() / rounds.len() as f64;
    let (first, last) = (mean(&rounds[..rounds.len() / 3]), mean(&rounds[rounds.len() - rounds.len() / 3..]));
    println!("a round takes {first:.1} s at the start, and {last:.1} s at the end");
    // The emulator takes most of the processor, and gets slower as its table grows.
    assert!(has_emulator || last <= first * MOST_SLOWDOWN, "the rounds have grown");
}

/// The seed fixes the writes and each sequence of faults. Which call meets which fault depends on timing.
/// Also gives the time of each kill.
async fn soak(scale: &Scale, seed: u64, program: &Path) -> (Evidence, Vec<Duration>) {
    let (dir, started) = (tempfile::tempdir().unwrap().keep(), Instant::now());
    println!("seed {seed}; data and logs stay in {} if this fails", dir.display());
    let mut random = fastrand::Rng::with_seed(seed);
    let target = Target::start(random.fork(), scale.fault_rate).await;
    let sides = Side::pair(&dir, program, &target.url(), &mut random, scale).await;

    let run = async {
        let done = AtomicUsize::new(0);
        let extras = Vec::from_iter((0..scale.tasks / TASKS_FOR_AN_EXTRA).map(Extra::new));
        let (writes, (), kills) = tokio::join!(
            work(scale, &sides, random.fork(), &done),
            work_on_extras(&extras, &sides, &target, &done),
            wreak(scale, &sides, &target, random.fork(), &done)
        );
        println!("{:.0?}: every write is accepted, and the faults end", started.elapsed());
        target.faults.heal();
        sides.iter().for_each(Side::heal);
        (Evidence::gather(writes, &extras, &sides, &target).await, kills)
    };
    let (evidence, kills) =
        tokio::time::timeout(scale.limit, run).await.expect("the soak did not end within its limit");

    println!("{:.0?}: done\n{}", started.elapsed(), evidence.summary());
    let mut findings = audit::findings(&evidence);
    let [hub, contractor] = &sides;
    for (place, tallies) in [
        ("peer", vec![hub.wire_faults.tally(), contractor.wire_faults.tally()]),
        ("store", vec![hub.store_faults.tally(), contractor.store_faults.tally()]),
        ("target", vec![target.faults.tally()]),
    ] {
        if place == "store" && !scale.has_emulator {
            continue;
        }
        let mut sum = BTreeMap::<String, usize>::new();
        tallies.into_iter().flatten().for_each(|(name, count)| *sum.entry(name).or_default() += count);
        println!("calls to the {place}: {sum:?}");
        findings.extend(sum.iter().filter(|(_, count)| **count == 0).map(|(name, _)| format!("{place}: no {name}")));
    }
    for side in sides {
        findings.extend(side.stop().await);
    }
    assert!(findings.is_empty(), "{} findings:\n{}", findings.len(), findings[..findings.len().min(50)].join("\n"));
    std::fs::remove_dir_all(dir).unwrap();
    (evidence, kills)
}

/// The writes of each task. `done` counts its two halves: its creation, and its edits.
async fn work(scale: &Scale, sides: &[Side; 2], mut random: fastrand::Rng, done: &AtomicUsize) -> Vec<Vec<Write>> {
    let lives = (0..scale.tasks).map(|number| backend::life(number, sides, random.fork(), done));
    stream::iter(lives).buffer_unordered(scale.at_once).collect().await
}

/// Each begins in step with the other work.
async fn work_on_extras(extras: &[Extra], sides: &[Side; 2], target: &Target, done: &AtomicUsize) {
    let lives = stream::iter(extras.iter().enumerate()).then(async |(number, extra)| {
        await_progress(done, 2 * TASKS_FOR_AN_EXTRA * number).await;
        extra
    });
    lives.for_each_concurrent(None, |extra| extra.live(sides, target)).await;
}

async fn await_progress(done: &AtomicUsize, halves: usize) {
    while done.load(Ordering::Relaxed) < halves {
        sleep(Duration::from_millis(20)).await;
    }
}

/// Kills the sides in turn, at even steps of the work: each by SIGKILL and by SIGTERM. After each kill, one more thing has a storm.
/// A backfill starts before each of the first kills, and has nothing to add.
async fn wreak(
    scale: &Scale,
    sides: &[Side; 2],
    target: &Target,
    mut random: fastrand::Rng,
    done: &AtomicUsize,
) -> Vec<Duration> {
    let (started, mut times) = (Instant::now(), Vec::new());
    for kill in 1..=scale.kills {
        await_progress(done, 2 * scale.tasks * kill / (scale.kills + 1)).await;
        times.push(started.elapsed());
        let side = &sides[kill % 2];
        let signal = if kill % 4 < 2 { "SIGKILL" } else { "SIGTERM" };
        println!("{:.0?}: kill {kill} of {}, {signal} to the {}", started.elapsed(), scale.kills, side.role.link());
        if kill <= RENAMES {
            backend::insist(side, Method::POST, "/v1/targets/work-orders/backfill", &[], None).await.ok();
            side.rename();
        }
        let downtime = Duration::from_millis(random.u64(..LONGEST_DOWNTIME_MS));
        if signal == "SIGKILL" {
            side.crash(downtime).await
        } else {
            side.restart(downtime).await
        }
        let stormy = &sides[random.usize(..2)];
        match kill % 3 {
            0 => stormy.wire_faults.storm(STORM),
            1 => stormy.store_faults.storm(STORM),
            _ => target.faults.storm(STORM),
        }
    }
    times
}

/// A check that cannot fail proves nothing, so each is shown a real outcome with one thing wrong.
fn the_audit_notices_damage(sound: &Evidence) {
    let notices = |finding: &str, damage: fn(&mut evidence::Task)| {
        let mut evidence = sound.clone();
        damage(&mut evidence.tasks[0]);
        let findings = audit::findings(&evidence);
        assert!(findings.iter().any(|it| it.contains(finding)), "{finding:?} is not in {findings:?}");
    };
    notices("copies differ", |task| task.views[0].document["extra"] = json!(1));
    notices("is sending", |task| task.views[1].status["state"] = json!("sending"));
    notices("is pending", |task| task.views[0].operations[0]["state"] = json!("pending"));
    notices("has the operations", |task| task.views[1].operations.push(json!({"id": "op_twin"})));
    notices("in the feed", |task| task.views[0].events.clear());
    notices("2 work orders", |task| task.orders.push("WO-0".to_owned()));
    notices("0 work orders", |task| task.orders.clear());
    notices("the action", |task| task.orders[0] = "WO-0".to_owned());
    notices("lost in silence", |task| task.views[Role::Master as usize].document["comments"] = json!([]));
    notices("lost in silence", |task| {
        let document = task.views[Role::Master as usize].document.as_object_mut().unwrap();
        document.retain(|name, _| name == "comments");
    });
    notices("no write added", |task| {
        let comments = task.views[Role::Master as usize].document["comments"].as_array_mut().unwrap();
        comments.push(comments[0].clone());
    });

    let notices_in = |number: usize, finding: &str, damage: fn(&mut extras::Outcome)| {
        let mut evidence = sound.clone();
        damage(&mut evidence.extras[number]);
        assert!(audit::findings(&evidence).iter().any(|it| it.contains(finding)), "{finding:?} goes unnoticed");
    };
    notices_in(0, "a photo is not", |outcome| outcome.copies[1].2[0].truncate(1));
    notices_in(1, "2 work orders", |outcome| outcome.orders += 1);
    notices_in(2, "finding its text", |outcome| outcome.traces += &outcome.extra.customer());
    notices_in(3, "the contractor has", |outcome| outcome.copies[1].1["status"] = json!("NEW"));
}
