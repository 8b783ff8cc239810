//! Runs the judge beside a model of a topic and its consumers, in which the fate of every record is known, and checks
//! the properties of `docs/contributing.md` at each poll. A seed decides everything, so a failing seed replays exactly.
//!
//! - `SIMULATION_SEEDS=0..100000` sets the seeds.
//! - `SIMULATION_SEEDS=4711` replays one seed, and prints each poll.

mod consumer;
mod coordinator;
mod log;
mod monitor;
mod properties;
#[path = "../simulation/seeds.rs"]
mod seeds;
mod story;
mod world;

use self::properties::{Checker, Counts};
use self::story::Story;
use self::world::World;

fn run(seed: u64, is_replay: bool) -> Result<Counts, String> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let story = Story::draw(&mut rng);
    if is_replay {
        println!("{story:#?}");
    }
    let mut world = World::new(story, rng);
    let mut monitor = monitor::Monitor::new(&story);
    let mut checker = Checker::default();
    while world.now < story.ends_at {
        world.tick();
        let Some(poll) = monitor.poll_if_due(&world) else { continue };
        if is_replay {
            println!("{} {poll}", world.now);
        }
        if checker.is_beyond_stated_limits(&world, &poll) {
            return Ok(checker.counts);
        }
        checker.check_poll(&world, &poll).map_err(|broken| format!("at {} s: {broken}", world.now))?;
    }
    checker.finish(&world)
}

#[test]
fn every_property_holds() {
    let seeds = seeds::from_environment(0..1_000);
    let counts = seeds::run_all(seeds.clone(), run, Counts::add);
    println!("seeds {seeds:?}: {counts:#?}");
    assert!(seeds.end - seeds.start < 1_000 || counts.has_every_kind(), "{counts:?}");
}
