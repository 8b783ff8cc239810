//! What Tidemark asks of Kafka, as seen on the wire.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use serde_json::json;
use tidemark_testkit::{AppBuilder, Cluster, ClusterOptions, Proxy, Weather, eventually};

use crate::scene::{Scene, assert_has};

const FETCH: i16 = 1;
const LIST_OFFSETS: i16 = 2;
const OFFSET_FETCH: i16 = 9;
const LIST_GROUPS: i16 = 16;

/// With a listener for each test.
static CLUSTER: LazyLock<Cluster> = LazyLock::new(|| {
    let listeners = ["IDLE", "VIEWED", "CUT"].map(|name| (name, "PLAINTEXT")).into();
    Cluster::start(&ClusterOptions { listeners, ..ClusterOptions::default() }).unwrap()
});

fn behind(listener: &str) -> (Scene, AppBuilder, &'static Proxy) {
    let (scene, proxy) = (Scene::on(CLUSTER.kafka(), &[10]), CLUSTER.listener(1, listener));
    scene.commit(&[(0, 7)]);
    let setup = scene.setup().flags(&["--brokers", &proxy.address()]);
    (scene, setup, proxy)
}

fn count_requests(proxy: &Proxy, keys: &'static [i16]) -> impl Fn() -> usize {
    let count = Arc::new(AtomicUsize::new(0));
    let counted = count.clone();
    proxy.edit(move |key, _, is_answer| {
        _ = counted.fetch_add(usize::from(keys.contains(&key) && !is_answer), Ordering::Relaxed)
    });
    move || count.load(Ordering::Relaxed)
}

#[test]
fn an_idle_group_is_asked_about_in_turn_and_a_commit_shows_at_the_next_poll() {
    let (scene, setup, proxy) = behind("IDLE");
    let asked = count_requests(proxy, &[OFFSET_FETCH]);
    let app = setup.start();
    eventually(|| app.group(&scene.name), |group| group["partitions"][0]["last_commit_at"].is_i64());
    let polls = || app.cluster()["counts"]["polls"].as_u64().unwrap() as usize;
    let (asked_before, polls_before) = (asked(), polls());
    app.watch_polls(62, 0, || ());
    let (asked, polls) = (asked() - asked_before, polls() - polls_before);
    assert!((2..polls / 4).contains(&asked), "{asked} times in {polls} polls");

    let writer = scene.kafka.transactional_writer();
    for commit in [8, 2, 9] {
        if commit == 9 {
            scene.kafka.commit_within(writer.begin(), &scene.name, &scene.name, &[(0, commit)], "");
            writer.commit();
            eventually(|| scene.commits(), |commits| *commits == [Some(commit)]);
        } else {
            scene.commit(&[(0, commit)]);
        }
        // The first of them may have begun before the commit.
        app.watch_polls(2, 0, || ());
        assert_has(&app.group(&scene.name), &json!({"committed": commit}));
    }
}

#[test]
fn a_start_that_is_read_in_turn_is_right_within_six_polls() {
    // Of its own, since making so many partitions would hold up the other tests.
    let cluster = Cluster::start(&ClusterOptions::default()).unwrap();
    let scene = Scene::on(cluster.kafka(), &[10]);
    scene.commit(&[(0, 7)]);
    // More partitions than have their starts read at every poll.
    scene.kafka.create_topics(&Vec::from_iter((0..21).map(|number| scene.named(&number.to_string()))), 100);
    let app = scene.watch();
    scene.expect(&app, json!({"expired": 0}));
    app.watch_polls(4, 0, || assert_has(&app.group(&scene.name), &json!({"partitions": [{"start": 0}]})));
    scene.kafka.delete_records(&scene.name, 0, 9);
    app.watch_polls(7, 0, || ());
    assert_has(&app.group(&scene.name), &json!({"expired": 2, "partitions": [{"start": 9}]}));
}

#[test]
fn two_hundred_dashboards_ask_nothing_of_kafka() {
    let (scene, setup, proxy) = behind("VIEWED");
    let asked = count_requests(proxy, &[FETCH, LIST_OFFSETS, OFFSET_FETCH, LIST_GROUPS]);
    let app = setup.flags(&["--refresh", "1h", "--follow", "false", "--probe", "false"]).start();
    scene.expect(&app, json!({"lag": 3}));
    let before = asked();
    let dashboards = Vec::from_iter((0..200).map(|number| {
        let path = ["/", "/consumer-group", "/api/v1/groups", "/metrics"][number % 4];
        let query = [("name", scene.name.as_str())];
        assert_eq!(app.get(path, if path == "/consumer-group" { &query } else { &[] }).status, 200);
        app.open_stream("/api/v1/stream", &[])
    }));
    assert_eq!((dashboards.len(), before > 0, asked()), (200, true, before));
}

#[test]
fn a_cluster_that_goes_away_in_mid_poll_leaves_the_last_figures_in_view() {
    let (scene, setup, proxy) = behind("CUT");
    let (is_armed, has_commits) = (Arc::new(AtomicBool::new(false)), AtomicBool::new(false));
    let armed = is_armed.clone();
    proxy.edit(move |key, _, _| match key {
        OFFSET_FETCH => has_commits.store(armed.load(Ordering::Relaxed), Ordering::Relaxed),
        LIST_OFFSETS if has_commits.load(Ordering::Relaxed) => proxy.set(Weather::BlackHole),
        _ => {}
    });
    let app = setup.flags(&["--follow", "false", "--probe", "false"]).start();
    scene.expect(&app, json!({"lag": 3}));
    is_armed.store(true, Ordering::Relaxed);
    eventually(|| app.cluster(), |cluster| cluster["last_poll"]["error"].is_string());
    assert_has(&app.group(&scene.name), &json!({"lag": 3, "stale": true, "status": "unknown"}));
}
