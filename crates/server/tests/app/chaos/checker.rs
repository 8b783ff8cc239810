//! Sets up groups whose true figures are known, and checks what Tidemark shows against them.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tidemark_testkit::{App, Cluster, Kafka, Member, NEWEST, WebhookServer, eventually, includes};

use super::traffic::{self, FLOW, PINNED};
use crate::support::fixture::{app_builder, now_ms};

pub const BROKERS: [usize; 3] = [1, 2, 3];
/// The listener through which Tidemark connects. Its proxies inject the network faults.
pub const LISTENER: &str = "WATCHED";
/// Groups with a commit of 3 and an end of 10 on each of three partitions. Every broker coordinates at least one.
const STUCK: [&str; 6] = ["stuck-1", "stuck-2", "stuck-3", "stuck-4", "stuck-5", "stuck-6"];
const HEALTHY: &str = "healthy";
const REFRESH_MS: i64 = 2_000;

pub struct Checker {
    pub app: App,
    pub checks: usize,
    kafka: Kafka,
    webhook: WebhookServer,
    sent: Arc<AtomicI64>,
    /// The highest end offset shown so far for each pinned partition.
    ends: [i64; 3],
    _reader: Member,
}

impl Checker {
    pub fn start(cluster: &Cluster) -> Self {
        let kafka = Kafka::new(&BROKERS.map(|id| cluster.broker_address(id)).join(","), NEWEST);
        let webhook = WebhookServer::start();
        for topic in [FLOW, "still"] {
            kafka.create_topic_with_replicas(topic, &[&[1, 2, 3], &[2, 3, 1], &[3, 1, 2]]);
        }
        kafka.create_topic_with_replicas(PINNED, &[&[1], &[2], &[3]]);
        (0..3).for_each(|partition| kafka.produce("still", partition, 10));
        kafka.commit_all(&STUCK.map(String::from), "still", &[(0, 3), (1, 3), (2, 3)]);
        let reader = kafka.join_group_with(
            HEALTHY,
            "app",
            &[FLOW],
            &[("topic.metadata.refresh.interval.ms", "2000")],
            Some(Box::new(|_| (1_000.0, None))),
        );
        let settings = "group = [{ pattern = '^stuck', stall_after = '2s' }]\nrule = [{ name = 'lag', lag_above = 20, groups = ['^stuck'] }]";
        let builder =
            app_builder(&BROKERS.map(|id| cluster.listener(id, LISTENER).address()).join(",")).config(settings);
        let app = builder
            .flags(&["--refresh", &format!("{REFRESH_MS}ms"), "--stall-after", "2m", "--webhook", &webhook.url])
            .start();
        let mut checker =
            Self { app, checks: 0, sent: traffic::start(kafka.clone()), kafka, webhook, ends: [0; 3], _reader: reader };
        eventually(|| json!(checker.webhook.accepted()).to_string(), |notifications| notifications.contains("stuck-"));
        checker.await_recovery();
        checker
    }

    /// Asserts everything that must hold at every moment. Returns whether all figures are current.
    fn check_once(&mut self) -> bool {
        self.checks += 1;
        let asked_at = now_ms();
        let groups = self.app.api("groups", &[("sort", "name")])["groups"].take();
        let cluster = self.app.cluster();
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
        let is_false_alarm = |body: &&Value| {
            !["cluster-stale", "broker-down", "store-failing"].map(Value::from).contains(&body["rule"])
                && (body["state"] != "firing" || body.to_string().contains(HEALTHY))
        };
        assert_eq!(self.webhook.accepted().iter().find(is_false_alarm), None);
        // Abandon a scrape, which must not leak anything.
        drop(self.app.open_stream("/metrics/kafka-exporter", &[]));
        let expected = json!({"stale": false, "unknown_partitions": 0});
        self.check_end_offsets() && groups.as_array().unwrap().iter().all(|group| includes(group, &expected))
    }

    fn check_end_offsets(&mut self) -> bool {
        let topic = self.app.api("topic", &[("name", PINNED)]);
        let ends = [0, 1, 2]
            .map(|partition| topic["partitions"][partition]["end"].as_i64().filter(|_| topic["stale"] == false));
        for (highest, end) in self.ends.iter_mut().zip(ends).filter_map(|(highest, end)| Some((highest, end?))) {
            assert!((*highest..=self.sent.load(Ordering::SeqCst)).contains(&end), "{highest}: {topic:#}");
            *highest = end;
        }
        ends.iter().all(Option::is_some)
    }

    /// Checks repeatedly for this long, and at least once.
    pub fn check_for(&mut self, duration: Duration) {
        let started_at = Instant::now();
        loop {
            self.check_once();
            std::thread::sleep(Duration::from_millis(400));
            if started_at.elapsed() >= duration {
                break;
            }
        }
    }

    /// Waits until Tidemark shows records that are sent to these brokers after this call.
    pub fn await_progress_on(&mut self, brokers: &[usize]) {
        let sent = self.sent.load(Ordering::SeqCst);
        let check_once = || {
            self.check_for(Duration::ZERO);
            (self.ends, self.app.cluster())
        };
        eventually(check_once, |(ends, _)| brokers.iter().all(|id| ends[id - 1] > sent));
    }

    /// Waits until Kafka has recovered, and returns how many new polls it then takes until all figures are current.
    pub fn await_recovery(&mut self) -> u64 {
        self.kafka.await_in_sync(BROKERS.len());
        STUCK.into_iter().for_each(|group| drop(self.kafka.committed_offsets(group, "still")));
        let polls = |app: &App| app.cluster()["counts"]["polls"].as_u64().unwrap();
        let poll_in_progress = polls(&self.app) + 1;
        let (_, polls_needed) = eventually(
            || (self.check_once(), polls(&self.app).saturating_sub(poll_in_progress)),
            |(is_current, _)| *is_current,
        );
        self.await_progress_on(&BROKERS);
        polls_needed
    }
}
