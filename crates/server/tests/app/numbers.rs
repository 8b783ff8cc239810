//! Lag, backlog and time lag.

use serde_json::json;
use tidemark_testkit::{App, eventually};

use crate::scene::{LONG_MS, Scene, assert_has, now};

const HOUR: i64 = 3_600_000;

/// Looks at many polls while a reader races along, always `behind` records back.
fn race(behind: i64, check: impl Fn(&serde_json::Value) + Sync) {
    let scene = Scene::new(&[100]);
    let member = scene.member_at(1, &[(0, 100 - behind)]);
    let app = scene.setup().flags(&["--refresh", "100ms"]).start();
    scene.expect(&app, json!({"lag": behind}));
    std::thread::scope(|scope| {
        let watcher = scope.spawn(|| app.watch_polls(40, 0, || check(&app.group(&scene.name)["partitions"][0])));
        for end in (110..).step_by(10).take_while(|_| !watcher.is_finished()) {
            scene.produce(0, 10);
            member.commit(&scene.name, &[(0, end - behind)]);
        }
    });
}

#[test]
fn a_commit_in_mid_poll_never_passes_the_end() {
    race(0, |partition| assert!(partition["committed"].as_i64() <= partition["end"].as_i64(), "{partition}"));
}

#[test]
fn an_end_is_never_older_than_its_commit() {
    race(20, |partition| assert!(partition["lag"].as_i64() >= Some(20), "{partition}"));
}

#[test]
fn a_commit_past_the_end_is_ahead_and_takes_nothing_from_the_total() {
    let scene = Scene::new(&[0, 40]);
    scene.commit(&[(0, 100), (1, 10)]);
    let app = scene.watch();
    scene.expect(&app, json!({"lag": 30, "partitions": [{"lag": 0, "status": "ahead"}, {"lag": 30}]}));
}

#[test]
fn a_transaction_marker_is_lag_but_no_backlog() {
    let scene = Scene::new(&[0]);
    let writer = scene.kafka.transactional_writer();
    for _ in 0..3 {
        writer.begin().produce(&scene.name, 0, 5);
        writer.commit();
    }
    let _member = scene.member_at(1, &[(0, 17)]);
    let expected = json!({"end": 18, "lag": 1, "backlog": 0, "exact": true, "time_lag_ms": 0, "status": "ok"});
    scene.expect_lasting(&scene.watch(), expected);
}

#[test]
fn aborted_records_are_no_backlog() {
    let scene = Scene::new(&[2]);
    let writer = scene.kafka.transactional_writer();
    writer.begin().produce(&scene.name, 0, 50);
    writer.abort();
    let _member = scene.member_at(1, &[(0, 2)]);
    let app = scene.watch();
    scene.expect_lasting(&app, json!({"lag": 51, "backlog": 0, "status": "ok"}));
    scene.produce(0, 3);
    scene.expect(&app, json!({"lag": 54, "backlog": 3, "exact": true, "status": "stalled"}));
}

#[test]
fn one_stuck_record_is_a_stall_unless_the_group_is_allowed_it() {
    let scene = Scene::new(&[18]);
    let _member = scene.member_at(1, &[(0, 17)]);
    let group = scene.expect(&scene.watch(), json!({"lag": 1, "backlog": 1, "exact": true, "status": "stalled"}));
    assert!(group["reason"].as_str().unwrap().ends_with("its owner is app-1 on 127.0.0.1"), "{group}");
    let lenient = scene.setup().config("[[group]]\npattern = '^case'\nallowed_lag = 1").start();
    scene.expect_lasting(&lenient, json!({"lag": 1, "status": "ok"}));
}

#[test]
fn an_open_transaction_blocks_rather_than_stalls() {
    let scene = Scene::new(&[10]);
    let writer = scene.kafka.transactional_writer();
    writer.begin().produce(&scene.name, 0, 5);
    let _member = scene.member_at(1, &[(0, 10)]);
    let app = scene.watch();
    scene.expect_lasting(&app, json!({"lag": 5, "backlog": 0, "status": "blocked"}));
    writer.commit();
    scene.expect(&app, json!({"lag": 6, "backlog": 5, "exact": true}));
}

#[test]
fn a_reader_inside_an_open_transaction_is_probed_as_it_reads() {
    let scene = Scene::new(&[10]);
    let writer = scene.kafka.transactional_writer();
    writer.begin().produce(&scene.name, 0, 5);
    let _member = scene.member_at(1, &[(0, 12)]);
    scene.expect(&scene.watch(), json!({"lag": 3, "backlog": 3, "exact": true, "status": "stalled"}));
}

#[test]
fn compacted_records_are_no_backlog_and_no_loss() {
    let scene = Scene::new(&[0]);
    let topic = scene.named("compacted");
    let settings = [("cleanup.policy", "compact"), ("min.cleanable.dirty.ratio", "0"), ("segment.ms", "60000")];
    scene.kafka.create_topic(&topic, 1, &settings);
    let writer = scene.kafka.writer(&[]);
    writer.send(&topic, 0, 100, Some(now() - HOUR), |number| (number % 10).to_string());
    // Only a closed segment is compacted, and a much later record closes it.
    writer.send(&topic, 0, 1, None, |_| "last".to_owned());
    eventually(|| scene.kafka.first_record(&topic, 0), |first| *first == Some(90));
    scene.kafka.commit(&scene.name, &topic, &[(0, 0)]);
    let expected = json!({"lag": 101, "backlog": 11, "exact": true, "expired": 0, "status": "stopped"});
    assert_has(&scene.expect(&scene.watch(), expected), &json!({"time_lag_certainty": "lower_bound"}));
}

