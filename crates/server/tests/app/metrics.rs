//! The pages of metrics, under a real Prometheus.

use std::collections::BTreeMap;
use std::fs::File;
use std::process::Command;

use serde_json::{Value, json};
use tidemark_testkit::{Prometheus, eventually, free_port};

use crate::scene::Scene;

const SHIPPED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy");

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
fn prometheus_reads_every_page_with_odd_names_on_it() {
    let scene = Scene::new(&[10]);
    let odd = ["a\"b", "a\\b", "a\nb", "a} 1", "группа"].map(|name| scene.named(name));
    (1..).zip(&odd).for_each(|(lag, group)| scene.kafka.commit(group, &scene.name, &[(0, 10 - lag)]));
    let app = scene.setup().flags(&["--partition-metrics"]).start();
    let pages = [
        ("/metrics", "tidemark_partition_lag", "group"),
        ("/metrics/kafka-exporter", "kafka_consumergroup_lag", "consumergroup"),
        ("/metrics/kafka-lag-exporter", "kafka_consumergroup_group_lag", "group"),
        ("/metrics/burrow", "burrow_kafka_consumer_partition_lag", "consumer_group"),
    ];
    let prometheus = Prometheus::scraping(&app.url, &pages.map(|(path, ..)| path));
    let expected =
        BTreeMap::from_iter((1..).zip(&odd).map(|(lag, group)| (json!(group).to_string(), json!(format!("{lag}")))));
    for (_, family, label) in pages {
        let lags = || {
            let found = prometheus.query(family)["data"]["result"].as_array().cloned().unwrap_or_default();
            BTreeMap::from_iter(
                found.iter().map(|series| (series["metric"][label].to_string(), series["value"][1].clone())),
            )
        };
        eventually(lags, |lags| *lags == expected);
    }

    let page = app.get("/metrics", &[]).text;
    std::fs::write(app.setup.path("page"), &page).unwrap();
    assert_passes(
        Command::new("promtool").args(["check", "metrics"]).stdin(File::open(app.setup.path("page")).unwrap()),
    );
    assert_passes(Command::new("promtool").args(["check", "rules", "prometheus-rules.yml"]).current_dir(SHIPPED));
    assert_passes(Command::new("promtool").args(["test", "rules", "prometheus-rules.test.yml"]).current_dir(SHIPPED));
    let [rules, dashboard] = ["prometheus-rules.yml", "grafana-dashboard.json"]
        .map(|name| std::fs::read_to_string(format!("{SHIPPED}/{name}")).unwrap());
    let words =
        [&rules, &dashboard].into_iter().flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
    words
        .filter(|word| word.starts_with("tidemark_"))
        .for_each(|name| assert!(page.contains(&format!("# TYPE {name} ")), "{name}"));
    for expression in expressions(&serde_json::from_str(&dashboard).unwrap()) {
        assert_eq!(
            prometheus.query(&expression.replace("$__rate_interval", "1m"))["status"],
            "success",
            "{expression}"
        );
    }
}

#[test]
fn what_is_unknown_or_stale_has_no_series() {
    let scene = Scene::new(&[5, 5]);
    let (name, _member) = (&scene.name, scene.member_at(2, &[(0, 5)]));
    let away = format!("cluster = [{{ name = 'away', brokers = '127.0.0.1:{}' }}]", free_port());
    let app = scene.setup().config(&away).flags(&["--metrics-page", "kafka-exporter"]).start();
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

    // Stored figures are back at once after a restart, but they are not current.
    let app = app.kill().flags(&["--brokers", &format!("127.0.0.1:{}", free_port())]).start();
    assert_eq!(app.api("group", &[("cluster", "default"), ("name", name)])["lag"], 0);
    for page in ["tidemark", "kafka-exporter", "kafka-lag-exporter", "burrow"] {
        assert!(!app.get(&format!("/metrics/{page}"), &[("partitions", "true")]).text.contains(name), "{page}");
    }
}
