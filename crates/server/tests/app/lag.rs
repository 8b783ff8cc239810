//! `tidemark lag`, and what a deploy pipeline runs.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};
use tidemark_testkit::{AppBuilder, free_port};

use crate::scene::{BINARY, Scene, assert_has, now};
use crate::sign_in::token;

#[test]
fn lag_straight_from_a_cluster() {
    let (scene, setup) = (Scene::new(&[0, 10]), AppBuilder::bare(BINARY));
    let name = &scene.name;
    scene.kafka.writer(&[]).send(name, 0, 1_500, Some(now() - 7_200_000), |number| number.to_string());
    scene.commit(&[(0, 100), (1, 10)]);
    let lag = |more: &[&str]| setup.run(&[&["lag", "--brokers", &scene.kafka.address, "--group", name], more].concat());

    let (status, table, _) = lag(&[]);
    let rows = Vec::from_iter(
        table.lines().map(|line| line.split_whitespace().take(7).collect::<Vec<_>>().join(" ").replace(name, "x")),
    );
    assert!(
        status == 0 && rows[1].contains("x 1,400 ~2h 0") && rows[4].ends_with("x 0 100 1,500 1,400 ~2h"),
        "{table}"
    );
    assert!(!table.contains('\x1b') && std::fs::read_dir(setup.path("")).unwrap().count() == 0);
    let answer: Value = serde_json::from_str(&lag(&["--output", "json"]).1).unwrap();
    assert_has(
        &answer,
        &json!({"groups": [{"name": name, "lag": 1400, "partitions": [{"committed": 100}, {"lag": 0}]}]}),
    );
    assert!(lag(&["--output", "csv"]).1.ends_with(&format!(",default,{name},{name},1,,ok,10,10,0,0,0,caught up\n")));

    assert_eq!(lag(&["--max-lag", "1400", "--max-time-lag", "3h"]).0, 0);
    assert_eq!(lag(&["--max-time-lag", "1h"]).0, 3);
    let (status, _, complaint) = lag(&["--max-lag", "1399"]);
    assert!(status == 3 && complaint.contains("its lag is 1,400, over 1,399"), "{complaint}");
    assert_eq!(lag(&["--max-lag", "1", "--output", "offset-monitor"]).0, 2);
    scene.kafka.grow_topic(name, 3);
    scene.produce(2, 1);
    let _member = scene.member_at(3, &[]);
    assert_eq!(lag(&["--max-lag", "9999"]).0, 4, "a partition with no commit may hide any lag");
    let (status, _, complaint) = lag(&["--group", "nobody"]);
    assert!(status == 1 && complaint.contains("there is no group `nobody`"), "{complaint}");
}

#[test]
fn a_watch_shows_each_change_and_ends_with_its_reader() {
    let scene = Scene::new(&[10]);
    scene.commit(&[(0, 4)]);
    let setup = AppBuilder::bare(BINARY).variable("CLICOLOR_FORCE", "1");
    let arguments = ["lag", "--brokers", &scene.kafka.address, "--group", &scene.name, "--watch", "200ms"];
    let mut watch = setup.subcommand(&arguments).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines().map(Result::unwrap).take(2_000);
    let mut await_lag = |lag| lines.find(|line| line.split_whitespace().nth(2) == Some(lag)).unwrap();
    assert!(await_lag("6").starts_with("\x1b[32mok\x1b[0m"));
    scene.commit(&[(0, 7)]);
    await_lag("3");
    drop(lines);
    assert!(watch.wait().unwrap().success());
}

#[test]
fn a_pipeline_silences_marks_and_waits_with_a_url_and_a_token() {
    let scene = Scene::new(&[10]);
    let (name, setup) =
        (&scene.name, scene.setup().flags(&["--sign-in", "--stall-after", "5m", "--base-path", "/lag"]));
    scene.commit(&[(0, 4)]);
    let secret = token(&setup, "pipeline", &["--role", "operator"]);
    let app = setup.start();
    let stranger = AppBuilder::bare(BINARY).variable("TIDEMARK_URL", &app.url);
    assert_eq!(stranger.run(&["wait", "--group", name]).0, 1);
    let pipeline = stranger.variable("TIDEMARK_TOKEN", &secret);
    let ask = |route: &str| {
        app.request("GET", &format!("/api/v1/{route}"), &[("authorization", &format!("Bearer {secret}"))], "").json()
    };

    assert_eq!(pipeline.run(&["wait", "--group", name, "--max-lag", "6", "--timeout", "90s"]).0, 0);
    let (status, id, _) = pipeline.run(&["silence", "--group", name, "--for", "15m", "--comment", "deploy"]);
    assert_eq!((status, &ask("alerts")["silences"][0]["id"]), (0, &json!(id.trim())));
    assert_eq!(pipeline.run(&["mark", "--group", name, "deploy 4.2"]).0, 0);
    assert!(ask("events")["events"].to_string().contains("deploy 4.2 (marked by"));
    assert!(pipeline.run(&["mark", "--group", "nobody", "x"]).2.contains("has no group `nobody`"));

    // Its records have waited only a moment, and yet nothing reads them.
    let (status, _, complaint) = pipeline.run(&["wait", "--group", name, "--timeout", "4s"]);
    assert!(status == 3 && complaint.contains("not caught up after 4s"), "{complaint}");
    scene.commit(&[(0, 10)]);
    assert_eq!(pipeline.run(&["wait", "--group", name, "--timeout", "90s"]).0, 0);
    assert_eq!(pipeline.run(&["silence", "--end", id.trim()]).0, 0);
    assert_eq!(ask("alerts")["silences"], json!([]));

    let blind = app.kill().flags(&["--brokers", &format!("127.0.0.1:{}", free_port())]).start();
    let (status, table, _) = pipeline.run(&["lag", "--url", &blind.url, "--max-lag", "100"]);
    assert!(
        status == 4 && table.lines().nth(1).unwrap().split_whitespace().take(3).eq(["unknown", name, "-"]),
        "{table}"
    );
}

#[test]
fn completions_know_the_commands() {
    let (status, script, _) = AppBuilder::bare(BINARY).run(&["completions", "bash"]);
    assert!(status == 0 && script.contains("--max-time-lag"));
}
