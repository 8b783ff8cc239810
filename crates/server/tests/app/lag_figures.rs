//! How lag, backlog and time lag are computed.

use serde_json::json;
use tidemark_testkit::{App, eventually};

use crate::support::fixture::{Fixture, STALL_AFTER_MS, assert_includes, now_ms};

const HOUR: i64 = 3_600_000;

/// Calls `check` on the partition after each of many polls, while a fast reader stays `behind` records back.
fn check_polls_under_fast_commits(behind: i64, check: impl Fn(&serde_json::Value) + Sync) {
    let fixture = Fixture::new(&[100]);
    let member = fixture.member_at(1, &[(0, 100 - behind)]);
    let app = fixture.builder().flags(&["--refresh", "100ms"]).start();
    fixture.expect(&app, json!({"lag": behind}));
    std::thread::scope(|scope| {
        let watcher = scope.spawn(|| {
            let mut polls_with_offsets = 0;
            app.watch_polls(40, 0, || {
                let partition = app.group(&fixture.name)["partitions"][0].take();
                check(&partition);
                polls_with_offsets += usize::from(partition["committed"].is_i64() && partition["end"].is_i64());
            });
            assert!(polls_with_offsets > 0, "no poll showed both a commit and an end offset");
        });
        for end in (110..).step_by(10).take_while(|_| !watcher.is_finished()) {
            fixture.produce(0, 10);
            member.commit(&fixture.name, &[(0, end - behind)]);
        }
    });
}

#[test]
fn a_commit_during_a_poll_is_never_shown_past_the_end_offset() {
    check_polls_under_fast_commits(0, |partition| {
        assert!(partition["committed"].as_i64() <= partition["end"].as_i64(), "{partition}")
    });
}

#[test]
fn an_end_offset_is_never_read_before_its_commit() {
    check_polls_under_fast_commits(20, |partition| assert!(partition["lag"].as_i64() >= Some(20), "{partition}"));
}

#[test]
fn a_commit_past_the_end_is_ahead_and_does_not_reduce_the_total_lag() {
    let fixture = Fixture::new(&[0, 40]);
    fixture.commit(&[(0, 100), (1, 10)]);
    let app = fixture.start_app();
    fixture.expect(&app, json!({"lag": 30, "partitions": [{"lag": 0, "status": "ahead"}, {"lag": 30}]}));
}

#[test]
fn a_transaction_marker_is_lag_but_no_backlog() {
    let fixture = Fixture::new(&[0]);
    let producer = fixture.kafka.new_transactional_producer();
    for _ in 0..3 {
        producer.begin().produce(&fixture.name, 0, 5);
        producer.commit();
    }
    let _member = fixture.member_at(1, &[(0, 17)]);
    let expected = json!({"end": 18, "lag": 1, "backlog": 0, "exact": true, "time_lag_ms": 0, "status": "ok"});
    fixture.expect_lasting(&fixture.start_app(), expected);
}

#[test]
fn aborted_records_are_no_backlog() {
    let fixture = Fixture::new(&[2]);
    let producer = fixture.kafka.new_transactional_producer();
    producer.begin().produce(&fixture.name, 0, 50);
    producer.abort();
    let _member = fixture.member_at(1, &[(0, 2)]);
    let app = fixture.start_app();
    fixture.expect_lasting(&app, json!({"lag": 51, "backlog": 0, "status": "ok"}));
    fixture.produce(0, 3);
    fixture.expect(&app, json!({"lag": 54, "backlog": 3, "exact": true, "status": "stalled"}));
}

