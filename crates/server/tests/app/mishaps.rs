//! What goes wrong on Tidemark's own side: kills, the disk, the clock, and its clients.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::time::{Duration, Instant};

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serde_json::json;
use tidemark_testkit::{App, Hook, eventually};

use crate::command_line::{assert_refused, offline};
use crate::scene::{Scene, now};

fn lagging() -> Scene {
    let scene = Scene::new(&[10]);
    scene.commit(&[(0, 7)]);
    scene
}

fn stored_times(app: &App, group: &str) -> BTreeSet<i64> {
    let history = app.api("history", &[("group", group), ("from", "0"), ("points", "100000")]);
    history["points"].as_array().into_iter().flatten().map(|point| point["at"].as_i64().unwrap()).collect()
}

/// Segments last two seconds here, so sealing and expiry are under way at many of the kills.
#[test]
fn a_hundred_kills_lose_no_poll_that_was_shown() {
    let (scene, mut random) = (lagging(), StdRng::seed_from_u64(9));
    let mut setup =
        scene.setup().flags(&["--refresh", "100ms", "--retain", "8s", "--follow", "false", "--probe", "false"]);
    let (mut shown, mut checked) = (BTreeSet::new(), 0);
    for _ in 0..100 {
        let app = setup.start();
        let (stored, kept_from) = (stored_times(&app, &scene.name), now() - 7_900);
        assert_eq!(
            Vec::from_iter(shown.range(kept_from..).filter(|at| !stored.contains(at))),
            [&0; 0],
            "{}",
            app.setup.log()
        );
        checked += shown.range(kept_from..).count();
        let until = Instant::now() + Duration::from_millis(random.random_range(0..700));
        while Instant::now() < until {
            let cluster = app.cluster();
            shown.extend(cluster["as_of"].as_i64().filter(|_| cluster["saved"] == true));
        }
        setup = app.kill();
    }
    assert!(checked > 100 && !setup.log().contains("ERROR"), "{checked}: {}", setup.log());
}

