//! Which groups there are, and their statuses and events.

use serde_json::json;
use tidemark_testkit::eventually;

use crate::scene::{LONG_MS, Scene, assert_has, names, now};

#[test]
fn a_group_whose_consumer_dies_stays_listed_and_is_stopped() {
    let scene = Scene::new(&[100]);
    let member = scene.member_at(1, &[(0, 100)]);
    let app = scene.watch();
    scene.expect_lasting(&app, json!({"lag": 0, "status": "ok", "member_count": 1}));
    drop(member);
    let before = now();
    scene.produce(0, 50);
    let group = scene.expect(&app, json!({"lag": 50, "status": "stopped", "member_count": 0, "state": "empty"}));
    assert!(group["since"].as_i64() > Some(before + LONG_MS / 2), "{group}");
    assert_eq!(names(&app.api("groups", &[("status", "stopped")])["groups"]), [&scene.name]);
    assert_eq!(scene.expect_event(&app, json!({"kind": "member_left"})), "app-1 on 127.0.0.1 left");
    scene.expect_event(&app, json!({"kind": "status_changed", "status": "stopped", "at": group["since"]}));
}

#[test]
fn a_slow_reader_falls_behind_and_a_fast_one_catches_up() {
    let scene = Scene::new(&[0]);
    let member = scene.member_at(1, &[(0, 0)]);
    let app = scene.watch();
    scene.expect(&app, json!({"lag": 0}));
    let mut committed = 0;
    for (written, read, status) in [(40, 4, "falling_behind"), (0, 6, "catching_up")] {
        let step = || {
            scene.produce(0, written);
            committed += read;
            member.commit(&scene.name, &[(0, committed)]);
            app.watch_polls(1, 0, || {});
            app.group(&scene.name)
        };
        eventually(step, |group| group["status"] == status);
    }
}

#[test]
fn a_rewind_and_a_skip_are_events_and_no_negative_rate() {
    let scene = Scene::new(&[40]);
    drop(scene.member_at(1, &[(0, 30)]));
    let app = scene.watch();
    scene.expect(&app, json!({"lag": 10, "member_count": 0}));
    scene.commit(&[(0, 5)]);
    assert!(scene.expect(&app, json!({"lag": 35}))["consume_rate"].as_f64().is_none_or(|rate| rate == 0.0));
    assert!(scene.expect_event(&app, json!({"kind": "rewind"})).ends_with("went back by 25 offsets"));
    scene.commit(&[(0, 40)]);
    assert!(scene.expect_event(&app, json!({"kind": "skip"})).contains("went forward by 35 offsets"));
}

#[test]
fn deleted_groups_and_topics_leave_the_lists_and_keep_their_history() {
    let scene = Scene::new(&[60]);
    let self_assigned = scene.named("own");
    drop(scene.member_at(1, &[(0, 10)]));
    scene.kafka.commit(&self_assigned, &scene.name, &[(0, 10)]);
    let app = scene.watch();
    for group in [&scene.name, &self_assigned] {
        app.await_group(group, &json!({"lag": 50, "status": "stopped"}));
        let alive_at = app.cluster()["as_of"].to_string();
        scene.kafka.delete_group(group);
        app.watch_polls(2, 0, || {});
        assert_has(&app.group(group), &json!({"error": {"code": "not_found"}}));
        app.await_event(&[("group", group)], &json!({"kind": "group_deleted"}));
        assert_has(&app.api("history", &[("group", group)])["points"][0], &json!({"lag": 50}));
        assert_has(&app.api("group", &[("name", group), ("at", &alive_at)]), &json!({"lag": 50, "status": "stopped"}));
    }
    assert_eq!(app.api("groups", &[])["total"], 0);
    scene.kafka.delete_topic(&scene.name);
    app.await_event(&[], &json!({"kind": "topic_deleted", "topic": scene.name}));
    assert_eq!(app.get("/api/v1/topic", &[("name", &scene.name)]).status, 404);
}

#[test]
fn a_topic_that_grows_or_is_made_anew_is_an_event() {
    let scene = Scene::new(&[10]);
    let _member = scene.member_at(1, &[(0, 10)]);
    let app = scene.watch();
    scene.expect(&app, json!({"lag": 0}));
    scene.kafka.grow_topic(&scene.name, 3);
    assert!(scene.expect_event(&app, json!({"kind": "partitions_added"})).ends_with("grew from 1 to 3 partitions"));
    let stopped = app.kill();
    scene.kafka.delete_topic(&scene.name);
    scene.kafka.create_topic(&scene.name, 1, &[]);
    stopped.start().await_event(&[], &json!({"kind": "topic_recreated", "topic": scene.name}));
}

#[test]
fn a_topic_that_the_group_no_longer_reads_is_abandoned() {
    let scene = Scene::new(&[5]);
    let old = scene.named("old");
    scene.kafka.create_topic(&old, 1, &[]);
    scene.kafka.produce(&old, 0, 500);
    scene.kafka.commit(&scene.name, &old, &[(0, 10)]);
    let _member = scene.member_at(1, &[(0, 5)]);
    let partitions = json!([{"status": "ok"}, {"lag": 490, "status": "abandoned"}]);
    scene.expect_lasting(&scene.watch(), json!({"status": "ok", "lag": 0, "partitions": partitions}));
}

