//! Polls a cluster with no store and no server, for the command line.

use std::sync::Arc;
use std::time::Duration;

use tidemark_core::{JudgeRules, Observation, PackedGroup, Snapshot};
use tidemark_kafka::{Collector, CollectorSettings, CommitTimes, PollError};
use tidemark_types::Group;

use super::judge::ClusterJudge;
use crate::clock::now;
use crate::settings::ClusterSettings;

/// How long the first snapshot waits for probes and for Kafka's internal topics.
const WARM_UP_TIMEOUT: Duration = Duration::from_secs(4);

/// Reads the cluster once, and does not judge it.
pub fn observe_once(settings: CollectorSettings) -> Result<Observation, PollError> {
    Collector::new(settings, &CommitTimes::default(), now).poll(&Observation::default())
}

pub struct OneShotPoller {
    collector: Collector,
    commit_times: CommitTimes,
    judge: ClusterJudge,
    rules: JudgeRules,
}

impl OneShotPoller {
    pub fn new(settings: ClusterSettings) -> Self {
        let commit_times = CommitTimes::default();
        let collector = Collector::new(settings.collector, &commit_times, now);
        let rules = JudgeRules { trusts_timestamps: true, ..settings.rules };
        Self { collector, commit_times, judge: ClusterJudge::default(), rules }
    }

    /// The first call polls twice. The second poll has the age of each backlog, and some statuses need two polls.
    pub fn snapshot(&mut self) -> Result<Arc<Snapshot>, PollError> {
        if self.judge.last_snapshot().is_none() {
            self.poll()?;
            self.collector.wait_for_background_reads(WARM_UP_TIMEOUT);
        }
        self.poll()
    }

    pub fn with_commit_times(&self, group: &PackedGroup) -> Group {
        let mut group = group.unpack();
        self.commit_times.annotate(&mut group);
        group
    }

    fn poll(&mut self) -> Result<Arc<Snapshot>, PollError> {
        let observation = self.collector.poll(self.judge.last_observation())?;
        let snapshot = self.judge.step(observation, &self.rules);
        self.collector.request_probes(self.judge.wanted_probes(self.collector.topics_not_to_probe()));
        Ok(snapshot)
    }
}
