//! Reads the topics: where their partitions live, and the edges of their logs.

use std::collections::{BTreeMap, HashMap};

use rdkafka::metadata::{Metadata, MetadataPartition};
use tidemark_core::{BrokerId, Fault, Log, Offset, Placement, Topic, TopicPartition};
use tidemark_types::Name;

use crate::fault::Code;
use crate::ffi::{Admin, Edge, LeaderBatch};

/// Beside the topics that look new, this many have their id checked at each poll, in turn.
const ID_CHECKS: usize = 200;

pub type Topics = BTreeMap<Name, Topic>;

/// The wanted topics, with their last known ids and no offsets yet.
pub fn from_metadata(metadata: &Metadata, before: &Topics, wanted: impl Fn(&str) -> bool) -> Topics {
    let no_leader = Fault::from("the partition has no leader");
    let partition = |partition: &MetadataPartition| TopicPartition {
        placement: Placement {
            leader: Some(partition.leader()).filter(|leader| *leader >= 0),
            replicas: partition.replicas().to_vec(),
            in_sync: partition.isr().to_vec(),
        },
        log: Err(no_leader.clone()),
    };
    let listed = metadata.topics().iter().filter(|topic| wanted(topic.name()) && !topic.partitions().is_empty());
    let topics = listed.map(|topic| {
        let mut partitions: Vec<_> = topic.partitions().iter().collect();
        partitions.sort_by_key(|partition| partition.id());
        let numbered = partitions.into_iter().zip(0..).take_while(|(partition, number)| partition.id() == *number);
        let known = before.get_key_value(topic.name());
        let name = known.map_or_else(|| topic.name().into(), |(name, _)| name.clone());
        let id = known.and_then(|(_, topic)| topic.id);
        (name, Topic { id, partitions: numbered.map(|(listed, _)| partition(listed)).collect() })
    });
    topics.collect()
}

pub type Edges = HashMap<(Name, i32), Result<Offset, Code>>;

pub fn read_edge(admin: &mut Admin<'_>, topics: &Topics, edge: Edge, wanted: impl Fn(&Name, usize) -> bool) -> Edges {
    let mut by_leader = BTreeMap::<BrokerId, Vec<(Name, i32)>>::new();
    for (name, topic) in topics {
        for (number, partition) in topic.partitions.iter().enumerate().filter(|(number, _)| wanted(name, *number)) {
            if let Some(leader) = partition.placement.leader {
                by_leader.entry(leader).or_default().push((name.clone(), number as i32));
            }
        }
    }
    let batches = by_leader.iter().flat_map(|(leader, partitions)| {
        partitions
            .chunks(LeaderBatch::MAX_PARTITIONS)
            .map(|some| LeaderBatch { leader: *leader, partitions: some.to_vec() })
    });
    let batches: Vec<_> = batches.collect();
    let answers = admin.edges(&batches, edge);
    batches.into_iter().flat_map(|batch| batch.partitions).zip(answers.into_iter().flatten()).collect()
}

pub fn fill_logs(topics: &mut Topics, starts: &Edges, ends: &Edges) {
    for (key, partition) in partitions_mut(topics) {
        let Some((end, leader)) = ends.get(&key).zip(partition.placement.leader) else { continue };
        let start = starts.get(&key).and_then(|start| start.ok());
        partition.log = end
            .map(|end| Log { start: start.filter(|start| *start <= end), stable: None, end })
            .map_err(|code| code.of_leader(leader));
    }
}

pub fn has_every_leader_failed(topics: &Topics) -> bool {
    let mut failures = BTreeMap::<BrokerId, bool>::new();
    for partition in topics.values().flat_map(|topic| &topic.partitions) {
        if let Some(leader) = partition.placement.leader {
            *failures.entry(leader).or_default() |= partition.log.is_err();
        }
    }
    !failures.is_empty() && failures.into_values().all(|has_failed| has_failed)
}

/// Read after the ends, so that it is below an end only while a transaction is open.
pub fn fill_stable_offsets(admin: &mut Admin<'_>, topics: &mut Topics, before: &Topics) {
    // A transaction cannot open without moving the end.
    let may_be_open = |name: &Name, number: usize| {
        log_of(topics, name, number)
            .is_some_and(|now| log_of(before, name, number).and_then(|log| log.stable) != Some(now.end))
    };
    let answers = read_edge(admin, topics, Edge::Stable, may_be_open);
    for (key, partition) in partitions_mut(topics) {
        if let Ok(log) = &mut partition.log {
            log.stable =
                answers.get(&key).map_or(Some(log.end), |answer| answer.ok()).map(|stable| stable.min(log.end));
        }
    }
}

pub fn fill_ids(admin: &mut Admin<'_>, topics: &mut Topics, before: &Topics, poll: usize) {
    let shrank = |name: &Name, topic: &Topic| {
        let ends = |number| log_of(before, name, number).zip(log_of(topics, name, number));
        (0..topic.partitions.len()).filter_map(ends).any(|(then, now)| now.end < then.end)
    };
    let turns = topics.len().div_ceil(ID_CHECKS);
    let due = topics.iter().enumerate().filter(|(index, (name, topic))| {
        index % turns == poll % turns || !before.contains_key(*name) || shrank(name, topic)
    });
    for (name, id) in admin.topic_ids(&due.map(|(_, (name, _))| name.clone()).collect::<Vec<_>>()) {
        if let Some(topic) = topics.get_mut(name.as_str()) {
            topic.id = Some(id);
        }
    }
}

pub fn log_of(topics: &Topics, name: &str, number: usize) -> Option<Log> {
    topics.get(name)?.partitions.get(number)?.log.as_ref().ok().copied()
}

fn partitions_mut(topics: &mut Topics) -> impl Iterator<Item = ((Name, i32), &mut TopicPartition)> {
    topics.iter_mut().flat_map(|(name, topic)| (0..).map(|number| (name.clone(), number)).zip(&mut topic.partitions))
}
