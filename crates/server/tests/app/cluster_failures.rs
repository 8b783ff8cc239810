//! Clusters that are new, unreachable or partly down.

use serde_json::{Value, json};
use tidemark_testkit::{Cluster, ClusterOptions, WebhookServer, eventually, free_port};

use crate::support::fixture::{Fixture, app_builder, assert_includes};

#[test]
fn an_unreachable_cluster_does_not_stop_start_up() {
    let address = format!("127.0.0.1:{}", free_port());
    let app = app_builder(&address).start();
    assert_includes(&app.cluster(), &json!({"name": "default", "stale": true}));
    let cluster = eventually(|| app.cluster(), |cluster| cluster["last_poll"].is_object());
    let error = cluster["last_poll"]["error"].as_str().unwrap();
    assert!(error.starts_with(&format!("cannot reach Kafka at {address}")) && error.contains("refused"), "{error}");
    let statuses = ["/healthz", "/readyz", "/api/v1/groups", "/"].map(|path| app.get(path, &[]).status);
    assert_eq!(statuses, [200, 503, 503, 200]);
    assert!(app.get("/", &[]).text.contains("cannot reach Kafka"));
}

#[test]
fn a_new_cluster_is_not_modified_and_an_outage_makes_groups_unknown() {
    let mut cluster = Cluster::start(&ClusterOptions::default()).unwrap();
    let kafka = cluster.kafka();
    let app = app_builder(&cluster.address()).flags(&["--stall-after", "5m"]).start();
    eventually(|| app.get("/readyz", &[]).status, |status| *status == 200);
    app.watch_polls(5, 0, || assert_eq!(app.api("groups", &[])["groups"], json!([])));
    assert_eq!(kafka.topic_names(), [""; 0]);

    kafka.create_topic("orders", 1, &[]);
    kafka.produce("orders", 0, 5);
    kafka.commit("test-group", "orders", &[(0, 3)]);
    let healthy = json!({"lag": 2, "stale": false, "status": "ok", "offsets_partition": 12});
    app.await_group("test-group", &healthy);
    assert_eq!(kafka.group_names(), ["test-group"]);

    let stale = json!({"lag": 2, "stale": true, "status": "unknown"});
    cluster.process(1).signal("STOP");
    assert!(app.await_group("test-group", &stale)["as_of"].is_i64());
    cluster.process(1).signal("CONT");
    app.await_group("test-group", &healthy);

    cluster.kill_broker(1);
    eventually(|| app.cluster(), |cluster| cluster["last_poll"]["error"].is_string());
    assert_includes(&app.group("test-group"), &stale);
    assert_includes(&app.api("topic", &[("name", "orders")]), &json!({"groups": [stale]}));
    cluster.start_broker(1).unwrap();
    app.await_group("test-group", &healthy);
    assert_ne!(app.api("history", &[("group", "test-group")])["gaps"], json!([]));
    assert!(!app.api("events", &[]).to_string().contains("deleted"), "{:#}", app.api("events", &[]));
}

#[test]
fn a_lost_broker_affects_only_its_own_partitions() {
    let settings = "offsets.topic.num.partitions=1".to_owned();
    let mut cluster = Cluster::start(&ClusterOptions { brokers: 2, settings, ..Default::default() }).unwrap();
    let fixture = Fixture { kafka: cluster.kafka(), name: "orders".to_owned() };
    let kafka = &fixture.kafka;
    let replicated = fixture.name_with_suffix("copied");
    kafka.create_topic_with_replicas("__consumer_offsets", &[&[1]]);
    kafka.create_topic_with_replicas("orders", &[&[1], &[1], &[2]]);
    kafka.create_topic_with_replicas(&replicated, &[&[2, 1]]);
    (0..3).for_each(|partition| fixture.produce(partition, 10));
    fixture.commit(&[(0, 8), (1, 7), (2, 6)]);
    kafka.commit(&replicated, &replicated, &[(0, 0)]);
    let webhook = WebhookServer::start();
    let app = fixture.builder().flags(&["--stall-after", "5m", "--webhook", &webhook.url]).start();
    fixture.expect(&app, json!({"lag": 9}));

    cluster.kill_broker(2);
    let leaderless = json!({"lag": null, "status": "unknown", "error": "the partition has no leader"});
    let partial = json!({"lag": 5, "unknown_partitions": 1, "stale": false, "partitions": [{}, {}, leaderless]});
    fixture.expect(&app, partial);
    app.await_group(&replicated, &json!({"lag": 0, "status": "ok"}));
    for kind in ["broker_left", "leader_changed", "in_sync_changed"] {
        app.await_event(&[], &json!({"kind": kind}));
    }
    let placement = json!({"leader": 1, "preferred_leader": 2, "out_of_sync": [2], "offline": [2]});
    assert_includes(&app.api("topic", &[("name", &replicated)]), &json!({"partitions": [placement]}));
    assert_includes(&app.api("cluster", &[]), &json!({"leaderless": 1, "brokers": [{"id": 1}, {"address": null}]}));

    // On a busy machine a poll or its write can be late, which correctly fires a separate alert.
    let is_about_a_late_poll = |body: &Value| body["rule"] == "cluster-stale" || body["rule"] == "store-failing";
    let notifications = || Vec::from_iter(webhook.accepted().into_iter().filter(|body| !is_about_a_late_poll(body)));
    eventually(notifications, |notifications| !notifications.is_empty());

    cluster.start_broker(2).unwrap();
    fixture.expect(&app, json!({"lag": 9, "unknown_partitions": 0}));
    app.await_event(&[], &json!({"kind": "broker_joined"}));
    let expected = json!([{"rule": "broker-down", "state": "firing"}, {"rule": "broker-down", "state": "resolved"}]);
    assert_includes(&eventually(notifications, |notifications| notifications.len() > 1).into(), &expected);
}
