//! Clusters that are new, away or partly broken.

use serde_json::{Value, json};
use tidemark_testkit::{Cluster, ClusterOptions, Hook, eventually, free_port};

use crate::scene::{Scene, assert_has, tidemark};

#[test]
fn an_unreachable_cluster_does_not_stop_start_up() {
    let address = format!("127.0.0.1:{}", free_port());
    let app = tidemark(&address).start();
    assert_has(&app.cluster(), &json!({"name": "default", "stale": true}));
    let cluster = eventually(|| app.cluster(), |cluster| cluster["last_poll"].is_object());
    let error = cluster["last_poll"]["error"].as_str().unwrap();
    assert!(error.starts_with(&format!("cannot reach Kafka at {address}")) && error.contains("refused"), "{error}");
    let statuses = ["/healthz", "/readyz", "/api/v1/groups", "/"].map(|path| app.get(path, &[]).status);
    assert_eq!(statuses, [200, 503, 503, 200]);
    assert!(app.get("/", &[]).text.contains("cannot reach Kafka"));
}

#[test]
fn a_new_cluster_is_left_untouched_and_an_outage_blames_no_group() {
    let mut cluster = Cluster::start(&ClusterOptions::default()).unwrap();
    let (kafka, app) = (cluster.kafka(), tidemark(&cluster.address()).flags(&["--stall-after", "5m"]).start());
    eventually(|| app.get("/readyz", &[]).status, |status| *status == 200);
    app.watch_polls(5, 0, || assert_eq!(app.api("groups", &[])["groups"], json!([])));
    assert_eq!(kafka.topic_names(), [""; 0]);

    kafka.create_topic("orders", 1, &[]);
    kafka.produce("orders", 0, 5);
    kafka.commit("test-group", "orders", &[(0, 3)]);
    let healthy = json!({"lag": 2, "stale": false, "status": "ok", "offsets_partition": 12});
    app.await_group("test-group", &healthy);
    assert_eq!(kafka.group_names(), ["test-group"]);

    let blind = json!({"lag": 2, "stale": true, "status": "unknown"});
    cluster.process(1).signal("STOP");
    assert!(app.await_group("test-group", &blind)["as_of"].is_i64());
    cluster.process(1).signal("CONT");
    app.await_group("test-group", &healthy);

    cluster.kill_broker(1);
    eventually(|| app.cluster(), |cluster| cluster["last_poll"]["error"].is_string());
    assert_has(&app.group("test-group"), &blind);
    assert_has(&app.api("topic", &[("name", "orders")]), &json!({"groups": [blind]}));
    cluster.start_broker(1).unwrap();
    app.await_group("test-group", &healthy);
    assert_ne!(app.api("history", &[("group", "test-group")])["gaps"], json!([]));
    assert!(!app.api("events", &[]).to_string().contains("deleted"), "{:#}", app.api("events", &[]));
}

#[test]
fn a_lost_broker_costs_only_its_partitions() {
    let settings = "offsets.topic.num.partitions=1".to_owned();
    let mut cluster = Cluster::start(&ClusterOptions { brokers: 2, settings, ..Default::default() }).unwrap();
    let scene = Scene { kafka: cluster.kafka(), name: "orders".to_owned() };
    let (kafka, copied) = (&scene.kafka, scene.named("copied"));
    kafka.create_placed_topic("__consumer_offsets", &[&[1]]);
    kafka.create_placed_topic("orders", &[&[1], &[1], &[2]]);
    kafka.create_placed_topic(&copied, &[&[2, 1]]);
    (0..3).for_each(|partition| scene.produce(partition, 10));
    scene.commit(&[(0, 8), (1, 7), (2, 6)]);
    kafka.commit(&copied, &copied, &[(0, 0)]);
    let hook = Hook::start();
    let app = scene.setup().flags(&["--stall-after", "5m", "--webhook", &hook.url]).start();
    scene.expect(&app, json!({"lag": 9}));

    cluster.kill_broker(2);
    let leaderless = json!({"lag": null, "status": "unknown", "error": "the partition has no leader"});
    let partial = json!({"lag": 5, "unknown_partitions": 1, "stale": false, "partitions": [{}, {}, leaderless]});
    scene.expect(&app, partial);
    app.await_group(&copied, &json!({"lag": 0, "status": "ok"}));
    for kind in ["broker_left", "leader_changed", "in_sync_changed"] {
        app.await_event(&[], &json!({"kind": kind}));
    }
    let placement = json!({"leader": 1, "preferred_leader": 2, "out_of_sync": [2], "offline": [2]});
    assert_has(&app.api("topic", &[("name", &copied)]), &json!({"partitions": [placement]}));
    assert_has(&app.api("cluster", &[]), &json!({"leaderless": 1, "brokers": [{"id": 1}, {"address": null}]}));

    // On a busy machine a poll or its write can be late, which is rightly an alert of its own.
    let is_lateness = |body: &Value| body["rule"] == "cluster-stale" || body["rule"] == "store-failing";
    let told = || Vec::from_iter(hook.taken().into_iter().filter(|body| !is_lateness(body)));
    eventually(told, |told| !told.is_empty());

    cluster.start_broker(2).unwrap();
    scene.expect(&app, json!({"lag": 9, "unknown_partitions": 0}));
    app.await_event(&[], &json!({"kind": "broker_joined"}));
    let both = json!([{"rule": "broker-down", "state": "firing"}, {"rule": "broker-down", "state": "resolved"}]);
    assert_has(&eventually(told, |told| told.len() > 1).into(), &both);
}
