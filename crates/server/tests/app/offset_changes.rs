//! Offset changes through the API: previews, the audit log, restores and undo.

use serde_json::{Value, json};
use tidemark_testkit::{App, Cluster, ClusterOptions, HttpResponse, eventually};

use crate::support::changes::{apply, preview, request_preview};
use crate::support::fixture::{Fixture, assert_includes, now_ms};
use crate::support::reset_cli::ResetCli;

fn start_with_changes_allowed(fixture: &Fixture) -> App {
    fixture.builder().flags(&["--allow-changes"]).start()
}

/// Returns the change's audit entry.
#[track_caller]
fn preview_and_apply(app: &App, group: &str, request: Value) -> Value {
    let response = apply(app, &preview(app, group, request));
    assert_eq!(response.status, 200, "{response:?}");
    response.json()["entries"][0].take()
}

fn undo(app: &App, entry: &Value) -> Value {
    preview_and_apply(app, entry["group"].as_str().unwrap(), json!({"action": "undo", "change": entry["id"]}))
}

#[track_caller]
fn assert_fails(response: &HttpResponse, status: u16, cause: &str) {
    assert!(response.status == status && response.text.contains(cause), "{response:?}");
}

#[test]
fn a_change_is_previewed_applied_once_recorded_and_undone() {
    let fixture = Fixture::new(&[20, 20]);
    fixture.commit(&[(0, 10), (1, 10)]);
    let app = start_with_changes_allowed(&fixture);
    let name = fixture.name.as_str();
    let previewed = preview(&app, name, json!({"action": "shift_by", "offset": -4, "topics": [format!("{name}:1")]}));
    assert_includes(
        &previewed,
        &json!({"plans": [{"refusal": null, "moves": [{"partition": 1, "from": 10, "to": 6, "replayed": 4}]}]}),
    );
    assert!(previewed["plans"][0]["warnings"].to_string().contains("will be overwritten"), "{previewed}");
    assert_eq!(fixture.committed_offsets(), [Some(10), Some(10)]);

    let entry = apply(&app, &previewed).json()["entries"][0].take();
    let result = json!({"from": 10, "to": 6, "result": {"read_back": 6, "error": null}});
    assert_includes(
        &entry,
        &json!({"outcome": "done", "who": "loopback", "comment": "why", "plan": {"moves": [result]}}),
    );
    assert_eq!(fixture.committed_offsets(), [Some(10), Some(6)]);
    let repeated = apply(&app, &previewed).json();
    assert_eq!((&repeated["already_applied"], &repeated["entries"][0]["outcome"]), (&json!(true), &json!("done")));
    assert_eq!(fixture.expect_event(&app, json!({"kind": "offsets_changed"})), "changed by loopback: shift by -4");
    fixture.expect(&app, json!({"lag": 24}));
    assert_eq!(app.get("/api/v1/offsets.csv", &[("group", name)]).text, format!("{name},0,10\n{name},1,6\n"));

    let app = app.kill().start();
    assert_eq!(app.api("audit", &[("group", name)])["entries"][0], entry);
    let undone = undo(&app, &entry);
    assert_eq!(fixture.committed_offsets(), [Some(10), Some(10)]);
    undo(&app, &undone);
    assert_eq!(fixture.committed_offsets(), [Some(10), Some(6)]);
}

#[test]
fn a_change_is_refused_if_the_group_or_topic_changed_after_the_preview() {
    let fixture = Fixture::new(&[20]);
    fixture.commit(&[(0, 9)]);
    let app = start_with_changes_allowed(&fixture);
    let name = fixture.name.as_str();
    let to_zero = || preview(&app, name, json!({"action": "to_offset", "offset": 0}));

    let previewed = to_zero();
    fixture.commit(&[(0, 10)]);
    assert_fails(&apply(&app, &previewed), 409, "has moved from 9 to 10");
    let previewed = to_zero();
    fixture.kafka.delete_records(name, 0, 3);
    assert_fails(&apply(&app, &previewed), 409, "retention has removed offset 0");
    let previewed = to_zero();
    let _member = fixture.member_at(1, &[]);
    assert_fails(&apply(&app, &previewed), 409, "app-1 on 127.0.0.1); stop it first");
    assert!(to_zero()["plans"][0]["refusal"].as_str().unwrap().contains("app-1"));

    assert_eq!(fixture.committed_offsets(), [Some(10)]);
    let refused = json!({"outcome": "refused", "group": name});
    assert_includes(&app.api("audit", &[]), &json!({"entries": [refused, refused, refused]}));
}

