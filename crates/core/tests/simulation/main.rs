//! Runs several alert machines against a fake database, clock, cluster and receivers, and checks the promises of
//! `docs/alerts.md` after each step. A seed decides everything, so a failing seed replays exactly.
//!
//! - `SIMULATION_SEEDS=0..1000000` sets the seeds. `./x simulate` runs that many in an optimised build.
//! - `SIMULATION_SEEDS=4711` replays one seed, and prints what happened.

mod database;
mod kafka;
mod poller;
mod promises;
mod receivers;
mod records;
mod scenario;
mod seeds;
mod world;

use self::world::{Totals, World};

#[test]
fn every_promise_holds() {
    let seeds = seeds::from_environment(0..3_000);
    let is_replay = seeds.end - seeds.start == 1;
    let totals = seeds::run_all(seeds.clone(), |seed, is_replay| World::new(seed, is_replay).run(), Totals::add);
    println!("seeds {seeds:?}: {totals:?}");
    assert!(is_replay || (totals.notifications > 0 && totals.updates > 0 && totals.takeovers > 0), "{totals:?}");
}

#[test]
fn a_seed_replays_exactly() {
    for seed in 0..20 {
        assert_eq!(World::new(seed, false).run(), World::new(seed, false).run());
    }
}
