//! Kafka's own Java clients.

use serde_json::json;

use crate::scene::Scene;

fn reads_seven_of_ten(role: &str) {
    let scene = Scene::new(&[7]);
    let _client = scene.kafka.java_client(role, &scene.name, &scene.name, 7);
    scene.produce(0, 3);
    let app = scene.watch();
    let partition = json!({"committed": 7, "end": 10, "owner": {"host": "/127.0.0.1"}});
    let expected = json!({"type": role, "state": "stable", "lag": 3, "member_count": 1, "partitions": [partition]});
    scene.expect(&app, expected);
    scene.expect(&app, json!({"status": "stalled"}));
    assert_eq!(app.cluster()["skipped_records"], 0);
    let unfollowed = scene.setup().flags(&["--follow", "false"]).start();
    scene.expect(&unfollowed, json!({"type": role, "lag": 3}));
}

#[test]
fn a_classic_consumer() {
    reads_seven_of_ten("classic");
}

#[test]
fn a_consumer_of_the_new_protocol() {
    reads_seven_of_ten("consumer");
}

#[test]
fn a_streams_application() {
    reads_seven_of_ten("streams");
}

#[test]
fn a_share_group_has_the_lag_that_kafka_gives_it_or_an_unknown_one() {
    let scene = Scene::new(&[20]);
    let _client = scene.kafka.java_client("share", &scene.name, &scene.name, 20);
    scene.produce(0, 6);
    let printed = &scene.kafka.describe_share_group(&scene.name)[0];
    assert_eq!(printed["LAG"], "6");
    scene.expect(&scene.watch(), json!({"type": "share", "lag": 6, "member_count": 1}));
    let unfollowed = scene.setup().flags(&["--follow", "false"]).start();
    let group = scene.expect(&unfollowed, json!({"type": "share", "lag": null, "status": "unknown"}));
    assert!(group["reason"].as_str().unwrap().ends_with("following Kafka's internal topics is turned off"), "{group}");
}
