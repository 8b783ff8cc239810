//! Injects seeded faults into three brokers under traffic. `CHAOS_MINUTES` sets the length, and `CHAOS_SEED` the seed.
#![cfg(target_os = "linux")]

mod checker;
mod replicas;
mod traffic;

use std::time::{Duration, Instant};

use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use tidemark_testkit::{Cluster, ClusterOptions, NetworkCondition};

use self::checker::{BROKERS, Checker, LISTENER};
use crate::support::resource_usage::ResourceUsage;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Kill(usize),
    Freeze(usize),
    Slow(usize),
    BlackHole(usize),
    FreezeAll,
}

impl Fault {
    fn set(self, cluster: &mut Cluster, is_on: bool) {
        let signal = |cluster: &Cluster, id| cluster.process(id).signal(if is_on { "STOP" } else { "CONT" });
        let set_network = |id, condition| {
            cluster.listener(id, LISTENER).set_condition(if is_on { condition } else { NetworkCondition::Normal })
        };
        match self {
            Fault::Kill(id) if is_on => cluster.kill_broker(id),
            Fault::Kill(id) => cluster.start_broker(id).unwrap(),
            Fault::Freeze(id) => signal(cluster, id),
            Fault::Slow(id) => set_network(id, NetworkCondition::Slow(Duration::from_millis(150))),
            Fault::BlackHole(id) => set_network(id, NetworkCondition::BlackHole),
            Fault::FreezeAll => BROKERS.into_iter().for_each(|id| signal(cluster, id)),
        }
    }

    fn leaves_reachable(self, broker: usize) -> bool {
        ![Fault::FreezeAll, Fault::Kill(broker), Fault::Freeze(broker), Fault::BlackHole(broker)].contains(&self)
    }
}

fn env_number(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

#[test]
fn no_wrong_figure_is_shown_while_brokers_fail() {
    let minutes = env_number("CHAOS_MINUTES", 0);
    let mut random = StdRng::seed_from_u64(env_number("CHAOS_SEED", 1));
    let settings = "offsets.topic.replication.factor=3\noffsets.topic.num.partitions=6\nleader.imbalance.check.interval.seconds=10".to_owned();
    let mut cluster = Cluster::start(&ClusterOptions {
        brokers: 3,
        settings,
        listeners: vec![(LISTENER, "PLAINTEXT")],
        ..Default::default()
    })
    .unwrap();
    let mut checker = Checker::start(&cluster);
    let started_at = Instant::now();
    let baseline = ResourceUsage::read(&checker.app);
    let mut is_first_round = true;
    while std::mem::take(&mut is_first_round) || started_at.elapsed().as_secs() < 60 * minutes {
        let mut faults = Vec::from(
            [Fault::Kill, Fault::Freeze, Fault::Slow, Fault::BlackHole].map(|fault| fault(random.random_range(1..=3))),
        );
        faults.push(Fault::FreezeAll);
        faults.shuffle(&mut random);
        for fault in faults {
            let duration = Duration::from_secs(if minutes == 0 {
                15
            } else if fault == Fault::FreezeAll {
                150
            } else {
                random.random_range(15..50)
            });
            let since = Instant::now();
            let before = ResourceUsage::read(&checker.app);
            fault.set(&mut cluster, true);
            checker.check_for(duration);
            checker.await_progress_on(&Vec::from_iter(BROKERS.into_iter().filter(|id| fault.leaves_reachable(*id))));
            let core_share = (ResourceUsage::read(&checker.app).cpu - before.cpu).div_duration_f64(since.elapsed());
            fault.set(&mut cluster, false);
            let polls = checker.await_recovery();
            println!(
                "{:>5} s: {fault:?} for {} s, {:.0}% of a core, current again at poll {polls}",
                started_at.elapsed().as_secs(),
                duration.as_secs(),
                core_share * 100.0
            );
            assert!(core_share < 0.5 && polls <= 3, "{fault:?}");
        }
    }
    println!("{} checks; usage at the start: {baseline:?}", checker.checks);
    println!("usage at the end: {:?}", baseline.await_baseline(&checker.app));
}
