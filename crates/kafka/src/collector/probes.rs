//! Attaches to each partition of each group the most useful probe.

use std::sync::Arc;

use tidemark_core::{GroupPartition, Observation, Offset, Probe, TopicObservation};
use tidemark_types::GroupType;

use crate::probe::Probes;

/// Partitions that are shared with the previous observation are copied only if a probe changes.
pub fn attach(observation: &mut Observation, previous: &Observation, new_probes: &Probes) {
    let Observation { groups, topics, .. } = observation;
    for (name, group) in groups.iter_mut().filter(|(_, group)| group.description.kind != GroupType::Share) {
        let previous_group = previous.groups.get(name);
        let mut changes = Vec::new();
        for (topic, partitions) in group.topics.iter() {
            let topic_pair =
                topics.get(topic).zip(previous.topics.get(topic)).filter(|(new, old)| !new.was_recreated(old.id));
            let previous_partitions = previous_group.and_then(|group| group.topics.get(topic));
            let new_probes = new_probes.get(topic);
            for (index, entry) in partitions.iter().enumerate() {
                let candidates =
                    new_probes.and_then(|new_probes| new_probes.get(&entry.partition)).map_or(&[][..], Vec::as_slice);
                let probe = topic_pair
                    .zip(previous_partitions)
                    .and_then(|(topic_pair, previous)| choose_probe(entry, previous, topic_pair, candidates));
                changes.extend((probe != entry.probe.as_ref()).then(|| (topic.clone(), index, probe.cloned())));
            }
        }
        for (topic, index, probe) in changes {
            Arc::make_mut(&mut group.topics).entry(topic).and_modify(|partitions| partitions[index].probe = probe);
        }
    }
}

/// A probe stays attached while the group's position is where the probe began. A new probe that the group has already
/// passed is attached for one poll, because it still shows the age of the records near that position.
fn choose_probe<'a>(
    entry: &GroupPartition,
    previous_partitions: &'a [GroupPartition],
    (topic, previous_topic): (&TopicObservation, &TopicObservation),
    candidates: &'a [Arc<Probe>],
) -> Option<&'a Arc<Probe>> {
    let index = previous_partitions.binary_search_by_key(&entry.partition, |previous| previous.partition).ok()?;
    let previous = &previous_partitions[index];
    let position = next_offset(entry, topic);
    let previous_position = next_offset(previous, previous_topic);
    let find_new = |offset: Option<Offset>| candidates.iter().rfind(move |probe| Some(probe.from) == offset);
    let still_valid = previous.probe.as_ref().filter(|probe| Some(probe.from) == position);
    find_new(position).or(still_valid).or_else(|| find_new(previous_position).filter(|_| previous_position < position))
}

/// The next offset that the group would read: its commit, or the log's start if that is higher.
fn next_offset(entry: &GroupPartition, topic: &TopicObservation) -> Option<Offset> {
    let log = topic.partitions.get(entry.partition as usize)?.log.as_ref().ok()?;
    Some(entry.committed?.max(log.start.unwrap_or(0)))
}
