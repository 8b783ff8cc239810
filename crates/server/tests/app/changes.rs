//! Changes through the server: previews, the audit log, restores and undo.

use serde_json::{Value, json};
use tidemark_testkit::{App, Cluster, ClusterOptions, Reply, eventually};

use crate::resets::Shell;
use crate::scene::{Scene, assert_has, now};

fn open(scene: &Scene) -> App {
    scene.setup().flags(&["--allow-changes"]).start()
}

fn ask(app: &App, group: &str, mut request: Value) -> Reply {
    request["groups"] = json!([group]);
    app.post("changes/preview", &request)
}

#[track_caller]
pub fn preview(app: &App, group: &str, request: Value) -> Value {
    let reply = ask(app, group, request);
    assert_eq!(reply.status, 200, "{reply:?}");
    reply.json()
}

pub fn apply(app: &App, preview: &Value) -> Reply {
    app.post("changes/apply", &json!({"preview": preview["id"], "comment": "why"}))
}

/// Returns its audit entry.
#[track_caller]
fn change(app: &App, group: &str, request: Value) -> Value {
    let reply = apply(app, &preview(app, group, request));
    assert_eq!(reply.status, 200, "{reply:?}");
    reply.json()["entries"][0].take()
}

fn undo(app: &App, entry: &Value) -> Value {
    change(app, entry["group"].as_str().unwrap(), json!({"action": "undo", "change": entry["id"]}))
}

#[track_caller]
fn assert_fails(reply: &Reply, status: u16, cause: &str) {
    assert!(reply.status == status && reply.text.contains(cause), "{reply:?}");
}

#[test]
fn a_change_is_previewed_applied_once_recorded_and_undone() {
    let scene = Scene::new(&[20, 20]);
    scene.commit(&[(0, 10), (1, 10)]);
    let (app, name) = (open(&scene), scene.name.as_str());
    let previewed = preview(&app, name, json!({"action": "shift_by", "offset": -4, "topics": [format!("{name}:1")]}));
    assert_has(
        &previewed,
        &json!({"plans": [{"refusal": null, "moves": [{"partition": 1, "from": 10, "to": 6, "replayed": 4}]}]}),
    );
    assert!(previewed["plans"][0]["warnings"].to_string().contains("will be overwritten"), "{previewed}");
    assert_eq!(scene.commits(), [Some(10), Some(10)]);

    let entry = apply(&app, &previewed).json()["entries"][0].take();
    let result = json!({"from": 10, "to": 6, "result": {"read_back": 6, "error": null}});
    assert_has(&entry, &json!({"outcome": "done", "who": "loopback", "comment": "why", "plan": {"moves": [result]}}));
    assert_eq!(scene.commits(), [Some(10), Some(6)]);
    assert_fails(&apply(&app, &previewed), 404, "preview again");
    assert_eq!(scene.expect_event(&app, json!({"kind": "offsets_changed"})), "changed by loopback: shift by -4");
    scene.expect(&app, json!({"lag": 24}));
    assert_eq!(app.get("/api/v1/offsets.csv", &[("group", name)]).text, format!("{name},0,10\n{name},1,6\n"));

    let app = app.kill().start();
    assert_eq!(app.api("audit", &[("group", name)])["entries"][0], entry);
    let undone = undo(&app, &entry);
    assert_eq!(scene.commits(), [Some(10), Some(10)]);
    undo(&app, &undone);
    assert_eq!(scene.commits(), [Some(10), Some(6)]);
}

#[test]
fn whatever_happens_after_the_preview_stops_the_change() {
    let scene = Scene::new(&[20]);
    scene.commit(&[(0, 9)]);
    let (app, name) = (open(&scene), scene.name.as_str());
    let to_zero = || preview(&app, name, json!({"action": "to_offset", "offset": 0}));

    let previewed = to_zero();
    scene.commit(&[(0, 10)]);
    assert_fails(&apply(&app, &previewed), 409, "has moved from 9 to 10");
    let previewed = to_zero();
    scene.kafka.delete_records(name, 0, 3);
    assert_fails(&apply(&app, &previewed), 409, "retention has removed offset 0");
    let previewed = to_zero();
    let _member = scene.member_at(1, &[]);
    assert_fails(&apply(&app, &previewed), 409, "app-1 on 127.0.0.1); stop it first");
    assert!(to_zero()["plans"][0]["refusal"].as_str().unwrap().contains("app-1"));

    assert_eq!(scene.commits(), [Some(10)]);
    let refused = json!({"outcome": "refused", "group": name});
    assert_has(&app.api("audit", &[]), &json!({"entries": [refused, refused, refused]}));
}

#[test]
fn a_deleted_group_is_restored_from_history_and_pages_nobody() {
    let scene = Scene::new(&[20, 20]);
    scene.commit(&[(0, 3), (1, 4)]);
    let (app, name) = (
        scene.setup().config("rule = [{ name = 'never', lag_above = 99 }]").flags(&["--allow-changes"]).start(),
        scene.name.as_str(),
    );
    scene.expect(&app, json!({"lag": 33}));
    let then = now();
    scene.commit(&[(0, 20), (1, 20)]);
    change(&app, name, json!({"action": "delete_offsets", "topics": [format!("{name}:0")]}));
    assert_eq!(scene.commits(), [None, Some(20)]);
    change(&app, name, json!({"action": "delete_group"}));
    scene.expect_event(&app, json!({"kind": "group_deleted"}));
    app.watch_polls(5, 0, || assert_eq!(app.api("alerts", &[("group", name)])["firing"], json!([])));
    assert_fails(&ask(&app, name, json!({"action": "to_earliest", "topics": [name]})), 404, "no such group");

    let database = app.setup.path("tidemark.db").display().to_string();
    let planned = Shell::new(&scene).plan(&["--restore", &then.to_string(), "--db", &database]);
    assert_has(&planned, &json!({"creates_group": true, "moves": [{"to": 3}, {"to": 4}]}));
    let restored = change(&app, name, json!({"action": "restore", "at": then}));
    assert_eq!(scene.commits(), [Some(3), Some(4)]);
    undo(&app, &restored);
    assert!(!scene.kafka.group_names().contains(&scene.name));
}

