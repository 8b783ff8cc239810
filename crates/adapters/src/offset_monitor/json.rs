//! The bodies of its JSON routes.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use tidemark_core::history::PartitionSample;
use tidemark_core::views::{active_topics_of, readers_of};
use tidemark_core::{Broker, PackedGroup, Snapshot};
use tidemark_types::{Group, Millis, Name, Partition};

use super::{Row, owner_text, rows};
use crate::{Windows, burrow};

pub fn unknown_group(name: &str) -> Value {
    json!({"name": name, "brokers": [], "offsets": []})
}

/// `created` tells when a partition was first committed, which only ZooKeeper knows.
pub fn group_info(
    snapshot: &Snapshot,
    (name, group): (&str, &Group),
    topic: Option<&str>,
    created: impl Fn(&Partition) -> Option<Millis>,
) -> Value {
    let rows: Vec<_> = rows(group).filter(|row| topic.is_none_or(|topic| *row.partition.topic == *topic)).collect();
    let offset = |&Row { partition, offset, log_size, .. }: &Row<'_>| {
        let fields = json!({
            "group": name, "topic": partition.topic, "partition": partition.partition, "offset": offset, "logSize": log_size,
            "creation": created(partition).or(partition.last_commit_at), "modified": partition.last_commit_at,
        });
        with_owner(fields, owner_text(group.summary.kind, partition.owner.as_deref()))
    };
    let brokers =
        leaders(snapshot, &rows).map(|broker| json!({"id": broker.id, "host": broker.host, "port": broker.port}));
    json!({"name": name, "brokers": Vec::from_iter(brokers), "offsets": Vec::from_iter(rows.iter().map(offset))})
}

pub(super) fn leaders<'a>(snapshot: &'a Snapshot, rows: &[Row<'_>]) -> impl Iterator<Item = &'a Broker> + use<'a> {
    let observation = &snapshot.observation;
    let leader = |Row { partition, .. }: &Row<'_>| {
        observation.partition(&partition.topic, partition.partition)?.placement.leader
    };
    let leaders: BTreeSet<_> = rows.iter().filter_map(leader).collect();
    observation.cluster.brokers.iter().filter(move |broker| leaders.contains(&broker.id))
}

fn with_owner(mut fields: Value, owner: Option<String>) -> Value {
    if let Some(owner) = owner {
        fields["owner"] = owner.into();
    }
    fields
}

pub fn point(sample: &PartitionSample) -> Value {
    let log_size = sample.committed.saturating_add(sample.lag());
    let fields =
        json!({"timestamp": sample.at, "partition": sample.partition, "offset": sample.committed, "logSize": log_size});
    with_owner(fields, owner_text(sample.kind, sample.owner.as_deref()))
}

pub fn topic_details(snapshot: &Snapshot, topic: &str) -> Value {
    let active = readers_of(snapshot, topic, false).into_iter().filter(|reader| reader.active);
    let mut names: Vec<Name> = active.map(|reader| reader.name).collect();
    if names.is_empty() {
        names.push("Unable to find Active Consumers".into());
    }
    json!({"consumers": Vec::from_iter(names.iter().map(|name| json!({"name": name})))})
}

pub fn topic_consumers(snapshot: &Snapshot, topic: &str, info: impl Fn(&PackedGroup) -> Value) -> Value {
    let (active, inactive): (Vec<_>, Vec<_>) =
        readers_of(snapshot, topic, false).into_iter().partition(|reader| reader.active);
    let [active, inactive] = [active, inactive].map(|readers| {
        Vec::from_iter(readers.iter().filter_map(|reader| Some(info(snapshot.groups.get(&reader.name)?))))
    });
    json!({"consumers": {"active": active, "inactive": inactive}})
}

fn node(name: &str, children: impl IntoIterator<Item = Value>) -> Value {
    json!({"name": name, "children": Vec::from_iter(children)})
}

pub fn active_topics(snapshot: &Snapshot) -> Value {
    let mut topics = BTreeMap::<_, Vec<_>>::new();
    for (name, group) in &snapshot.groups {
        active_topics_of(group).for_each(|topic| topics.entry(topic).or_default().push(node(name, [])));
    }
    node("ActiveTopics", topics.into_iter().map(|(topic, groups)| node(topic, groups)))
}

pub fn cluster_list(snapshot: &Snapshot) -> Value {
    let addresses: BTreeSet<_> = snapshot.observation.cluster.brokers.iter().map(Broker::address).collect();
    node("KafkaCluster", addresses.iter().map(|address| node(address, [])))
}

/// Here alone the original has a figure for unknown: -1.
pub fn group_status(group: &Group, windows: &Windows) -> Value {
    let committed: Vec<_> = group.partitions.iter().filter(|partition| partition.committed.is_some()).collect();
    let partition = |partition: &&Partition| {
        let samples = windows.of(partition).into_iter();
        let samples =
            samples.map(|seen| json!({"lag": seen.lag, "offset": seen.offset, "timestamp": seen.committed_at}));
        json!({
            "topicName": partition.topic, "partitionId": partition.partition,
            "currentLag": partition.lag.filter(|_| !group.summary.stale).unwrap_or(-1),
            "status": burrow::partition_status(partition), "committedOffsets": Vec::from_iter(samples),
        })
    };
    json!({
        "consumerGroupName": group.summary.name,
        "isActive": group.summary.active && !group.summary.stale,
        "complete": committed.iter().all(|partition| windows.of(partition).len() == Windows::SIZE),
        "mostRecentCommittedMillis": committed.iter().filter_map(|partition| partition.last_commit_at).max().unwrap_or(-1),
        "status": burrow::group_status(&group.summary), "topicPartitions": Vec::from_iter(committed.iter().map(partition)),
    })
}
