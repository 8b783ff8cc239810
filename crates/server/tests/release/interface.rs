//! The release's flags, routes, JSON fields and metrics all still exist.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tidemark_testkit::{AppBuilder, NEWEST, shared_kafka, unique_name};

use crate::setup::{BINARY, closed_address, read_recorded};

const METRICS_PAGES: [&str; 5] =
    ["/metrics", "/metrics/tidemark", "/metrics/burrow", "/metrics/kafka-exporter", "/metrics/kafka-lag-exporter"];

/// One line for each command, flag and environment variable that `--help` shows.
pub fn list_flags(binary: &str) -> BTreeSet<String> {
    let builder = AppBuilder::bare(binary);
    let mut flags = BTreeSet::new();
    let mut commands = vec![String::from("tidemark")];
    while let Some(command) = commands.pop() {
        let arguments: Vec<_> = command.split(' ').skip(1).chain(["-h"]).collect();
        let (_, help, _) = builder.run(&arguments);
        commands.extend(subcommands_in(&help).map(|name| format!("{command} {name}")));
        flags.extend(flags_in(&help).map(|flag| format!("{command} {flag}")));
        flags.insert(command);
    }
    flags
}

fn subcommands_in(help: &str) -> impl Iterator<Item = &str> {
    let section = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    section.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help")
}

fn flags_in(help: &str) -> impl Iterator<Item = &str> {
    let flag_lines = help.lines().map(str::trim).filter(|line| line.starts_with('-'));
    let flags = flag_lines.flat_map(|line| line.split([' ', ',']).filter(|word| !word.is_empty()).take(2));
    let variables = help.split("[env: ").skip(1).filter_map(|rest| rest.split(['=', ']']).next());
    flags.filter(|word| word.starts_with('-')).chain(variables)
}

/// One line for each path that is served, and for each parameter and JSON field in the OpenAPI document.
pub fn list_routes(binary: &str) -> BTreeSet<String> {
    let app = AppBuilder::new(binary, &closed_address()).env("TIDEMARK_LOG", "tidemark::http=debug").start();
    let log = app.builder.log();
    let mut routes: BTreeSet<_> = log.lines().filter_map(|line| Some(line.split_once(" serves ")?.1.into())).collect();
    let document = app.get("/api/openapi.json", &[]).json();
    for (path, methods) in document["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            routes.insert(format!("{path} {method} {}", operation["operationId"]));
            let parameters = operation["parameters"].as_array().into_iter().flatten();
            routes.extend(parameters.map(|parameter| format!("{path} {method} parameter {}", parameter["name"])));
        }
    }
    for (name, schema) in document["components"]["schemas"].as_object().unwrap() {
        routes.extend(members_of(schema).into_iter().map(|member| format!("schema {name} {member}")));
    }
    routes
}

/// The fields of an object's schema, or the values of an enum's.
fn members_of(schema: &Value) -> Vec<String> {
    let fields = schema["properties"].as_object().into_iter().flat_map(|fields| fields.keys().cloned());
    let values = schema["enum"].as_array().into_iter().flatten().map(Value::to_string);
    let parts = ["allOf", "oneOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
    fields.chain(values).chain(parts.flat_map(members_of)).collect()
}

/// One line for each metric with its type, and one for each of its labels, while a group with a member is behind.
pub fn list_metrics(binary: &str) -> BTreeSet<String> {
    let kafka = shared_kafka(NEWEST);
    let name = unique_name("release");
    kafka.create_topic(&name, 1, &[]);
    kafka.produce(&name, 0, 10);
    let member = kafka.join_group(&name, "app", &[&name]).await_assignment(1);
    member.commit(&name, &[(0, 4)]);
    let only = format!("^{name}$");
    let app = AppBuilder::new(binary, &kafka.address).flags(&["--include-groups", &only, "--include-topics", &only]);
    let app = app.start();
    app.await_group(&name, &json!({"lag": 6}));
    app.watch_polls(5, 0, || ());
    let mut metrics = BTreeSet::new();
    // A late poll makes the cluster stale, which hides the groups' metrics, so one scrape is not enough.
    app.watch_polls(10, 0, || {
        for page in METRICS_PAGES {
            let reply = app.get(page, &[("partitions", "true")]);
            assert_eq!(reply.status, 200, "{reply:?}");
            metrics.extend(reply.text.lines().flat_map(describe_metric_line).map(|line| format!("{page} {line}")));
        }
    });
    metrics
}

fn describe_metric_line(line: &str) -> Vec<String> {
    if let Some(name_and_type) = line.strip_prefix("# TYPE ") {
        return vec![name_and_type.to_owned()];
    }
    let Some((name, labels)) = line.split_once('{').filter(|_| !line.starts_with('#')) else { return Vec::new() };
    labels.split("\",").filter_map(|label| Some(format!("{name} label {}", label.split_once('=')?.0))).collect()
}

#[track_caller]
fn assert_all_exist(recorded_list: &str, existing: &BTreeSet<String>) {
    let recorded = read_recorded(recorded_list);
    assert!(recorded.lines().count() > 50);
    let missing: Vec<_> = recorded.lines().filter(|line| !existing.contains(*line)).collect();
    assert!(missing.is_empty(), "the release had these, and this build does not: {missing:#?}");
}

#[test]
fn every_metric_exists() {
    assert_all_exist("metrics.txt", &list_metrics(BINARY));
}

mod offline {
    use super::*;

    #[test]
    fn every_flag_exists() {
        assert_all_exist("flags.txt", &list_flags(BINARY));
    }

    #[test]
    fn every_route_and_json_field_exists() {
        assert_all_exist("routes.txt", &list_routes(BINARY));
    }
}
