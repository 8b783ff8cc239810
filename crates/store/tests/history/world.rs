//! A seeded cluster in which everything happens now and then.

use std::sync::Arc;

use tidemark_core::*;
use tidemark_types::{GroupState, GroupType, Millis, Name, Owner};

/// Names that a careless store would confuse, or run.
pub const GROUPS: [&str; 3] = ["billing", "Billing", "'; DROP TABLE series; --\n\0"];
/// One is wider than a block.
pub const TOPICS: [(&str, usize); 2] = [("narrow", 2), ("wide", 35)];

pub struct World {
    state: u64,
    ends: Vec<Vec<i64>>,
    commits: Vec<Vec<Vec<i64>>>,
}

impl World {
    pub fn new(seed: u64) -> Self {
        let ends: Vec<_> = TOPICS.iter().map(|(_, partitions)| vec![1_000; *partitions]).collect();
        Self { state: seed, commits: vec![ends.clone(); GROUPS.len()], ends }
    }

    /// Its own generator, since the fixture of the stored format depends on the sequence.
    fn below(&mut self, bound: i64) -> i64 {
        self.state = self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.state >> 33) as i64 % bound
    }

    fn rarely(&mut self) -> bool {
        self.below(40) == 0
    }

    pub fn poll(&mut self, at: Millis, refresh_ms: Millis) -> Observation {
        let cluster = ClusterFacts {
            refresh_ms,
            brokers: vec![Broker { id: 1, host: "k1".into(), port: 9092 }],
            ..ClusterFacts::default()
        };
        let topics = (0..TOPICS.len()).map(|topic| (TOPICS[topic].0.into(), self.topic(topic))).collect();
        let groups =
            (0..GROUPS.len()).filter_map(|group| Some((Name::from(GROUPS[group]), self.group(group, at)?))).collect();
        Observation { at, duration_ms: self.below(50), cluster, topics, groups }
    }

    fn topic(&mut self, topic: usize) -> Topic {
        let partition = |partition| {
            self.ends[topic][partition] += self.below(30) * (partition as i64 % 3);
            let end = self.ends[topic][partition];
            let log = Log {
                start: (!self.rarely()).then_some(end / 500 * 100),
                stable: Some(end - i64::from(self.rarely())),
                end,
            };
            let placement = Placement { leader: Some(1), replicas: vec![1], in_sync: vec![1] };
            TopicPartition {
                placement,
                log: if partition == 1 && self.rarely() { Err("no leader".into()) } else { Ok(log) },
            }
        };
        Topic { id: Some(u128::MAX - topic as u128), partitions: (0..TOPICS[topic].1).map(partition).collect() }
    }

    fn group(&mut self, group: usize, at: Millis) -> Option<GroupReading> {
        let identity = Arc::new(Owner {
            member_id: format!("m-{}", u8::from(self.rarely())).into(),
            client_id: "app".into(),
            host: "/10.0.0.7".into(),
        });
        let members = Some(vec![RosterMember { identity, partitions: 37 }]);
        let roster = Roster { state: GroupState::Stable, members, ..Roster::unseen(GroupType::Classic) };
        if group > 0 && self.rarely() {
            let roster = Roster { fault: Some("no coordinator".into()), ..roster };
            return (group == 1).then(|| GroupReading { roster, topics: Default::default() });
        }
        let mut cursors =
            |topic: usize| (0..TOPICS[topic].1).map(|partition| self.cursor(group, topic, partition, at)).collect();
        Some(GroupReading {
            roster,
            topics: Arc::new((0..=group.min(1)).map(|topic| (TOPICS[topic].0.into(), cursors(topic))).collect()),
        })
    }

    fn cursor(&mut self, group: usize, topic: usize, partition: usize, at: Millis) -> Cursor {
        let is_stuck = group == 2 && partition == 34;
        if !is_stuck {
            self.commits[group][topic][partition] =
                self.ends[topic][partition] - self.below(20) * (partition as i64 % 3);
        }
        let from = self.commits[group][topic][partition];
        let probe =
            Probe { at, from, to: from + 1, readable: 1, first_offset: Some(from), first_timestamp: Some(at - 7) };
        Cursor {
            partition: partition as i32,
            committed: (partition != 5).then_some(from),
            owner: (partition != 6).then_some(0),
            untouched_since: (partition == 0).then_some(5),
            done_ahead: i64::from(partition == 7),
            probe: self.rarely().then(|| Arc::new(probe)),
        }
    }
}
