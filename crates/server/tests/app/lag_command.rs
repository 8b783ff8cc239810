//! `tidemark lag`, and the commands for deploy pipelines: `wait`, `silence` and `mark`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};
use tidemark_testkit::{AppBuilder, free_port};

use crate::support::auth::add_token;
use crate::support::fixture::{BINARY, Fixture, assert_includes, now_ms};

#[test]
fn lag_reads_a_cluster_without_a_server() {
    let fixture = Fixture::new(&[0, 10]);
    let builder = AppBuilder::bare(BINARY);
    let name = &fixture.name;
    fixture.kafka.new_producer(&[]).send(name, 0, 1_500, Some(now_ms() - 7_200_000), |number| number.to_string());
    fixture.commit(&[(0, 100), (1, 10)]);
    let lag =
        |flags: &[&str]| builder.run(&[&["lag", "--brokers", &fixture.kafka.address, "--group", name], flags].concat());

    let (status, table, _) = lag(&[]);
    let rows = Vec::from_iter(
        table.lines().map(|line| line.split_whitespace().take(7).collect::<Vec<_>>().join(" ").replace(name, "x")),
    );
    assert!(
        status == 0 && rows[1].contains("x 1,400 ~2h 0") && rows[4].ends_with("x 0 100 1,500 1,400 ~2h"),
        "{table}"
    );
    assert!(!table.contains('\x1b') && std::fs::read_dir(builder.path("")).unwrap().count() == 0);
    let output: Value = serde_json::from_str(&lag(&["--output", "json"]).1).unwrap();
    assert_includes(
        &output,
        &json!({"groups": [{"name": name, "lag": 1400, "partitions": [{"committed": 100}, {"lag": 0}]}]}),
    );
    assert!(lag(&["--output", "csv"]).1.ends_with(&format!(",default,{name},{name},1,,ok,10,10,0,0,0,caught up\n")));

    assert_eq!(lag(&["--max-lag", "1400", "--max-time-lag", "3h"]).0, 0);
    assert_eq!(lag(&["--max-time-lag", "1h"]).0, 3);
    let (status, _, stderr) = lag(&["--max-lag", "1399"]);
    assert!(status == 3 && stderr.contains("its lag is 1,400, over 1,399"), "{stderr}");
    assert_eq!(lag(&["--max-lag", "1", "--output", "offset-monitor"]).0, 2);
    fixture.kafka.increase_partitions(name, 3);
    fixture.produce(2, 1);
    let _member = fixture.member_at(3, &[]);
    assert_eq!(lag(&["--max-lag", "9999"]).0, 4, "a partition with no commit may hide any lag");
    let (status, _, stderr) = lag(&["--group", "nobody"]);
    assert!(status == 1 && stderr.contains("there is no group `nobody`"), "{stderr}");
}

#[test]
fn watch_prints_each_change_and_exits_when_its_output_is_closed() {
    let fixture = Fixture::new(&[10]);
    fixture.commit(&[(0, 4)]);
    let builder = AppBuilder::bare(BINARY).env("CLICOLOR_FORCE", "1");
    let arguments = ["lag", "--brokers", &fixture.kafka.address, "--group", &fixture.name, "--watch", "200ms"];
    let mut watch = builder.subcommand(&arguments).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines().map(Result::unwrap).take(2_000);
    let mut await_lag = |lag| lines.find(|line| line.split_whitespace().nth(2) == Some(lag)).unwrap();
    assert!(await_lag("6").starts_with("\x1b[32mok\x1b[0m"));
    fixture.commit(&[(0, 7)]);
    await_lag("3");
    drop(lines);
    assert!(watch.wait().unwrap().success());
}

#[test]
fn a_pipeline_silences_marks_and_waits_with_a_url_and_a_token() {
    let fixture = Fixture::new(&[10]);
    let name = &fixture.name;
    let builder = fixture.builder().flags(&["--sign-in", "--stall-after", "5m", "--base-path", "/lag"]);
    fixture.commit(&[(0, 4)]);
    let secret = add_token(&builder, "pipeline", &["--role", "operator"]);
    let app = builder.start();
    let anonymous = AppBuilder::bare(BINARY).env("TIDEMARK_URL", &app.url);
    assert_eq!(anonymous.run(&["wait", "--group", name]).0, 1);
    let pipeline = anonymous.env("TIDEMARK_TOKEN", &secret);
    let get = |route: &str| {
        app.request("GET", &format!("/api/v1/{route}"), &[("authorization", &format!("Bearer {secret}"))], "").json()
    };

    assert_eq!(pipeline.run(&["wait", "--group", name, "--max-lag", "6", "--timeout", "90s"]).0, 0);
    let (status, id, _) = pipeline.run(&["silence", "--group", name, "--for", "15m", "--comment", "deploy"]);
    assert_eq!((status, &get("alerts")["silences"][0]["id"]), (0, &json!(id.trim())));
    assert_eq!(pipeline.run(&["mark", "--group", name, "deploy 4.2"]).0, 0);
    assert!(get("events")["events"].to_string().contains("deploy 4.2 (marked by"));
    assert!(pipeline.run(&["mark", "--group", "nobody", "x"]).2.contains("has no group `nobody`"));

    // The records have waited only a moment, but nothing reads them, so the wait must time out.
    let (status, _, stderr) = pipeline.run(&["wait", "--group", name, "--timeout", "4s"]);
    assert!(status == 3 && stderr.contains("not caught up after 4s"), "{stderr}");
    fixture.commit(&[(0, 10)]);
    assert_eq!(pipeline.run(&["wait", "--group", name, "--timeout", "90s"]).0, 0);
    assert_eq!(pipeline.run(&["silence", "--end", id.trim()]).0, 0);
    assert_eq!(get("alerts")["silences"], json!([]));

    let disconnected = app.kill().flags(&["--brokers", &format!("127.0.0.1:{}", free_port())]).start();
    let (status, table, _) = pipeline.run(&["lag", "--url", &disconnected.url, "--max-lag", "100"]);
    assert!(
        status == 4 && table.lines().nth(1).unwrap().split_whitespace().take(3).eq(["unknown", name, "-"]),
        "{table}"
    );
}

mod offline {
    use super::*;

    #[test]
    fn shell_completions_list_the_flags() {
        let (status, script, _) = AppBuilder::bare(BINARY).run(&["completions", "bash"]);
        assert!(status == 0 && script.contains("--max-time-lag"));
    }
}
