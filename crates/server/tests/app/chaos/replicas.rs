//! Two replicas on PostgreSQL. Each is cut off from Kafka and from the database in turn, and their receiver fails.
//! During each fault a group falls behind and recovers, and that must be told exactly once.

use std::time::Instant;

use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use serde_json::{Value, json};
use tidemark_testkit::{
    App, AppBuilder, Cluster, ClusterOptions, Database, DatabaseKind, NetworkCondition, Proxy, WebhookServer,
    eventually,
};

use super::env_number;
use crate::support::alerts::{LAG_RULE, receiver_toml};
use crate::support::fixture::{BINARY, assert_includes};

/// Each replica reaches the broker through a listener of its own.
const LISTENERS: [&str; 2] = ["FIRST", "SECOND"];
const GROUP: &str = "billing";
const REFRESH_MS: u128 = 2_000;

#[derive(Clone, Copy, Debug)]
enum Fault {
    NoKafka(usize),
    NoDatabase(usize),
    NoKafkaAtAll,
    ReceiverAnswers(u16),
}

struct Installation {
    cluster: Cluster,
    database: Database,
    database_proxies: [Proxy; 2],
    pager: WebhookServer,
    health: WebhookServer,
    replicas: Vec<App>,
    incidents: usize,
}

impl Installation {
    fn new() -> Self {
        let listeners = LISTENERS.map(|name| (name, "PLAINTEXT")).into();
        let cluster = Cluster::start(&ClusterOptions { listeners, ..Default::default() }).unwrap();
        cluster.kafka().create_topic("orders", 1, &[]);
        cluster.kafka().produce("orders", 0, 10);
        let database = DatabaseKind::Postgres.new_database();
        let database_proxies = [(); 2].map(|()| Proxy::start(database_port(&database).parse().unwrap()));
        let [pager, health] = [(); 2].map(|()| WebhookServer::start());
        let installation =
            Self { cluster, database, database_proxies, pager, health, replicas: Vec::new(), incidents: 0 };
        installation.set_lag(0);
        installation
    }

    fn start_replica(&mut self) {
        let number = self.replicas.len();
        let port = |port: &str| format!(":{port}/");
        let database = self
            .database
            .address
            .replace(&port(database_port(&self.database)), &port(&self.database_proxies[number].port.to_string()));
        let receivers =
            receiver_toml("pager", "webhook", &self.pager.url) + &receiver_toml("health", "webhook", &self.health.url);
        let settings = format!(
            "alerts.health_receivers = ['health']\n{receivers}{LAG_RULE}fire_after = '2 polls'\nclear_after = '1 polls'\n"
        );
        let brokers = self.cluster.listener(1, LISTENERS[number]).address();
        let builder = AppBuilder::bare(BINARY).config(&settings).flags(&["--stall-after", "1h"]);
        let app =
            builder.flags(&["--brokers", &brokers, "--db", &database, "--refresh", &format!("{REFRESH_MS}ms")]).start();
        app.await_group(GROUP, &json!({"stale": false}));
        self.replicas.push(app);
    }

    fn set_lag(&self, lag: i64) {
        self.cluster.kafka().commit(GROUP, "orders", &[(0, 10 - lag)]);
    }

    fn set_fault(&self, fault: Fault, is_on: bool) {
        let condition = if is_on { NetworkCondition::BlackHole } else { NetworkCondition::Normal };
        match fault {
            Fault::NoKafka(replica) => self.cluster.listener(1, LISTENERS[replica]).set_condition(condition),
            Fault::NoDatabase(replica) => self.database_proxies[replica].set_condition(condition),
            Fault::NoKafkaAtAll => (0..2).for_each(|replica| self.set_fault(Fault::NoKafka(replica), is_on)),
            Fault::ReceiverAnswers(status) => self.pager.set_statuses(&[if is_on { status } else { 200 }]),
        }
    }

    fn await_notifications(&self, count: usize) {
        let about_group = || Vec::from_iter(self.pager.accepted().into_iter().filter(|body| body["group"] == GROUP));
        let bodies = eventually(about_group, |bodies| bodies.len() >= count);
        for pair in bodies.chunks(2) {
            let expected =
                [json!({"state": "firing", "group": GROUP}), json!({"state": "resolved", "id": pair[0]["id"]})];
            assert_includes(&pair.into(), &expected[..pair.len()].into());
        }
        assert_eq!(bodies.len(), count, "{bodies:#?}");
    }

