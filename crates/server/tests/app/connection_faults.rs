//! Brokers that are far away or do not answer, groups that are not where Kafka's hash says, and odd bytes in names.

use std::time::Duration;

use serde_json::json;
use tidemark_testkit::{Cluster, ClusterOptions, NetworkCondition, Proxy, eventually};

use crate::support::changes::{apply, preview};
use crate::support::fixture::{Fixture, app_builder};

const LIST_GROUPS: i16 = 16;

/// Two brokers, each with a listener `FAR` behind a proxy. Every group is on broker 2.
fn two_brokers() -> (Cluster, Fixture) {
    let settings = "offsets.topic.num.partitions=1".to_owned();
    let options = ClusterOptions { brokers: 2, settings, listeners: vec![("FAR", "PLAINTEXT")], ..Default::default() };
    let cluster = Cluster::start(&options).unwrap();
    cluster.kafka().create_topic_with_replicas("__consumer_offsets", &[&[2]]);
    let fixture = Fixture::on_cluster(cluster.kafka(), &[10]);
    fixture.commit(&[(0, 7)]);
    (cluster, fixture)
}

#[test]
fn a_listing_that_one_broker_failed_is_incomplete_and_groups_are_found_without_kafkas_hash() {
    let (cluster, fixture) = two_brokers();
    // More partitions change the hash of a name, but the running brokers keep each group where it is.
    fixture.kafka.increase_partitions("__consumer_offsets", 9);
    let groups = Vec::from_iter((0..8).map(|number| fixture.name_with_suffix(&number.to_string())));
    fixture.kafka.commit_all(&groups, &fixture.name, &[(0, 1)]);
    let app = fixture.builder_without_stalls().start();
    groups.iter().for_each(|group| drop(app.await_group(group, &json!({"lag": 9, "offsets_partition": 0}))));
    groups.iter().for_each(|group| fixture.kafka.delete_group(group));
    app.await_api("groups", &[], &json!({"total": 1}));

    // Broker 1 fails the listing at once, and the success of broker 2 comes last.
    cluster.listener(2, "FAR").set_condition(NetworkCondition::Slow(Duration::from_millis(50)));
    cluster.listener(1, "FAR").intercept(|key, message, is_response| {
        if key == LIST_GROUPS && is_response {
            message.truncate(4);
        }
    });
    let brokers = cluster.listener(2, "FAR").address();
    let (status, _, errors) = app.builder.run(&["lag", "--brokers", &brokers, "--max-lag", "100"]);
    assert!(status != 0 && errors.contains("list"), "{status}: {errors}");
}

#[test]
fn a_distant_broker_needs_a_longer_timeout() {
    let fixture = Fixture::with_lag(3);
    let proxy = Proxy::start(fixture.kafka.address.rsplit(':').next().unwrap().parse().unwrap());
    proxy.set_condition(NetworkCondition::Slow(Duration::from_millis(1_500)));
    let brokers = format!("PLAINTEXT://{}", proxy.address());
    let hasty = app_builder(&brokers).flags(&["--kafka-timeout", "1s"]).start();
    eventually(|| hasty.cluster()["last_poll"]["error"].to_string(), |error| error.contains("--kafka-timeout"));
    let patient = fixture.builder().flags(&["--brokers", &brokers]).config("kafka_timeout = '20s'").start();
    fixture.expect(&patient, json!({"lag": 3}));
}

#[test]
fn variables_that_are_set_but_empty_count_as_unset() {
    let fixture = Fixture::with_lag(3);
    let names = ["TIDEMARK_EXCLUDE_GROUPS", "TIDEMARK_RETAIN", "TIDEMARK_WEBHOOK", "TIDEMARK_COMMAND_CONFIG"];
    let builder = names.iter().fold(fixture.builder(), |builder, name| builder.env(name, ""));
    let app = builder.flags(&["--exclude-topics", ""]).start();
    fixture.expect(&app, json!({"lag": 3}));
    assert!(
        app.builder
            .run(&["lag", "--brokers", &fixture.kafka.address, "--group", &fixture.name])
            .1
            .contains(&fixture.name)
    );
}

#[test]
fn a_nul_byte_in_metadata_is_shown_and_survives_an_undo() {
    let fixture = Fixture::new(&[10]);
    fixture.kafka.commit_with_metadata(&fixture.name, &fixture.name, &[(0, 7)], "\0");
    let app = fixture.builder().flags(&["--allow-changes"]).start();
    let committed = json!([{"committed": 7, "commit_metadata": "\0"}]);
    fixture.expect(&app, json!({"partitions": committed, "worst": committed}));
    assert!(app.get("/consumer-group", &[("name", &fixture.name)]).text.contains(r"Metadata: \u{0}"));

    let change = apply(&app, &preview(&app, &fixture.name, json!({"action": "to_earliest"}))).json();
    fixture.expect(&app, json!({"committed": 0}));
    apply(&app, &preview(&app, &fixture.name, json!({"action": "undo", "change": change["undoable"][0]})));
    fixture.expect(&app, json!({"partitions": committed}));
}

#[test]
fn a_group_with_a_nul_byte_in_its_name_is_unknown_for_that_reason() {
    let fixture = Fixture::new(&[10]);
    let mut client = fixture.kafka.raw_client();
    client.consume(&format!("{}\0rest", fixture.name), &fixture.name, 1);
    let error = "its name goes on with a NUL byte, and librdkafka cannot ask about such a name";
    fixture.expect(&fixture.start_app(), json!({"status": "unknown", "error": error}));
}
