//! The plain lists of names that KafkaOffsetMonitor and Burrow both have.

use serde_json::{Value, json};
use tidemark_core::Snapshot;

pub fn group_names(snapshot: &Snapshot) -> Value {
    json!(Vec::from_iter(snapshot.groups.keys()))
}

pub fn topic_names(snapshot: &Snapshot) -> Value {
    json!(Vec::from_iter(snapshot.observation.topics.keys()))
}