#[test]
fn one_stuck_record_is_a_stall_unless_allowed_lag_covers_it() {
    let fixture = Fixture::new(&[18]);
    let _member = fixture.member_at(1, &[(0, 17)]);
    let group =
        fixture.expect(&fixture.start_app(), json!({"lag": 1, "backlog": 1, "exact": true, "status": "stalled"}));
    assert!(group["reason"].as_str().unwrap().ends_with("its owner is app-1 on 127.0.0.1"), "{group}");
    let lenient = fixture.builder().config("[[group]]\npattern = '^case'\nallowed_lag = 1").start();
    fixture.expect_lasting(&lenient, json!({"lag": 1, "status": "ok"}));
}

#[test]
fn an_open_transaction_blocks_rather_than_stalls() {
    let fixture = Fixture::new(&[10]);
    let producer = fixture.kafka.new_transactional_producer();
    producer.begin().produce(&fixture.name, 0, 5);
    let _member = fixture.member_at(1, &[(0, 10)]);
    let app = fixture.start_app();
    fixture.expect_lasting(&app, json!({"lag": 5, "backlog": 0, "status": "blocked"}));
    producer.commit();
    fixture.expect(&app, json!({"lag": 6, "backlog": 5, "exact": true}));
}

#[test]
fn a_reader_inside_an_open_transaction_has_its_uncommitted_records_as_backlog() {
    let fixture = Fixture::new(&[10]);
    let producer = fixture.kafka.new_transactional_producer();
    producer.begin().produce(&fixture.name, 0, 5);
    let _member = fixture.member_at(1, &[(0, 12)]);
    fixture.expect(&fixture.start_app(), json!({"lag": 3, "backlog": 3, "exact": true, "status": "stalled"}));
}

#[test]
fn compacted_records_are_no_backlog_and_no_loss() {
    let fixture = Fixture::new(&[0]);
    let topic = fixture.name_with_suffix("compacted");
    let settings = [("cleanup.policy", "compact"), ("min.cleanable.dirty.ratio", "0"), ("segment.ms", "60000")];
    fixture.kafka.create_topic(&topic, 1, &settings);
    let producer = fixture.kafka.new_producer(&[]);
    producer.send(&topic, 0, 100, Some(now_ms() - HOUR), |number| (number % 10).to_string());
    // Kafka compacts only closed segments. A record with a much later timestamp closes this one.
    producer.send(&topic, 0, 1, None, |_| "last".to_owned());
    eventually(|| fixture.kafka.first_record_offset(&topic, 0), |first| *first == Some(90));
    fixture.kafka.commit(&fixture.name, &topic, &[(0, 0)]);
    let expected = json!({"lag": 101, "backlog": 11, "exact": true, "expired": 0, "status": "stopped"});
    assert_includes(&fixture.expect(&fixture.start_app(), expected), &json!({"time_lag_certainty": "lower_bound"}));
}

#[test]
fn the_prober_reads_every_compression_codec() {
    let codecs = ["none", "gzip", "snappy", "lz4", "zstd"];
    let fixture = Fixture::new(&[0; 5]);
    for (partition, codec) in (0..).zip(codecs) {
        fixture.kafka.new_producer(&[("compression.codec", codec), ("linger.ms", "200")]).produce(
            &fixture.name,
            partition,
            200,
        );
        fixture.commit(&[(partition, 50)]);
    }
    fixture.expect(&fixture.start_app(), json!({"partitions": codecs.map(|_| json!({"backlog": 150, "exact": true}))}));
}

#[test]
fn a_backlog_above_the_probe_limit_is_not_exact() {
    let fixture = Fixture::new(&[5_000]);
    fixture.commit(&[(0, 0)]);
    fixture.expect(&fixture.start_app(), json!({"backlog": 5_000, "exact": false, "time_lag_certainty": "estimate"}));
}

