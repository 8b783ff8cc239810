//! The metrics pages, scraped by a real Prometheus.

use std::collections::BTreeMap;
use std::fs::File;
use std::process::Command;

use serde_json::{Value, json};
use tidemark_testkit::{Prometheus, eventually, free_port};

use crate::support::fixture::Fixture;

const DEPLOY_FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy");

#[track_caller]
fn assert_passes(promtool: &mut Command) {
    let output = promtool.output().unwrap();
    assert!(
        output.status.success(),
        "{}{}",
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr)
    );
}

/// Every PromQL expression in a Grafana dashboard.
fn expressions(dashboard: &Value) -> Vec<&str> {
    match dashboard {
        Value::Object(fields) => fields
            .get("expr")
            .and_then(Value::as_str)
            .into_iter()
            .chain(fields.values().flat_map(expressions))
            .collect(),
        Value::Array(items) => items.iter().flat_map(expressions).collect(),
        _ => Vec::new(),
    }
}

#[test]
fn prometheus_scrapes_every_page_and_the_shipped_rules_and_dashboard_are_valid() {
    let fixture = Fixture::new(&[10]);
    let unusual_names = ["a\"b", "a\\b", "a\nb", "a} 1", "группа"].map(|name| fixture.name_with_suffix(name));
    (1..).zip(&unusual_names).for_each(|(lag, group)| fixture.kafka.commit(group, &fixture.name, &[(0, 10 - lag)]));
    let app = fixture.builder().flags(&["--partition-metrics"]).start();
    let pages = [
        ("/metrics", "tidemark_partition_lag", "group"),
        ("/metrics/kafka-exporter", "kafka_consumergroup_lag", "consumergroup"),
        ("/metrics/kafka-lag-exporter", "kafka_consumergroup_group_lag", "group"),
        ("/metrics/burrow", "burrow_kafka_consumer_partition_lag", "consumer_group"),
    ];
    let prometheus = Prometheus::start(&app.url, &pages.map(|(path, ..)| path));
    let expected = BTreeMap::from_iter(
        (1..).zip(&unusual_names).map(|(lag, group)| (json!(group).to_string(), json!(format!("{lag}")))),
    );
    for (_, family, label) in pages {
        let lags = || {
            let result = prometheus.query(family)["data"]["result"].as_array().cloned().unwrap_or_default();
            BTreeMap::from_iter(
                result.iter().map(|series| (series["metric"][label].to_string(), series["value"][1].clone())),
            )
        };
        eventually(lags, |lags| *lags == expected);
    }

    let page = app.get("/metrics", &[]).text;
    std::fs::write(app.builder.path("page"), &page).unwrap();
    assert_passes(
        Command::new("promtool").args(["check", "metrics"]).stdin(File::open(app.builder.path("page")).unwrap()),
    );
    assert_passes(Command::new("promtool").args(["check", "rules", "prometheus-rules.yml"]).current_dir(DEPLOY_FOLDER));
    assert_passes(
        Command::new("promtool").args(["test", "rules", "prometheus-rules.test.yml"]).current_dir(DEPLOY_FOLDER),
    );
    let [rules, dashboard] = ["prometheus-rules.yml", "grafana-dashboard.json"]
        .map(|name| std::fs::read_to_string(format!("{DEPLOY_FOLDER}/{name}")).unwrap());
    let words =
        [&rules, &dashboard].into_iter().flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
    let metric_names = Vec::from_iter(words.filter(|word| word.starts_with("tidemark_")));
    assert!(!metric_names.is_empty(), "the rules and the dashboard name no metric");
    for name in metric_names {
        assert!(page.contains(&format!("# TYPE {name} ")), "{name}");
    }
    let dashboard: Value = serde_json::from_str(&dashboard).unwrap();
    let queries = expressions(&dashboard);
    assert!(!queries.is_empty(), "the dashboard has no expression");
    for expression in queries {
        assert_eq!(
            prometheus.query(&expression.replace("$__rate_interval", "1m"))["status"],
            "success",
            "{expression}"
        );
    }
}

#[test]
fn unknown_or_stale_figures_have_no_series() {
    let fixture = Fixture::new(&[5, 5]);
    let name = &fixture.name;
    let _member = fixture.member_at(2, &[(0, 5)]);
    let unreachable = format!("cluster = [{{ name = 'away', brokers = '127.0.0.1:{}' }}]", free_port());
    let app = fixture.builder().config(&unreachable).flags(&["--metrics-page", "kafka-exporter"]).start();
    let page = |path, query: &[(&str, &str)], family: &str| {
        let text = app.get(path, query).text;
        Vec::from_iter(
            text.lines()
                .filter(|line| line.starts_with(&format!("{family}{{")))
                .map(|line| line[family.len()..].replace(name, "x")),
        )
    };
    let lags = || page("/metrics", &[("cluster", "default")], "kafka_consumergroup_lag");
    eventually(lags, |lags| *lags == [r#"{consumergroup="x",topic="x",partition="0"} 0"#]);
    assert_eq!(page("/metrics", &[], "kafka_brokers"), [r#"{cluster="default"} 1"#]);
    assert_eq!(
        page("/metrics/tidemark", &[], "tidemark_cluster_up"),
        [r#"{cluster="default"} 1"#, r#"{cluster="away"} 0"#]
    );
    assert_eq!(page("/metrics/tidemark", &[], "tidemark_partition_lag"), [""; 0]);
    assert_eq!(page("/metrics/tidemark", &[("partitions", "true")], "tidemark_partition_lag").len(), 1);
    assert!(page("/metrics/kafka-lag-exporter", &[], "kafka_consumergroup_group_lag")[1].ends_with("} NaN"));

    // After a restart the stored figures are available at once, but they are stale.
    let app = app.kill().flags(&["--brokers", &format!("127.0.0.1:{}", free_port())]).start();
    assert_eq!(app.api("group", &[("cluster", "default"), ("name", name)])["lag"], 0);
    for page in ["tidemark", "kafka-exporter", "kafka-lag-exporter", "burrow"] {
        let response = app.get(&format!("/metrics/{page}"), &[("partitions", "true")]);
        assert!(response.status == 200 && !response.text.contains(name), "{page}: {response:?}");
    }
}
