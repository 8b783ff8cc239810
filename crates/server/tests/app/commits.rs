//! What following `__consumer_offsets` adds.

use serde_json::json;
use tidemark_testkit::{NEWEST, OLDEST, PREVIOUS, shared};

use crate::scene::{Scene, now};

fn follows_commits(version: &'static str) {
    let (scene, began) = (Scene::on(shared(version), &[10]), now());
    let (kafka, name) = (&scene.kafka, &scene.name);
    kafka.commit_with_metadata(name, name, &[(0, 7)], "checkpoint 1");
    let app = scene.watch();
    let group = scene.expect(&app, json!({"lag": 3, "partitions": [{"commit_metadata": "checkpoint 1"}]}));
    assert!((began..=now()).contains(&group["partitions"][0]["last_commit_at"].as_i64().unwrap()), "{group}");

    let writer = kafka.transactional_writer();
    kafka.commit_within(writer.begin(), name, name, &[(0, 8)], "aborted");
    writer.abort();
    kafka.commit_within(writer.begin(), name, name, &[(0, 9)], "kept");
    writer.commit();
    let recent = json!([{"offset": 9, "metadata": "kept"}, {"offset": 7}]);
    scene.expect(&app, json!({"lag": 1, "recent_commits": recent, "coordinator": 1}));
    assert_eq!(app.cluster()["skipped_records"], 0);
}

#[test]
fn on_the_newest_kafka() {
    follows_commits(NEWEST);
}

#[test]
fn on_kafka_3() {
    follows_commits(PREVIOUS);
}

#[test]
fn on_kafka_2() {
    follows_commits(OLDEST);
}
