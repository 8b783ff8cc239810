//! Records the files in `e3062f0/` from a release's binary. It shows how they were made, and serves for the next release:
//!
//! `RELEASE_BINARY=/path/to/tidemark cargo test --test release -- --ignored`

use std::collections::BTreeSet;
use std::io::Write;
use std::process::Stdio;

use serde_json::{Map, Value, json};
use tidemark_testkit::{App, AppBuilder, Cluster, ClusterOptions, Kafka, Member, WebhookServer, eventually};

use crate::interface::{list_flags, list_metrics, list_routes};
use crate::setup::{
    ACCOUNT, HOUR_START, MINUTE, PASSWORD, closed_address, get_with_recorded_token, recorded_file, set_clock, settings,
    start_on_recorded_database, with_settable_clock,
};

const TOPIC: &str = "orders";
const GROUPS: [&str; 3] = ["billing", "search", "shipping"];

fn release_binary() -> String {
    std::env::var("RELEASE_BINARY").expect("RELEASE_BINARY is the path of the release's binary")
}

#[test]
#[ignore = "overwrites the recorded files"]
fn record_interface() {
    let binary = release_binary();
    let write = |name: &str, lines: BTreeSet<String>| {
        std::fs::write(recorded_file(name), String::from_iter(lines.into_iter().map(|line| line + "\n"))).unwrap();
    };
    write("flags.txt", list_flags(&binary));
    write("routes.txt", list_routes(&binary));
    write("metrics.txt", list_metrics(&binary));
}

#[test]
#[ignore = "overwrites the recorded files"]
fn record_database_and_responses() {
    let binary = release_binary();
    let cluster = Cluster::start(&ClusterOptions::default()).unwrap();
    let chat = WebhookServer::start();
    let broken_pager = format!("http://{}", closed_address());
    let builder = with_settable_clock(AppBuilder::new(&binary, &cluster.address()));
    let builder = builder.config(&settings(&chat.url, &broken_pager));
    let builder = run_for_an_hour(builder.flags(&["--stall-after", "2s", "--allow-changes"]), &cluster.kafka());
    save_database(builder);
    save_responses(&start_on_recorded_database(&binary, &broken_pager));
}

/// Writes records to the topic, and has the members read all but the last two.
struct Traffic<'a> {
    kafka: &'a Kafka,
    end: i64,
}

impl Traffic<'_> {
    fn flow(&mut self, app: &App, polls: usize, readers: &[&Member]) {
        app.watch_polls(polls, 0, || {
            self.end += 3;
            (0..2).for_each(|partition| self.kafka.produce(TOPIC, partition, 3));
            readers.iter().for_each(|member| member.commit(TOPIC, &[(0, self.end - 2), (1, self.end)]));
        });
    }
}

/// Tidemark is restarted with its clock set later, so the hour takes a minute. At the end `billing` has stopped,
/// `search` has stalled, and `shipping` keeps up after an alert that was resolved.
fn run_for_an_hour(mut builder: AppBuilder, kafka: &Kafka) -> AppBuilder {
    kafka.create_topic(TOPIC, 2, &[]);
    let [billing, search, shipping] =
        GROUPS.map(|group| kafka.join_group(group, "app-1", &[TOPIC]).await_assignment(2));
    let mut traffic = Traffic { kafka, end: 0 };
    for minute in [0, 20, 40] {
        set_clock(&builder, HOUR_START + minute * MINUTE + 1_000);
        let app = builder.start();
        traffic.flow(&app, 15, &[&billing, &search, &shipping]);
        builder = app.kill();
    }
    set_clock(&builder, HOUR_START + 60 * MINUTE - 12_000);
    let app = builder.start();
    traffic.flow(&app, 5, &[&billing, &search, &shipping]);
    drop(billing);
    traffic.flow(&app, 20, &[]);
    app.await_api("alerts", &[], &json!({"firing": [{}, {}, {}]}));
    traffic.flow(&app, 45, &[&shipping]);
    app.await_api("alerts", &[], &json!({"firing": [{}, {}]}));
    app.await_group("billing", &json!({"status": "stopped"}));
    app.await_group("search", &json!({"status": "stalled"}));
    act_as_operator(&app);
    traffic.flow(&app, 35, &[&shipping]);
    let last_poll = app.cluster()["as_of"].as_i64().unwrap();
    assert!((HOUR_START + 60 * MINUTE..HOUR_START + 62 * MINUTE).contains(&last_poll));
    app.kill()
}

