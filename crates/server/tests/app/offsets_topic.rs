//! Commit times, metadata and recent commits, which come from following `__consumer_offsets`.

use serde_json::json;
use tidemark_testkit::{NEWEST, OLDEST, PREVIOUS, shared_kafka};

use crate::support::fixture::{Fixture, now_ms};

fn assert_commits_are_followed(version: &'static str) {
    let fixture = Fixture::on_cluster(shared_kafka(version), &[10]);
    let started_at = now_ms();
    let kafka = &fixture.kafka;
    let name = &fixture.name;
    kafka.commit_with_metadata(name, name, &[(0, 7)], "checkpoint 1");
    let app = fixture.start_app();
    let group = fixture.expect(&app, json!({"lag": 3, "partitions": [{"commit_metadata": "checkpoint 1"}]}));
    assert!((started_at..=now_ms()).contains(&group["partitions"][0]["last_commit_at"].as_i64().unwrap()), "{group}");

    let producer = kafka.new_transactional_producer();
    kafka.commit_in_transaction(producer.begin(), name, name, &[(0, 8)], "aborted");
    producer.abort();
    kafka.commit_in_transaction(producer.begin(), name, name, &[(0, 9)], "kept");
    producer.commit();
    let recent = json!([{"offset": 9, "metadata": "kept"}, {"offset": 7}]);
    fixture.expect(&app, json!({"lag": 1, "recent_commits": recent, "coordinator": 1}));
    assert_eq!(app.cluster()["skipped_records"], 0);
}

#[test]
fn commits_are_followed_on_the_newest_kafka() {
    assert_commits_are_followed(NEWEST);
}

#[test]
fn commits_are_followed_on_kafka_3() {
    assert_commits_are_followed(PREVIOUS);
}

#[test]
fn commits_are_followed_on_kafka_2() {
    assert_commits_are_followed(OLDEST);
}
