//! The payloads of Burrow's HTTP API v3. The server wraps them in its envelope.

pub mod config;
mod consumer;
mod status;

use serde_json::{Value, json};
use tidemark_core::Snapshot;

pub use self::consumer::{detail, missing, standing};
pub(crate) use self::status::{group_status, partition_status};

pub fn consumers_of(snapshot: &Snapshot, topic: &str) -> Value {
    let readers = snapshot.groups.iter().filter(|(_, group)| group.summary.topics.iter().any(|read| **read == *topic));
    json!(Vec::from_iter(readers.map(|(name, _)| name)))
}

/// An unknown end is null: skipping it would give the later ones to the wrong partitions.
pub fn ends(snapshot: &Snapshot, topic: &str) -> Option<Value> {
    let partitions = snapshot.observation.topics.get(topic)?.partitions.iter();
    Some(json!(Vec::from_iter(partitions.map(|partition| partition.log.as_ref().ok().map(|log| log.end)))))
}