#[test]
fn readers_and_expiry_never_lock_the_writer_out_and_a_backup_is_whole() {
    let scene = lagging();
    let app = scene.setup().flags(&["--retain", "20s"]).start();
    scene.expect(&app, json!({"lag": 3}));
    let until = now() + 6_000;
    std::thread::scope(|scope| {
        for _ in 0..10 {
            scope.spawn(|| {
                app.watch_polls(5, until, || {
                    assert_eq!(app.get("/api/v1/history", &[("group", &scene.name)]).status, 200)
                })
            });
        }
    });
    assert_eq!(app.api("history", &[("group", &scene.name)])["points"][0]["lag"], 3);
    let before = stored_times(&app, &scene.name).into_iter().nth_back(5).unwrap();
    assert_eq!(app.setup.run(&["backup", "copy.db"]).0, 0);
    assert_refused(app.setup.subcommand(&["backup", "copy.db"]), 1, "it exists already");
    assert!(!app.setup.log().contains("locked"), "{}", app.setup.log());
    let copy = offline().flags(&["--db", &app.setup.path("copy.db").to_string_lossy()]).start();
    assert!(stored_times(&copy, &scene.name).contains(&before));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_stops_only_history_and_that_resumes() {
    let (scene, hook) = (lagging(), Hook::start());
    let app = scene.setup().flags(&["--webhook", &hook.url]).start();
    let limit = |bytes: &str| {
        assert!(
            Command::new("prlimit")
                .args([&format!("--fsize={bytes}:"), "--pid", &app.process.id().to_string()])
                .status()
                .unwrap()
                .success()
        )
    };
    scene.expect(&app, json!({"lag": 3}));
    limit("1");
    eventually(|| app.cluster(), |cluster| cluster["store_error"].is_string());
    let _member = scene.member_at(1, &[(0, 8)]);
    scene.expect(&app, json!({"lag": 2, "stale": false, "status": "stalled"}));
    eventually(|| json!(hook.taken()).to_string(), |told| told.contains("store-failing") && told.contains(&scene.name));
    let unsaved = app.cluster()["as_of"].as_i64().unwrap();
    limit("unlimited");
    eventually(|| app.cluster(), |cluster| cluster["store_error"].is_null() && cluster["saved"] == true);
    assert!(stored_times(&app.kill().start(), &scene.name).contains(&unsaved));
}

#[test]
fn a_damaged_chunk_is_reported_and_a_damaged_file_is_left_alone() {
    let scene = lagging();
    let app = scene.setup().flags(&["--retain", "4s"]).start();
    scene.expect(&app, json!({"lag": 3}));
    app.watch_polls(1, now() + 2_500, || {});
    let setup = app.kill().flags(&["--retain", "1h"]);
    setup.meddle("UPDATE chunks SET body = substr(body, 2) WHERE series_id IN (SELECT id FROM series WHERE kind = 2)");
    let mut app = setup.start();
    let count = |query: &[(&str, &str)]| {
        app.api("history", &[&[("group", &*scene.name)], query].concat())["points"].as_array().unwrap().len()
    };
    assert!(count(&[]) < count(&[("topic", &scene.name)]));
    assert!(app.get("/", &[]).text.contains("The database is damaged in"));

    app.process.signal("TERM");
    assert!(eventually(|| app.process.exit_status(), Option::is_some).unwrap().success());
    let (path, setup) = (app.setup.path("tidemark.db"), app.kill());
    let mut bytes = std::fs::read(&path).unwrap();
    bytes[600..].fill(0x55);
    std::fs::write(&path, &bytes).unwrap();
    assert_refused(setup.command(), 1, "the file is damaged and was left as it is");
    assert!(std::fs::read(&path).unwrap()[100..] == bytes[100..]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_clock_that_steps_either_way_blames_nobody_and_deletes_nothing() {
    let scene = lagging();
    let setup = scene.setup().flags(&["--stall-after", "5m"]);
    let (source, library) =
        (concat!(env!("CARGO_MANIFEST_DIR"), "/../testkit/c/stepped_clock.c"), setup.path("clock.so"));
    assert!(
        Command::new("cc")
            .args(["-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", source, "-o"])
            .arg(&library)
            .status()
            .unwrap()
            .success()
    );
    let app = setup.variable("LD_PRELOAD", &library.to_string_lossy()).start();
    scene.expect(&app, json!({"lag": 3, "status": "ok"}));
    let first = stored_times(&app, &scene.name).pop_first();
    for (commit, offset, way) in [(8, "+34560000", "ahead of"), (9, "-34560000", "behind")] {
        std::fs::write(app.setup.path("clock"), offset).unwrap();
        eventually(|| app.cluster()["notices"].to_string(), |notices| notices.contains(way));
        scene.commit(&[(0, commit)]);
        let group = scene.expect(&app, json!({"lag": 10 - commit, "stale": false, "status": "ok"}));
        assert!(
            group["time_lag_ms"].as_i64() < Some(300_000) && stored_times(&app, &scene.name).first() == first.as_ref()
        );
    }
    assert!(!app.api("events", &[]).to_string().contains("stopped"));
}

#[test]
fn requests_past_the_limits_are_refused_and_idle_clients_are_dropped() {
    let app = offline().start();
    let connect = |sent: &str| {
        let mut connection = TcpStream::connect(app.url.trim_start_matches("http://")).unwrap();
        connection
            .set_read_timeout(Some(Duration::from_secs(90)))
            .and_then(|()| connection.write_all(sent.as_bytes()))
            .unwrap();
        connection
    };
    let answer = |mut connection: TcpStream| {
        let mut answer = Vec::new();
        let ended = connection.read_to_end(&mut answer);
        assert!(!ended.is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock), "it is never closed");
        String::from_utf8_lossy(&answer).into_owned()
    };
    let post = "POST /api/v1/silences HTTP/1.1\r\nhost: localhost\r\ncontent-length: ";
    assert!(answer(connect(&format!("{post}5000000\r\n\r\n"))).starts_with("HTTP/1.1 413"));

    let files = rustix::process::getrlimit(rustix::process::Resource::Nofile);
    rustix::process::setrlimit(
        rustix::process::Resource::Nofile,
        rustix::process::Rlimit { current: files.current.max(Some(4_096)), ..files },
    )
    .unwrap();
    let stalls = ["", "P", "GET /healthz HTTP/1.1\r\nhost: localhost\r\n", &format!("{post}10\r\n\r\n{{")];
    let idle = Vec::from_iter(stalls.iter().cycle().take(1_020).map(|sent| connect(sent)));
    let refused = idle.into_iter().map(answer).filter(|answer| answer.starts_with("HTTP/1.1 503")).count();
    assert!((20..=21).contains(&refused), "{refused}; the first request may still have had its seat");
    assert_eq!(app.get("/healthz", &[]).status, 200);
}
