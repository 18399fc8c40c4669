use super::*;

fn tally(follower: Follower, runs: u64) -> Tally {
    let mut tally = Tally::default();
    (0..runs).for_each(|seed| tally.add(&run(seed, follower, Masters::Any)));
    tally
}

#[test]
fn no_edit_is_lost_and_the_copies_converge() {
    let tally = tally(Follower::Ours, 4000);
    assert_eq!(tally.failed, 0, "{tally}See why with: cargo run -p equitri-simulator -- --seed SEED");
    // A follower that gave up every write would lose none in silence.
    let Writes { all, confirmed, rejected, cancelled, overruled_needlessly, .. } = tally.writes;
    assert!(confirmed > all * 2 / 3 && overruled_needlessly < all * 35 / 1000, "{tally}");
    assert!(rejected > 0 && cancelled > 0, "{tally}");
}

#[test]
fn seeds_that_once_failed_pass() {
    for seed in [321_026, 375_981, 526_734, 642_202, 645_325, 851_073, 960_952, 1_635_158, 1_659_114] {
        assert_eq!(run(seed, Follower::Ours, Masters::Tidy).violations, [], "seed {seed}");
    }
    for seed in [
        71_192, 110_808, 202_650, 263_362, 421_257, 5_143_062, 5_264_246, 5_497_049, 5_922_141, 7_741_924, 9_168_002,
        11_671_852,
    ] {
        assert_eq!(run(seed, Follower::Ours, Masters::Any).violations, [], "seed {seed}");
    }
}

#[test]
fn the_checks_catch_each_faulty_follower() {
    for (follower, kinds) in [
        (Follower::Literal, &[Kind::FollowerEditLost, Kind::MasterEditLost, Kind::CopiesDiffer][..]),
        (Follower::NoReadBack, &[Kind::FollowerEditLost, Kind::MasterEditLost]),
        (Follower::SkipRefusedCounts, &[Kind::MasterEditLost]),
        (Follower::NoDailyFetch, &[Kind::CopiesDiffer]),
        (Follower::NoLoopLimit, &[Kind::Wire]),
    ] {
        for kind in kinds {
            let caught =
                |seed| run(seed, follower, Masters::Any).violations.iter().any(|violation| violation.kind == *kind);
            assert!((0..3000).any(caught), "{follower:?} never shows that {kind}");
        }
    }
}

#[test]
fn a_seed_replays_its_failure_step_by_step() {
    let mut runs = (0..100).map(|seed| run(seed, Follower::NoReadBack, Masters::Any));
    let failed = runs.find(|run| run.violations.first().is_some_and(|it| it.kind == Kind::FollowerEditLost)).unwrap();
    let replayed = replay(failed.seed, Follower::NoReadBack, Masters::Any);
    assert_eq!(replayed, replay(failed.seed, Follower::NoReadBack, Masters::Any));
    assert_eq!((&replayed.violations, replayed.writes), (&failed.violations, failed.writes));
    assert!(replayed.trace.contains(&format!("VIOLATION: {}", failed.violations[0])), "{}", replayed.trace);
}
