//! A broker with 500 topics of 20 partitions, and 5,000 groups that read one each.
//!
//! One topic in five is busy: in each round its partitions get a record, and its groups commit. Group G stays G % 4
//! records behind on every partition, so any monitor's answer can be checked.

use std::ops::RangeInclusive;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::stage::{Membership, RawClient};
use crate::{Cluster, ClusterOptions, Kafka, Writer};

pub const ROUND: Duration = Duration::from_secs(5);
pub const PARTITIONS: i32 = 20;
pub const TOPICS: usize = 500;
/// A listener behind a proxy.
pub const DISTANT: &str = "DISTANT";
/// A further group, which reads every topic.
pub const WIDE_GROUP: &str = "team-0.everything-0";
const GROUPS_IN_TOPIC: usize = 10;
const BUSY_EVERY: usize = 5;
const FIRST_RECORDS: usize = 4;
const CONNECTIONS: usize = 16;

pub struct Fleet {
    pub cluster: Cluster,
    /// How often a busy group repeats its commit in each round.
    pub commits_in_round: usize,
    traffic: Traffic,
}

struct Traffic {
    kafka: Kafka,
    writer: Writer,
    ends: Vec<i64>,
    groups: Vec<Membership>,
    has_wide_group: bool,
}

/// The fleet as a monitor finds it.
pub struct Scene<'a> {
    pub cluster: &'a Cluster,
    pub series: usize,
    /// Records that came after the last commits.
    pub unread: i64,
    /// In a busy topic a round may come between a record and its commit, and again between a monitor's two readings.
    pub slack: i64,
}

fn topic_name(topic: usize) -> String {
    format!("team-{}.events-{topic}", topic / 10)
}

fn group_name(group: usize) -> String {
    format!("team-{}.service-{group}", group / 100)
}

fn topic_of(group: usize) -> usize {
    group / GROUPS_IN_TOPIC % TOPICS
}

fn is_busy(topic: usize) -> bool {
    topic.is_multiple_of(BUSY_EVERY)
}

impl Scene<'_> {
    pub fn right_lags(&self, group: usize, topic: usize) -> RangeInclusive<i64> {
        let behind = group as i64 % 4 + self.unread;
        behind..=behind + if is_busy(topic) { self.slack } else { 0 }
    }
}

impl Fleet {
    pub fn load() -> Result<Self> {
        eprintln!("Loading a broker with {} partitions", TOPICS * PARTITIONS as usize);
        let options = ClusterOptions {
            listeners: vec![(DISTANT, "PLAINTEXT")],
            is_full_speed: true,
            ..ClusterOptions::default()
        };
        let cluster = Cluster::start(&options)?;
        let kafka = cluster.kafka();
        Vec::from_iter((0..TOPICS).map(topic_name)).chunks(50).for_each(|names| kafka.create_topics(names, PARTITIONS));
        let writer = kafka.writer(&[("linger.ms", "50"), ("topic.metadata.refresh.interval.ms", "300000")]);
        let mut traffic = Traffic { kafka, writer, ends: vec![0; TOPICS], groups: Vec::new(), has_wide_group: false };
        traffic.produce(|_| true, FIRST_RECORDS);
        // A client's search for the coordinator is what creates the offsets topic.
        traffic.kafka.commit(&group_name(0), &topic_name(0), &[(0, 0)]);
        let mut fleet = Self { cluster, commits_in_round: 1, traffic };
        fleet.grow(1);
        Ok(fleet)
    }

    /// To so many times the usual groups.
    pub fn grow(&mut self, times: usize) {
        self.traffic.groups.resize(times * TOPICS * GROUPS_IN_TOPIC, Membership::default());
        self.traffic.commit(|_| true);
    }

    pub fn add_members(&mut self) {
        self.traffic.for_each_group(|client, group, member| {
            *member = client.consume(&group_name(group), &topic_name(topic_of(group)), PARTITIONS);
        });
    }

    pub fn set_wide_group(&mut self, exists: bool) {
        self.traffic.has_wide_group = exists;
        if exists { self.traffic.commit(|_| false) } else { self.traffic.kafka.delete_group(WIDE_GROUP) }
    }

    /// Also returns the partition commits a second that the broker took meanwhile.
    pub fn while_busy<T>(&mut self, round: Duration, work: impl FnOnce(&Scene<'_>) -> T) -> (T, f64) {
        let (scene, began) =
            (Scene { cluster: &self.cluster, series: self.traffic.series(), unread: 0, slack: 2 }, Instant::now());
        let (traffic, repeats, (running, stopped)) = (&mut self.traffic, self.commits_in_round, channel::<()>());
        std::thread::scope(|scope| {
            let rounds = scope.spawn(move || {
                let has_stopped = |rounds: &u32| {
                    traffic.produce(is_busy, 1);
                    (0..repeats).for_each(|_| traffic.commit(is_busy));
                    stopped.recv_timeout((round * *rounds).saturating_sub(began.elapsed()))
                        != Err(RecvTimeoutError::Timeout)
                };
                (1..u32::MAX).find(has_stopped).unwrap_or_default()
            });
            let outcome = (work(&scene), drop(running)).0;
            let commits = rounds.join().expect("the traffic flows") as usize * repeats * scene.series / BUSY_EVERY;
            (outcome, commits as f64 / began.elapsed().as_secs_f64())
        })
    }

    /// Every partition has a record that no group reads.
    pub fn while_stalled<T>(&mut self, work: impl FnOnce(&Scene<'_>) -> T) -> T {
        self.traffic.produce(|_| true, 1);
        let outcome = work(&Scene { cluster: &self.cluster, series: self.traffic.series(), unread: 1, slack: 0 });
        self.traffic.commit(|_| true);
        outcome
    }
}

impl Traffic {
    fn series(&self) -> usize {
        (self.groups.len() + if self.has_wide_group { TOPICS } else { 0 }) * PARTITIONS as usize
    }

    fn produce(&mut self, is_chosen: fn(usize) -> bool, records: usize) {
        for topic in (0..TOPICS).filter(|topic| is_chosen(*topic)) {
            let name = topic_name(topic);
            (0..PARTITIONS).for_each(|partition| self.writer.queue(&name, partition, records, None, |_| String::new()));
            self.ends[topic] += records as i64;
        }
        self.writer.flush();
    }

    fn commit(&mut self, is_chosen: fn(usize) -> bool) {
        let ends = Vec::from_iter((0..TOPICS).map(topic_name).zip(self.ends.clone()));
        self.for_each_group(|client, group, member| {
            if is_chosen(topic_of(group)) {
                let (topic, end) = ends[topic_of(group)].clone();
                client.commit(&group_name(group), member, &[(topic, end - group as i64 % 4)], PARTITIONS);
            }
        });
        if self.has_wide_group {
            self.kafka.raw_client().commit(WIDE_GROUP, &Membership::default(), &ends, PARTITIONS);
        }
    }

    fn for_each_group(&mut self, act: impl Fn(&mut RawClient, usize, &mut Membership) + Sync) {
        let (share, act) = (self.groups.len().div_ceil(CONNECTIONS), &act);
        std::thread::scope(|scope| {
            for (first, members) in (0..).step_by(share).zip(self.groups.chunks_mut(share)) {
                let mut client = self.kafka.raw_client();
                scope.spawn(move || (first..).zip(members).for_each(|(group, member)| act(&mut client, group, member)));
            }
        });
    }
}
