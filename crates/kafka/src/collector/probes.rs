//! Gives each cursor the probe that says most about it.

use std::collections::HashMap;
use std::sync::Arc;

use tidemark_core::{Observation, Probe};
use tidemark_types::{GroupType, Name};

/// A probe is kept while the reader stands where it began. One that the reader has passed is given once: it still
/// tells how old the records about there are.
pub fn attach(observation: &mut Observation, before: &Observation, fresh: &HashMap<(Name, i32), Vec<Arc<Probe>>>) {
    let Observation { groups, topics, .. } = observation;
    for (name, reading) in groups.iter_mut().filter(|(_, reading)| reading.roster.kind != GroupType::Share) {
        for (topic_name, cursors) in &mut reading.topics {
            let earlier_topic = before.topics.get(topic_name);
            let Some(topic) = topics.get(topic_name).filter(|topic| !topic.replaces(earlier_topic.and_then(|t| t.id)))
            else {
                continue;
            };
            let Some(earlier) = before.groups.get(name).and_then(|reading| reading.topics.get(topic_name)) else {
                continue;
            };
            for cursor in cursors {
                let Ok(index) = earlier.binary_search_by_key(&cursor.partition, |earlier| earlier.partition) else {
                    continue;
                };
                let position = |topic: &tidemark_core::Topic, committed: Option<i64>| {
                    let log = topic.partitions.get(cursor.partition as usize)?.log.as_ref().ok()?;
                    Some(committed?.max(log.start.unwrap_or(0)))
                };
                let now = position(topic, cursor.committed);
                let then = earlier_topic.and_then(|topic| position(topic, earlier[index].committed));
                let found = fresh.get(&(topic_name.clone(), cursor.partition)).map_or(&[][..], Vec::as_slice);
                let from = |offset: Option<i64>| found.iter().rfind(move |probe| Some(probe.from) == offset);
                let kept = earlier[index].probe.as_ref().filter(|probe| Some(probe.from) == now);
                cursor.probe = from(now).or(kept).or_else(|| from(then).filter(|_| then < now)).cloned();
            }
        }
    }
}
