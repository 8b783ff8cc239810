//! The payloads of Burrow's HTTP API v3. The server wraps each one in Burrow's response envelope.

pub mod config;
mod consumer;
mod status;

use serde_json::{Value, json};
use tidemark_core::Snapshot;

pub use self::consumer::{consumer_detail, consumer_not_found, consumer_status};
pub(crate) use self::status::{group_status, partition_status};

/// The names of the groups that read a topic.
pub fn topic_consumers(snapshot: &Snapshot, topic: &str) -> Value {
    let readers = snapshot.groups.iter().filter(|(_, group)| group.summary.topics.iter().any(|name| **name == *topic));
    json!(Vec::from_iter(readers.map(|(name, _)| name)))
}

/// The end offsets of a topic, indexed by partition. An unknown end is null, so that the later indexes stay correct.
pub fn end_offsets(snapshot: &Snapshot, topic: &str) -> Option<Value> {
    let partitions = snapshot.observation.topics.get(topic)?.partitions.iter();
    Some(json!(Vec::from_iter(partitions.map(|partition| partition.log.as_ref().ok().map(|log| log.end)))))
}
