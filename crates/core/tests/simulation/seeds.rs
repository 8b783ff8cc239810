//! Runs a simulation for a range of seeds, on every core.

use std::fmt::Display;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

const MAX_FAILURES: usize = 10;

pub fn from_environment(default: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("SIMULATION_SEEDS") else { return default };
    let number = |text: &str| text.parse::<u64>().expect("SIMULATION_SEEDS is a number, or FIRST..END");
    text.split_once("..").map_or_else(|| number(&text)..number(&text) + 1, |(first, end)| number(first)..number(end))
}

/// Returns the sum of the runs' results, and panics if any run fails. `run` also gets whether its seed is the only one.
pub fn run_all<T: Default + Send, E: Display>(
    seeds: Range<u64>,
    run: impl Fn(u64, bool) -> Result<T, E> + Sync,
    add: impl Fn(&mut T, &T) + Sync,
) -> T {
    let is_replay = seeds.end - seeds.start == 1;
    let next_seed = AtomicU64::new(seeds.start);
    let results = Mutex::new((T::default(), Vec::new()));
    let run_seeds = || {
        while let seed = next_seed.fetch_add(1, Ordering::Relaxed)
            && seed < seeds.end
        {
            let outcome = run(seed, is_replay);
            let (totals, failures) = &mut *results.lock().unwrap();
            match outcome {
                Ok(run) => add(totals, &run),
                Err(_) if failures.len() >= MAX_FAILURES => return,
                Err(broken) => failures.push(format!("SIMULATION_SEEDS={seed} {broken}")),
            }
        }
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| (0..threads).for_each(|_| _ = scope.spawn(run_seeds)));
    let (totals, failures) = results.into_inner().unwrap();
    assert!(failures.is_empty(), "these seeds fail:\n{}", failures.join("\n"));
    totals
}
