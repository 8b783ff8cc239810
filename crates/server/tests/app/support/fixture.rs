//! A topic and a group with one unique name on a shared broker, and a Tidemark that sees only them.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::Value;
use tidemark_testkit::{App, AppBuilder, Kafka, Member, NEWEST, eventually, includes, shared_kafka, unique_name};

pub const BINARY: &str = env!("CARGO_BIN_EXE_tidemark");
/// The value of `--stall-after` in these tests.
pub const STALL_AFTER_MS: i64 = 2_000;

pub struct Fixture {
    pub kafka: Kafka,
    pub name: String,
}

pub fn now_ms() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as i64
}

#[track_caller]
pub fn assert_includes(actual: &Value, expected: &Value) {
    assert!(includes(actual, expected), "expected {expected} in {actual:#}");
}

pub fn app_builder(brokers: &str) -> AppBuilder {
    AppBuilder::new(BINARY, brokers).flags(&["--stall-after", &format!("{STALL_AFTER_MS}ms")])
}

pub fn names(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().filter_map(|item| item["name"].as_str()).collect()
}

impl Fixture {
    /// Creates a topic with one partition for each entry of `records`, and produces that many records to it.
    pub fn new(records: &[usize]) -> Self {
        Self::on_cluster(shared_kafka(NEWEST), records)
    }

    /// One partition with 10 records, and a commit that leaves this lag.
    pub fn with_lag(lag: i64) -> Self {
        let fixture = Self::new(&[10]);
        fixture.commit(&[(0, 10 - lag)]);
        fixture
    }

    pub fn on_cluster(kafka: Kafka, records: &[usize]) -> Self {
        let fixture = Self { kafka, name: unique_name("case") };
        fixture.kafka.create_topic(&fixture.name, records.len() as i32, &[]);
        (0..).zip(records).for_each(|(partition, count)| fixture.produce(partition, *count));
        fixture
    }

    /// A name for another group or topic that this fixture's Tidemark also sees.
    pub fn name_with_suffix(&self, suffix: &str) -> String {
        format!("{}.{suffix}", self.name)
    }

    pub fn produce(&self, partition: i32, count: usize) {
        self.kafka.produce(&self.name, partition, count);
    }

    pub fn commit(&self, offsets: &[(i32, i64)]) {
        self.kafka.commit(&self.name, &self.name, offsets);
    }

    pub fn committed_offsets(&self) -> Vec<Option<i64>> {
        self.kafka.committed_offsets(&self.name, &self.name)
    }

    /// Starts a member that holds the topic's partitions and commits these offsets.
    pub fn member_at(&self, partitions: usize, offsets: &[(i32, i64)]) -> Member {
        let member = self.kafka.join_group(&self.name, "app-1", &[&self.name]).await_assignment(partitions);
        if !offsets.is_empty() {
            member.commit(&self.name, offsets);
        }
        member
    }

    pub fn builder(&self) -> AppBuilder {
        let pattern = format!(r"^{}($|\.)", self.name);
        app_builder(&self.kafka.address).flags(&["--include-groups", &pattern, "--include-topics", &pattern])
    }

    /// For tests that count notifications. A group without members would soon be stopped, and that is told as an update.
    pub fn builder_without_stalls(&self) -> AppBuilder {
        self.builder().flags(&["--stall-after", "1h"])
    }

    pub fn start_app(&self) -> App {
        self.builder().start()
    }

    /// Waits until the fixture's group has the expected fields, and returns the whole group.
    #[track_caller]
    pub fn expect(&self, app: &App, expected: Value) -> Value {
        app.await_group(&self.name, &expected)
    }

    /// Waits for the fields, and then asserts that they hold for longer than any status takes to change.
    #[track_caller]
    pub fn expect_lasting(&self, app: &App, expected: Value) {
        app.await_group(&self.name, &expected);
        // On a busy machine a poll can be late. The group is then stale and has no verdict to check.
        let check_if_fresh = || {
            let group = app.group(&self.name);
            let is_fresh = group["stale"] != true;
            if is_fresh {
                assert_includes(&group, &expected);
            }
            is_fresh
        };
        app.watch_polls(3, now_ms() + 2 * STALL_AFTER_MS, || {
            check_if_fresh();
        });
        // Every poll above may have been stale, so require one check on a fresh poll at the end.
        eventually(check_if_fresh, |was_fresh| *was_fresh);
    }

    /// Waits for an event of the fixture's group, and returns its message.
    #[track_caller]
    pub fn expect_event(&self, app: &App, expected: Value) -> String {
        app.await_event(&[("group", &self.name)], &expected)["message"].as_str().unwrap().to_owned()
    }
}
