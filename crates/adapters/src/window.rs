//! A group's last few samples, by partition, for the adapters that show them.

use std::collections::HashMap;

use tidemark_core::history::PartitionSample;
use tidemark_types::{Millis, Name, Partition};

pub struct Windows(HashMap<(Name, i32), Vec<PartitionSample>>);

/// A sample, as a commit.
pub(crate) struct Sighting {
    pub offset: i64,
    pub lag: i64,
    pub observed_at: Millis,
    /// When it was committed if that is known, or else when it was seen.
    pub committed_at: Millis,
}

impl Windows {
    /// The samples in a full window.
    pub const SIZE: usize = 10;

    /// `samples` are oldest first.
    pub fn new(samples: Vec<PartitionSample>) -> Self {
        let mut windows = HashMap::<_, Vec<_>>::new();
        for sample in samples {
            windows.entry((sample.topic.clone(), sample.partition)).or_default().push(sample);
        }
        Self(windows)
    }

    /// Oldest first.
    pub(crate) fn of(&self, partition: &Partition) -> Vec<Sighting> {
        let samples = self.0.get(&(partition.topic.clone(), partition.partition)).map_or(&[][..], Vec::as_slice);
        let sighting = |sample: &PartitionSample| {
            let written = partition.last_commit_at.filter(|_| partition.committed == Some(sample.committed));
            let committed_at = written.unwrap_or(sample.at).min(sample.at);
            Sighting { offset: sample.committed, lag: sample.lag(), observed_at: sample.at, committed_at }
        };
        samples[samples.len().saturating_sub(Self::SIZE)..].iter().map(sighting).collect()
    }
}
