//! `tidemark import`, which reads KafkaOffsetMonitor's database.

use serde_json::{Value, json};
use tidemark_testkit::{App, AppBuilder};

use crate::support::cli::{assert_refused, without_kafka};
use crate::support::fixture::{Fixture, assert_includes, now_ms};

const CREATE_TABLE: &str = r#"CREATE TABLE IF NOT EXISTS "OFFSETS" ("id" INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL,
    "group" VARCHAR(254) NOT NULL, "topic" VARCHAR(254) NOT NULL, "partition" INTEGER NOT NULL, "offset" BIGINT NOT NULL,
    "log_size" BIGINT NOT NULL, "owner" VARCHAR(254), "timestamp" BIGINT NOT NULL, "creation" BIGINT, "modified" BIGINT);"#;
const PASSES: i64 = 150;

/// Each group's name, delay in milliseconds, extra end offset and owner. The first two share their times and end
/// offsets, and the last two share only their times.
fn groups(fixture: &Fixture) -> [(String, i64, i64, Option<&'static str>); 4] {
    [
        (fixture.name.clone(), 0, 0, Some("app-1/10.0.0.7")),
        (fixture.name_with_suffix("b"), 0, 0, Some("NA")),
        (fixture.name_with_suffix("c"), 700, 3, None),
        (fixture.name_with_suffix("d"), 700, 5, Some("d_h-0")),
    ]
}

/// One pass per minute, with a gap of ten passes in the middle.
fn points(
    started_at: i64,
    passes: std::ops::Range<i64>,
    (_, delay, ahead, owner): &(String, i64, i64, Option<&str>),
) -> Vec<Value> {
    let point = |pass: i64, partition: i64| {
        let end = pass * pass + partition + ahead + 20;
        let mut point = json!({"timestamp": started_at + pass * 60_000 + delay, "partition": partition, "offset": end - pass % 17, "logSize": end});
        owner.iter().for_each(|owner| point["owner"] = json!(owner));
        point
    };
    passes
        .filter(|pass| !(70..80).contains(pass))
        .flat_map(|pass| [0, 1, 40].map(|partition| point(pass, partition)))
        .collect()
}

fn write_offset_monitor_rows(builder: &AppBuilder, fixture: &Fixture, started_at: i64, passes: std::ops::Range<i64>) {
    let rows = groups(fixture).map(|group| {
        let row = |point: &Value| {
            let owner = point["owner"].to_string().replace('"', "'");
            format!(
                "(NULL, '{}', '{}', {}, {}, {}, {owner}, {}, 0, 0)",
                group.0, fixture.name, point["partition"], point["offset"], point["logSize"], point["timestamp"]
            )
        };
        Vec::from_iter(points(started_at, passes.clone(), &group).iter().map(row)).join(",")
    });
    builder.run_sql("offsetapp.db", &format!("{CREATE_TABLE} INSERT INTO OFFSETS VALUES {}", rows.join(",")));
}

fn stored_offsets(app: &App, group: &str, topic: &str) -> Vec<Value> {
    app.get(&format!("/group/{group}/{topic}"), &[]).json()["offsets"].as_array().unwrap().clone()
}

#[test]
fn repeated_imports_store_every_sample_once() {
    let fixture = Fixture::new(&[5]);
    let started_at = now_ms() - 4 * 3_600_000;
    fixture.commit(&[(0, 3)]);
    let app = fixture.start_app();
    fixture.expect(&app, json!({"lag": 2}));
    let import = || app.builder.run(&["import", "offsetapp.db"]);

    // A bad row interrupts the import part of the way through.
    write_offset_monitor_rows(&app.builder, &fixture, started_at, 0..130);
    app.builder.run_sql(
        "offsetapp.db",
        &format!("INSERT INTO OFFSETS VALUES (9999, 'g', 't', 0, 'x', 1, NULL, {}, 0, 0)", started_at + 125 * 60_000),
    );
    assert!(import().2.contains("the row with id 9999 has no whole number for `offset`"));
    assert!(stored_offsets(&app, &fixture.name_with_suffix("b"), &fixture.name).len() > 100);
    app.builder.run_sql("offsetapp.db", "DELETE FROM OFFSETS WHERE id = 9999");
    assert!(import().1.contains("were there already"));
    write_offset_monitor_rows(&app.builder, &fixture, started_at, 130..PASSES);
    let file = std::fs::read(app.builder.path("offsetapp.db")).unwrap();
    assert_eq!(import().1, "Imported 240 samples into cluster default; 1,440 were there already.\n");
    assert_eq!(import().1, "Imported 0 samples into cluster default; 1,680 were there already.\n");
    assert!(file == std::fs::read(app.builder.path("offsetapp.db")).unwrap());

    let app = app.kill().start();
    for group in groups(&fixture) {
        let found = stored_offsets(&app, &group.0, &fixture.name);
        let expected = points(started_at, 0..PASSES, &group);
        let (imported, polled) = found.split_at(expected.len());
        assert_eq!(imported, expected);
        assert_eq!(polled.is_empty(), group.0 != fixture.name);
        let history =
            app.api("history", &[("group", &group.0), ("from", "0"), ("to", &(now_ms() - 3_600_000).to_string())]);
        assert_eq!(history["points"].as_array().unwrap().len(), 140);
        assert_eq!(history["gaps"], json!([[started_at + 69 * 60_000 + group.1, started_at + 80 * 60_000 + group.1]]));
    }
    // At a moment between the groups' passes, each group shows its own latest pass.
    let at = (started_at + 20 * 60_000 + 300).to_string();
    assert_includes(
        &app.api("groups", &[("at", &at), ("sort", "name")]),
        &json!({"groups": [{"lag": 9}, {"lag": 9}, {"lag": 6}, {"lag": 6}]}),
    );
    let owned = json!({"owner": {"client_id": "app-1", "host": "/10.0.0.7"}});
    assert_includes(
        &app.api("group", &[("at", &at), ("name", &fixture.name)]),
        &json!({"stale": false, "partitions": [owned, {}, {"partition": 40}]}),
    );
    fixture.expect(&app, json!({"lag": 2, "stale": false}));
}

mod offline {
    use super::*;

    #[test]
    fn a_truncated_or_foreign_file_is_refused() {
        let builder = without_kafka();
        builder.run_sql("whole.db", CREATE_TABLE);
        builder.run_sql("other.db", "CREATE TABLE notes (text)");
        builder.run_sql("narrow.db", "CREATE TABLE OFFSETS (id)");
        std::fs::write(builder.path("cut.db"), &std::fs::read(builder.path("whole.db")).unwrap()[..5_000]).unwrap();
        std::fs::write(builder.path("notes.txt"), "notes").unwrap();
        for (file, cause) in [
            ("cut.db", "it is cut short: it has 5000 of its 12288 bytes"),
            ("other.db", "it has no table OFFSETS"),
            ("narrow.db", "has no column `group`"),
            ("notes.txt", "it is not a SQLite file"),
            ("missing.db", "No such file"),
        ] {
            assert_refused(builder.subcommand(&["import", file]), 1, cause);
        }
        assert!(!builder.path("tidemark.db").exists());
        assert_refused(
            builder.subcommand(&["import", "whole.db", "--db", "whole.db"]),
            1,
            "is not a Tidemark database",
        );
    }
}
