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
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use self::world::{Totals, World};

const DEFAULT_SEEDS: Range<u64> = 0..3_000;
const MAX_FAILURES: usize = 10;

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
    let results = Mutex::new((Totals::default(), Vec::new()));
    let run_seeds = || {
        while let seed = next_seed.fetch_add(1, Ordering::Relaxed)
            && seed < seeds.end
        {
            let outcome = World::new(seed, is_replay).run();
            let (totals, failures) = &mut *results.lock().unwrap();
            match outcome {
                Ok(run) => totals.add(&run),
                Err(_) if failures.len() >= MAX_FAILURES => return,
                Err(broken) => failures.push(format!("SIMULATION_SEEDS={seed} {broken}")),
            }
        }
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| (0..threads).for_each(|_| _ = scope.spawn(run_seeds)));
    let (totals, failures) = results.into_inner().unwrap();
    assert!(failures.is_empty(), "these seeds fail:\n{}", failures.join("\n"));
    println!("seeds {seeds:?}: {totals:?}");
    assert!(is_replay || (totals.notifications > 0 && totals.updates > 0 && totals.takeovers > 0), "{totals:?}");
}

#[test]
fn a_seed_replays_exactly() {
    for seed in 0..20 {
        assert_eq!(World::new(seed, false).run(), World::new(seed, false).run());
    }
}
