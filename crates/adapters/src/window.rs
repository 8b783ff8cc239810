//! A group's last few samples in each partition, for the adapters that show recent commits.

use std::collections::HashMap;

use tidemark_core::history::PartitionSample;
use tidemark_types::{Millis, Name, Partition};

pub struct CommitWindows(HashMap<(Name, i32), Vec<PartitionSample>>);

/// A sample from history, presented as a commit.
pub(crate) struct CommitSample {
    pub offset: i64,
    pub lag: i64,
    pub observed_at: Millis,
    /// The time of the commit if it is known. Otherwise the time of the poll that saw the commit.
    pub committed_at: Millis,
}

impl CommitWindows {
    /// The number of samples in a full window.
    pub const SIZE: usize = 10;

    /// `samples` must be sorted oldest first.
    pub fn new(samples: Vec<PartitionSample>) -> Self {
        let mut windows = HashMap::<_, Vec<_>>::new();
        for sample in samples {
            windows.entry((sample.topic.clone(), sample.partition)).or_default().push(sample);
        }
        Self(windows)
    }

    /// The partition's last commits, oldest first.
    pub(crate) fn commits(&self, partition: &Partition) -> Vec<CommitSample> {
        let samples = self.0.get(&(partition.topic.clone(), partition.partition)).map_or(&[][..], Vec::as_slice);
        let to_commit = |sample: &PartitionSample| {
            let last_commit_at = partition.last_commit_at.filter(|_| partition.committed == Some(sample.committed));
            let committed_at = last_commit_at.unwrap_or(sample.at).min(sample.at);
            CommitSample { offset: sample.committed, lag: sample.lag(), observed_at: sample.at, committed_at }
        };
        samples[samples.len().saturating_sub(Self::SIZE)..].iter().map(to_commit).collect()
    }
}
