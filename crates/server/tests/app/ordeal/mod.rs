//! A seeded run of faults on three brokers under traffic. `ORDEAL_MINUTES` and `ORDEAL_SEED` make it longer or other.
#![cfg(target_os = "linux")]

mod traffic;
mod witness;

use std::time::{Duration, Instant};

use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use tidemark_testkit::{Cluster, ClusterOptions, Weather};

use self::witness::Witness;
use crate::footprint::Footprint;

const BROKERS: [usize; 3] = [1, 2, 3];
const LISTENER: &str = "WATCHED";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Kill(usize),
    Freeze(usize),
    Slow(usize),
    BlackHole(usize),
    AllAway,
}

impl Fault {
    fn set(self, cluster: &mut Cluster, is_on: bool) {
        let signal = |cluster: &Cluster, id| cluster.process(id).signal(if is_on { "STOP" } else { "CONT" });
        let weather = |id, weather| cluster.listener(id, LISTENER).set(if is_on { weather } else { Weather::Clear });
        match self {
            Fault::Kill(id) if is_on => cluster.kill_broker(id),
            Fault::Kill(id) => cluster.start_broker(id).unwrap(),
            Fault::Freeze(id) => signal(cluster, id),
            Fault::Slow(id) => weather(id, Weather::Slow(Duration::from_millis(150))),
            Fault::BlackHole(id) => weather(id, Weather::BlackHole),
            Fault::AllAway => BROKERS.into_iter().for_each(|id| signal(cluster, id)),
        }
    }

    fn spares(self, broker: usize) -> bool {
        ![Fault::AllAway, Fault::Kill(broker), Fault::Freeze(broker), Fault::BlackHole(broker)].contains(&self)
    }
}

#[test]
fn nothing_false_is_shown_while_the_cluster_breaks() {
    let setting = |name, usual| std::env::var(name).map_or(usual, |text| text.parse::<u64>().unwrap());
    let (minutes, mut random) = (setting("ORDEAL_MINUTES", 0), StdRng::seed_from_u64(setting("ORDEAL_SEED", 1)));
    let settings = "offsets.topic.replication.factor=3\noffsets.topic.num.partitions=6\nleader.imbalance.check.interval.seconds=10".to_owned();
    let mut cluster = Cluster::start(&ClusterOptions {
        brokers: 3,
        settings,
        listeners: vec![(LISTENER, "PLAINTEXT")],
        ..Default::default()
    })
    .unwrap();
    let mut witness = Witness::stage(&cluster);
    let (began, at_first) = (Instant::now(), Footprint::of(&witness.app));
    let mut is_first_round = true;
    while std::mem::take(&mut is_first_round) || began.elapsed().as_secs() < 60 * minutes {
        let mut faults = Vec::from(
            [Fault::Kill, Fault::Freeze, Fault::Slow, Fault::BlackHole].map(|fault| fault(random.random_range(1..=3))),
        );
        faults.push(Fault::AllAway);
        faults.shuffle(&mut random);
        for fault in faults {
            let lasts = Duration::from_secs(if minutes == 0 {
                15
            } else if fault == Fault::AllAway {
                150
            } else {
                random.random_range(15..50)
            });
            let (since, before) = (Instant::now(), Footprint::of(&witness.app));
            fault.set(&mut cluster, true);
            witness.watch_for(lasts);
            witness.await_progress_on(&Vec::from_iter(BROKERS.into_iter().filter(|id| fault.spares(*id))));
            let busy = (Footprint::of(&witness.app).cpu - before.cpu).div_duration_f64(since.elapsed());
            fault.set(&mut cluster, false);
            let polls = witness.await_recovery();
            println!(
                "{:>5} s: {fault:?} for {} s, {:.0}% of a core, fresh at poll {polls}",
                began.elapsed().as_secs(),
                lasts.as_secs(),
                busy * 100.0
            );
            assert!(busy < 0.5 && polls <= 3, "{fault:?}");
        }
    }
    println!("{} looks; at first {at_first:?}", witness.looks);
    println!("at last {:?}", at_first.await_again(&witness.app));
}