#[test]
fn a_deleted_group_fires_no_alert_and_is_restored_from_history() {
    let fixture = Fixture::new(&[20, 20]);
    fixture.commit(&[(0, 3), (1, 4)]);
    let app =
        fixture.builder().config("rule = [{ name = 'never', lag_above = 99 }]").flags(&["--allow-changes"]).start();
    let name = fixture.name.as_str();
    fixture.expect(&app, json!({"lag": 33}));
    let restore_at = now_ms();
    fixture.commit(&[(0, 20), (1, 20)]);
    preview_and_apply(&app, name, json!({"action": "delete_offsets", "topics": [format!("{name}:0")]}));
    assert_eq!(fixture.committed_offsets(), [None, Some(20)]);
    preview_and_apply(&app, name, json!({"action": "delete_group"}));
    fixture.expect_event(&app, json!({"kind": "group_deleted"}));
    app.watch_polls(5, 0, || assert_eq!(app.api("alerts", &[("group", name)])["firing"], json!([])));
    assert_fails(
        &request_preview(&app, name, json!({"action": "to_earliest", "topics": [name]})),
        404,
        "no such group",
    );

    let database = app.builder.path("tidemark.db").display().to_string();
    let planned = ResetCli::new(&fixture).plan(&["--restore", &restore_at.to_string(), "--db", &database]);
    assert_includes(&planned, &json!({"creates_group": true, "moves": [{"to": 3}, {"to": 4}]}));
    let restored = preview_and_apply(&app, name, json!({"action": "restore", "at": restore_at}));
    assert_eq!(fixture.committed_offsets(), [Some(3), Some(4)]);
    undo(&app, &restored);
    assert!(!fixture.kafka.group_names().contains(&fixture.name));
}

#[test]
fn old_offsets_are_not_restored_to_a_recreated_topic() {
    let fixture = Fixture::new(&[20]);
    fixture.commit(&[(0, 10)]);
    let app = start_with_changes_allowed(&fixture);
    let name = fixture.name.as_str();
    fixture.expect(&app, json!({"lag": 10}));
    let restore_at = now_ms();
    let entry = preview_and_apply(&app, name, json!({"action": "to_latest"}));
    let builder = app.kill();
    fixture.kafka.delete_topic(name);
    fixture.kafka.create_topic(name, 1, &[]);
    let app = builder.start();
    for request in [json!({"action": "restore", "at": restore_at}), json!({"action": "undo", "change": entry["id"]})] {
        assert_fails(&request_preview(&app, name, request), 409, "has since been deleted or recreated");
    }
}

#[test]
fn a_crash_during_a_change_leaves_an_audit_entry_that_can_undo_it() {
    let fixture = Fixture::new(&[20]);
    fixture.commit(&[(0, 10)]);
    let app = start_with_changes_allowed(&fixture);
    let previewed = preview(&app, &fixture.name, json!({"action": "to_earliest"}));
    // This trigger makes the write that records the result hang.
    let endless =
        "SELECT COUNT(*) FROM (WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n)";
    app.modify_database(&format!(
        "CREATE TRIGGER hang BEFORE DELETE ON records WHEN OLD.shelf = 6 BEGIN {endless}; END"
    ));
    let _unanswered = app.post_without_waiting("changes/apply", &json!({"preview": previewed["id"]}));
    eventually(|| fixture.committed_offsets(), |commits| *commits == [Some(0)]);

    let builder = app.kill();
    builder.modify_database("DROP TRIGGER hang");
    let app = builder.start();
    let entry = app.api("audit", &[])["entries"][0].take();
    assert_includes(&entry, &json!({"outcome": "unconfirmed"}));
    undo(&app, &entry);
    assert_eq!(fixture.committed_offsets(), [Some(10)]);
}