/// Leaves a silence, a mark, and an offset change in the audit log.
fn act_as_operator(app: &App) {
    let post = |route: &str, body: Value| {
        let reply = app.post(route, &body);
        assert_eq!(reply.status, 200, "{reply:?}");
        reply.json()
    };
    post("silences", json!({"group": "search", "duration_ms": 240 * MINUTE, "comment": "reindexing"}));
    post("marks", json!({"group": "shipping", "text": "deploy 42"}));
    let preview = post("changes/preview", json!({"groups": ["billing"], "action": "shift_by", "offset": 1}));
    post("changes/apply", json!({"preview": preview["id"], "comment": "skip a bad record"}));
}

fn save_database(builder: AppBuilder) {
    let mut add_user = builder.subcommand(&["user", "add", ACCOUNT, "--role", "admin"]);
    let mut add_user = add_user.stdin(Stdio::piped()).spawn().unwrap();
    add_user.stdin.take().unwrap().write_all(PASSWORD.as_bytes()).unwrap();
    assert!(add_user.wait().unwrap().success());
    let (status, token, _) = builder.run(&["token", "add", "ci", "--role", "admin"]);
    assert_eq!(status, 0);
    std::fs::write(recorded_file("token.txt"), token).unwrap();
    let database = recorded_file("tidemark.db");
    std::fs::remove_file(&database).ok();
    assert_eq!(builder.run(&["backup", &database.to_string_lossy()]).0, 0);
}

fn save_responses(app: &App) {
    eventually(|| get_with_recorded_token(app, "clusters"), |all| all["clusters"][0]["last_poll"].is_object());
    let last_poll = get_with_recorded_token(app, "clusters")["clusters"][0]["as_of"].as_i64().unwrap();
    let mut responses = Map::new();
    for request in stored_data_requests(last_poll) {
        let response = get_with_recorded_token(app, &request);
        responses.insert(request, response);
    }
    for request in current_state_requests() {
        let mut response = get_with_recorded_token(app, &request);
        remove_fields_of_this_run(&mut response);
        responses.insert(request, response);
    }
    let lines = responses.iter().map(|(request, response)| format!("{}: {response}", json!(request)));
    let text = format!("{{\n{}\n}}\n", Vec::from_iter(lines).join(",\n"));
    std::fs::write(recorded_file("responses.json"), text).unwrap();
}

fn stored_data_requests(last_poll: i64) -> Vec<String> {
    let period = format!("from={HOUR_START}&to={last_poll}");
    let mut requests = vec![
        "people".to_owned(),
        "audit".to_owned(),
        format!("events?{period}"),
        format!("topic-history?name={TOPIC}&points=20&{period}"),
        format!("history?group=search&topic={TOPIC}&partition=1&{period}"),
        format!("history?group=billing&points=10&from={}&to={last_poll}", HOUR_START - 30 * 24 * 60 * MINUTE),
        format!("history.csv?group=billing&{period}"),
        format!("heat-map?group=search&{period}"),
        format!("offsets.csv?group=billing&at={last_poll}"),
    ];
    requests.extend(GROUPS.map(|group| format!("history?group={group}&points=40&{period}")));
    // A moment in the sealed hour, one just before its end, and the last poll, which is not sealed.
    for at in [HOUR_START + 20 * MINUTE + 3_500, HOUR_START + 60 * MINUTE - 1, last_poll] {
        requests.push(format!("groups?at={at}"));
        requests.extend(GROUPS.map(|group| format!("group?name={group}&at={at}")));
    }
    requests
}

/// The groups' rates and time lags come from the checkpoint and the polls after it.
fn current_state_requests() -> Vec<String> {
    let mut requests = vec!["groups".to_owned(), "topics".to_owned(), format!("topic?name={TOPIC}")];
    requests.extend(GROUPS.map(|group| format!("group?name={group}")));
    requests.extend(GROUPS.map(|group| format!("alerts?group={group}")));
    requests
}

/// Removes what does not come from the database: why the cluster cannot be reached, and the wording of the rules.
fn remove_fields_of_this_run(response: &mut Value) {
    match response {
        Value::Object(fields) => {
            let is_stale = fields.get("status").is_some_and(|status| status == "unknown");
            fields.retain(|key, _| key != "rules" && !(is_stale && ["reason", "error"].contains(&key.as_str())));
            fields.values_mut().for_each(remove_fields_of_this_run);
        }
        Value::Array(items) => items.iter_mut().for_each(remove_fields_of_this_run),
        _ => {}
    }
}
