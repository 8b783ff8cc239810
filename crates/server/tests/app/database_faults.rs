//! A database whose files are deleted or cannot be written, that is far away, or that is behind PgBouncer.

use std::time::Duration;

use serde_json::json;
use tidemark_testkit::{App, DatabaseKind, NetworkCondition, PgBouncer, Proxy, WebhookServer, eventually};

use crate::support::fixture::{Fixture, now_ms};

fn await_store_error(app: &App, cause: &str) {
    let has_cause = |error: &str| error.contains(cause);
    eventually(
        || app.cluster(),
        |cluster| cluster["store_error"].as_str().is_some_and(has_cause) && cluster["saved"] == false,
    );
}

/// Returns the time of the poll.
fn await_saved_poll(app: &App) -> i64 {
    let is_saved = |cluster: &serde_json::Value| cluster["store_error"].is_null() && cluster["saved"] == true;
    eventually(|| app.cluster(), |cluster| is_saved(cluster) && cluster["stale"] == false)["as_of"].as_i64().unwrap()
}

fn has_poll(app: &App, group: &str, at: i64) -> bool {
    let at = at.to_string();
    app.api("history", &[("group", group), ("from", &at), ("to", &at)])["points"][0]["lag"] == 3
}

#[test]
fn a_deleted_database_file_is_reported() {
    let fixture = Fixture::with_lag(3);
    let app = fixture.start_app();
    await_saved_poll(&app);
    std::fs::remove_file(app.builder.path("tidemark.db")).unwrap();
    await_store_error(&app, "the database file was deleted");
    fixture.expect(&app, json!({"lag": 3, "stale": false}));
}

#[test]
fn a_deleted_write_ahead_log_is_reported_and_its_polls_are_rescued() {
    let fixture = Fixture::with_lag(3);
    let app = fixture.start_app();
    let saved_at = await_saved_poll(&app);
    std::fs::remove_file(app.builder.path("tidemark.db-wal")).unwrap();
    await_store_error(&app, "-wal file was deleted");
    // With no log, a kill in the middle of a write could damage the file.
    app.process.signal("TERM");
    let mut app = app;
    eventually(|| app.process.exit_status(), Option::is_some);
    assert!(has_poll(&app.kill().start(), &fixture.name, saved_at));
}

#[cfg(target_os = "linux")]
#[test]
fn a_restart_on_a_full_disk_still_alerts_and_history_resumes_when_there_is_space() {
    let fixture = Fixture::with_lag(3);
    let webhook = WebhookServer::start();
    let _member = fixture.member_at(1, &[(0, 7)]);
    let mut app = fixture.builder_without_stalls().flags(&["--webhook", &webhook.url]).start();
    let before = await_saved_poll(&app);
    app.process.signal("TERM");
    eventually(|| app.process.exit_status(), Option::is_some);

    let app = app.kill().flags(&["--stall-after", "1s"]).start_under(&["prlimit", "--fsize=1:"]);
    await_store_error(&app, "");
    assert!(has_poll(&app, &fixture.name, before));
    eventually(
        || json!(webhook.accepted()).to_string(),
        |sent| sent.contains("store-failing") && sent.contains("stalled"),
    );
    let pid = app.process.id().to_string();
    assert!(
        std::process::Command::new("prlimit").args(["--fsize=unlimited:", "--pid", &pid]).status().unwrap().success()
    );
    let after = await_saved_poll(&app);
    assert!(has_poll(&app.kill().start(), &fixture.name, after));
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_that_was_read_only_is_written_again() {
    use std::os::unix::fs::PermissionsExt;

    let fixture = Fixture::with_lag(3);
    let app = fixture.start_app();
    await_saved_poll(&app);
    let path = app.builder.path("tidemark.db");
    let set_mode = |mode| std::fs::set_permissions(&path, std::fs::Permissions::from_mode(mode)).unwrap();
    let builder = app.kill();
    set_mode(0o444);
    // Root may write any file, unless it gives that right up.
    let is_root = rustix::process::geteuid().is_root();
    let app = builder.start_under(if is_root { &["setpriv", "--bounding-set", "-dac_override"] } else { &["env"] });
    await_store_error(&app, "readonly");
    set_mode(0o644);
    await_saved_poll(&app);
}

#[test]
fn a_distant_postgres_gets_longer_leases() {
    let fixture = Fixture::with_lag(3);
    let database = DatabaseKind::Postgres.new_database();
    drop(fixture.builder().flags(&["--db", &database.address]).start());
    let proxy = Proxy::start(database.port().unwrap());
    proxy.set_condition(NetworkCondition::Slow(Duration::from_millis(50)));
    let app = fixture.builder().flags(&["--db", &database.address_at_port(proxy.port), "--refresh", "1s"]).start();
    fixture.expect(&app, json!({"lag": 3, "stale": false}));
    eventually(|| database.query_integers("SELECT COUNT(*) FROM frames")[0], |frames| *frames > 3);
    assert!(app.builder.log().contains("so a lease lasts"), "{}", app.builder.log());
}

#[test]
fn three_replicas_share_postgres_through_pgbouncer_in_both_modes() {
    let fixture = Fixture::with_lag(3);
    for mode in ["session", "transaction"] {
        let pooler = PgBouncer::start(&DatabaseKind::Postgres.new_database(), mode).unwrap();
        let start = || fixture.builder_without_stalls().flags(&["--db", &pooler.address, "--refresh", "1s"]).start();
        let replicas = [start(), start(), start()];
        for app in &replicas {
            fixture.expect(app, json!({"lag": 3, "stale": false}));
            assert_eq!(app.post("marks", &json!({"group": fixture.name, "text": "it's \\x00?"})).status, 200);
        }
        replicas[0].watch_polls(3, now_ms() + 2_000, || {});
        for app in &replicas {
            assert!(has_poll(app, &fixture.name, await_saved_poll(app)));
            assert_eq!(app.api("events", &[("kind", "mark")])["events"].as_array().unwrap().len(), 3);
            assert!(!app.builder.log().contains("returned from database"), "{mode}: {}", app.builder.log());
        }
    }
}
