//! Tidemark's settings, presented as Burrow's modules. A field that Tidemark has no setting for is empty.

use serde_json::{Value, json};
use tidemark_core::OFFSETS_TOPIC;
use tidemark_core::views::ClusterView;
use tidemark_types::{Millis, SECOND};

use crate::CommitWindows;

pub const MODULE_KINDS: [&str; 5] = ["storage", "evaluator", "cluster", "consumer", "notifier"];
const DEFAULT_MODULE: &str = "default";

/// The top-level sections of Burrow's configuration.
pub fn top_level_sections(listen: &str, level: &str) -> [(&'static str, Value); 4] {
    let logging = json!({
        "filename": "", "max-size": 0, "max-backups": 0, "max-age": 0, "use-local-time": false,
        "use-compression": false, "level": level,
    });
    [
        ("general", json!({"pidfile": "", "stdout-logfile": "", "access-control-allow-origin": ""})),
        ("logging", logging),
        ("zookeeper", json!({"servers": [], "timeout": 0, "root-path": ""})),
        ("httpserver", json!({DEFAULT_MODULE: {"address": listen, "tls": "", "timeout": 0}})),
    ]
}

/// The names of the modules of one kind. Receivers are not listed as notifiers, because their addresses are secret.
pub fn modules<'a>(kind: &str, clusters: &'a [ClusterView]) -> Vec<&'a str> {
    match kind {
        "cluster" | "consumer" => clusters.iter().map(|cluster| &*cluster.health.name).collect(),
        "notifier" => Vec::new(),
        _ => vec![DEFAULT_MODULE],
    }
}

pub fn module(kind: &str, name: &str, clusters: &[ClusterView]) -> Option<Value> {
    let cluster = || clusters.iter().find(|cluster| *cluster.health.name == *name);
    let profile = json!({"name": "", "client-id": "tidemark", "kafka-version": "", "tls": null, "sasl": null});
    Some(match (kind, name) {
        ("storage", DEFAULT_MODULE) => json!({
            "class-name": "inmemory", "intervals": CommitWindows::SIZE, "min-distance": 0, "group-allowlist": "", "expire-group": 0,
        }),
        ("evaluator", DEFAULT_MODULE) => json!({"class-name": "caching", "expire-cache": 0}),
        ("cluster", _) => {
            let refresh = whole_seconds(cluster()?.health.refresh_ms);
            json!({
                "class-name": "kafka", "servers": servers(cluster()?), "client-profile": profile,
                "topic-refresh": refresh, "offset-refresh": refresh,
            })
        }
        ("consumer", _) => json!({
            "class-name": "kafka", "cluster": name, "servers": servers(cluster()?), "group-allowlist": "", "zookeeper-path": "",
            "zookeeper-timeout": 0, "client-profile": profile, "offsets-topic": OFFSETS_TOPIC, "start-latest": false,
        }),
        _ => return None,
    })
}

fn whole_seconds(span: Millis) -> i64 {
    (span / SECOND).max(1)
}

fn servers(cluster: &ClusterView) -> Vec<String> {
    let brokers = cluster.snapshot.iter().flat_map(|snapshot| &snapshot.observation.cluster.brokers);
    brokers.map(|broker| broker.address()).collect()
}
