//! The requests that Tidemark sends to Kafka, as a proxy sees them.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use serde_json::json;
use tidemark_testkit::{AppBuilder, Cluster, ClusterOptions, NetworkCondition, Proxy, eventually};

use crate::support::fixture::{Fixture, assert_includes};

const FETCH: i16 = 1;
const LIST_OFFSETS: i16 = 2;
const OFFSET_FETCH: i16 = 9;
const LIST_GROUPS: i16 = 16;

/// Has one listener for each test.
static CLUSTER: LazyLock<Cluster> = LazyLock::new(|| {
    let listeners = ["IDLE", "VIEWED", "CUT"].map(|name| (name, "PLAINTEXT")).into();
    Cluster::start(&ClusterOptions { listeners, ..ClusterOptions::default() }).unwrap()
});

fn fixture_behind_proxy(listener: &str) -> (Fixture, AppBuilder, &'static Proxy) {
    let fixture = Fixture::on_cluster(CLUSTER.kafka(), &[10]);
    let proxy = CLUSTER.listener(1, listener);
    fixture.commit(&[(0, 7)]);
    let builder = fixture.builder().flags(&["--brokers", &proxy.address()]);
    (fixture, builder, proxy)
}

fn count_requests(proxy: &Proxy, keys: &'static [i16]) -> impl Fn() -> usize {
    let count = Arc::new(AtomicUsize::new(0));
    let counted = count.clone();
    proxy.intercept(move |key, _, is_response| {
        _ = counted.fetch_add(usize::from(keys.contains(&key) && !is_response), Ordering::Relaxed)
    });
    move || count.load(Ordering::Relaxed)
}

#[test]
fn an_idle_groups_offsets_are_rarely_fetched_but_a_commit_shows_at_the_next_poll() {
    let (fixture, builder, proxy) = fixture_behind_proxy("IDLE");
    let requests = count_requests(proxy, &[OFFSET_FETCH]);
    let app = builder.start();
    eventually(|| app.group(&fixture.name), |group| group["partitions"][0]["last_commit_at"].is_i64());
    let polls = || app.cluster()["counts"]["polls"].as_u64().unwrap() as usize;
    let requests_before = requests();
    let polls_before = polls();
    app.watch_polls(62, 0, || ());
    let requests = requests() - requests_before;
    let polls = polls() - polls_before;
    assert!((2..polls / 4).contains(&requests), "{requests} times in {polls} polls");

    let producer = fixture.kafka.new_transactional_producer();
    for commit in [8, 2, 9] {
        if commit == 9 {
            fixture.kafka.commit_in_transaction(producer.begin(), &fixture.name, &fixture.name, &[(0, commit)], "");
            producer.commit();
            eventually(|| fixture.committed_offsets(), |commits| *commits == [Some(commit)]);
        } else {
            fixture.commit(&[(0, commit)]);
        }
        // The first of these polls may have started before the commit.
        app.watch_polls(2, 0, || ());
        assert_includes(&app.group(&fixture.name), &json!({"committed": commit}));
    }
}

#[test]
fn a_start_offset_read_in_rotation_is_correct_within_six_polls() {
    // Use a separate cluster, because creating so many partitions would delay the other tests.
    let cluster = Cluster::start(&ClusterOptions::default()).unwrap();
    let fixture = Fixture::on_cluster(cluster.kafka(), &[10]);
    fixture.commit(&[(0, 7)]);
    // With this many partitions, each poll reads only some of the start offsets.
    fixture
        .kafka
        .create_topics(&Vec::from_iter((0..21).map(|number| fixture.name_with_suffix(&number.to_string()))), 100);
    let app = fixture.start_app();
    fixture.expect(&app, json!({"expired": 0}));
    app.watch_polls(4, 0, || assert_includes(&app.group(&fixture.name), &json!({"partitions": [{"start": 0}]})));
    fixture.kafka.delete_records(&fixture.name, 0, 9);
    app.watch_polls(7, 0, || ());
    assert_includes(&app.group(&fixture.name), &json!({"expired": 2, "partitions": [{"start": 9}]}));
}

#[test]
fn two_hundred_dashboards_cause_no_kafka_requests() {
    let (fixture, builder, proxy) = fixture_behind_proxy("VIEWED");
    let requests = count_requests(proxy, &[FETCH, LIST_OFFSETS, OFFSET_FETCH, LIST_GROUPS]);
    let app = builder.flags(&["--refresh", "1h", "--follow", "false", "--probe", "false"]).start();
    fixture.expect(&app, json!({"lag": 3}));
    let before = requests();
    let dashboards = Vec::from_iter((0..200).map(|number| {
        let path = ["/", "/consumer-group", "/api/v1/groups", "/metrics"][number % 4];
        let query = [("name", fixture.name.as_str())];
        assert_eq!(app.get(path, if path == "/consumer-group" { &query } else { &[] }).status, 200);
        app.open_stream("/api/v1/stream", &[])
    }));
    assert_eq!((dashboards.len(), before > 0, requests()), (200, true, before));
}

#[test]
fn losing_the_cluster_during_a_poll_keeps_the_last_figures_visible() {
    let (fixture, builder, proxy) = fixture_behind_proxy("CUT");
    let is_armed = Arc::new(AtomicBool::new(false));
    let has_commits = AtomicBool::new(false);
    let armed = is_armed.clone();
    proxy.intercept(move |key, _, _| match key {
        OFFSET_FETCH => has_commits.store(armed.load(Ordering::Relaxed), Ordering::Relaxed),
        LIST_OFFSETS if has_commits.load(Ordering::Relaxed) => proxy.set_condition(NetworkCondition::BlackHole),
        _ => {}
    });
    let app = builder.flags(&["--follow", "false", "--probe", "false"]).start();
    fixture.expect(&app, json!({"lag": 3}));
    is_armed.store(true, Ordering::Relaxed);
    eventually(|| app.cluster(), |cluster| cluster["last_poll"]["error"].is_string());
    assert_includes(&app.group(&fixture.name), &json!({"lag": 3, "stale": true, "status": "unknown"}));
}