    fn await_health_alert(&self, rule: &str) {
        let last =
            |bodies: &Vec<Value>| bodies.iter().rfind(|body| body["rule"] == rule).map(|body| body["state"].clone());
        eventually(|| self.health.accepted(), |bodies| last(bodies) == Some(json!("firing")));
    }

    /// Returns after how many polls every replica showed the lag.
    fn run_incident(&mut self, fault: Fault) -> f64 {
        self.set_fault(fault, true);
        let mut began = Instant::now();
        self.set_lag(10);
        if self.wait_out(fault) {
            self.set_fault(fault, false);
            began = Instant::now();
        }
        self.replicas.iter().for_each(|app| _ = app.await_group(GROUP, &json!({"lag": 10, "stale": false})));
        let polls = began.elapsed().as_millis() as f64 / REFRESH_MS as f64;
        self.await_notifications(2 * self.incidents + 1);
        self.set_fault(fault, false);
        self.end_incident();
        polls
    }

    /// Returns whether nothing can be told until the fault ends.
    fn wait_out(&self, fault: Fault) -> bool {
        let cluster_epoch = || self.database.query_integers("SELECT epoch FROM leases WHERE duty = 1");
        match fault {
            Fault::ReceiverAnswers(_) => self.await_health_alert("receiver-failing"),
            Fault::NoKafkaAtAll => {
                let epoch = cluster_epoch();
                self.await_health_alert("cluster-stale");
                self.replicas.iter().for_each(|app| app.watch_polls(1, 0, || ()));
                assert_eq!(cluster_epoch(), epoch, "the lease moved although no replica could read the cluster");
            }
            _ => return false,
        }
        if matches!(fault, Fault::ReceiverAnswers(_)) {
            self.set_fault(fault, false);
            // A test that succeeds ends the backoff. The leader must send it, and either replica may be the leader.
            self.replicas.iter().for_each(|app| _ = app.post("receivers/test", &json!({"receiver": "pager"})));
        }
        true
    }

    fn end_incident(&mut self) {
        self.incidents += 1;
        self.set_lag(0);
        self.await_notifications(2 * self.incidents);
        for app in &self.replicas {
            app.await_api("alerts", &[], &json!({"firing": [], "receivers": [{"undelivered": 0}, {"undelivered": 0}]}));
            app.await_api(
                "clusters",
                &[],
                &json!({"clusters": [{"stale": false, "saved": true, "store_error": null}]}),
            );
        }
    }

    /// The first replica believes that it is alone, and must not send what the second sends.
    fn cut_off_lone_replica_and_start_second(&mut self) {
        eventually(|| self.replicas[0].builder.log(), |log| log.contains("this replica evaluates the alerts"));
        self.set_fault(Fault::NoDatabase(0), true);
        self.await_health_alert("store-failing");
        self.start_replica();
        self.set_lag(10);
        self.replicas[0].await_api("alerts", &[("group", GROUP)], &json!({"firing": [{"rule": "lag"}]}));
        self.await_notifications(1);
        self.set_fault(Fault::NoDatabase(0), false);
        self.end_incident();
    }
}

fn database_port(database: &Database) -> &str {
    database.address.rsplit(':').next().and_then(|rest| rest.split('/').next()).unwrap()
}

#[test]
fn each_incident_is_told_once_while_replicas_and_receivers_fail() {
    let mut random = StdRng::seed_from_u64(env_number("CHAOS_SEED", 1));
    let mut installation = Installation::new();
    installation.start_replica();
    installation.cut_off_lone_replica_and_start_second();
    let started_at = Instant::now();
    loop {
        let mut faults = [
            Fault::NoKafka(0),
            Fault::NoKafka(1),
            Fault::NoDatabase(0),
            Fault::NoDatabase(1),
            Fault::NoKafkaAtAll,
            Fault::ReceiverAnswers(500),
            Fault::ReceiverAnswers(400),
        ];
        faults.shuffle(&mut random);
        for fault in faults {
            let polls = installation.run_incident(fault);
            println!(
                "{:>5} s: {fault:?}, every replica showed the lag after {polls:.1} polls",
                started_at.elapsed().as_secs()
            );
        }
        if started_at.elapsed().as_secs() >= 60 * env_number("CHAOS_MINUTES", 0) {
            return;
        }
    }
}
