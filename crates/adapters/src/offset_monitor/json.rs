//! The response bodies of KafkaOffsetMonitor's JSON routes.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use tidemark_core::history::PartitionSample;
use tidemark_core::views::{active_topic_names, topic_readers};
use tidemark_core::{Broker, PackedGroup, Snapshot};
use tidemark_types::{Group, Millis, Name, Partition};

use super::{Row, owner_text, rows};
use crate::{CommitWindows, burrow};

pub fn unknown_group(name: &str) -> Value {
    json!({"name": name, "brokers": [], "offsets": []})
}

/// `created` returns the time of a partition's first commit. Only ZooKeeper records that time.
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
    let brokers = leader_brokers(snapshot, &rows)
        .map(|broker| json!({"id": broker.id, "host": broker.host, "port": broker.port}));
    json!({"name": name, "brokers": Vec::from_iter(brokers), "offsets": Vec::from_iter(rows.iter().map(offset))})
}

pub(super) fn leader_brokers<'a>(
    snapshot: &'a Snapshot,
    rows: &[Row<'_>],
) -> impl Iterator<Item = &'a Broker> + use<'a> {
    let observation = &snapshot.observation;
    let leader = |Row { partition, .. }: &Row<'_>| {
        observation.partition(&partition.topic, partition.partition)?.placement.leader
    };
    let leader_ids: BTreeSet<_> = rows.iter().filter_map(leader).collect();
    observation.cluster.brokers.iter().filter(move |broker| leader_ids.contains(&broker.id))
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
    let active = topic_readers(snapshot, topic, false).into_iter().filter(|reader| reader.active);
    let mut names: Vec<Name> = active.map(|reader| reader.name).collect();
    if names.is_empty() {
        names.push("Unable to find Active Consumers".into());
    }
    json!({"consumers": Vec::from_iter(names.iter().map(|name| json!({"name": name})))})
}

pub fn topic_consumers(snapshot: &Snapshot, topic: &str, info: impl Fn(&PackedGroup) -> Value) -> Value {
    let (active, inactive): (Vec<_>, Vec<_>) =
        topic_readers(snapshot, topic, false).into_iter().partition(|reader| reader.active);
    let [active, inactive] = [active, inactive].map(|readers| {
        Vec::from_iter(readers.iter().filter_map(|reader| Some(info(snapshot.groups.get(&reader.name)?))))
    });
    json!({"consumers": {"active": active, "inactive": inactive}})
}

fn tree_node(name: &str, children: impl IntoIterator<Item = Value>) -> Value {
    json!({"name": name, "children": Vec::from_iter(children)})
}

pub fn active_topics(snapshot: &Snapshot) -> Value {
    let mut topics = BTreeMap::<_, Vec<_>>::new();
    for (name, group) in &snapshot.groups {
        active_topic_names(group).for_each(|topic| topics.entry(topic).or_default().push(tree_node(name, [])));
    }
    tree_node("ActiveTopics", topics.into_iter().map(|(topic, groups)| tree_node(topic, groups)))
}

pub fn cluster_list(snapshot: &Snapshot) -> Value {
    let addresses: BTreeSet<_> = snapshot.observation.cluster.brokers.iter().map(Broker::address).collect();
    tree_node("KafkaCluster", addresses.iter().map(|address| tree_node(address, [])))
}

/// KafkaOffsetMonitor defines -1 as unknown in this response only, so this response uses it.
pub fn group_status(group: &Group, windows: &CommitWindows) -> Value {
    let committed: Vec<_> = group.partitions.iter().filter(|partition| partition.committed.is_some()).collect();
    let partition = |partition: &&Partition| {
        let samples = windows.commits(partition).into_iter();
        let samples =
            samples.map(|sample| json!({"lag": sample.lag, "offset": sample.offset, "timestamp": sample.committed_at}));
        json!({
            "topicName": partition.topic, "partitionId": partition.partition,
            "currentLag": partition.lag.filter(|_| !group.summary.stale).unwrap_or(-1),
            "status": burrow::partition_status(partition), "committedOffsets": Vec::from_iter(samples),
        })
    };
    json!({
        "consumerGroupName": group.summary.name,
        "isActive": group.summary.active && !group.summary.stale,
        "complete": committed.iter().all(|partition| windows.commits(partition).len() == CommitWindows::SIZE),
        "mostRecentCommittedMillis": committed.iter().filter_map(|partition| partition.last_commit_at).max().unwrap_or(-1),
        "status": burrow::group_status(&group.summary), "topicPartitions": Vec::from_iter(committed.iter().map(partition)),
    })
}