#[test]
fn every_codec_is_probed() {
    let codecs = ["none", "gzip", "snappy", "lz4", "zstd"];
    let scene = Scene::new(&[0; 5]);
    for (partition, codec) in (0..).zip(codecs) {
        scene.kafka.writer(&[("compression.codec", codec), ("linger.ms", "200")]).produce(&scene.name, partition, 200);
        scene.commit(&[(partition, 50)]);
    }
    scene.expect(&scene.watch(), json!({"partitions": codecs.map(|_| json!({"backlog": 150, "exact": true}))}));
}

#[test]
fn a_backlog_past_the_probes_limit_stays_a_bound() {
    let scene = Scene::new(&[5_000]);
    scene.commit(&[(0, 0)]);
    scene.expect(&scene.watch(), json!({"backlog": 5_000, "exact": false, "time_lag_certainty": "estimate"}));
}

#[test]
fn no_commit_is_neither_zero_nor_huge() {
    let scene = Scene::new(&[10, 1_000]);
    scene.kafka.delete_records(&scene.name, 1, 1_000);
    let _member = scene.member_at(2, &[(0, 8)]);
    let (caught_up, never) = (scene.named("a"), scene.named("b"));
    scene.kafka.commit(&caught_up, &scene.name, &[(0, 10)]);
    let _idle = scene.kafka.member(&never, "idle", &[&scene.name]).holding(2);
    let app = scene.watch();
    let no_commit = json!({"committed": null, "lag": null, "start": 1_000, "backlog": 0});
    scene.expect(&app, json!({"lag": 2, "partitions": [{"lag": 2}, no_commit]}));
    app.await_group(&caught_up, &json!({"lag": 0}));
    app.await_group(&never, &json!({"lag": null, "time_lag_ms": null}));
}

#[test]
fn an_assigned_partition_with_no_commit_stalls_only_once_its_end_grows() {
    let scene = Scene::new(&[10, 50]);
    scene.kafka.delete_records(&scene.name, 1, 20);
    let _member = scene.member_at(2, &[(0, 10)]);
    let app = scene.watch();
    let uncommitted = json!({"committed": null, "lag": null, "backlog": 30, "exact": false});
    scene.expect_lasting(&app, json!({"lag": 0, "status": "ok", "partitions": [{}, uncommitted]}));
    scene.produce(1, 1);
    scene.expect(&app, json!({"lag": 0, "partitions": [{"status": "ok"}, {"status": "stalled"}]}));
}

#[test]
fn a_commit_below_the_start_is_losing_data() {
    let scene = Scene::new(&[50]);
    scene.commit(&[(0, 10)]);
    scene.kafka.delete_records(&scene.name, 0, 40);
    let expected = json!({"lag": 40, "backlog": 10, "exact": true, "expired": 30, "status": "losing_data"});
    scene.expect(&scene.watch(), expected);
}

/// The group's time lag, with the moments between which it was measured.
fn time_lag(scene: &Scene, app: &App) -> (i64, i64, i64) {
    let before = app.cluster()["as_of"].as_i64().unwrap();
    (before, app.group(&scene.name)["time_lag_ms"].as_i64().unwrap(), now())
}

#[test]
fn a_record_on_an_idle_topic_waits_from_its_arrival_whatever_its_timestamp() {
    let scene = Scene::new(&[10]);
    scene.commit(&[(0, 10)]);
    let (app, writer) = (scene.watch(), scene.kafka.writer(&[]));
    scene.expect_lasting(&app, json!({"time_lag_ms": 0, "status": "ok"}));
    let not_yet = app.cluster()["as_of"].as_i64().unwrap();
    writer.send(&scene.name, 0, 1, Some(now() - HOUR), |_| String::new());
    scene.expect(&app, json!({"lag": 1}));
    let arrived = now();
    scene.expect(&app, json!({"status": "stopped", "exact": true}));
    let (from, waited, to) = time_lag(&scene, &app);
    assert!((LONG_MS.max(from - arrived)..=to - not_yet).contains(&waited), "{waited}");
}

#[test]
fn a_record_older_than_the_history_is_dated_by_its_timestamp_or_called_a_bound() {
    let (scene, written) = (Scene::new(&[0]), now() - 2 * HOUR);
    scene.kafka.writer(&[]).send(&scene.name, 0, 5, Some(written), |_| String::new());
    scene.commit(&[(0, 0)]);
    let app = scene.watch();
    scene.expect(&app, json!({"time_lag_certainty": "estimate"}));
    let (from, waited, to) = time_lag(&scene, &app);
    assert!((from - written..=to - written).contains(&waited), "{waited}");
    let unprobed = scene.setup().flags(&["--probe", "false"]).start();
    scene.expect_lasting(&unprobed, json!({"time_lag_certainty": "lower_bound", "exact": false}));
}
