//! Which groups are listed, and their statuses and events.

use serde_json::json;
use tidemark_testkit::eventually;

use crate::support::fixture::{Fixture, STALL_AFTER_MS, assert_includes, names, now_ms};

#[test]
fn a_group_whose_consumer_dies_stays_listed_and_is_stopped() {
    let fixture = Fixture::new(&[100]);
    let member = fixture.member_at(1, &[(0, 100)]);
    let app = fixture.start_app();
    fixture.expect_lasting(&app, json!({"lag": 0, "status": "ok", "member_count": 1}));
    drop(member);
    let before = now_ms();
    fixture.produce(0, 50);
    let group = fixture.expect(&app, json!({"lag": 50, "status": "stopped", "member_count": 0, "state": "empty"}));
    assert!(group["since"].as_i64() > Some(before + STALL_AFTER_MS / 2), "{group}");
    assert_eq!(names(&app.api("groups", &[("status", "stopped")])["groups"]), [&fixture.name]);
    assert_eq!(fixture.expect_event(&app, json!({"kind": "member_left"})), "app-1 on 127.0.0.1 left");
    fixture.expect_event(&app, json!({"kind": "status_changed", "status": "stopped", "at": group["since"]}));
}

#[test]
fn a_slow_reader_falls_behind_and_a_fast_one_catches_up() {
    let fixture = Fixture::new(&[0]);
    let member = fixture.member_at(1, &[(0, 0)]);
    let app = fixture.start_app();
    fixture.expect(&app, json!({"lag": 0}));
    let mut committed = 0;
    for (written, read, status) in [(40, 4, "falling_behind"), (0, 6, "catching_up")] {
        let step = || {
            fixture.produce(0, written);
            committed += read;
            member.commit(&fixture.name, &[(0, committed)]);
            app.watch_polls(1, 0, || {});
            app.group(&fixture.name)
        };
        eventually(step, |group| group["status"] == status);
    }
}

#[test]
fn a_rewind_and_a_skip_are_events_and_cause_no_negative_rate() {
    let fixture = Fixture::new(&[40]);
    drop(fixture.member_at(1, &[(0, 30)]));
    let app = fixture.start_app();
    fixture.expect(&app, json!({"lag": 10, "member_count": 0}));
    fixture.commit(&[(0, 5)]);
    assert!(fixture.expect(&app, json!({"lag": 35}))["consume_rate"].as_f64().is_none_or(|rate| rate == 0.0));
    assert!(fixture.expect_event(&app, json!({"kind": "rewind"})).ends_with("went back by 25 offsets"));
    fixture.commit(&[(0, 40)]);
    let skip = fixture.expect_event(&app, json!({"kind": "skip"}));
    assert!(skip.contains("10 records skipped (offsets 30 to 39)"), "it had read up to 30 before the rewind: {skip}");
}

#[test]
fn deleted_groups_and_topics_leave_the_lists_and_keep_their_history() {
    let fixture = Fixture::new(&[60]);
    let self_assigned = fixture.name_with_suffix("own");
    drop(fixture.member_at(1, &[(0, 10)]));
    fixture.kafka.commit(&self_assigned, &fixture.name, &[(0, 10)]);
    let app = fixture.start_app();
    for group in [&fixture.name, &self_assigned] {
        app.await_group(group, &json!({"lag": 50, "status": "stopped"}));
        let alive_at = app.cluster()["as_of"].to_string();
        fixture.kafka.delete_group(group);
        app.watch_polls(2, 0, || {});
        assert_includes(&app.group(group), &json!({"error": {"code": "not_found"}}));
        app.await_event(&[("group", group)], &json!({"kind": "group_deleted"}));
        assert_includes(&app.api("history", &[("group", group)])["points"][0], &json!({"lag": 50}));
        assert_includes(
            &app.api("group", &[("name", group), ("at", &alive_at)]),
            &json!({"lag": 50, "status": "stopped"}),
        );
    }
    assert_eq!(app.api("groups", &[])["total"], 0);
    fixture.kafka.delete_topic(&fixture.name);
    app.await_event(&[], &json!({"kind": "topic_deleted", "topic": fixture.name}));
    assert_eq!(app.get("/api/v1/topic", &[("name", &fixture.name)]).status, 404);
}

#[test]
fn adding_partitions_or_recreating_a_topic_is_an_event() {
    let fixture = Fixture::new(&[10]);
    let _member = fixture.member_at(1, &[(0, 10)]);
    let app = fixture.start_app();
    fixture.expect(&app, json!({"lag": 0}));
    fixture.kafka.increase_partitions(&fixture.name, 3);
    assert!(fixture.expect_event(&app, json!({"kind": "partitions_added"})).ends_with("grew from 1 to 3 partitions"));
    let stopped = app.kill();
    fixture.kafka.delete_topic(&fixture.name);
    fixture.kafka.create_topic(&fixture.name, 1, &[]);
    stopped.start().await_event(&[], &json!({"kind": "topic_recreated", "topic": fixture.name}));
}

#[test]
fn a_topic_that_the_group_no_longer_reads_is_abandoned() {
    let fixture = Fixture::new(&[5]);
    let old = fixture.name_with_suffix("old");
    fixture.kafka.create_topic(&old, 1, &[]);
    fixture.kafka.produce(&old, 0, 500);
    fixture.kafka.commit(&fixture.name, &old, &[(0, 10)]);
    let _member = fixture.member_at(1, &[(0, 5)]);
    let partitions = json!([{"status": "ok"}, {"lag": 490, "status": "abandoned"}]);
    fixture.expect_lasting(&fixture.start_app(), json!({"status": "ok", "lag": 0, "partitions": partitions}));
}

