//! `tidemark import`.

use serde_json::{Value, json};
use tidemark_testkit::{App, AppBuilder};

use crate::command_line::{assert_refused, offline};
use crate::scene::{Scene, assert_has, now};

const TABLE: &str = r#"CREATE TABLE IF NOT EXISTS "OFFSETS" ("id" INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL,
    "group" VARCHAR(254) NOT NULL, "topic" VARCHAR(254) NOT NULL, "partition" INTEGER NOT NULL, "offset" BIGINT NOT NULL,
    "log_size" BIGINT NOT NULL, "owner" VARCHAR(254), "timestamp" BIGINT NOT NULL, "creation" BIGINT, "modified" BIGINT);"#;
const PASSES: i64 = 150;

/// Two groups that share their times and ends, one that shares only the times, and one that shares neither.
fn groups(scene: &Scene) -> [(String, i64, i64, Option<&'static str>); 4] {
    [
        (scene.name.clone(), 0, 0, Some("app-1/10.0.0.7")),
        (scene.named("b"), 0, 0, Some("NA")),
        (scene.named("c"), 700, 3, None),
        (scene.named("d"), 700, 5, Some("d_h-0")),
    ]
}

/// A pass a minute, with a break of ten in the middle.
fn points(
    began: i64,
    passes: std::ops::Range<i64>,
    (_, delay, ahead, owner): &(String, i64, i64, Option<&str>),
) -> Vec<Value> {
    let point = |pass: i64, partition: i64| {
        let end = pass * pass + partition + ahead + 20;
        let mut point = json!({"timestamp": began + pass * 60_000 + delay, "partition": partition, "offset": end - pass % 17, "logSize": end});
        owner.iter().for_each(|owner| point["owner"] = json!(owner));
        point
    };
    passes
        .filter(|pass| !(70..80).contains(pass))
        .flat_map(|pass| [0, 1, 40].map(|partition| point(pass, partition)))
        .collect()
}

fn write(setup: &AppBuilder, scene: &Scene, began: i64, passes: std::ops::Range<i64>) {
    let rows = groups(scene).map(|group| {
        let row = |at: &Value| {
            let owner = at["owner"].to_string().replace('"', "'");
            format!(
                "(NULL, '{}', '{}', {}, {}, {}, {owner}, {}, 0, 0)",
                group.0, scene.name, at["partition"], at["offset"], at["logSize"], at["timestamp"]
            )
        };
        Vec::from_iter(points(began, passes.clone(), &group).iter().map(row)).join(",")
    });
    setup.run_sql("offsetapp.db", &format!("{TABLE} INSERT INTO OFFSETS VALUES {}", rows.join(",")));
}

fn stored(app: &App, group: &str, topic: &str) -> Vec<Value> {
    app.get(&format!("/group/{group}/{topic}"), &[]).json()["offsets"].as_array().unwrap().clone()
}

#[test]
fn every_sample_arrives_once_however_often_it_is_imported() {
    let (scene, began) = (Scene::new(&[5]), now() - 4 * 3_600_000);
    scene.commit(&[(0, 3)]);
    let app = scene.watch();
    scene.expect(&app, json!({"lag": 2}));
    let import = || app.setup.run(&["import", "offsetapp.db"]);

    // A row that stops the import part of the way in is as good as any interruption.
    write(&app.setup, &scene, began, 0..130);
    app.setup.run_sql(
        "offsetapp.db",
        &format!("INSERT INTO OFFSETS VALUES (9999, 'g', 't', 0, 'x', 1, NULL, {}, 0, 0)", began + 125 * 60_000),
    );
    assert!(import().2.contains("the row with id 9999 has no whole number for `offset`"));
    assert!(stored(&app, &scene.named("b"), &scene.name).len() > 100);
    app.setup.run_sql("offsetapp.db", "DELETE FROM OFFSETS WHERE id = 9999");
    assert!(import().1.contains("were there already"));
    write(&app.setup, &scene, began, 130..PASSES);
    let file = std::fs::read(app.setup.path("offsetapp.db")).unwrap();
    assert_eq!(import().1, "Imported 240 samples into cluster default; 1,440 were there already.\n");
    assert_eq!(import().1, "Imported 0 samples into cluster default; 1,680 were there already.\n");
    assert!(file == std::fs::read(app.setup.path("offsetapp.db")).unwrap());

    let app = app.kill().start();
    for group in groups(&scene) {
        let (found, expected) = (stored(&app, &group.0, &scene.name), points(began, 0..PASSES, &group));
        let (imported, polled) = found.split_at(expected.len());
        assert_eq!(imported, expected);
        assert_eq!(polled.is_empty(), group.0 != scene.name);
        let history =
            app.api("history", &[("group", &group.0), ("from", "0"), ("to", &(now() - 3_600_000).to_string())]);
        assert_eq!(history["points"].as_array().unwrap().len(), 140);
        assert_eq!(history["gaps"], json!([[began + 69 * 60_000 + group.1, began + 80 * 60_000 + group.1]]));
    }
    // Between two groups' passes, each is shown at its own last one.
    let at = (began + 20 * 60_000 + 300).to_string();
    assert_has(
        &app.api("groups", &[("at", &at), ("sort", "name")]),
        &json!({"groups": [{"lag": 9}, {"lag": 9}, {"lag": 6}, {"lag": 6}]}),
    );
    let owned = json!({"owner": {"client_id": "app-1", "host": "/10.0.0.7"}});
    assert_has(
        &app.api("group", &[("at", &at), ("name", &scene.name)]),
        &json!({"stale": false, "partitions": [owned, {}, {"partition": 40}]}),
    );
    scene.expect(&app, json!({"lag": 2, "stale": false}));
}

#[test]
fn a_file_that_is_cut_short_or_foreign_is_refused() {
    let setup = offline();
    setup.run_sql("whole.db", TABLE);
    setup.run_sql("other.db", "CREATE TABLE notes (text)");
    setup.run_sql("narrow.db", "CREATE TABLE OFFSETS (id)");
    std::fs::write(setup.path("cut.db"), &std::fs::read(setup.path("whole.db")).unwrap()[..5_000]).unwrap();
    std::fs::write(setup.path("notes.txt"), "notes").unwrap();
    for (file, cause) in [
        ("cut.db", "it is cut short: it has 5000 of its 12288 bytes"),
        ("other.db", "it has no table OFFSETS"),
        ("narrow.db", "has no column `group`"),
        ("notes.txt", "it is not a SQLite file"),
        ("missing.db", "No such file"),
    ] {
        assert_refused(setup.subcommand(&["import", file]), 1, cause);
    }
    assert!(!setup.path("tidemark.db").exists());
    assert_refused(setup.subcommand(&["import", "whole.db", "--db", "whole.db"]), 1, "is not a Tidemark database");
}