#[test]
fn old_offsets_are_not_put_on_a_topic_that_was_made_anew() {
    let scene = Scene::new(&[20]);
    scene.commit(&[(0, 10)]);
    let (app, name) = (open(&scene), scene.name.as_str());
    scene.expect(&app, json!({"lag": 10}));
    let (then, entry) = (now(), change(&app, name, json!({"action": "to_latest"})));
    let setup = app.kill();
    scene.kafka.delete_topic(name);
    scene.kafka.create_topic(name, 1, &[]);
    let app = setup.start();
    for request in [json!({"action": "restore", "at": then}), json!({"action": "undo", "change": entry["id"]})] {
        assert_fails(&ask(&app, name, request), 409, "has since been deleted or made anew");
    }
}

#[test]
fn a_crash_in_mid_change_leaves_a_record_that_undoes_it() {
    let scene = Scene::new(&[20]);
    scene.commit(&[(0, 10)]);
    let app = open(&scene);
    let previewed = preview(&app, &scene.name, json!({"action": "to_earliest"}));
    // The write that would record the result never ends.
    let endless =
        "SELECT COUNT(*) FROM (WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n)";
    app.meddle(&format!("CREATE TRIGGER hang BEFORE DELETE ON records WHEN OLD.shelf = 6 BEGIN {endless}; END"));
    let _unanswered = app.post_and_leave("changes/apply", &json!({"preview": previewed["id"]}));
    eventually(|| scene.commits(), |commits| *commits == [Some(0)]);

    let setup = app.kill();
    setup.meddle("DROP TRIGGER hang");
    let app = setup.start();
    let entry = app.api("audit", &[])["entries"][0].take();
    assert_has(&entry, &json!({"outcome": "unconfirmed"}));
    undo(&app, &entry);
    assert_eq!(scene.commits(), [Some(10)]);
}

#[test]
fn nothing_is_changed_unless_it_is_allowed_and_can_be_recorded() {
    let scene = Scene::new(&[20]);
    scene.commit(&[(0, 10)]);
    let (name, reset) = (scene.name.as_str(), |cluster: &str| json!({"action": "to_earliest", "cluster": cluster}));
    assert_fails(&ask(&scene.watch(), name, reset("default")), 403, "--allow-changes");
    let off_loopback = scene.setup().flags(&["--allow-changes", "--listen", "0.0.0.0:0"]).start();
    assert_fails(&ask(&off_loopback, name, reset("default")), 403, "needs sign-in");

    let cluster = format!("cluster = [{{ name = 'prod', brokers = '{}', read_only = true }}]", scene.kafka.address);
    let app = scene.setup().config(&cluster).flags(&["--allow-changes"]).start();
    assert_fails(&ask(&app, name, reset("prod")), 403, "cluster `prod` is read-only");
    for (cluster, is_offered) in [("prod", false), ("default", true)] {
        let page = eventually(
            || app.get("/consumer-group", &[("cluster", cluster), ("name", name)]).text,
            |page| page.contains("Export offsets"),
        );
        assert_eq!(page.contains("/changes/new"), is_offered);
    }

    let previewed = preview(&app, name, reset("default"));
    app.meddle("CREATE TRIGGER full BEFORE INSERT ON records BEGIN SELECT RAISE(FAIL, 'disk is full'); END");
    assert_fails(&apply(&app, &previewed), 503, "nothing was changed");
    assert_eq!(scene.commits(), [Some(10)]);
}

#[test]
fn a_partition_that_kafka_refuses_makes_it_partial_and_one_with_no_leader_stops_it() {
    let options = ClusterOptions::with_acls();
    let mut cluster = Cluster::start(&ClusterOptions { brokers: 2, ..options }).unwrap();
    let scene = Scene { kafka: cluster.kafka(), name: "orders".to_owned() };
    let (kafka, guarded) = (&scene.kafka, scene.named("guarded"));
    kafka.create_placed_topic("__consumer_offsets", &[&[1][..]; 50]);
    kafka.create_placed_topic("orders", &[&[1], &[2]]);
    kafka.create_placed_topic(&guarded, &[&[1]]);
    for (topic, partition) in [("orders", 0), ("orders", 1), (&guarded, 0)] {
        kafka.produce(topic, partition, 10);
        kafka.commit("orders", topic, &[(partition, 10)]);
    }
    kafka.add_acl("allow", "All", ["--topic", &guarded]);
    kafka.add_acl("deny", "Read", ["--topic", &guarded]);
    let app = open(&scene);

    let entry = change(&app, "orders", json!({"action": "to_earliest"}));
    let moved = json!({"from": 10, "result": {"read_back": 0, "error": null}});
    let kept = json!({"from": 10, "result": {"read_back": 10, "error": "not authorised: Tidemark needs the Read right on this topic"}});
    assert_has(&entry, &json!({"outcome": "partial", "plan": {"moves": [moved, moved, kept]}}));
    assert_has(&undo(&app, &entry), &json!({"outcome": "done"}));

    cluster.kill_broker(2);
    scene.expect(&app, json!({"partitions": [{}, {"error": "the partition has no leader"}, {}]}));
    assert_fails(
        &ask(&app, "orders", json!({"action": "to_earliest"})),
        409,
        "partition 1 of orders cannot be changed",
    );
    assert_eq!(scene.commits(), [Some(10), Some(10)]);
}
