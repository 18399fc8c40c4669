//! Plays many runs and prints their figures, or replays one.

use std::io::Write;
use std::ops::RangeInclusive;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::{Parser, ValueEnum, value_parser};
use equitri_simulator::engine;
use equitri_simulator::sync::{self, Follower, Masters, Tally};

/// Simulates the sync and the whole engine under faults. It exits with 1 if a run breaks a promise.
#[derive(Parser)]
struct Arguments {
    /// How many seeds to play [default: 1000000 of the sync, 100000 of the engine]
    #[arg(long, value_parser = value_parser!(u64).range(1..))]
    runs: Option<u64>,
    /// The first of those seeds
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// Replay this seed alone, and print its story
    #[arg(long, conflicts_with_all = ["runs", "from"])]
    seed: Option<u64>,
    /// Leave the other simulation out
    #[arg(long)]
    only: Option<Simulation>,
    /// Stop the engine's runs after this many minutes
    #[arg(long, conflicts_with = "seed")]
    minutes: Option<u64>,
    /// Who follows in the sync
    #[arg(long, default_value = "ours")]
    follower: Follower,
    /// Whom it follows
    #[arg(long, default_value = "any")]
    masters: Masters,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Simulation {
    Sync,
    Engine,
}

fn main() -> ExitCode {
    let Arguments { runs, from, seed, only, minutes, follower, masters } = Arguments::parse();
    let seeds = |usual| seed.map_or(from..=from.saturating_add(runs.unwrap_or(usual) - 1), |seed| seed..=seed);
    let mut failed = 0;
    let plays = |simulation| only.is_none_or(|only| only == simulation);
    if plays(Simulation::Sync) {
        failed += seed.map_or_else(
            || play_sync(seeds(1_000_000), follower, masters),
            |seed| replay_sync(seed, follower, masters),
        );
    }
    if plays(Simulation::Engine) {
        let time = minutes.map_or(Duration::MAX, |minutes| Duration::from_secs(minutes.saturating_mul(60)));
        failed += seed.map_or_else(|| play_engine(seeds(100_000), time), replay_engine);
    }
    if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn replay_sync(seed: u64, follower: Follower, masters: Masters) -> u64 {
    let run = sync::replay(seed, follower, masters);
    let violations: String = run.violations.iter().map(|violation| format!("{violation}\n")).collect();
    // A reader such as `head` may stop early.
    write!(std::io::stdout(), "{}{violations}", run.trace).ok();
    (!run.violations.is_empty()).into()
}

fn play_sync(seeds: RangeInclusive<u64>, follower: Follower, masters: Masters) -> u64 {
    let mut tally = Tally::default();
    for seed in seeds {
        tally.add(&sync::run(seed, follower, masters));
        show_progress("sync", tally.runs, tally.failed, 100_000);
    }
    print!("Sync: {tally}");
    tally.failed
}

fn replay_engine(seed: u64) -> u64 {
    let run = engine::run(seed, engine::Options { tells_story: true, planted: None });
    write!(std::io::stdout(), "{}", run.story).ok();
    (!run.violations.is_empty()).into()
}

fn play_engine(seeds: RangeInclusive<u64>, time: Duration) -> u64 {
    let (mut tally, began) = (engine::Tally::default(), Instant::now());
    for seed in seeds.take_while(|_| began.elapsed() < time) {
        let run = engine::run(seed, engine::Options::default());
        run.violations.first().inspect(|(promise, how)| println!("seed {seed}: {promise:?}: {how}"));
        tally.add(&run);
        show_progress("engine", tally.runs, tally.failed, 5000);
    }
    println!("Engine: {tally}That is {:.1} runs a second.", tally.runs as f64 / began.elapsed().as_secs_f64());
    tally.failed
}

fn show_progress(simulation: &str, runs: u64, failed: u64, every: u64) {
    if runs.is_multiple_of(every) {
        eprintln!("{simulation}: {runs} runs so far, {failed} with a violation");
    }
}
