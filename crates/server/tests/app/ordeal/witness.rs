//! Knows the truth about the cluster, and holds what Tidemark shows against it.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tidemark_testkit::{App, Cluster, Hook, Kafka, Member, NEWEST, eventually, includes};

use super::traffic::{self, FLOW, PINNED};
use super::{BROKERS, LISTENER};
use crate::scene::{now, tidemark};

/// They stand at 3 of 10 in each of three partitions, and between them have every broker for a coordinator.
const STUCK: [&str; 6] = ["stuck-1", "stuck-2", "stuck-3", "stuck-4", "stuck-5", "stuck-6"];
const HEALTHY: &str = "healthy";
const REFRESH_MS: i64 = 2_000;

pub struct Witness {
    pub app: App,
    pub looks: usize,
    kafka: Kafka,
    hook: Hook,
    sent: Arc<AtomicI64>,
    /// The highest end shown for each pinned partition.
    ends: [i64; 3],
    _reader: Member,
}

impl Witness {
    pub fn stage(cluster: &Cluster) -> Self {
        let (kafka, hook) =
            (Kafka::new(&BROKERS.map(|id| cluster.broker_address(id)).join(","), NEWEST), Hook::start());
        for topic in [FLOW, "still"] {
            kafka.create_placed_topic(topic, &[&[1, 2, 3], &[2, 3, 1], &[3, 1, 2]]);
        }
        kafka.create_placed_topic(PINNED, &[&[1], &[2], &[3]]);
        (0..3).for_each(|partition| kafka.produce("still", partition, 10));
        kafka.commit_all(&STUCK.map(String::from), "still", &[(0, 3), (1, 3), (2, 3)]);
        let reader = kafka.member_with(
            HEALTHY,
            "app",
            &[FLOW],
            &[("topic.metadata.refresh.interval.ms", "2000")],
            Some(Box::new(|_| (1_000.0, None))),
        );
        let settings = "group = [{ pattern = '^stuck', stall_after = '2s' }]\nrule = [{ name = 'lag', lag_above = 20, groups = ['^stuck'] }]";
        let setup = tidemark(&BROKERS.map(|id| cluster.listener(id, LISTENER).address()).join(",")).config(settings);
        let app = setup
            .flags(&["--refresh", &format!("{REFRESH_MS}ms"), "--stall-after", "2m", "--webhook", &hook.url])
            .start();
        let mut witness =
            Self { app, looks: 0, sent: traffic::start(kafka.clone()), kafka, hook, ends: [0; 3], _reader: reader };
        eventually(|| json!(witness.hook.taken()).to_string(), |told| told.contains("stuck-"));
        witness.await_recovery();
        witness
    }

    /// Everything that must hold at every moment. Returns whether all is current.
    fn look(&mut self) -> bool {
        self.looks += 1;
        let (asked_at, groups, cluster) =
            (now(), self.app.api("groups", &[("sort", "name")])["groups"].take(), self.app.cluster());
        let (healthy, stuck) = groups.as_array().unwrap().split_first().unwrap();
        assert!(
            stuck.len() == STUCK.len() && ["ok", "unknown"].map(Value::from).contains(&healthy["status"]),
            "{groups:#}"
        );
        for group in stuck.iter().filter(|group| group["stale"] == false) {
            let known = 3 - group["unknown_partitions"].as_i64().unwrap();
            assert!(group["lag"].as_i64().unwrap_or(0) == 7 * known && group["status"] != "ok", "{group:#}");
        }
        let age = asked_at - cluster["as_of"].as_i64().unwrap();
        assert!(cluster["stale"] == true || age <= cluster["stale_after_ms"].as_i64().unwrap() + 1_000, "{cluster:#}");
        let is_false = |body: &&Value| {
            !["cluster-stale", "broker-down", "store-failing"].map(Value::from).contains(&body["rule"])
                && (body["state"] != "firing" || body.to_string().contains(HEALTHY))
        };
        assert_eq!(self.hook.taken().iter().find(is_false), None);
        // Scrapers that give up must leave nothing behind.
        drop(self.app.open_stream("/metrics/kafka-exporter", &[]));
        let whole = json!({"stale": false, "unknown_partitions": 0});
        self.look_at_ends() && groups.as_array().unwrap().iter().all(|group| includes(group, &whole))
    }

    fn look_at_ends(&mut self) -> bool {
        let topic = self.app.api("topic", &[("name", PINNED)]);
        let ends = [0, 1, 2]
            .map(|partition| topic["partitions"][partition]["end"].as_i64().filter(|_| topic["stale"] == false));
        for (highest, end) in self.ends.iter_mut().zip(ends).filter_map(|(highest, end)| Some((highest, end?))) {
            assert!((*highest..=self.sent.load(Ordering::SeqCst)).contains(&end), "{highest}: {topic:#}");
            *highest = end;
        }
        ends.iter().all(Option::is_some)
    }

    pub fn watch_for(&mut self, span: Duration) {
        let began = Instant::now();
        while began.elapsed() < span {
            self.look();
            std::thread::sleep(Duration::from_millis(400));
        }
    }

    /// Until Tidemark shows records that are sent from now on.
    pub fn await_progress_on(&mut self, brokers: &[usize]) {
        let sent = self.sent.load(Ordering::SeqCst);
        let look = || {
            self.watch_for(Duration::from_millis(1));
            (self.ends, self.app.cluster())
        };
        eventually(look, |(ends, _)| brokers.iter().all(|id| ends[id - 1] > sent));
    }

    /// How many polls, of those that begin once Kafka itself is whole again, it takes for all to be current.
    pub fn await_recovery(&mut self) -> u64 {
        self.kafka.await_whole(BROKERS.len());
        STUCK.into_iter().for_each(|group| drop(self.kafka.commits(group, "still")));
        let polls = |app: &App| app.cluster()["counts"]["polls"].as_u64().unwrap();
        let under_way = polls(&self.app) + 1;
        let (_, taken) =
            eventually(|| (self.look(), polls(&self.app).saturating_sub(under_way)), |(is_current, _)| *is_current);
        self.await_progress_on(&BROKERS);
        taken
    }
}
