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
mod world;

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use self::world::{Totals, World};

const DEFAULT_SEEDS: Range<u64> = 0..3_000;

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("SIMULATION_SEEDS") else { return DEFAULT_SEEDS };
    let number = |text: &str| text.parse::<u64>().expect("SIMULATION_SEEDS is a number, or FIRST..END");
    text.split_once("..").map_or_else(|| number(&text)..number(&text) + 1, |(first, end)| number(first)..number(end))
}

#[test]
fn every_promise_holds() {
    let seeds = seeds();
    let is_replay = seeds.end - seeds.start == 1;
    let next_seed = AtomicU64::new(seeds.start);
    let run_seeds = || {
        let mut totals = Totals::default();
        while let seed = next_seed.fetch_add(1, Ordering::Relaxed)
            && seed < seeds.end
        {
            let outcome = World::new(seed, is_replay).run();
            totals.add(&outcome.unwrap_or_else(|broken| {
                next_seed.store(seeds.end, Ordering::Relaxed);
                panic!("{broken}\nreplay it with SIMULATION_SEEDS={seed}")
            }));
        }
        totals
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let mut totals = Totals::default();
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(run_seeds)).collect();
        workers.into_iter().for_each(|worker| totals.add(&worker.join().unwrap()));
    });
    println!("seeds {seeds:?}: {totals:?}");
    assert!(is_replay || (totals.notifications > 0 && totals.updates > 0 && totals.takeovers > 0), "{totals:?}");
}

#[test]
fn a_seed_replays_exactly() {
    for seed in 0..20 {
        assert_eq!(World::new(seed, false).run(), World::new(seed, false).run());
    }
}
