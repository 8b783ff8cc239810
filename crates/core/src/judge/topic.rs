//! What judging remembers of a topic.

use serde::{Deserialize, Serialize};
use tidemark_types::{MINUTE, Millis};

use super::pace::{Erosion, Meter};
use super::timeline::Timeline;
use crate::{Log, Observation, Offset, Topic};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TopicMemory {
    id: Option<u128>,
    /// When the topic was last found to be a new one under an old name.
    pub recreated_at: Option<Millis>,
    pub partitions: Vec<LogMemory>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LogMemory {
    pub timeline: Timeline,
    pub produced: Meter,
    pub erosion: Erosion,
    /// The last stable offset, and since when it has stood below the end.
    pub held: Option<(Offset, Millis)>,
}

/// Rates are averaged over one to two of these.
pub fn rate_window(observation: &Observation) -> Millis {
    (3 * observation.cluster.refresh_ms).max(MINUTE / 2)
}

impl TopicMemory {
    pub fn produce_rates(&self) -> Vec<Option<f64>> {
        self.partitions.iter().map(|log| log.produced.per_second()).collect()
    }

    pub fn observe(&mut self, topic: &Topic, observation: &Observation) {
        if topic.replaces(self.id) {
            *self = Self { recreated_at: Some(observation.at), ..Self::default() };
        }
        self.id = topic.id.or(self.id);
        self.partitions.resize_with(topic.partitions.len(), LogMemory::default);
        for (memory, partition) in self.partitions.iter_mut().zip(&topic.partitions) {
            if let Ok(log) = partition.log {
                memory.observe(log, observation);
            }
        }
    }
}

impl Topic {
    /// Whether this is another topic than the one that had `earlier_id`.
    pub fn replaces(&self, earlier_id: Option<u128>) -> bool {
        self.id.zip(earlier_id).is_some_and(|(id, earlier)| id != earlier)
    }
}

impl LogMemory {
    fn observe(&mut self, log: Log, observation: &Observation) {
        let now = observation.at;
        self.timeline.record(now, log.end, observation.watch_limit());
        self.produced.record(now, log.end, rate_window(observation));
        if let Some(start) = log.start {
            self.erosion.record(now, start);
        }
        if let Some(stable) = log.stable {
            let unchanged = self.held.filter(|(held_at, _)| *held_at == stable);
            self.held = (stable < log.end).then(|| unchanged.unwrap_or((stable, now)));
        }
    }
}