#[test]
fn a_partition_without_a_commit_has_no_lag_figure() {
    let fixture = Fixture::new(&[10, 1_000]);
    fixture.kafka.delete_records(&fixture.name, 1, 1_000);
    let _member = fixture.member_at(2, &[(0, 8)]);
    let caught_up = fixture.name_with_suffix("a");
    let never_committed = fixture.name_with_suffix("b");
    fixture.kafka.commit(&caught_up, &fixture.name, &[(0, 10)]);
    let _idle = fixture.kafka.join_group(&never_committed, "idle", &[&fixture.name]).await_assignment(2);
    let app = fixture.start_app();
    let no_commit = json!({"committed": null, "lag": null, "start": 1_000, "backlog": 0});
    fixture.expect(&app, json!({"lag": 2, "partitions": [{"lag": 2}, no_commit]}));
    app.await_group(&caught_up, &json!({"lag": 0}));
    app.await_group(&never_committed, &json!({"lag": null, "time_lag_ms": null}));
}

#[test]
fn an_assigned_partition_with_no_commit_stalls_only_once_its_end_grows() {
    let fixture = Fixture::new(&[10, 50]);
    fixture.kafka.delete_records(&fixture.name, 1, 20);
    let _member = fixture.member_at(2, &[(0, 10)]);
    let app = fixture.start_app();
    let uncommitted = json!({"committed": null, "lag": null, "backlog": 30, "exact": false});
    fixture.expect_lasting(&app, json!({"lag": 0, "status": "ok", "partitions": [{}, uncommitted]}));
    fixture.produce(1, 1);
    fixture.expect(&app, json!({"lag": 0, "partitions": [{"status": "ok"}, {"status": "stalled"}]}));
}

#[test]
fn a_commit_below_the_start_is_losing_data() {
    let fixture = Fixture::new(&[50]);
    fixture.commit(&[(0, 10)]);
    fixture.kafka.delete_records(&fixture.name, 0, 40);
    let expected = json!({"lag": 40, "backlog": 10, "exact": true, "expired": 30, "status": "losing_data"});
    fixture.expect(&fixture.start_app(), expected);
}

/// Returns a time before the measurement, the group's time lag, and a time after the measurement.
fn measure_time_lag(fixture: &Fixture, app: &App) -> (i64, i64, i64) {
    let before = app.cluster()["as_of"].as_i64().unwrap();
    (before, app.group(&fixture.name)["time_lag_ms"].as_i64().unwrap(), now_ms())
}

#[test]
fn a_record_on_an_idle_topic_waits_from_its_arrival_whatever_its_timestamp() {
    let fixture = Fixture::new(&[10]);
    fixture.commit(&[(0, 10)]);
    let app = fixture.start_app();
    let producer = fixture.kafka.new_producer(&[]);
    fixture.expect_lasting(&app, json!({"time_lag_ms": 0, "status": "ok"}));
    let before_arrival = app.cluster()["as_of"].as_i64().unwrap();
    producer.send(&fixture.name, 0, 1, Some(now_ms() - HOUR), |_| String::new());
    fixture.expect(&app, json!({"lag": 1}));
    let arrived = now_ms();
    fixture.expect(&app, json!({"status": "stopped", "exact": true}));
    let (from, waited, to) = measure_time_lag(&fixture, &app);
    assert!((STALL_AFTER_MS.max(from - arrived)..=to - before_arrival).contains(&waited), "{waited}");
}

#[test]
fn a_record_older_than_history_is_dated_by_its_timestamp_or_gives_a_lower_bound() {
    let fixture = Fixture::new(&[0]);
    let written = now_ms() - 2 * HOUR;
    fixture.kafka.new_producer(&[]).send(&fixture.name, 0, 5, Some(written), |_| String::new());
    fixture.commit(&[(0, 0)]);
    let app = fixture.start_app();
    fixture.expect(&app, json!({"time_lag_certainty": "estimate"}));
    let (from, waited, to) = measure_time_lag(&fixture, &app);
    assert!((from - written..=to - written).contains(&waited), "{waited}");
    let unprobed = fixture.builder().flags(&["--probe", "false"]).start();
    fixture.expect_lasting(&unprobed, json!({"time_lag_certainty": "lower_bound", "exact": false}));
}