#[test]
fn nothing_is_changed_unless_it_is_allowed_and_can_be_recorded() {
    let fixture = Fixture::new(&[20]);
    fixture.commit(&[(0, 10)]);
    let name = fixture.name.as_str();
    let reset = |cluster: &str| json!({"action": "to_earliest", "cluster": cluster});
    assert_fails(&request_preview(&fixture.start_app(), name, reset("default")), 403, "--allow-changes");
    let off_loopback = fixture.builder().flags(&["--allow-changes", "--listen", "0.0.0.0:0"]).start();
    assert_fails(&request_preview(&off_loopback, name, reset("default")), 403, "needs sign-in");

    let cluster = format!("cluster = [{{ name = 'prod', brokers = '{}', read_only = true }}]", fixture.kafka.address);
    let app = fixture.builder().config(&cluster).flags(&["--allow-changes"]).start();
    assert_fails(&request_preview(&app, name, reset("prod")), 403, "cluster `prod` is read-only");
    for (cluster, is_offered) in [("prod", false), ("default", true)] {
        let page = eventually(
            || app.get("/consumer-group", &[("cluster", cluster), ("name", name)]).text,
            |page| page.contains("Export offsets"),
        );
        assert_eq!(page.contains("/changes/new"), is_offered);
    }

    let previewed = preview(&app, name, reset("default"));
    app.modify_database("CREATE TRIGGER full BEFORE INSERT ON records BEGIN SELECT RAISE(FAIL, 'disk is full'); END");
    assert_fails(&apply(&app, &previewed), 503, "nothing was changed");
    assert_eq!(fixture.committed_offsets(), [Some(10)]);
}

#[test]
fn a_denied_partition_makes_a_change_partial_and_a_leaderless_one_blocks_it() {
    let options = ClusterOptions::with_acls();
    let mut cluster = Cluster::start(&ClusterOptions { brokers: 2, ..options }).unwrap();
    let fixture = Fixture { kafka: cluster.kafka(), name: "orders".to_owned() };
    let kafka = &fixture.kafka;
    let guarded = fixture.name_with_suffix("guarded");
    kafka.create_topic_with_replicas("__consumer_offsets", &[&[1][..]; 50]);
    kafka.create_topic_with_replicas("orders", &[&[1], &[2]]);
    kafka.create_topic_with_replicas(&guarded, &[&[1]]);
    for (topic, partition) in [("orders", 0), ("orders", 1), (&guarded, 0)] {
        kafka.produce(topic, partition, 10);
        kafka.commit("orders", topic, &[(partition, 10)]);
    }
    kafka.add_acl("allow", "All", ["--topic", &guarded]);
    kafka.add_acl("deny", "Read", ["--topic", &guarded]);
    let app = start_with_changes_allowed(&fixture);

    let entry = preview_and_apply(&app, "orders", json!({"action": "to_earliest"}));
    let moved = json!({"from": 10, "result": {"read_back": 0, "error": null}});
    let unchanged = json!({"from": 10, "result": {"read_back": 10, "error": "not authorised: Tidemark needs the Read right on this topic"}});
    assert_includes(&entry, &json!({"outcome": "partial", "plan": {"moves": [moved, moved, unchanged]}}));
    assert_includes(&undo(&app, &entry), &json!({"outcome": "done"}));

    cluster.kill_broker(2);
    fixture.expect(&app, json!({"partitions": [{}, {"error": "the partition has no leader"}, {}]}));
    assert_fails(
        &request_preview(&app, "orders", json!({"action": "to_earliest"})),
        409,
        "partition 1 of orders cannot be changed",
    );
    assert_eq!(fixture.committed_offsets(), [Some(10), Some(10)]);
}
