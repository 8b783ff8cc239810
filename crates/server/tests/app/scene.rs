//! A topic and a group of one name on a shared broker, and a Tidemark that sees only them.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::Value;
use tidemark_testkit::{App, AppBuilder, Kafka, Member, NEWEST, includes, shared, unique};

pub const BINARY: &str = env!("CARGO_BIN_EXE_tidemark");
/// What counts as long in these tests.
pub const LONG_MS: i64 = 2_000;

pub struct Scene {
    pub kafka: Kafka,
    pub name: String,
}

pub fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as i64
}

#[track_caller]
pub fn assert_has(actual: &Value, expected: &Value) {
    assert!(includes(actual, expected), "expected {expected} in {actual:#}");
}

pub fn tidemark(brokers: &str) -> AppBuilder {
    AppBuilder::new(BINARY, brokers).flags(&["--stall-after", &format!("{LONG_MS}ms")])
}

pub fn names(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().filter_map(|item| item["name"].as_str()).collect()
}

impl Scene {
    /// With a partition for each count of records.
    pub fn new(records: &[usize]) -> Self {
        Self::on(shared(NEWEST), records)
    }

    pub fn on(kafka: Kafka, records: &[usize]) -> Self {
        let scene = Self { kafka, name: unique("case") };
        scene.kafka.create_topic(&scene.name, records.len() as i32, &[]);
        (0..).zip(records).for_each(|(partition, count)| scene.produce(partition, *count));
        scene
    }

    /// The name of a further group or topic.
    pub fn named(&self, suffix: &str) -> String {
        format!("{}.{suffix}", self.name)
    }

    pub fn produce(&self, partition: i32, count: usize) {
        self.kafka.produce(&self.name, partition, count);
    }

    pub fn commit(&self, offsets: &[(i32, i64)]) {
        self.kafka.commit(&self.name, &self.name, offsets);
    }

    pub fn commits(&self) -> Vec<Option<i64>> {
        self.kafka.commits(&self.name, &self.name)
    }

    /// A live member that holds the topic's partitions and stands at these offsets.
    pub fn member_at(&self, partitions: usize, offsets: &[(i32, i64)]) -> Member {
        let member = self.kafka.member(&self.name, "app-1", &[&self.name]).holding(partitions);
        if !offsets.is_empty() {
            member.commit(&self.name, offsets);
        }
        member
    }

    pub fn setup(&self) -> AppBuilder {
        let own = format!(r"^{}($|\.)", self.name);
        tidemark(&self.kafka.address).flags(&["--include-groups", &own, "--include-topics", &own])
    }

    pub fn watch(&self) -> App {
        self.setup().start()
    }

    #[track_caller]
    pub fn expect(&self, app: &App, expected: Value) -> Value {
        app.await_group(&self.name, &expected)
    }

    /// Waits for the fields, and then sees them hold for longer than any status needs to change.
    #[track_caller]
    pub fn expect_lasting(&self, app: &App, expected: Value) {
        app.await_group(&self.name, &expected);
        app.watch_polls(3, now() + 2 * LONG_MS, || {
            let group = app.group(&self.name);
            // On a busy machine a poll can be late, and then there is rightly no verdict.
            if group["stale"] != true {
                assert_has(&group, &expected);
            }
        });
    }

    #[track_caller]
    pub fn expect_event(&self, app: &App, expected: Value) -> String {
        app.await_event(&[("group", &self.name)], &expected)["message"].as_str().unwrap().to_owned()
    }
}