#[test]
fn the_dead_half_of_a_group_is_stopped_even_after_a_restart() {
    let scene = Scene::new(&[5]);
    let other = scene.named("b");
    scene.kafka.create_topic(&other, 1, &[]);
    scene.kafka.produce(&other, 0, 10);
    scene.kafka.commit(&scene.name, &other, &[(0, 10)]);
    let _survivor = scene.member_at(1, &[(0, 5)]);
    let app = scene.watch();
    scene.expect(&app, json!({"member_count": 1}));
    let doomed = scene.kafka.member(&scene.name, "app-2", &[&other]).holding(1);
    scene.expect(&app, json!({"partitions": [{}, {"owner": {"client_id": "app-2"}}]}));
    scene.expect_event(&app, json!({"kind": "member_joined"}));
    scene.expect_event(&app, json!({"kind": "rebalance"}));
    drop(doomed);
    scene.kafka.produce(&other, 0, 30);
    let dead_half = json!({"status": "stopped", "lag": 30, "partitions": [{"status": "ok"}, {"owner": null}]});
    scene.expect(&app, dead_half.clone());
    app.await_api("alerts", &[("group", &scene.name)], &json!({"firing": [{"rule": "default", "lag": 30}]}));
    scene.expect_lasting(&app.kill().start(), dead_half);
}

#[test]
fn a_group_that_assigns_its_own_partitions_is_active() {
    let scene = Scene::new(&[32]);
    scene.commit(&[(0, 10)]);
    let app = scene.setup().flags(&["--stall-after", "5m"]).start();
    for committed in [10, 20, 30] {
        scene.commit(&[(0, committed)]);
        scene.expect(&app, json!({"committed": committed}));
    }
    scene.expect_lasting(&app, json!({"state": "empty", "member_count": 0, "active": true, "lag": 2, "status": "ok"}));
}

#[test]
fn groups_of_other_protocols_are_not_read_as_consumers() {
    let scene = Scene::new(&[10]);
    let _member = scene.member_at(1, &[(0, 5)]);
    let topic = [&(scene.name.len() as i16).to_be_bytes(), scene.name.as_bytes()].concat();
    let like_an_assignment = [&[0, 0, 0, 0, 0, 1][..], &topic, &[0, 0, 0, 1, 0, 0, 0, 0]].concat();
    let others = [("connect", &like_an_assignment[..]), ("sr", br#"{"master":1}"#), ("consumer", &[])];
    others
        .iter()
        .for_each(|(kind, assignment)| _ = scene.kafka.raw_client().join(&scene.named(kind), kind, assignment));
    let app = scene.watch();
    scene.expect(&app, json!({"lag": 5}));
    for (kind, _) in others {
        let expected = json!({"protocol_type": kind, "member_count": 1, "partitions": [], "lag": null, "error": null});
        app.await_group(&scene.named(kind), &expected);
    }
}

#[test]
fn a_classic_group_keeps_its_commits_when_it_takes_up_the_new_protocol() {
    let scene = Scene::new(&[10, 10]);
    drop(scene.member_at(2, &[(0, 7), (1, 10)]));
    let app = scene.watch();
    scene.expect(&app, json!({"type": "classic", "lag": 3}));
    let join =
        |client| scene.kafka.member_with(&scene.name, client, &[&scene.name], &[("group.protocol", "consumer")], None);
    let pair = ["new-1", "new-2"].map(join);
    pair.iter().for_each(|member| member.await_partitions(1));
    let members = json!([{"partitions": 1}, {"partitions": 1}]);
    scene.expect(&app, json!({"type": "consumer", "state": "stable", "lag": 3, "members": members}));
    eventually(|| app.group(&scene.name), |group| group["partitions"][0]["last_commit_at"].is_i64());
    assert!(!app.api("events", &[]).to_string().contains("group_deleted"));
}

#[test]
fn excluded_groups_are_neither_shown_nor_stored() {
    let scene = Scene::new(&[10]);
    let console = scene.named("console-1");
    scene.kafka.commit_all(&[scene.name.clone(), console.clone()], &scene.name, &[(0, 1)]);
    let app = scene.setup().flags(&["--exclude-groups", "console-"]).start();
    scene.expect(&app, json!({"lag": 9}));
    assert_eq!(names(&app.api("groups", &[])["groups"]), [&scene.name]);
    assert_eq!(app.get("/api/v1/history", &[("group", &console)]).status, 404);
}

#[test]
fn a_long_dead_group_is_dormant_and_left_out_of_the_counts() {
    let scene = Scene::new(&[10]);
    scene.commit(&[(0, 1)]);
    let app = scene.setup().flags(&["--dormant-after", "3s"]).start();
    scene.expect(&app, json!({"dormant": true, "status": "stopped"}));
    assert_has(&app.api("groups", &[]), &json!({"counts": [], "dormant": 1}));
}