#[test]
fn a_topic_whose_only_reader_left_is_stopped_even_after_a_restart() {
    let fixture = Fixture::new(&[5]);
    let other = fixture.name_with_suffix("b");
    fixture.kafka.create_topic(&other, 1, &[]);
    fixture.kafka.produce(&other, 0, 10);
    fixture.kafka.commit(&fixture.name, &other, &[(0, 10)]);
    let _survivor = fixture.member_at(1, &[(0, 5)]);
    let app = fixture.start_app();
    fixture.expect(&app, json!({"member_count": 1}));
    let leaving_member = fixture.kafka.join_group(&fixture.name, "app-2", &[&other]).await_assignment(1);
    fixture.expect(&app, json!({"partitions": [{}, {"owner": {"client_id": "app-2"}}]}));
    fixture.expect_event(&app, json!({"kind": "member_joined"}));
    fixture.expect_event(&app, json!({"kind": "rebalance"}));
    drop(leaving_member);
    fixture.kafka.produce(&other, 0, 30);
    let expected = json!({"status": "stopped", "lag": 30, "partitions": [{"status": "ok"}, {"owner": null}]});
    fixture.expect(&app, expected.clone());
    app.await_api("alerts", &[("group", &fixture.name)], &json!({"firing": [{"rule": "default", "lag": 30}]}));
    fixture.expect_lasting(&app.kill().start(), expected);
}

#[test]
fn a_group_that_assigns_its_own_partitions_is_active() {
    let fixture = Fixture::new(&[32]);
    fixture.commit(&[(0, 10)]);
    let app = fixture.builder().flags(&["--stall-after", "5m"]).start();
    for committed in [10, 20, 30] {
        fixture.commit(&[(0, committed)]);
        fixture.expect(&app, json!({"committed": committed}));
    }
    fixture
        .expect_lasting(&app, json!({"state": "empty", "member_count": 0, "active": true, "lag": 2, "status": "ok"}));
}

#[test]
fn groups_of_other_protocols_are_not_read_as_consumers() {
    let fixture = Fixture::new(&[10]);
    let _member = fixture.member_at(1, &[(0, 5)]);
    let topic = [&(fixture.name.len() as i16).to_be_bytes(), fixture.name.as_bytes()].concat();
    let fake_assignment = [&[0, 0, 0, 0, 0, 1][..], &topic, &[0, 0, 0, 1, 0, 0, 0, 0]].concat();
    let others = [("connect", &fake_assignment[..]), ("sr", br#"{"master":1}"#), ("consumer", &[])];
    others.iter().for_each(|(kind, assignment)| {
        _ = fixture.kafka.raw_client().join(&fixture.name_with_suffix(kind), kind, assignment)
    });
    let app = fixture.start_app();
    fixture.expect(&app, json!({"lag": 5}));
    for (kind, _) in others {
        let expected = json!({"protocol_type": kind, "member_count": 1, "partitions": [], "lag": null, "error": null});
        app.await_group(&fixture.name_with_suffix(kind), &expected);
    }
}

#[test]
fn a_classic_group_keeps_its_commits_when_it_migrates_to_the_new_protocol() {
    let fixture = Fixture::new(&[10, 10]);
    drop(fixture.member_at(2, &[(0, 7), (1, 10)]));
    let app = fixture.start_app();
    fixture.expect(&app, json!({"type": "classic", "lag": 3}));
    let join = |client| {
        fixture.kafka.join_group_with(&fixture.name, client, &[&fixture.name], &[("group.protocol", "consumer")], None)
    };
    let pair = ["new-1", "new-2"].map(join);
    pair.iter().for_each(|member| member.await_partitions(1));
    let members = json!([{"partitions": 1}, {"partitions": 1}]);
    fixture.expect(&app, json!({"type": "consumer", "state": "stable", "lag": 3, "members": members}));
    eventually(|| app.group(&fixture.name), |group| group["partitions"][0]["last_commit_at"].is_i64());
    assert!(!app.api("events", &[]).to_string().contains("group_deleted"));
}

#[test]
fn excluded_groups_are_neither_shown_nor_stored() {
    let fixture = Fixture::new(&[10]);
    let console = fixture.name_with_suffix("console-1");
    fixture.kafka.commit_all(&[fixture.name.clone(), console.clone()], &fixture.name, &[(0, 1)]);
    let app = fixture.builder().flags(&["--exclude-groups", "console-"]).start();
    fixture.expect(&app, json!({"lag": 9}));
    assert_eq!(names(&app.api("groups", &[])["groups"]), [&fixture.name]);
    assert_eq!(app.get("/api/v1/history", &[("group", &console)]).status, 404);
}

#[test]
fn a_long_dead_group_is_dormant_and_left_out_of_the_counts() {
    let fixture = Fixture::new(&[10]);
    fixture.commit(&[(0, 1)]);
    let app = fixture.builder().flags(&["--dormant-after", "3s"]).start();
    fixture.expect(&app, json!({"dormant": true, "status": "stopped"}));
    assert_includes(&app.api("groups", &[]), &json!({"counts": [], "dormant": 1}));
}
