//! What is measured. Each part prints its results.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use reqwest::Method;
use serde_json::json;
use tokio::time::sleep;

use crate::conversations::{Rate, Rig, task_of};
use crate::outside::Heard;
use crate::programs::Program;

const WEBHOOK: &str = include_str!("../../webhook.toml");
const BACKEND: &str = include_str!("../../backend.toml");
const UNTIMED: usize = 1000;
const TIMED: usize = 5000;

/// New tasks with a webhook, on each of the three programs in turn.
pub async fn compare() -> Result<()> {
    let ours = new_tasks(&serve(WEBHOOK).await?).await?;
    let floor = new_tasks(&Rig::start(Program::floor).await?).await?;
    let restate = new_tasks(&Rig::start(Program::restate).await?).await?;
    println!("serve: {ours}");
    println!("the floor: {floor}; serve carries {:.2} of that", ours.a_second / floor.a_second);
    println!("Restate: {restate}; serve carries {:.2} of that", ours.a_second / restate.a_second);
    Ok(())
}

pub async fn rates() -> Result<()> {
    for (name, settings) in [("a webhook", WEBHOOK), ("a backend", BACKEND)] {
        let rig = serve(settings).await?;
        println!("inbound with {name}, a new task: {}", new_tasks(&rig).await?);
        let change = rig.rate(0..TIMED, async |task| rig.inbound(task, 2).await).await?;
        println!("inbound with {name}, a change: {change}");
        if settings == WEBHOOK {
            println!("outbound: {}", rig.rate(0..TIMED, async |task| rig.outbound(task).await).await?);
        }
    }
    Ok(())
}

/// The calls that a backend gets. It is polled each second here.
pub async fn calls() -> Result<()> {
    const TASKS: usize = 50;
    /// Long enough for any call that follows a step.
    const WATCHED: Duration = Duration::from_secs(10);
    let rig = serve(&BACKEND.replace("changed = {", "changed = { every = \"1s\",")).await?;
    let count = async |what: &str| {
        sleep(WATCHED).await;
        println!(
            "calls to a backend for {what}: {:.1}",
            rig.outside.erp.take_calls().about_records as f64 / TASKS as f64
        );
    };
    rig.rate(0..TASKS, async |task| rig.inbound(task, 1).await).await?;
    count("a new task").await;
    rig.rate(0..TASKS, async |task| rig.inbound(task, 2).await).await?;
    count("a change by the master").await;
    rig.outside.erp.edit_all("PLANNED");
    let written = async |task: &str| {
        rig.outside.hear(Heard::ReadBack, task).await;
        Ok(())
    };
    rig.rate(0..TASKS, written).await?;
    count("a planner's edit, beside the poll").await;

    sleep(WATCHED).await;
    let idle = rig.outside.erp.take_calls();
    println!("calls in {WATCHED:?} of empty polls: {}", idle.polls + idle.about_records);
    Ok(())
}

/// A healthy link's conversations, while the other link's peer takes the INDICATIONs of a backlog and sends no SYNC.
pub async fn neighbour() -> Result<()> {
    const BACKLOG: usize = 10_000;
    let rig = serve(WEBHOOK).await?;
    let caller = &rig.program.caller;
    caller.call(Method::POST, "/v1/links/stalled/pause", Some(json!({}))).await?;
    let create = async |task: &str| {
        let (path, mut body) = (format!("/v1/tasks/stalled/ORG/{task}"), task_of(task, 1));
        body.as_object_mut().and_then(|fields| fields.remove("updateCount"));
        caller.call_if(Some("if-none-match"), Method::PUT, &path, Some(body)).await.map(drop)
    };
    rig.rate(0..BACKLOG, create).await?;

    let usual = times_at_steady_pace(&rig, "usual", Duration::from_secs(30)).await?;
    caller.call(Method::POST, "/v1/links/stalled/resume", Some(json!({}))).await?;
    let beside = times_at_steady_pace(&rig, "beside", Duration::from_secs(60)).await?;
    let calls = rig.outside.stalled_calls.load(Ordering::Relaxed);
    ensure!(calls > 0, "the backlog was not worked on");
    for (name, percent) in [("median", 50), ("95th percentile", 95)] {
        let [usual, beside] = [&usual, &beside].map(|times| times[times.len() * percent / 100]);
        let ratio = beside.div_duration_f64(usual);
        println!("beside a backlog that made {calls} calls, the {name}: {beside:.1?} for {usual:.1?}, or {ratio:.2}");
    }
    Ok(())
}

pub async fn growth() -> Result<()> {
    const FEW: usize = 10_000;
    const MANY: usize = 100_000;
    let mut rig = serve(WEBHOOK).await?;
    let add = async |tasks| rig.rate(tasks, async |task| rig.inbound(task, 1).await).await;
    add(0..FEW).await?;
    let among_few = add(FEW..2 * FEW).await?;
    add(2 * FEW..MANY).await?;
    let among_many = add(MANY..MANY + FEW).await?;
    println!("from {FEW} tasks: {among_few}");
    println!("from {MANY} tasks: {among_many}, or {:.2} of that rate", among_many.a_second / among_few.a_second);
    println!("peak memory: {:.0} MB", rig.program.peak_memory_mb()?);
    let table_bytes = rig.program.path("data/table.sqlite").metadata()?.len();
    println!("the table: {:.1} KB for each task", table_bytes as f64 / 1000.0 / (MANY + FEW) as f64);
    println!("a start after kill -9: {:.0?}", rig.program.restart().await?);
    Ok(())
}

async fn serve(settings: &str) -> Result<Rig> {
    Rig::start(async |outside| Program::serve(outside, settings).await).await
}

async fn new_tasks(rig: &Rig) -> Result<Rate> {
    let first_version = async |task: &str| rig.inbound(task, 1).await;
    rig.rate(0..UNTIMED, first_version).await?;
    rig.rate(UNTIMED..UNTIMED + TIMED, first_version).await
}

/// The conversations begin on time, however long each takes, so that a stall counts for all that would meet it.
/// Their times are sorted.
async fn times_at_steady_pace(rig: &Rig, prefix: &str, length: Duration) -> Result<Vec<Duration>> {
    /// It does not divide a second, so they meet every phase of work that comes in seconds.
    const PAUSE: Duration = Duration::from_millis(61);
    let timed = async |number: u32| {
        sleep(PAUSE * number).await;
        let began = Instant::now();
        rig.inbound(&format!("{prefix}{number}"), 1).await.map(|()| began.elapsed())
    };
    let mut times = try_join_all((0..length.div_duration_f64(PAUSE) as u32).map(timed)).await?;
    times.sort();
    Ok(times)
}
