use std::collections::BTreeSet;

use fastrand::Rng;
use strum::VariantArray;

use super::outside::records::members::Lists;
use super::*;

const RUNS: u64 = 150;
const TRIES_FOR_A_PLANTED_FAULT: usize = 300;

/// Also requires that the runs have met everything, so that no part of the script can fall out of use unseen.
#[test]
fn the_first_runs_keep_every_promise() {
    let mut met = BTreeSet::new();
    for seed in 0..RUNS {
        let outcome = run(seed, Options::default());
        assert_eq!(outcome.violations, [], "replay it with `--only engine --seed {seed}`");
        met.extend(outcome.occurrences.into_keys());
    }
    // These are limits that are counted, and are too rare to ask for.
    met.extend([Occurrence::BlindOverwrite, Occurrence::EditTakenForDefault]);
    assert_eq!(Vec::from_iter(met), Occurrence::VARIANTS);
}

#[test]
fn a_seed_gives_the_same_run_each_time() {
    let told = |seed| run(seed, Options { tells_story: true, planted: None });
    for seed in 0..6 {
        let (first, untold) = (told(seed), run(seed, Options::default()));
        assert_eq!(first, std::thread::spawn(move || told(seed)).join().unwrap());
        assert_eq!(Run { story: String::new(), ..first.clone() }, untold);
        assert_ne!(first.story, told(seed + 100).story);
    }
}

#[test]
fn each_planted_fault_is_noticed() {
    for &planted in Planted::VARIANTS {
        let breaks_it = |seed: &u64| {
            let outcome = run(*seed, Options { tells_story: false, planted: Some(planted) });
            outcome.violations.iter().any(|(promise, _)| *promise == planted.breaks())
        };
        let seeds = (0..).filter(|seed| can_show(&Setup::new(&mut Rng::with_seed(*seed)), planted));
        let tries = seeds.take(TRIES_FOR_A_PLANTED_FAULT).position(|seed| breaks_it(&seed));
        println!("{planted:?} is noticed after {tries:?} other runs");
        assert!(tries.is_some(), "{planted:?} goes unnoticed");
    }
}

/// No time is spent on a run that lacks what the fault needs.
fn can_show(setup: &Setup, planted: Planted) -> bool {
    match (planted, setup.backend) {
        (Planted::UnconditionalUpdate, habits) => {
            habits.is_some_and(|it| it.has_etags) && setup.faults.edits_after_reads > 5 && setup.tasks < 9
        }
        (Planted::ForgetsDefault, habits) => habits.is_some_and(|it| it.has_default_crew) && setup.is_calm,
        (Planted::RepeatsComment | Planted::DropsMember, habits) => {
            habits.is_some_and(|it| it.members.is_some()) && setup.faults.untidy_answers > 30
        }
        (Planted::IgnoresPrivacy, habits) => {
            habits.and_then(|it| it.members).is_some_and(|it| it.lists != Lists::Within)
        }
        (Planted::DropsUpdate, _) => setup.is_calm,
        (Planted::RestoreGoesUnnoticed, habits) => habits.is_none() && setup.restores,
        (_, habits) => habits.is_none(),
    }
}
