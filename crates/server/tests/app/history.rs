//! What is stored, and what survives a crash.

use serde_json::{Value, json};
use tidemark_testkit::App;

use crate::scene::{Scene, assert_has};

fn points(app: &App, query: &[(&str, &str)]) -> Vec<Value> {
    app.api("history", query)["points"].as_array().unwrap().clone()
}

#[test]
fn every_poll_shown_survives_kill_9_and_the_downtime_is_a_gap() {
    let scene = Scene::new(&[1_000]);
    let of_group = [("group", scene.name.as_str())];
    scene.commit(&[(0, 10)]);
    let app = scene.watch();
    for committed in [10, 500, 1_000] {
        scene.commit(&[(0, committed)]);
        scene.expect(&app, json!({"committed": committed}));
    }
    let as_of = app.cluster()["as_of"].to_string();
    let shown = points(&app, &[of_group[0], ("to", &as_of)]);

    let app = app.kill().start();
    scene.expect_lasting(&app, json!({"lag": 0, "status": "ok"}));
    let all = points(&app, &of_group);
    assert_eq!(all[..shown.len()], shown);
    assert!(all[shown.len()..].iter().all(|point| point["lag"] == 0), "{all:?}");
    let gaps = app.api("history", &of_group)["gaps"].take();
    assert!(gaps.as_array().unwrap().iter().any(|gap| gap[0].as_i64() >= as_of.parse().ok()), "{gaps}");
}

#[test]
fn a_restart_keeps_a_stall_and_its_measured_time_lag() {
    let scene = Scene::new(&[5]);
    let _member = scene.member_at(1, &[(0, 5)]);
    let app = scene.watch();
    scene.expect(&app, json!({"lag": 0}));
    scene.produce(0, 5);
    let before = scene.expect(&app, json!({"status": "stalled", "exact": true}));
    let after = scene.expect(&app.kill().start(), json!({"stale": false}));
    let kept = json!({"status": "stalled", "since": before["since"], "exact": true});
    assert_has(&after, &kept);
    assert_eq!(after["time_lag_certainty"], before["time_lag_certainty"]);
    assert!(after["time_lag_ms"].as_i64() > before["time_lag_ms"].as_i64());
}

#[test]
fn history_narrows_to_a_topic_or_a_partition_and_keeps_its_peak_under_any_cap() {
    let scene = Scene::new(&[10, 100]);
    let (name, other) = (scene.name.as_str(), scene.named("other"));
    scene.kafka.create_topic(&other, 1, &[]);
    scene.kafka.produce(&other, 0, 1_000);
    scene.kafka.commit(name, &other, &[(0, 0)]);
    scene.commit(&[(0, 0), (1, 0)]);
    let app = scene.watch();
    scene.expect(&app, json!({"lag": 1_110}));
    scene.commit(&[(0, 9), (1, 80)]);
    scene.expect(&app, json!({"lag": 1_021}));
    let scope = [("points", "1"), ("group", name), ("topic", name), ("partition", "1")];
    for (parameters, lag, lag_max) in [(2, 1_021, 1_110), (3, 21, 110), (4, 20, 100)] {
        let expected = json!([{"lag": lag, "lag_min": lag, "lag_max": lag_max}]);
        assert_has(&points(&app, &scope[..parameters]).into(), &expected);
    }
}

#[test]
fn the_past_has_its_owners_and_verdicts() {
    let scene = Scene::new(&[10]);
    let member = scene.member_at(1, &[(0, 4)]);
    let app = scene.watch();
    let since = scene.expect(&app, json!({"status": "stalled"}))["since"].to_string();
    drop(member);
    scene.commit(&[(0, 10)]);
    scene.expect(&app, json!({"status": "ok", "member_count": 0}));
    let then = json!({"status": "stalled", "lag": 6, "partitions": [{"owner": {"client_id": "app-1"}}]});
    assert_has(&app.api("group", &[("name", &scene.name), ("at", &since)]), &then);
    assert_has(&app.api("groups", &[("at", &since)]), &json!({"groups": [{"status": "stalled", "lag": 6}]}));
}
