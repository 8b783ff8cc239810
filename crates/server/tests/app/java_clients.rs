//! Groups of each type, run by Kafka's Java clients.

use serde_json::json;

use crate::support::fixture::Fixture;

fn assert_lag_of_java_client(role: &str) {
    let fixture = Fixture::new(&[7]);
    let _client = fixture.kafka.java_client(role, &fixture.name, &fixture.name, 7);
    fixture.produce(0, 3);
    let app = fixture.start_app();
    let partition = json!({"committed": 7, "end": 10, "owner": {"host": "/127.0.0.1"}});
    let expected = json!({"type": role, "state": "stable", "lag": 3, "member_count": 1, "partitions": [partition]});
    fixture.expect(&app, expected);
    fixture.expect(&app, json!({"status": "stalled"}));
    assert_eq!(app.cluster()["skipped_records"], 0);
    let unfollowed = fixture.builder().flags(&["--follow", "false"]).start();
    fixture.expect(&unfollowed, json!({"type": role, "lag": 3}));
}

#[test]
fn a_classic_consumer_has_the_right_lag() {
    assert_lag_of_java_client("classic");
}

#[test]
fn a_consumer_of_the_new_protocol_has_the_right_lag() {
    assert_lag_of_java_client("consumer");
}

#[test]
fn a_streams_application_has_the_right_lag() {
    assert_lag_of_java_client("streams");
}

#[test]
fn a_share_group_has_kafkas_lag_or_an_unknown_lag_without_following() {
    let fixture = Fixture::new(&[20]);
    let _client = fixture.kafka.java_client("share", &fixture.name, &fixture.name, 20);
    fixture.produce(0, 6);
    let row = &fixture.kafka.describe_share_group(&fixture.name)[0];
    assert_eq!(row["LAG"], "6");
    fixture.expect(&fixture.start_app(), json!({"type": "share", "lag": 6, "member_count": 1}));
    let unfollowed = fixture.builder().flags(&["--follow", "false"]).start();
    let group = fixture.expect(&unfollowed, json!({"type": "share", "lag": null, "status": "unknown"}));
    assert!(group["reason"].as_str().unwrap().ends_with("following Kafka's internal topics is turned off"), "{group}");
}
